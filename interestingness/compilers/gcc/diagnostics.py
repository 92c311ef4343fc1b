"""Reads what a failed compiler, assembler or linker printed."""

import re
import signal

from interestingness.compilers.build import Failed, Status
from interestingness.core import text
from interestingness.core.process import Finished

# Quoted source lines start with a blank, and may hold any of these words.
_CRASH = re.compile(r"^(?:\S.*?: )?internal compiler error: (.*)", re.M)
_PASS = re.compile(r"^during (\w+ pass: \S+)", re.M)
_FRAME = re.compile(r"^0x[0-9a-f]+ (?:\w+ )??([\w:~]+)(?:[(<].*)?$", re.M)
_ERROR = re.compile(r"^(?:\S.*?: )?(?:fatal error|error|sorry, unimplemented): (.*)", re.M | re.I)
_UNRESOLVED = re.compile(r"^unresolved symbol (\S+)|undefined reference to [`'](.*)'", re.M)
_LINKER_ERROR = re.compile(r"(multiple definition of .*?'|(?:cannot find|error opening) [^\s:]+)")
_OUT_OF_MEMORY = re.compile(r"^(?:virtual memory exhausted|\S*: out of memory allocating)", re.M)

_REPORTING_FRAMES = re.compile(r"crash_signal|internal_error|fancy_abort|diagnostic|_?_?fatal_insn|__libc_")
_SOURCE_ERROR = re.compile(r"^\S.*?:\d+:(?:\d+:)? error: |^Error: ", re.M)
_VERIFIERS = re.compile(r"verif|extract_|final_scan_insn|reload|lra|spill")
_SHARED_SITES = re.compile(r"in (?:extract_(?:constrain_)?insn|final_scan_insn\w*|do_per_function),")
"""Checks that many different bugs run into."""


def explain(finished: Finished, program: str) -> Failed:
    """Classify a failed run of `program`, be it a driver or one of the programs behind it."""
    log = text.decode(finished.errors)
    if finished.timed_out:
        return Failed(Status.HUNG, "the compiler does not finish")
    if _OUT_OF_MEMORY.search(log):
        return Failed(Status.HUNG, "the compiler runs out of memory")
    if crash := _CRASH.search(log):
        return Failed(Status.CRASHED, _describe_crash(crash[1], log))
    if finished.status < 0:
        # In the driver's words, so that the signature does not depend on who started the program.
        death = f"{signal.strsignal(-finished.status)} signal terminated program {program}"
        return Failed(Status.CRASHED, _describe_crash(death, log))
    if unresolved := _UNRESOLVED.search(log):
        return Failed(Status.LINK_FAILED, f"unresolved symbol {unresolved[1] or unresolved[2]}")
    if linker := _LINKER_ERROR.search(log):
        return Failed(Status.LINK_FAILED, linker[1])
    error = _ERROR.search(log)
    message = error[1] if error else log.strip().partition("\n")[0] or f"{program} failed"
    linking = message.startswith("ld returned")
    return Failed(Status.LINK_FAILED if linking else Status.REJECTED, message)


def _describe_crash(message: str, log: str) -> str:
    message = re.sub(r"\bat \S*/", "at ", message.strip())
    signature = f"internal compiler error: {message}"
    # GCC's verifiers print errors of their own.  Any other makes this a crash on invalid code.
    if not _VERIFIERS.search(message) and _SOURCE_ERROR.search(log.partition("internal compiler error")[0]):
        signature += ", after an error"
    names_its_site = re.search(r"\bat \S+:\d+$", message) and not _SHARED_SITES.match(message)
    if names_its_site:
        return signature
    if during := _PASS.search(log):
        signature += f", during {during[1]}"
    frames = [
        name
        for name in _FRAME.findall(log.replace("(anonymous namespace)::", ""))
        if not _REPORTING_FRAMES.match(name)
    ]
    return signature + (f", in {' < '.join(frames[:2])}" if frames else "")
