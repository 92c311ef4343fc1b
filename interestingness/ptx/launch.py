"""The `// launch:` line, which says how a bare kernel is run."""

import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from interestingness.core.errors import UserError
from interestingness.core.machine import Dimensions
from interestingness.ptx.parser import IDENTIFIER, parse_number, split_list
from interestingness.ptx.syntax import TYPE_SIZES, Function

LINE = re.compile(r"^[ \t]*//[ \t]*launch:(.*)$", re.M)
LARGEST_BUFFER = 256 << 20
EXAMPLE = "k<<<1, 64>>>(u32[] = {1, 2, 0x80}, f32[512] = 0, u8[] = @input.bin, u32 = 32)"

_LAUNCH = re.compile(rf"\s*+({IDENTIFIER})\s*+<<<([^<>]*+)>>>\s*+\((.*)\)\s*+;?\s*+", re.S)
_ARGUMENT = re.compile(r"\.?(\w++)\s*+(\[\s*+(\w*+)\s*+\])?\s*+=\s*+(.+)", re.S)
_FLOATS = {"f16": "<e", "f32": "<f", "f64": "<d"}


@dataclass(frozen=True)
class Argument:
    type: str
    data: bytes
    is_buffer: bool

    def elements(self) -> list[str]:
        """Each element, spelt so that it reads back to the same bits."""
        size = TYPE_SIZES[self.type]
        return [spell(self.type, self.data[at : at + size]) for at in range(0, len(self.data), size)]

    def __str__(self) -> str:
        size = TYPE_SIZES[self.type]
        count = len(self.data) // size
        if self.data == self.data[:size] * count:
            shape = f"[{count}]" if self.is_buffer else ""
            if self.is_buffer or count == 1:
                return f"{self.type}{shape} = {spell(self.type, self.data[:size])}"
        brackets = "[]" if self.is_buffer else ""
        return f"{self.type}{brackets} = {{{', '.join(self.elements())}}}"


@dataclass(frozen=True)
class Launch:
    kernel: str
    grid: Dimensions
    block: Dimensions
    shared: int
    arguments: tuple[Argument, ...]

    def __str__(self) -> str:
        shape = [str(size[0]) if size[1:] == (1, 1) else str(size) for size in (self.grid, self.block)]
        if self.shared:
            shape.append(str(self.shared))
        return f"{self.kernel}<<<{', '.join(shape)}>>>({', '.join(map(str, self.arguments))})"


def find_launch(text: str) -> Launch | None:
    found = LINE.search(text)
    return parse_launch(found[1]) if found else None


def with_launch(text: str, launch: Launch) -> str:
    line = f"// launch: {launch}"
    return LINE.sub(lambda _: line, text, count=1) if LINE.search(text) else f"{line}\n{text}"


@lru_cache(maxsize=16)
def parse_launch(text: str, folder: Path | None = None) -> Launch:
    """`@file` is read from `folder`.  A scalar given as a list is a structure passed by value."""
    try:
        found = _LAUNCH.fullmatch(text)
        if not found:
            raise ValueError(f"it must look like {EXAMPLE}")
        shape = split_list(found[2])
        if len(shape) not in (2, 3):
            raise ValueError("<<<...>>> takes a grid, a block and perhaps a size of shared memory")
        grid, block = _parse_dimensions(shape[0]), _parse_dimensions(shape[1])
        if math.prod(block) > 1024 or block[2] > 64 or max(grid[1:]) > 65535:
            raise ValueError("a block holds at most 1024 threads (z: 64), and a grid's y and z 65535")
        shared = _parse_count(shape[2], least=0) if shape[2:] else 0
        arguments = tuple(_parse_arguments(found[3], folder))
    except (ValueError, OverflowError, OSError) as error:
        raise UserError(f"bad launch line: {error}") from None
    return Launch(found[1], grid, block, shared, arguments)


def check_launch(launch: Launch, kernels: list[Function]) -> None:
    """Raise a UserError unless the launch fits its kernel's parameters."""
    kernel = next((each for each in kernels if each.name == launch.kernel), None)
    if kernel is None:
        names = ", ".join(each.name for each in kernels) or "none"
        raise UserError(f"bad launch line: there is no kernel {launch.kernel} (kernels: {names})")
    if len(kernel.parameters) != len(launch.arguments):
        raise UserError(
            f"bad launch line: {kernel.name} takes {len(kernel.parameters)} arguments, "
            f"not {len(launch.arguments)}"
        )
    for parameter, argument in zip(kernel.parameters, launch.arguments, strict=True):
        given = 8 if argument.is_buffer else len(argument.data)
        if given != parameter.size:
            what = "a buffer's address" if argument.is_buffer else f"the {argument.type} argument"
            raise UserError(
                f"bad launch line: {parameter.name} takes {parameter.size} bytes; {what} has {given}"
            )


