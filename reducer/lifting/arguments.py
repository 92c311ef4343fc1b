"""Logs the arguments that the user's functions get in a run of the whole program.

The log is written by the device's own code, so it works on any machine and sees every thread.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

from interestingness.core.machine import Dimensions, Machine
from interestingness.device.capture import Relay
from interestingness.ptx.parser import parse
from interestingness.ptx.syntax import Function, join_image, split_image
from reducer.engine.edit import Change, apply
from reducer.lifting.kernel import Pointer, Stored
from reducer.lifting.references import find_accesses

IN = "%in"

_MOST_CALLS = 1 << 14
_LARGEST_ROW = 256
_HEAD = 16
"""A log starts with the number of calls."""


@dataclass(frozen=True)
class Signature:
    """How one call's inputs lie in a row of bytes: scalars as they are, and what references point to."""

    module: int
    function: str
    size: int
    inputs: tuple[Pointer | Stored, ...]
    copying: tuple[str, ...]
    """Code that fills the row at `%row` when the function is entered."""

    @property
    def log(self) -> str:
        return f"{self.function}$calls${self.module}"


def read_signature(module: int, function: Function) -> Signature | None:
    """None unless each parameter is a scalar, or a pointer that is only used at fixed offsets."""
    inputs: list[Pointer | Stored] = []
    copying: list[str] = []
    size, largest = 0, 4
    for parameter in function.parameters:
        reference = find_accesses(function, parameter.name)
        accesses = reference.accesses
        if parameter.dimensions or (accesses and (reference.escapes or min(a.offset for a in accesses) < 0)):
            return None
        alignment = max((each.size for each in accesses), default=parameter.size)
        size += -size % alignment
        largest = max(largest, alignment)
        if not accesses:
            bits = 8 * parameter.size
            copying += [f"ld.param.u{bits} %word, [{parameter.name}];", f"st.u{bits} [%row+{size}], %word;"]
            inputs.append(Stored(Pointer(IN, size)))
            size += parameter.size
            continue
        copying.append(f"ld.param.u64 %from, [{parameter.name}];")
        for offset, width in sorted({(each.offset, each.size) for each in accesses if each.is_load}):
            bits = 8 * min(width, 8)
            for at in range(offset, offset + width, 8):
                copying += [f"ld.u{bits} %word, [%from+{at}];", f"st.u{bits} [%row+{size + at}], %word;"]
        inputs.append(Pointer(IN, size))
        size += max(each.offset + each.size for each in accesses)
    size += -size % largest
    is_usable = 0 < size <= _LARGEST_ROW and not any(each.dimensions for each in function.results)
    return Signature(module, function.name, size, tuple(inputs), tuple(copying)) if is_usable else None


class CallLogger(Relay):
    def __init__(self, machine: Machine, signatures: Sequence[Signature]) -> None:
        super().__init__(machine)
        self.rows: dict[Signature, dict[bytes, None]] = {signature: {} for signature in signatures}
        """The distinct rows of each function, in the order of their first calls."""
        self._read: dict[tuple[int, Signature], int] = {}

    def load(self, image: str, level: int) -> int:
        modules = split_image(image)
        for index in {signature.module for signature in self.rows}:
            modules[index] = _instrument(modules[index], [each for each in self.rows if each.module == index])
        return super().load(join_image(modules), level)

    def launch(
        self,
        image: int,
        kernel: str,
        grid: Dimensions,
        block: Dimensions,
        shared: int,
        arguments: Sequence[bytes],
    ) -> bytes:
        output = super().launch(image, kernel, grid, block, shared, arguments)
        for signature, rows in self.rows.items():
            try:
                address, _ = self.symbol(image, signature.log)
            except KeyError:
                continue  # Nothing calls the function, and the linker has dropped it with its log.
            size, old = signature.size, self._read.get((image, signature), 0)
            count = self._read[image, signature] = min(
                *struct.unpack("<I", self.read(address, 4)), _MOST_CALLS
            )
            if count > old:
                data = self.read(address + _HEAD + old * size, (count - old) * size)
                rows.update(dict.fromkeys(data[at : at + size] for at in range(0, len(data), size)))
        return output


def _instrument(text: str, signatures: list[Signature]) -> str:
    """Without a branch, which would part the lanes of a warp: calls beyond the last share a spare row."""
    module = parse(text)
    changes = []
    for signature in signatures:
        function, log = module.definitions[signature.function], signature.log
        declaration = f".visible .global .align 16 .u8 {log}[{_HEAD + (_MOST_CALLS + 1) * signature.size}];\n"
        lines = [
            "\n{",
            ".reg .u32 %number;",
            ".reg .u64 %row, %from, %word;",
            f"atom.global.add.u32 %number, [{log}], 1;",
            f"min.u32 %number, %number, {_MOST_CALLS};",
            f"cvta.global.u64 %row, {log}+{_HEAD};",
            f"mad.wide.u32 %row, %number, {signature.size}, %row;",
            *signature.copying,
            "}",
        ]
        changes.append(Change(function.start, function.start, declaration))
        changes.append(Change(function.body_start + 1, function.body_start + 1, "\n".join(lines)))
    return apply(text, changes)
