"""The bits of a number that is written in an instruction or an initialiser."""

from interestingness.interpreter.formats import DOUBLE, FORMATS, SINGLE
from interestingness.interpreter.mnemonic import width
from interestingness.interpreter.values import ones
from interestingness.ptx.syntax import Number


def literal(number: Number, kind: str) -> int:
    """The bits of a number as an operand of this type."""
    value, prefix = number.value, number.text.lstrip("+- ")[:2].lower()
    given = {"0f": SINGLE, "0d": DOUBLE}.get(prefix)
    if kind == "pred":
        return int(bool(value))
    wanted = FORMATS.get(kind)
    if isinstance(value, float):
        return (wanted or (DOUBLE if width(kind) == 64 else SINGLE)).encode(value)
    if wanted and given and given is not wanted:
        return wanted.sign - 1 if given.is_nan(value) else wanted.encode(given.decode(value))
    if wanted and not given and wanted.bits > 16:
        return wanted.round((value, 1), "rn")
    return value & ones(width(kind))
