"""Host programs, and a scripted machine, for the tests of forwarding."""

import os
import re
import struct
import subprocess

from interestingness.compilers.gcc.find import find_toolchain
from interestingness.core.case import Case
from interestingness.core.outcome import Stopped
from interestingness.inputs.loading import find_language

ATTRIBUTES = {
    1: 1024,
    10: 32,
    12: 65536,
    13: 1000000,
    16: 132,
    39: 2048,
    41: 1,
    81: 233472,
    82: 65536,
    106: 32,
}


def flags_of(source):
    return re.search(r'dg-options "(.*?)"', source)[1].split()


def build(folder, name, source, *flags):
    """With stock commands, so that these tests depend on nothing else of ours."""
    path = folder / name
    path.write_text(source)
    flags = flags or flags_of(source)
    offload = ["-no-pie", "-foffload=nvptx-none", "-foffload-options=-Wa,--no-verify"]
    executable = path.with_suffix(".exe")
    driver = find_toolchain(Case(name, source, find_language(name), tuple(flags))).driver
    command = [*driver, "-w", *offload, name, *flags, "-o", executable]
    subprocess.run(command, cwd=folder, check=True, env={**os.environ, "TMPDIR": str(folder)})
    return executable


class ScriptedMachine:
    """Has memory, but runs no PTX: a launch calls `kernel(machine, arguments)`."""

    def __init__(self, kernel=lambda machine, arguments: b"", refusal: Stopped | None = None, registers=32):
        self.kernel, self.refusal, self.registers = kernel, refusal, registers
        self.memory, self.images, self.launches = {}, [], []
        self._next = 1 << 46

    def attribute(self, number):
        return ATTRIBUTES.get(number, 0)

    def load(self, image, level):
        if self.refusal:
            raise self.refusal
        self.images.append((image, level))
        return len(self.images)

    def symbol(self, image, name):
        raise KeyError(name)

    def kernel_attribute(self, image, kernel, number):
        return {0: min(1024, 65536 // self.registers // 128 * 128), 4: self.registers}.get(number, 0)

    def set_stack(self, size):
        self.stack = size

    def allocate(self, size):
        self._next += 1 << 36
        self.memory[self._next] = bytearray(min(size, 1 << 24))
        return self._next

    def free(self, address):
        del self.memory[address]

    def write(self, address, data):
        start, offset = address >> 36 << 36, address % (1 << 36)
        self.memory[start][offset : offset + len(data)] = data

    def read(self, address, size):
        start, offset = address >> 36 << 36, address % (1 << 36)
        return bytes(self.memory[start][offset : offset + size])

    def launch(self, image, kernel, grid, block, shared, arguments):
        self.launches.append((kernel, grid, block, arguments))
        return self.kernel(self, arguments)

    def first_mapping(self, arguments):
        """Both models pass a table of device addresses first."""
        return struct.unpack("<Q", self.read(struct.unpack("<Q", arguments[0])[0], 8))[0]
