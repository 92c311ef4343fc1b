"""Runs the command as a user does."""

import json
import subprocess
import sys

from interestingness.inputs.loading import load
from reducer.engine.size import size

COMMAND = [sys.executable, "-m", "reducer"]

NEGATION = """\
/* { dg-options "-O2" } */
extern void abort (void);
int __attribute__ ((noipa)) mix (int x) { return x * 3 + 1; }
int __attribute__ ((noipa)) negate (int x) { return (short) -x; }
int
main (void)
{
  int sum = mix (4) + negate (32768);
  if (sum != -32755)
    abort ();
  return 0;
}
"""

KERNEL = """\
// launch: k<<<1, 1>>>(u32[] = {32768, 5})
.version 7.0
.target sm_70
.address_size 64
.visible .entry k(.param .u64 data)
{
.reg .b64 %data; .reg .b32 %x, %y; .reg .b16 %h;
ld.param.u64 %data, [data];
ld.global.u32 %x, [%data];
ld.global.u32 %y, [%data+4];
cvt.u16.u32 %h, %x;
neg.s16 %h, %h;
cvt.s32.s16 %x, %h;
mul.lo.u32 %y, %y, 7;
add.u32 %x, %x, %y;
st.global.u32 [%data], %x;
}
"""


def call(folder, *words, **options):
    command = [*COMMAND, *map(str, words)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=500, **options)


def check(folder, *words):
    finished = call(folder, "check", "--json", *words)
    assert finished.returncode in (0, 1), finished.stderr
    return json.loads(finished.stdout)


def reduce(folder, *words):
    """Reduce into `folder / "out"`, and give result.json."""
    finished = call(folder, "-o", "out", *words)
    assert finished.returncode == 0, finished.stderr
    result = json.loads((folder / "out/result.json").read_text())
    assert not [note for note in result["notes"] if note.startswith("The pass")]
    return result


def measure(path):
    return size(load(path))


def write(folder, name, content):
    (folder / name).write_text(content)
    return name
