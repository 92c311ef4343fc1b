from interestingness.compilers.gcc.find import find_toolchain
from interestingness.compilers.host import calls, guards
from interestingness.compilers.host.variation import Host, _order_arguments
from tests.toolchain.cases import STANDALONE, c, main, needs_standalone

FUSING = main('__builtin_printf ("%a", x * x + y);', "volatile float x = 1.000244140625f, y = -1;")
ORDER = main('__builtin_printf ("%d %d", next (), next ());', "int n; int next (void) { return n++; }")


def list_choices(case, cc="gcc", may_fuse=False):
    host = Host(find_toolchain(case, cc), 20)
    return " ".join(host.list_choices(case, host.run(case, ["-O0"]).__eq__, may_fuse))


def test_a_dependence_on_addresses_is_named():
    assert "addresses" in list_choices(c(main('__builtin_printf ("%p", (void *) &x);', "int x;")))


def test_fusing_counts_only_where_it_is_allowed():
    assert "fused" in list_choices(c(FUSING), may_fuse=True)
    assert list_choices(c(FUSING)) == ""


@needs_standalone
def test_the_hosts_abi_matters_only_where_it_shows():
    assert "order" in list_choices(c(ORDER), STANDALONE)
    assert list_choices(c(ORDER.replace("n++", "n") + "/* long double __nvptx__ */"), STANDALONE) == ""
    wide = main("return x + 1 == x;", "volatile long double x = 0x1p60;")
    assert "long double" in list_choices(c(wide), STANDALONE)


def test_only_what_a_program_takes_from_a_library_counts_as_a_call(folder):
    before = "int rand (void), getpid (void); int acc_sum (void) { return 1; } volatile double x;"
    case = c(main("x = __builtin_sin (x) + __builtin_sqrt (x) + rand () + acc_sum ();", before))
    imports = guards.run_on_host(case, find_toolchain(case, "gcc"), folder, 20).imports
    assert calls.select_loose(imports & {"sin", "sqrt", "rand", "getpid"}) == ["rand", "sin"]
    assert calls.find_query(case, imports) is None


def test_only_calls_with_effects_in_their_arguments_are_reordered():
    assert _order_arguments("int x = f (a, b) + g (h ());\n") == "int x = f (a, b) + g (h ());\n"
    assert _order_arguments("int x = f (a++, b);").count("__auto_type") == 2
