import struct
from typing import NamedTuple

from interestingness.core.outcome import Outcome
from interestingness.device.execution import run_kernel
from interestingness.interpreter.findings import Severity
from interestingness.interpreter.machine import Interpreter
from interestingness.ptx.launch import parse_launch

RUNTIME = """.extern .func (.param .u32 r) vprintf (.param .u64 a, .param .u64 b);
.extern .func (.param .u64 r) malloc (.param .u64 a); .extern .func free (.param .u64 a);"""


class Run(NamedTuple):
    outcome: Outcome
    machine: Interpreter
    text: str

    @property
    def words(self):
        return [word for (word,) in struct.iter_unpack("<I", self.outcome.buffers[0])]

    @property
    def faults(self):
        """The kinds of all findings that are not harmless."""
        return [each.kind for each in self.machine.findings if each.severity is not Severity.HARMLESS]

    def line_of(self, finding):
        return self.text.splitlines()[finding.line - 1].strip()


def wrap(body, outside="", target="sm_90"):
    """A kernel in which %t is the thread's number, %out the buffer, and %mine the thread's own word of it."""
    statements = body.replace("; ", ";\n")
    return f""".version 8.0
.target {target}
.address_size 64
{outside}
.visible .entry k(.param .u64 out) {{
.reg .b32 %r<8>, %t; .reg .b64 %d<4>, %out, %mine; .reg .pred %p<4>; .reg .f32 %f<4>;
ld.param.u64 %out, [out]; mov.u32 %t, %tid.x; mad.wide.u32 %mine, %t, 4, %out;
{statements}
}}
"""


def printing(template, arguments):
    """A body that calls vprintf and stores its result, and what must stand outside it."""
    variables = (
        f".global .align 8 .u8 {name}[] = {{{', '.join(map(str, data))}}};"
        for name, data in (("f", template + b"\0"), ("a", arguments))
    )
    body = "cvta.global.u64 %d0, f; cvta.global.u64 %d1, a; call (%r0), vprintf, (%d0, %d1);"
    return body + " st.u32 [%out], %r0;", RUNTIME + "".join(variables)


def launch_of(threads=1, blocks=1):
    return parse_launch(f"k<<<{blocks}, {threads}, 16>>>(u32[{max(threads, 2)}] = 0)")


def run(body, threads=1, blocks=1, outside="", target="sm_90", **options):
    text, machine = wrap(body, outside, target), Interpreter(**options)
    return Run(run_kernel(machine, text, launch_of(threads, blocks), 0), machine, text)
