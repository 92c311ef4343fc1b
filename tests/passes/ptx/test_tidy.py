from reducer.passes.ptx.tidy import TIDY
from tests.passes.ptx.support import HEADER, case_of, kernel

UNTIDY = f"""{HEADER}// launch: main$_omp_fn$0<<<1,1>>>( u32[] = {{0x0}} )
.file 1 "a.c"
.visible .entry main$_omp_fn$0 (.param .u64 %in_ar0)
{{
.reg .u64 %ar0; ld.param.u64 %ar0,[%in_ar0];
.loc 1 2 3
.reg .pred %r99; .reg .u32 %r<50>;
$unused: ld.u32 %r40,[%ar0+0];
{{ .reg .u32 %r40; mov.u32 %r40,0x01; setp.eq.u32 %r99,%r40,1; }}
@ ! %r99 bra $L77;
st.u32 [%ar0],%r40;
$L77:
}}"""
TIDIED = f"""// launch: k<<<1, 1>>>(u32[1] = 0)
{HEADER}
.visible .entry k(.param .u64 p0)
{{
	.reg .pred %p<1>;
	.reg .b32 %r<2>;
	.reg .b64 %rd<1>;

	ld.param.u64 %rd0, [p0];
	ld.u32 %r0, [%rd0];
	mov.u32 %r1, 1;
	setp.eq.u32 %p0, %r1, 1;
	@!%p0 bra $L0;
	st.u32 [%rd0], %r0;
$L0:
}}
"""


def tidy(text):
    for rewrite in TIDY:
        text = rewrite(case_of(text))
    return text


def test_a_result_reads_as_if_typed():
    assert tidy(UNTIDY) == TIDIED
    assert tidy(TIDIED) == TIDIED


def test_an_initialiser_is_spaced_as_if_typed():
    text = HEADER + ".global .u32 a[3] =\n{ 1,2 ,3 };\n"
    assert tidy(text) == HEADER + ".global .u32 a[3] = {1, 2, 3};\n"


def test_an_unset_register_keeps_its_name():
    assert "\tst.u32 [%out], %c;\n" in tidy(kernel("st.u32 [%out],%c;"))


def test_text_that_cannot_be_parsed_stays():
    assert tidy(".entry k( {") == ".entry k( {"
