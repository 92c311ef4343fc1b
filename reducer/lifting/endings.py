"""Turns the ways in which a program shows a result (its status, `abort`, printing) into stores to `%out`.

The first word gets the status.  A trap would cost a GPU worker its life, and printing needs the driver.
"""

import re

from interestingness.ptx.parser import parse, parse_number
from interestingness.ptx.syntax import Module
from reducer.engine.edit import Change, apply
from reducer.lifting.calls import CallSite, replace_calls
from reducer.lifting.kernel import Pointer

OUT = "%out"
ABORTED = 0xAB027

_ABORTS = re.compile(r"abort|__assert(_func|_fail)?|_gfortran_(abort|(error_)?stop_(numeric|string))")
_CONVERSION = re.compile(rb"%([-+ #0-9.*]*)(hh|h|ll|l|j|z|t|L)?(.)", re.S)


def store_endings(text: str) -> str:
    def expand(site: CallSite) -> str | None:
        if site.callee in ("exit", "_exit", "_Exit") and site.arguments:
            return _leave(site.arguments[0])
        return _leave(ABORTED) if _ABORTS.fullmatch(site.callee) else None

    text = replace_calls(text, expand)
    traps = [
        (statement, each.guard) for statement, each in parse(text).instructions() if each.opcode == "trap"
    ]
    return apply(
        text, [Change(at.start, at.end, _leave(ABORTED, f"@{on} " if on else "")) for at, on in traps]
    )


def store_printing(text: str, size: int) -> tuple[str, int]:
    """Give each printed word a checksum after the first `size` bytes, and say how many bytes that makes.

    Right only where one thread prints.  Strings and addresses are not values, and are left out.
    """
    module = parse(text)

    def expand(site: CallSite) -> str | None:
        nonlocal size
        if site.callee not in ("printf", "puts", "putchar") or site.callee in module.definitions:
            return None
        loads = [f"mov.u32 %new, {site.arguments[0] if site.callee == 'putchar' else 1};"]
        if site.callee == "printf":
            offsets = _find_values(_read_string(module, site.symbol_in(0)))
            if offsets is None:
                return None
            loads = [f"ld.u32 %new, {Pointer(str(site.arguments[1]), each)};" for each in offsets] or loads
        lines = ["{", ".reg .u32 %new, %sum;"]
        for load in loads:
            place = Pointer(OUT, size)
            lines += [
                load,
                f"ld.u32 %sum, {place};",
                "mad.lo.u32 %sum, %sum, 33, %new;",
                f"st.u32 {place}, %sum;",
            ]
            size += 4
        return "\n".join([*lines, "}", site.giving(0)])

    return replace_calls(text, expand), size


def _leave(status: object, guard: str = "") -> str:
    return f"{guard}st.u32 [{OUT}], {status};\n{guard}exit;"


def _read_string(module: Module, name: str | None) -> bytes | None:
    variable = next((each for each in module.variables if each.name == name), None)
    if not (variable and variable.type == "u8" and variable.initializer):
        return None
    numbers = [parse_number(item.strip()) for item in variable.initializer.strip("{}").split(",")]
    return bytes(int(number.value) & 0xFF for number in numbers if number).partition(b"\0")[0]


def _find_values(pattern: bytes | None) -> list[int] | None:
    """The offset of each word among a format's arguments."""
    if pattern is None:
        return None
    offsets: list[int] = []
    position = 0
    for flags, length, letter in _CONVERSION.findall(pattern):
        if letter == b"%":
            continue
        position += 4 * flags.count(b"*")
        width = 8 if letter in b"aAeEfFgGnps" or length.strip(b"h") else 4
        position += -position % width
        if letter not in b"nps":
            offsets += range(position, position + width, 4)
        position += width
    return offsets
