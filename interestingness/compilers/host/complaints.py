"""Turns the host's warnings and run-time reports into stable words, each with a sentence."""

import re

from interestingness.core.case import Language

_COMMON = {
    "uninitialized": "a variable is read before it is set",
    "maybe-uninitialized": "a variable may be read before it is set",
    "return-type": "a function does not return a value of its type",
    "overflow": "a constant overflows its type",
    "div-by-zero": "a division by the constant zero",
    "return-local-addr": "the address of a local variable is returned",
    "aggressive-loop-optimizations": "an iteration of a loop has undefined behaviour",
    "free-nonheap-object": "memory that was not allocated is freed",
}
_C_FAMILY = {
    "builtin-declaration-mismatch": "a library function is declared with the wrong type",
    "format": "a format does not match its arguments",
    "format-extra-args": "a format has too many arguments",
    "init-self": "a variable is initialised with itself",
    "main": "main has a wrong type",
    "nonnull": "a null pointer is passed where none may be",
    "pointer-arith": "arithmetic on a pointer to void or to a function",
    "sequence-point": "an object is changed and used with no sequence point between",
    "shift-count-negative": "a shift by a negative count",
    "shift-count-overflow": "a shift by at least the width of the type",
    "int-to-pointer-cast": "an integer of another size is cast to a pointer",
    "strict-aliasing": "an object is accessed through a pointer to another type",
    "unknown-pragmas": "a pragma is unknown, and ignored",
    "varargs": "va_start or va_arg is misused",
}
_WARNINGS = {
    Language.C: {
        **_COMMON,
        **_C_FAMILY,
        "implicit-int": "a declaration has no type",
        "implicit-function-declaration": "a function is called without a declaration",
        "int-conversion": "an integer and a pointer are converted without a cast",
        "incompatible-pointer-types": "pointers to different types are converted without a cast",
        "discarded-qualifiers": "a conversion drops const or volatile",
        "pointer-to-int-cast": "a pointer is cast to an integer of another size",
    },
    Language.CXX: {**_COMMON, **_C_FAMILY, "narrowing": "a braced initialiser narrows its value"},
    Language.FORTRAN: {
        **_COMMON,
        "aliasing": "one variable is passed as both an input and an output",
        "line-truncation": "a line is too long, and its end is ignored",
    },
}
del _WARNINGS[Language.FORTRAN]["div-by-zero"]

FAULTS = {
    "signed-overflow": "signed arithmetic overflows",
    "bad-division": "a division by zero, or one that overflows",
    "shift-count": "a shift count is negative or too large",
    "out-of-bounds": "an access is out of bounds",
    "bad-pointer": "a null, misaligned or wild pointer is used",
    "dangling-pointer": "memory is used after its lifetime",
    "bad-memory-call": "free, memcpy or the like is misused",
    "pointer-overflow": "pointer arithmetic wraps around",
    "bad-array-size": "an array's size is not positive",
    "float-cast-overflow": "a floating-point value does not fit the integer that it is converted to",
    "invalid-value": "a bool or an enumeration holds no value of its type",
    "null-argument": "a null pointer is passed or returned where none may be",
    "bad-builtin-argument": "zero is passed to __builtin_clz or __builtin_ctz",
    "unreachable": "__builtin_unreachable is reached",
    "missing-return": "a function ends without returning a value",
    "fortran-check": "a check of -fcheck=all fails",
}
"""What proves undefined behaviour at run time."""

_OTHER_REPORTS = {
    "shift-base": "a left shift overflows a signed value, which GCC defines but the standard does not",
    "stack-overflow": "the stack overflows on the host",
}

DOUBT = "maybe-uninitialized"
ERROR, CRASH, LINK_ERROR = "error", "host-compiler-fails", "link-error"
"""The three ways in which a build for the host fails."""

_DIAGNOSTIC = re.compile(
    r"^(?:\S.*?: )?(warning|error|fatal error|sorry, unimplemented|internal compiler error): "
    r"(.*?)(?: \[-[Wf]([\w+-]+)=?\d?\])?$",
    re.M | re.I,
)
_HARMLESS = re.compile(
    r"_Float\d+|__int128|long long|line directive|string length|non-standard suffix|C\+\+ style comments"
    r"|command-line option|is valid for|#warning|#include_next|redefined|Nonexistent include|^Extension: "
    r"|restricts enumerator|^Obsolescent|^Deleted feature|overwrites|implied by|'-f"
)
"""Remarks on the command line, and extensions that system headers use."""
_DESCRIPTOR = re.compile(r"\.(?:offset|dim\[|data\b|dtype|span|_vptr)")
"""The hidden fields of a Fortran array, about which valid programs draw warnings."""
_ASAN = re.compile(r"ERROR: AddressSanitizer: (?:attempting )?([\w-]+)")
_ASAN_WORDS = {
    "stack-overflow": "stack-overflow",
    "buffer-": "out-of-bounds",
    "unknown-crash": "out-of-bounds",
    "use-after": "dangling-pointer",
    "SEGV": "bad-pointer",
    "BUS": "bad-pointer",
    "FPE": "bad-division",
}
_FORTRAN_CHECK = re.compile(r"^Fortran runtime error: (?!End of file|Cannot open|Bad )(.*)", re.M)


def list_warning_flags(language: Language) -> list[str]:
    flags = [f"-W{name}" for name in _WARNINGS[language]]
    return flags if language is Language.FORTRAN else [*flags, "-Wpedantic"]


def read_diagnostics(log: str, language: Language) -> dict[str, str]:
    """Words and sentences for what a compiler printed."""
    found: dict[str, str] = {}
    for severity, message, option in _DIAGNOSTIC.findall(log):
        if severity == "internal compiler error":
            found[CRASH] = f"the host's compiler crashes: {message}"
        elif severity.lower() != "warning":
            found.setdefault(ERROR, f"the host's compiler rejects it: {message}")
        elif language is Language.FORTRAN and "uninit" in message and _DESCRIPTOR.search(message):
            continue
        elif option == DOUBT:
            found[DOUBT] = _COMMON[DOUBT]
        elif option in _WARNINGS[language]:
            found[option] = _WARNINGS[language][option]
        elif option in ("", "pedantic", "permissive") and not _HARMLESS.search(message):
            found[_generalise(message)] = f"the host's compiler warns: {message}"
    return found


def read_reports(notes: str, errors: str) -> dict[str, str]:
    """Words and sentences for what the guards noted, and what the program printed on standard error."""
    words = [line for line in notes.splitlines() if line in FAULTS or line in _OTHER_REPORTS]
    if asan := _ASAN.search(errors):
        words.append(next((word for part, word in _ASAN_WORDS.items() if part in asan[1]), "bad-memory-call"))
    found = {word: FAULTS.get(word) or _OTHER_REPORTS[word] for word in words}
    if check := _FORTRAN_CHECK.search(errors):
        found["fortran-check"] = f"{FAULTS['fortran-check']}: {check[1]}"
    return found


def _generalise(message: str) -> str:
    message = re.sub(r"'[^']*'|\"[^\"]*\"|\{aka.*?\}|\bat \(\d\)|\S*\d\S*", " ", message)
    return "-".join(re.findall(r"[a-z+]+", message.lower()))
