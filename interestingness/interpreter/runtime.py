"""The system calls that the driver provides: vprintf, malloc, free and __assertfail."""

import math
import re
from collections.abc import Callable

from interestingness.core.outcome import Ending, Stopped
from interestingness.interpreter.access import ILLEGAL_ADDRESS, read_bytes
from interestingness.interpreter.findings import CannotJudge, Severity
from interestingness.interpreter.formats import DOUBLE
from interestingness.interpreter.threads import Strand, Warp
from interestingness.interpreter.values import Value, ones, settle, signed

_HEAP = "a block from malloc"
_HEAP_SIZE = 256 << 20
_MOST_OUTPUT = 1 << 20
"""The driver's buffer, beyond which it drops text."""
_PRINTED = "what is printed"
_CONVERSION = re.compile(rb"%([-+ #0]*+)(\*|\d{0,4})(?:\.(\*|\d{0,4}))?(hh|h|ll|l|z|j|t|L)?(.?)", re.S)


def call(strand: Strand, name: str, arguments: list[Value]) -> Value:
    function, count = _CALLS[name]
    if len(arguments) != count:
        raise CannotJudge(f"{name} is called with {len(arguments)} arguments")
    lanes = strand.lanes
    strand.warp.grid.journal.work += 50 * lanes.count
    results = [
        function(strand, lane, *[settle(each, f"a call of {name}") for each in given])
        for lane, *given in zip(lanes.indices, *map(lanes.each, arguments), strict=True)
    ]
    return lanes.gather(results)


def _malloc(strand: Strand, _: int, size: int) -> int:
    if size > _HEAP_SIZE:
        return 0
    memory = strand.warp.grid.memory
    memory.changes += 1
    strand.warp.grid.journal.work += size >> 6
    return memory.allocate(_HEAP, "global", size, 16).base


def _free(strand: Strand, _: int, address: int) -> int:
    grid = strand.warp.grid
    if address and not grid.memory.free(address, _HEAP):
        grid.journal.stop(
            "bad-free", "free is given no live block from malloc", Ending.FAULT, ILLEGAL_ADDRESS
        )
    return 0


def _fail_assertion(*_: object) -> int:
    raise Stopped(Ending.ABORT)


def _read_string(strand: Strand, lane: int, address: int, longest: float = math.inf) -> bytes:
    text = bytearray()
    while len(text) < longest and (byte := read_bytes(strand, lane, address + len(text), 1, _PRINTED)):
        text.append(byte)
    strand.warp.grid.journal.work += 5 * len(text)
    return bytes(text)


def _vprintf(strand: Strand, lane: int, template: int, position: int) -> int:
    """Gives the number of arguments, as the device's printf does."""
    if not template:
        return ones(32)
    taken = 0

    def take(size: int) -> int:
        nonlocal position, taken
        position, taken = position + -position % size + size, taken + 1
        return read_bytes(strand, lane, position - size, size, _PRINTED)

    def convert(found: re.Match[bytes]) -> bytes:
        flags, width, precision, length, letter = found.groups()
        if letter == b"%":
            return b"%"
        if b"*" in (width, precision) or length in (b"hh", b"z", b"j", b"t", b"L"):
            raise CannotJudge(f"what the device prints for {found[0]!r} is not documented")
        digits = None if precision is None else int(precision or 0)
        head = b"%" + flags + width
        padded = (b"%-" if b"-" in flags else b"%") + width + b"s"
        if letter == b"s":
            address = take(8)
            longest = math.inf if digits is None else digits
            return padded % (_read_string(strand, lane, address, longest) if address else b"(null)")
        if letter == b"c":
            return padded % bytes([take(4) & 255])
        if letter == b"p":
            return padded % (b"%#x" % address if (address := take(8)) else b"(nil)")
        if letter and letter in b"diouxX":
            bits = 64 if length in (b"l", b"ll") else 16 if length else 32
            value = take(max(4, bits // 8)) & ones(bits)
            return _format_integer(
                flags, width, digits, letter, signed(value, bits) if letter in b"di" else value
            )
        if letter and letter in b"eEfFgG":
            bits = take(8)
            if math.isfinite(real := DOUBLE.decode(bits)):
                return (head + b".%d" % (6 if digits is None else digits) + letter) % real
            word = _sign(flags, bits >= DOUBLE.sign) + (b"nan" if real != real else b"inf")
            return padded % (word.upper() if letter.isupper() else word)
        raise CannotJudge(f"the interpreter cannot print {found[0]!r}")

    grid = strand.warp.grid
    text = _CONVERSION.sub(convert, _read_string(strand, lane, template))
    _check_order(strand.warp, text)
    grid.output += text
    if len(grid.output) > _MOST_OUTPUT:
        raise CannotJudge("the program prints more than the driver's buffer holds")
    return taken


def _check_order(warp: Warp, text: bytes) -> None:
    if warp.grid.last_print:
        other, time, other_text = warp.grid.last_print
        if other is not warp and text != other_text and time > warp.clock.get(other.first_thread, 0):
            message = "the order in which warps print affects what is printed"
            warp.grid.journal.report("atomic-order", Severity.LATITUDE, message)
    warp.grid.last_print = (warp, warp.time, text)


def _sign(flags: bytes, negative: bool) -> bytes:
    if negative:
        return b"-"
    if b"+" in flags:
        return b"+"
    return b" " if b" " in flags else b""


def _format_integer(flags: bytes, width: bytes, digits: int | None, letter: bytes, value: int) -> bytes:
    """As C does; Python differs on zero, on octal and on signs for unsigned numbers."""
    body = ((b"%" + letter) % abs(value) if value or digits != 0 else b"").rjust(digits or 0, b"0")
    prefix = _sign(flags, value < 0) if letter in b"di" else b""
    if b"#" in flags and letter == b"o" and not body.startswith(b"0"):
        prefix = b"0"
    elif b"#" in flags and letter in b"xX" and value:
        prefix = b"0" + letter
    room = int(width or 0)
    if b"-" in flags:
        return (prefix + body).ljust(room)
    if b"0" in flags and digits is None:
        return prefix + body.rjust(room - len(prefix), b"0")
    return (prefix + body).rjust(room)


_CALLS: dict[str, tuple[Callable[..., int], int]] = {
    "vprintf": (_vprintf, 2),
    "malloc": (_malloc, 1),
    "free": (_free, 1),
    "__assertfail": (_fail_assertion, 5),
}
