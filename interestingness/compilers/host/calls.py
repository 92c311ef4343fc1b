"""What a built program takes from libraries, and which of that may rightly answer otherwise on the device."""

import ctypes
import re
import struct
from collections.abc import Iterable
from pathlib import Path

from interestingness.core import text
from interestingness.core.case import Case, Model
from interestingness.source import tokens
from interestingness.source.directives import syntax

_C_LIBRARY = ctypes.CDLL("libm.so.6")
"""Looking a name up here searches libc too."""
_EXACT = re.compile(
    r"""_\w+ | abort | exit | atexit | [mc]alloc | realloc | free | aligned_alloc | alloca | l{0,2}(?:abs|div)
    | mem\w+ | bzero | bcopy | bcmp | st[rp]n?(?:cpy|cat|cmp|len|dup) | str(?:r?chr|str|c?spn|pbrk)
    | v?s?n?printf | puts | putchar | ffsl{0,2}
    | (?:sqrt|fabs|copysign|floor|ceil|trunc|l{0,2}round|l{0,2}rint|nearbyint|fmod|fma|ldexp|frexp|modf)f?""",
    re.X,
)
"""The functions of the C library that leave it next to no choice.  Any other is taken to leave some."""
_LOOSE_IN_OTHER_LIBRARIES = re.compile(
    r"""_?_(?:ctype_\w*|errno\w*|impure_ptr|getreent|(?:mul|div)[sd]c3|powi[sd]f2)
    | _gfortran_(?:st_\w+|[ai]?rand\w*|system_clock\w*|cpu_time\w*|date_and_time|get_\w+|iargc)""",
    re.X,
)
_CLOCKS = re.compile(
    r"time|clock\w*|gettimeofday|getpid|getrandom|omp_get_wtime_?|_ZNSt6chrono\w+3nowEv|_ZNSt13random_device\w+"
    r"|_gfortran_(?:a?random_r\d+|system_clock\w*|cpu_time\w*|date_and_time)"
)
_PRINTS = re.compile(r"v?printf|puts|putchar|_gfortran_st_write")
_QUERY = re.compile(r"omp_(?:get|is|in|target)_\w+|acc_\w+")
_WHERE = re.compile(
    r"(?:acc_on_device|acc_is_present|omp_is_initial_device|omp_target_is_present|acc_\w*cuda)\w*"
)
_FOLDED = (
    *("acc_on_device", "__builtin_acc_on_device", "omp_is_initial_device", "__builtin_omp_is_initial_device"),
    *("__builtin_goacc_parlevel_id", "__builtin_goacc_parlevel_size"),
)
"""GCC answers these itself, so they leave no symbol."""
_DYNAMIC_SYMBOLS = 11


def list_imports(program: Path) -> frozenset[str]:
    """The undefined dynamic symbols of a 64-bit ELF file.  Running `nm` would cost each candidate more."""
    data = program.read_bytes()
    if not data.startswith(b"\x7fELF\x02\x01"):
        return frozenset()
    table, size, count = struct.unpack_from("<Q10xHH", data, 40)
    sections = [struct.unpack_from("<4xI16xQQI", data, table + size * index) for index in range(count)]
    names = set()
    for kind, start, length, link in sections:
        if kind == _DYNAMIC_SYMBOLS:
            for name, section in struct.iter_unpack("<I2xH16x", data[start : start + length]):
                place = sections[link][1] + name
                if name and not section:
                    names.add(text.decode(data[place : data.index(0, place)]))
    return frozenset(names)


def select_loose(names: Iterable[str]) -> list[str]:
    """Those whose results may differ between libraries, environments or runs."""
    return sorted(
        name
        for name in names
        if _LOOSE_IN_OTHER_LIBRARIES.fullmatch(name)
        or (hasattr(_C_LIBRARY, name) and not _EXACT.fullmatch(name))
    )


def find_clock(names: Iterable[str]) -> str | None:
    """A function that answers otherwise in another run, though perhaps not in the very next."""
    return min(filter(_CLOCKS.fullmatch, names), default=None)


def prints(names: Iterable[str]) -> bool:
    return any(map(_PRINTS.fullmatch, names))


def asks_where_it_runs(case: Case, imports: Iterable[str]) -> bool:
    """A run of such a program on the host alone says nothing about the device."""
    if case.model is Model.PLAIN:
        return False
    return any(map(_WHERE.fullmatch, imports)) or tokens.find_call_in(case, _FOLDED) is not None


def find_query(case: Case, imports: Iterable[str]) -> str | None:
    """A routine or directive of OpenMP or OpenACC by which the program can tell one device from another."""
    for directive in syntax.parse(case):
        if {"variant", "metadirective"} & set(directive.name) or directive.clause("device_type", "bind"):
            return " ".join(directive.name)
    return min(filter(_QUERY.fullmatch, imports), default=None)
