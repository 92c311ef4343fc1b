"""Keeps golden values right: any deletion changes a checksum, and would otherwise stall the reduction.

Each golden check's expression is made to record its value, and to yield the constant in its place.  A check
that saw a single value, and would have failed on it, then gets that value as its constant.  Either way both
sides are equal, so the recording run does what the repaired test does.
"""

import math
import re
import struct
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from interestingness.core import text
from interestingness.core.case import Case, Language
from interestingness.source.check import VALUE, Check, Span
from interestingness.source.checks import find_checks
from interestingness.source.directives.forms import is_fixed

_KIND = (
    "(__builtin_classify_type (golden__) == 8 ? 'f' : __builtin_classify_type (golden__) != 1 ? 0"
    " : (__typeof__ (golden__)) -1 < (__typeof__ (golden__)) 0 ? 's' : 'u')"
)
_RECORD_IN_C = (
    'extern int golden_check__ (int, int, int, const void *, int) __asm__ ("reduce_nvptx_golden"); '
    f"golden_check__ ({{site}}, {_KIND}, sizeof golden__, &golden__, {{differs}})"
)
_PRINT_IN_C = (
    "unsigned long long golden_bits__ = 0; "
    "__builtin_memcpy (&golden_bits__, &golden__, sizeof golden__ < 8 ? sizeof golden__ : 8); "
    '__builtin_printf ("\\ngolden {site} %d %d %d %llx\\n", {differs}, '
    f"{_KIND}, (int) sizeof golden__, golden_bits__); 0"
)
_RECORDED = re.compile(r"^golden (\d+) (?:several|([01]) (\w) (\w+))$", re.M)
_PRINTED_BY_C = re.compile(r"^golden (\d+) ([01]) (\d+) (\d+) ([0-9a-f]+)$", re.M)
_PRINTED_BY_FORTRAN = re.compile(r"^ *golden +(\d+) +([TF]) +(-?\d+) *$", re.M)


@dataclass(frozen=True)
class Sighting:
    """A value at a check."""

    differs: bool
    spelling: str | None
    """As a constant of the case's language; None if it cannot be one."""


Sightings = dict[int, set[Sighting]]
_SEVERAL = Sighting(True, None)


def instrument(case: Case, checks: Sequence[Check]) -> Case:
    """The case with each check calling the recorder of guards.c instead of failing."""
    if case.language is not Language.FORTRAN:
        return _instrument_c(case, checks, _RECORD_IN_C)
    recording = (
        "call reduce_nvptx_golden({site},",
        f"cmplx({VALUE},kind=16),merge(1_4,0_4,",
        "{differs}",
        "))",
    )
    return _instrument_fortran(case, checks, recording)


def read_sightings(notes: str, case: Case, checks: Sequence[Check]) -> Sightings:
    """What the recorder noted."""
    sightings: Sightings = {}
    for number, differs, kind, digits in _RECORDED.findall(notes):
        site = int(number)
        if site >= len(checks):
            continue
        if not kind:
            sighting = _SEVERAL
        elif kind == "q":
            sighting = Sighting(
                differs == "1", _spell_for_fortran(bytes.fromhex(digits), checks[site].is_integer)
            )
        else:
            sighting = Sighting(differs == "1", _spell_for_c(kind, bytes.fromhex(digits)))
        sightings.setdefault(site, set()).add(sighting)
    return sightings


def repair(case: Case, checks: Sequence[Check], sightings: Sightings) -> tuple[Case, bool]:
    """The case with its stale constants replaced, and whether the recording run was as good as its own."""
    repaired, holds = _replace_constants(case, checks, sightings)
    return repaired, holds and not any(check.is_used_elsewhere for check in checks)


def _replace_constants(case: Case, checks: Sequence[Check], sightings: Sightings) -> tuple[Case, bool]:
    """Also says whether all the checks then hold."""
    edits, holds = [], True
    for site, seen in sorted(sightings.items()):
        if not any(sighting.differs for sighting in seen):
            continue
        spelling = next(iter(seen)).spelling if len(seen) == 1 else None
        if spelling is None:
            holds = False
        else:
            edits.append((checks[site].constant, _fit(case, checks[site].constant, spelling)))
    return _edit(case, edits), holds


def repair_with(case: Case, run: Callable[[Case], bytes | None]) -> Case | None:
    """Repair from a run elsewhere, such as on the device at a passing level.

    `run` builds and runs a case, and gives its output.  None if it fails, or a check cannot be made to hold.
    """
    checks = find_checks(case)
    if not checks:
        return case
    sightings: Sightings = {}
    if case.language is Language.FORTRAN:
        # Only integers: the device's Fortran library prints nothing else.
        printing = ("print *,'golden',{site},", "{differs}", f",int({VALUE},8)")
        output = run(_instrument_fortran(case, checks, printing))
        for site, differs, value in _PRINTED_BY_FORTRAN.findall(text.decode(output or b"")):
            spelling = _spell_fortran_integer(int(value)) if checks[int(site)].is_integer else None
            sightings.setdefault(int(site), set()).add(Sighting(differs == "T", spelling))
    else:
        output = run(_instrument_c(case, checks, _PRINT_IN_C))
        for site, differs, kind, size, bits in _PRINTED_BY_C.findall(text.decode(output or b"")):
            data = int(bits, 16).to_bytes(int(size), sys.byteorder)
            sightings.setdefault(int(site), set()).add(
                Sighting(differs == "1", _spell_for_c(chr(int(kind)), data))
            )
    repaired, holds = _replace_constants(case, checks, sightings)
    return repaired if output is not None and holds else None


