"""Target selectors: `{ target { nvptx*-*-* && { ! lp64 } } }`."""

import platform
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from interestingness.case import Language, Model
from interestingness.dejagnu import tcl
from interestingness.errors import UserError

Answer = bool | None
"""None where only running the suite's own probe could tell."""

_MAX_DEPTH = 50

_EVERYWHERE = tcl.words("""
    lp64 int32 int32plus int128 ptr32plus size20plus size24plus size32plus double64 double64plus
    large_double longlong64 stdint_types inttypes_types indirect_calls sync_int_long nonpic le
""")
_NOWHERE = tcl.words("""
    ilp32 ia32 x32 llp64 int16 be run_expensive_tests skip-all-targets offload_target_amdgcn
    offload_device_shared_as offload_device_gcn offload_device_intel_mic offload_device_any_intel_mic
    openacc_host_selected openacc_radeon_accel_present openacc_radeon_accel_selected noinit persistent
""")
_ONLY_WITH_A_HOST = tcl.words("""
    alloca trampolines indirect_jumps nonlocal_goto label_values return_address untyped_assembly
    global_constructor non_strict_prototype large_initializer lto fopenmp fopenacc pthread mmap fileio
    fpic tls tls_runtime fd_truncate named_sections exceptions weak profiling hosted offload_nvptx
    offload_target_any offload_target_nvptx offload_device offload_device_nvptx
    offload_device_nonshared_as openacc_nvidia_accel_present
""")
_NOT_ON_NVPTX = re.compile(
    r"(?:vect|arm|aarch64|powerpc|vmx|vsx|mips|riscv|s390)_.*|(?:sse|avx|fenv_exceptions|dfp).*"
    r"|cet|split_stack|hwaddress_exec|fork|dll"
)


@dataclass(frozen=True)
class Target:
    """nvptx-none for a plain test; for an offloading test, this host with an nvptx accelerator."""

    model: Model
    language: Language
    optimizes: bool = True

    @property
    def triplet(self) -> str:
        return "nvptx-unknown-none" if self.model is Model.PLAIN else f"{platform.machine()}-pc-linux-gnu"

    def has(self, keyword: str) -> Answer:
        offloads = self.model is not Model.PLAIN
        if keyword.count("-") >= 2 and keyword not in _NOWHERE:
            return fnmatchcase(self.triplet, keyword)
        if keyword in _EVERYWHERE or keyword in _NOWHERE:
            return keyword in _EVERYWHERE
        if keyword in _ONLY_WITH_A_HOST:
            return offloads
        if _NOT_ON_NVPTX.fullmatch(keyword):
            return None if offloads else False
        return {
            "c": self.language is Language.C,
            "c++": self.language is Language.CXX,
            "native": offloads,
            "freestanding": not offloads,
            "newlib": not offloads,
            "openacc_nvidia_accel_selected": self.model is Model.OPENACC,
            "__OPTIMIZE__": self.optimizes,
        }.get(keyword)

    def selects(self, selector: str) -> Answer:
        """Whether a directive with this selector applies.  An `xfail` marks it, but does not exclude it."""
        parts = tcl.words(selector)
        if parts[:1] == ["xfail"]:
            return True
        if "xfail" in parts:
            parts = parts[: parts.index("xfail")]
        return self._evaluate(parts[parts[:1] == ["target"] :], 0)

    def expects_failure(self, selector: str) -> Answer:
        parts = tcl.words(selector)
        return "xfail" in parts and self._evaluate(parts[parts.index("xfail") + 1 :], 0)

    def _evaluate(self, parts: list[str], depth: int) -> Answer:
        if depth > _MAX_DEPTH:
            raise UserError("a target selector is nested too deeply")
        if "||" in parts:
            return _any([self._evaluate(side, depth + 1) for side in _split(parts, "||")])
        if "&&" in parts:
            return _not(_any([_not(self._evaluate(side, depth + 1)) for side in _split(parts, "&&")]))
        if parts[:1] == ["!"]:
            return _not(self._evaluate(parts[1:], depth + 1))
        inner = [tcl.words(part) for part in parts]
        return _any(
            [
                self.has(part) if words == [part] else self._evaluate(words, depth + 1)
                for part, words in zip(parts, inner, strict=True)
            ]
        )


def _split(parts: list[str], operator: str) -> list[list[str]]:
    sides: list[list[str]] = [[]]
    for part in parts:
        if part == operator:
            sides.append([])
        else:
            sides[-1].append(part)
    return sides


def _any(answers: list[Answer]) -> Answer:
    return True if True in answers else None if None in answers else False


def _not(answer: Answer) -> Answer:
    return None if answer is None else not answer
