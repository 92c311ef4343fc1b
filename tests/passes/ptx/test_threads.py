from interestingness.ptx.launch import find_launch
from reducer.passes.ptx.threads import keep_failing_thread, launch_fewer
from tests.passes.ptx.support import interpret, kernel, results

TEXT = kernel(
    "mov.u32 %a, %tid.x; mad.wide.u32 %out, %a, 4, %out; st.u32 [%out], %a;", "k<<<1, 64>>>(u32[64] = 0)"
)


def test_the_failing_thread_runs_alone():
    (text,) = results(keep_failing_thread, TEXT, wrong_bytes=lambda: [(0, 20)])
    assert find_launch(text).block == (1, 1, 1)
    assert interpret(text)[0].strip(b"\0") == b"\5"


def test_warps_stay_whole_without_the_interpreter():
    assert [find_launch(text).block[0] for text in results(launch_fewer, TEXT, runs=False)] == [32]
    assert find_launch(results(launch_fewer, TEXT)[0]).block[0] == 1