def _instrument_c(case: Case, checks: Sequence[Check], body: str) -> Case:
    edits = []
    for site, check in enumerate(checks):
        expression = _cut(case, check.expression)
        # The conditional promotes a narrow integer, and lets a pointer or a bit-field through.
        kind = "__auto_type" if case.language is Language.C else f"__typeof__ (1 ? ({expression}) : 0)"
        constant = f"({_cut(case, check.constant)})"
        recording = body.format(site=site, differs=f"({check.tolerance or f'{VALUE} != {constant}'})")
        block = f"{kind} {VALUE} = 1 ? ({expression}) : 0; {recording} ? {VALUE} : {constant};"
        edits.append((check.expression, f"__extension__ ({{ {block} }})"))
    return _edit(case, edits)


def _instrument_fortran(case: Case, checks: Sequence[Check], pieces: Sequence[str]) -> Case:
    """The recording precedes the check's statement.  Each piece gets a line, so that none grows too long."""
    continuation, new_line = _continue_line(case), "\n      "
    edits = []
    for site, check in enumerate(checks):
        constant = continuation.join(["(", _cut(case, check.constant), ")"])
        differs = continuation.join(check.tolerance.split()) or f"{VALUE}/={constant}"
        lines = [
            continuation.join([f"associate({VALUE}=>(", _cut(case, check.expression), "))"]),
            "block; external reduce_nvptx_golden",
            continuation.join(pieces).format(site=site, differs=differs),
            "end block; end associate",
        ]
        edits.append(((check.statement, check.statement), new_line.join(["", *lines, ""])))
        edits.append((check.expression, f"{continuation}{constant}{continuation}"))
    return _edit(case, sorted(edits, key=lambda edit: edit[0]))


def _continue_line(case: Case) -> str:
    return "\n     &" if is_fixed(case) else "&\n&"


def _fit(case: Case, span: Span, spelling: str) -> str:
    """Continue a Fortran line that the new constant would make too long."""
    if case.language is not Language.FORTRAN:
        return spelling
    line = case.text[case.text.rfind("\n", 0, span[0]) + 1 :].partition("\n")[0]
    room = (72 if is_fixed(case) else 132) - len(line.partition("!")[0].rstrip())
    # Other constants on the line may grow too.
    growth = (len(spelling) - (span[1] - span[0])) + 24 * len(re.findall(r"\.(?:or|and)\.|;", line, re.I))
    return spelling if growth <= room else _continue_line(case).join(["", spelling, ""])


def _spell_for_c(kind: str, data: bytes) -> str | None:
    if kind == "f" and len(data) in (4, 8):
        (real,) = struct.unpack("f" if len(data) == 4 else "d", data)
        if not math.isfinite(real):
            return None
        return f"{_shorten_single(real)}f" if len(data) == 4 else repr(real)
    if kind not in ("s", "u") or len(data) > 8:
        return None
    value = int.from_bytes(data, sys.byteorder, signed=kind == "s")
    if value == -(1 << 63):
        return hex(-value)
    # Without a suffix, a decimal constant is the first signed type that holds it.
    return f"{value}{'u' * (kind == 'u' and value >= 1 << 31)}"


def _spell_for_fortran(data: bytes, was_integer: bool) -> str | None:
    value, imaginary = _read_quadruple(data[:16]), _read_quadruple(data[16:])
    if value is None or imaginary != 0:
        return None
    if was_integer and value.denominator == 1 and abs(value) < 1 << 63:
        return _spell_fortran_integer(int(value))
    if abs(value) > sys.float_info.max or float(value) != value:
        return None
    real = float(value)
    if abs(real) < 3.4e38 and _round_to_single(real) == real:
        return _shorten_single(real)
    return repr(real).replace("e", "d") if "e" in repr(real) else f"{real!r}d0"


def _spell_fortran_integer(value: int) -> str | None:
    return None if abs(value) >= 1 << 63 else f"{value}{'_8' * (abs(value) >= 1 << 31)}"


def _read_quadruple(data: bytes) -> Fraction | None:
    """An IEEE binary128 number; None unless it is finite."""
    bits = int.from_bytes(data, sys.byteorder)
    exponent, fraction = (bits >> 112) & 0x7FFF, bits & ((1 << 112) - 1)
    if exponent == 0x7FFF:
        return None
    magnitude = (fraction | bool(exponent) << 112) * Fraction(2) ** (max(exponent, 1) - 16383 - 112)
    return -magnitude if bits >> 127 else magnitude


def _round_to_single(real: float) -> float:
    return float(struct.unpack("f", struct.pack("f", real))[0])


def _shorten_single(real: float) -> str:
    shortened = (float(f"{real:.{digits}g}") for digits in range(1, 10))
    return repr(next((s for s in shortened if abs(s) < 3.4e38 and _round_to_single(s) == real), real))


def _cut(case: Case, span: Span) -> str:
    return case.text[span[0] : span[1]]


def _edit(case: Case, edits: Iterable[tuple[Span, str]]) -> Case:
    pieces, place = [], 0
    for (start, end), replacement in edits:
        pieces += [case.text[place:start], replacement]
        place = end
    return case.with_text("".join([*pieces, case.text[place:]]))
