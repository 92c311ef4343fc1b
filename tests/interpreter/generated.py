"""Kernels from scripts/gen_ptx.py, with their launches."""

import importlib
import struct
import sys

from interestingness.ptx.launch import Argument, Launch
from tests.conftest import EXAMPLES


def generate(seed, size):
    scripts = str(EXAMPLES.parent / "scripts")
    if scripts not in sys.path:
        sys.path.append(scripts)
    generator = importlib.import_module("gen_ptx")
    threads = 32 << seed % 2
    arguments = (
        Argument("u32", struct.pack("<64I", *generator.input_words()), True),
        Argument("u32", bytes(32 * threads), True),
        Argument("u32", struct.pack("<I", threads), False),
    )
    return generator.kernel(seed, size), Launch("k", (1, 1, 1), (threads, 1, 1), 0, arguments)