def spell(kind: str, data: bytes) -> str:
    """One value of a PTX type, as a launch line would hold it."""
    bits = int.from_bytes(data, "little")
    if not bits:
        return "0"
    if kind in _FLOATS or kind == "bf16":
        (value,) = (
            struct.unpack(_FLOATS[kind], data) if kind in _FLOATS else struct.unpack("<f", b"\0\0" + data)
        )
        if not math.isnan(value):
            return repr(value)
        return {4: f"0f{bits:08X}", 8: f"0d{bits:016X}"}.get(len(data), f"0x{bits:04x}")
    if kind.startswith("s") and "x" not in kind:
        return str(int.from_bytes(data, "little", signed=True))
    return str(bits) if bits < 256 else hex(bits)


def _parse_count(text: str, least: int = 1) -> int:
    number = parse_number(text)
    if not number or not isinstance(number.value, int) or not least <= number.value < 1 << 31:
        raise ValueError(f"{text[:40]!r} is not a whole number from {least} to 2147483647")
    return number.value


def _parse_dimensions(text: str) -> Dimensions:
    sizes = [_parse_count(size) for size in split_list(text.removeprefix("(").removesuffix(")"))]
    if not 1 <= len(sizes) <= 3:
        raise ValueError(f"{text[:40]!r} must be a number or (x, y, z)")
    x, y, z = [*sizes, 1, 1][:3]
    return x, y, z


def _parse_arguments(text: str, folder: Path | None) -> Iterator[Argument]:
    total = 0
    for item in split_list(text):
        yield (argument := _parse_argument(item, folder))
        total += len(argument.data)
        if total > 2 * LARGEST_BUFFER:
            raise ValueError(f"the buffers hold at most {2 * LARGEST_BUFFER >> 20} MiB together")


def _parse_argument(text: str, folder: Path | None) -> Argument:
    found = _ARGUMENT.fullmatch(text)
    if not found:
        raise ValueError(f"{text[:40]!r} must look like u32 = 1, u32[4] = 0 or u32[] = {{1, 2}}")
    kind, brackets, length, value = found.groups()
    if kind not in TYPE_SIZES or kind == "pred":
        raise ValueError(f"{kind[:40]!r} is not a PTX type that a kernel takes")
    size = TYPE_SIZES[kind]
    wanted = _parse_count(length) * size if length else None
    path = (folder or Path()) / value[1:] if value.startswith("@") else None
    if max(wanted or 0, path.stat().st_size if path else 0) > LARGEST_BUFFER:
        raise ValueError(f"a buffer holds at most {LARGEST_BUFFER >> 20} MiB")
    if path:
        if not path.is_file():
            raise ValueError(f"{path} is not a file")
        data = path.read_bytes()
    elif value.startswith("{") and value.endswith("}"):
        data = b"".join(_pack(kind, item) for item in split_list(value[1:-1].strip().removesuffix(",")))
    else:
        data = _pack(kind, value) * ((wanted or size) // size)
    if wanted and len(data) > wanted:
        raise ValueError(f"{kind}[{length}] is given {len(data) // size} values")
    data = data.ljust(wanted or 0, b"\0")
    if not data or len(data) % size:
        raise ValueError(f"{text[:40]!r} holds no whole number of {kind} values")
    return Argument(kind, data, bool(brackets))


def _pack(kind: str, text: str) -> bytes:
    size = TYPE_SIZES[kind]
    number = parse_number(text)
    is_bits = text.lower().lstrip("+-").startswith(("0x", "0f", "0d"))
    if (kind in _FLOATS or kind == "bf16") and not is_bits:
        if kind != "bf16":
            return struct.pack(_FLOATS[kind], float(text))
        (single,) = struct.unpack("<I", struct.pack("<f", float(text)))
        return struct.pack("<H", (single + 0x7FFF + (single >> 16 & 1)) >> 16)
    if not number or not isinstance(number.value, int):
        raise ValueError(f"{text[:40]!r} is not a {kind} value")
    if not -(1 << 8 * size - 1) <= number.value < 1 << 8 * size:
        raise ValueError(f"{text[:40]} does not fit {kind}")
    return (number.value % (1 << 8 * size)).to_bytes(size, "little")
