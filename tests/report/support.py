"""Results made from small files that need no reducing, and ways to run what is handed over."""

import contextlib
from dataclasses import replace

from interestingness.core import process, scratch, text
from interestingness.device import forwarding
from interestingness.inputs.loading import load
from interestingness.judging.verdict import triage
from reducer.options import Options
from reducer.pipeline.reduction import equip
from reducer.report.stock import lay_out
from reducer.result import Reproducer, Result

NEGATION_PTX = """\
// launch: k<<<1, 1>>>(u32[] = {0x8000}, s32[2] = 0)
.version 8.0
.target sm_52
.address_size 64

.visible .entry k(.param .u64 in, .param .u64 out)
{
	.reg .b64 %in, %out;
	.reg .b32 %r<2>;
	.reg .b16 %h<2>;
	ld.param.u64 %in, [in];
	ld.param.u64 %out, [out];
	ld.u32 %r0, [%in];
	cvt.u16.u32 %h0, %r0;
	neg.s16 %h1, %h0;
	cvt.s32.s16 %r1, %h1;
	st.u32 [%out+4], %r1;
	ret;
}
"""
NEGATE = """\
__attribute__ ((noipa)) int negate (unsigned x) { return (short) -x; }
"""
NEGATION_C = f"""\
/* {{ dg-options "-O2" }} */
{NEGATE}int main (void) {{ if (negate (0x8000) != -32768) __builtin_abort (); return 0; }}
"""
NEGATION_PRINTED = f"""\
/* {{ dg-options "-O2" }} */
{NEGATE}int main (void) {{ __builtin_printf ("%d\\n", negate (0x8000)); return 0; }}
"""
NEGATION_OPENACC = f"""\
/* {{ dg-options "-O2 -fopenacc" }} */
#pragma acc routine seq
{NEGATE}int main (void)
{{
  int x = 0x8000;
#pragma acc serial copy (x)
  x = negate (x);
  return x != -32768;
}}
"""


def examine(name, content, gpu=None, **options):
    with scratch.folder() as folder:
        text.write(folder / name, content)
        case = replace(load(folder / name), folder="")
    lab = equip(case, Options(**options), gpu)
    return Reproducer(case, triage(case, lab)), lab


def as_result(*reproducers):
    source = next((each for each in reproducers if each.case.language != "ptx"), None)
    ptx = next((each for each in reproducers if each.case.language == "ptx"), None)
    return Result(reproducers[0], source, ptx, True, 0.0, 0, ())


def run_script(result, lab, *arguments, driver=None, **environment):
    """Run `run.sh` from another folder, and see that it leaves nothing.  `driver` stands in for libcuda."""
    with scratch.folder() as root:
        folder, elsewhere = root / "a result's $folder", root / "elsewhere"
        folder.mkdir()
        elsewhere.mkdir()
        lay_out(result, lab, folder)
        before = set(folder.iterdir())
        command = ["sh", f"../{folder.name}/run.sh", *arguments]
        environment = {"CC": "", "TMPDIR": str(elsewhere), **environment}
        if driver:
            open_machine = lambda: contextlib.nullcontext(driver.machine(driver()))  # noqa: E731
            finished = forwarding.run_command(open_machine, command, elsewhere, 120, environment)
        else:
            finished = process.run(command, elsewhere, 300, environment=environment, memory=None)
        assert set(folder.iterdir()) == before
        assert driver or not list(elsewhere.iterdir())
    return finished.status, text.decode(finished.output + finished.errors)
