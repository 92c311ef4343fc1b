from reducer.passes.ptx.regions import keep_region, keep_region_of_warps
from tests.passes.ptx.support import interpret, kernel, results


def words(text):
    (data,) = interpret(text)
    return [int.from_bytes(data[at : at + 4], "little") for at in range(0, len(data), 4)]


def test_a_loop_is_entered_with_the_values_seen():
    text = kernel(
        """ld.u32 %a, [%out]; popc.b32 %a, %a; mov.u32 %b, 1;
        $A: mul.lo.u32 %b, %b, 5; sub.u32 %a, %a, 1; setp.ne.u32 %p, %a, 0; @%p bra $A; st.u32 [%out], %b;"""
    )
    loops = [each for each in results(keep_region, text) if "bra" in each and "popc" not in each]
    assert loops
    assert all(125 in words(each) for each in loops)


def test_each_thread_of_a_warp_gets_its_own_values():
    text = kernel(
        """mov.u32 %a, %tid.x; mad.wide.u32 %out, %a, 4, %out; add.u32 %a, %a, 100; bra $A;
        $A: shfl.sync.bfly.b32 %b, %a, 1, 31, -1; st.u32 [%out], %b;""",
        "k<<<1, 32>>>(u32[32] = 0)",
    )
    shuffle = next(each for each in results(keep_region_of_warps, text) if "shfl" in each)
    assert "add.u32" not in shuffle
    assert words(shuffle)[:4] == [100, 101, 101, 100]
