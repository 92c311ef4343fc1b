"""Who is to blame for a wrong result.  The innocent explanations come first, and GCC needs evidence."""

import re
from dataclasses import dataclass, replace
from functools import partial

from interestingness.compilers.compiler import Meaning
from interestingness.compilers.host import calls, guards, native
from interestingness.compilers.host.complaints import ERROR
from interestingness.compilers.host.variation import Host
from interestingness.core.case import Case, Model
from interestingness.core.outcome import Ending, Outcome
from interestingness.interpreter.findings import Severity
from interestingness.judging import running, validity
from interestingness.judging.bug import Bug
from interestingness.judging.comparison import WRONG_VALUES, agree, name_symptom
from interestingness.judging.evidence import Evidence, Interpretation
from interestingness.judging.kinds import Blame
from interestingness.source import variants

_GCCS_BUFFER = re.compile(r"\b__(?:oacc_bcast|worker_red|vector_red)\b")
"""Shared memory that only the back end's own code touches."""
_FLOATING_ARITHMETIC = re.compile(r"\b(?:add|sub|mul|fma|mad)(?:\.\w+)*\.f(?:32|64)\b")
_GRAVE_WARNINGS = frozenset(
    {"uninitialized", "sequence-point", "format", "varargs", "return-local-addr", "nonnull", "aliasing"}
    | {"strict-aliasing", "incompatible-pointer-types", "aggressive-loop-optimizations", "init-self"}
)
"""What they warn of is undefined if it is reached, and no sanitizer would say so."""


@dataclass(frozen=True)
class Ruling:
    blame: Blame
    reason: str
    is_allowed: bool = False
    """Whether the language allows both results, so that there is no bug."""


def blame_wrong_result(evidence: Evidence, bug: Bug) -> Ruling:
    """For source that gives `bug.actual` at every JIT level, and should give `bug.expected`."""
    faults = evidence.interpretation.faults
    if fault := running.find_test_fault(evidence):
        is_latitude = bool(faults) and faults[0].severity is Severity.LATITUDE
        is_undefined = evidence.host.faults or validity.find_unset_variable(evidence)
        return Ruling(Blame.TEST, fault, is_allowed=is_latitude and not is_undefined)
    cautious = _try_cautions(evidence, bug)
    if cautious.ruling and cautious.ruling.blame is Blame.TEST:
        return cautious.ruling
    if faults:
        ruling = blame_undefined_ptx(evidence)
    else:
        ruling = (
            _try_directives(evidence, bug)
            or _try_libraries(evidence, bug)
            or _try_host(evidence, bug)
            or _try_addresses(evidence, bug)
            or _blame_defined_ptx(evidence, bug)
        )
    if ruling.blame is Blame.UNKNOWN and cautious.ruling:
        return replace(ruling, reason=f"{ruling.reason} {cautious.ruling.reason}")
    if ruling.blame is not Blame.GCC:
        return ruling
    return cautious.ruling or replace(ruling, reason=f"{ruling.reason} {cautious.account}".strip())


def blame_undefined_ptx(evidence: Evidence) -> Ruling:
    """For source without a known fault of its own, whose PTX has one."""
    fault, host = evidence.interpretation.faults[0], running.find_host_outcome(evidence)
    if fault.kind == "misaligned" and _ending_with_traps(evidence, evidence.case) is Ending.ABORT:
        reason = f"UBSan traps on the device, so a pointer may be aligned on the host by luck; at {fault}."
        return Ruling(Blame.UNKNOWN, reason)
    if fault.kind == "race":
        is_gccs = bool(_GCCS_BUFFER.search(fault.message))
    elif fault.kind in ("fusing", "misaligned"):
        is_gccs = True
    else:
        # The host runs an offloading program on one thread and in one memory, so it vouches for less.
        is_gccs = evidence.case.model is Model.PLAIN and _is_defined_unoptimised(evidence)
    if host and is_gccs:
        reason = f"The source is valid on the host, but GCC's PTX leaves the result open; at {fault}."
        return _find_warning(evidence) or Ruling(Blame.GCC, reason)
    return Ruling(
        Blame.UNKNOWN, f"The PTX leaves the result open, by the source's or GCC's doing; at {fault}."
    )


def is_right_unoptimised(evidence: Evidence, bug: Bug) -> bool:
    """That build has the same libraries, memories and threads, so none of them explains the difference."""
    return _cures(evidence, bug, _unoptimised(evidence).case) is True


# The innocent explanations


@dataclass(frozen=True)
class _Cautious:
    ruling: Ruling | None
    """What a cure means, if there was one."""
    account: str = ""


def _try_cautions(evidence: Evidence, bug: Bug) -> _Cautious:
    """Build it so that the compiler assumes less.  That is no use where its PTX is right already."""
    if not bug.interpretable and evidence.interpretation.outcome and not evidence.interpretation.faults:
        return _Cautious(None)
    cautions = evidence.lab.compiler.list_cautions(evidence.case)
    if not evidence.interpretation.faults and _cures(evidence, bug, _unoptimised(evidence).case) is False:
        # That build assumes nothing already.
        cautions = [each for each in cautions if each.meaning is Meaning.FREE_CHOICE]
    failed, untried = [], []
    for label, case, meaning, fallback in cautions:
        if fallback and not evidence.variant(case).is_runnable:
            case = fallback
        is_same = evidence.variant(case).build.image == evidence.build.image and not evidence.build.executable
        cures = False if is_same else _cures(evidence, bug, case)
        if cures is None:
            untried.append(label)
        elif not cures:
            failed.append(label)
        elif meaning is Meaning.FREE_CHOICE:
            return _Cautious(_allow(f"it is right with {label}, so it depends on how the target rounds"))
        elif meaning is Meaning.BROKEN_RULE:
            return _Cautious(
                Ruling(Blame.TEST, f"It is right with {label}, so it breaks the rules on aliasing.")
            )
        else:
            return _Cautious(
                Ruling(Blame.UNKNOWN, f"It is right with {label}, which hides faults of tests too.")
            )
    account = f"It stays wrong with {', '.join(failed)}." if failed else ""
    if untried:
        account += f" Not tried, as it would not build or run: {', '.join(untried)}."
    return _Cautious(None, account.strip())


def _try_directives(evidence: Evidence, bug: Bug) -> Ruling | None:
    case = evidence.case
    if case.model is Model.PLAIN:
        return None
    if complaints := ", ".join(sorted(validity.find_static_complaints(evidence))):
        if not is_right_unoptimised(evidence, bug) or _cures(evidence, bug, variants.on_one_thread(case)):
            return Ruling(Blame.TEST, f"Its directives are at fault ({complaints}).")
        return Ruling(Blame.UNKNOWN, f"It is right when GCC does not optimise, but has {complaints}.")
    prints = calls.prints(evidence.device_calls) and bool(bug.actual and bug.actual.succeeded)
    if _cures(evidence, bug, variants.without_redundancy(case, prints)):
        return _allow("each gang, team or thread runs the same code, and with one of them it is right")
    query = calls.find_query(case, evidence.device_calls)
    if query or _sums_floats(evidence):
        serial = variants.on_one_thread(case)
        if serial != case and _cures(
            evidence, bug, replace(serial, flags=(*serial.flags, "-ffp-contract=off"))
        ):
            cause = f"it uses {query}" if query else "it combines floating-point values in no fixed order"
            return _allow(f"{cause}, and on one thread it is right")
    return None


def _try_libraries(evidence: Evidence, bug: Bug) -> Ruling | None:
    loose = calls.select_loose(evidence.device_calls | _unoptimised(evidence).device_calls)
    # The interpreter and the unoptimised build run the same libraries.  If either is right, so are those.
    if not loose or _is_right(evidence, bug, evidence.interpretation.outcome):
        return None
    if is_right_unoptimised(evidence, bug):
        return None
    return _allow(f"it calls {', '.join(loose[:5])}, where libraries, environments or runs may differ")


def _try_host(evidence: Evidence, bug: Bug) -> Ruling | None:
    if not bug.runs_on_host:
        return None
    clock = calls.find_clock(evidence.host.imports)
    if clock and _is_in_output(bug):
        return _allow(f"only what it prints differs, and it calls {clock}")
    case, host = evidence.case, Host(evidence.lab.compiler, evidence.limits.host)
    usual = host.run(case, ["-O0"])
    if usual is None:
        return None
    if not _is_right(evidence, bug, usual):
        if warning := _find_warning(evidence):
            return Ruling(Blame.TEST, f"Its result differs between builds for the host. {warning.reason}")
        return _allow("its result on the host changes with the sanitizers and their library functions")
    may_fuse = _has_floats(evidence) and not validity.forbids_fusing(case)
    if choice := next(host.list_choices(case, partial(_is_right, evidence, bug), may_fuse), None):
        return _allow(choice)
    level = native.find_optimisation(case)
    optimised = usual if level == "-O0" else host.run(case, [level])
    if optimised and not _is_right(evidence, bug, optimised):
        reason = (
            f"On the host too its result changes at {level}: the fault is the source's, or not nvptx's alone."
        )
        return Ruling(Blame.UNKNOWN, reason)
    return None


def _try_addresses(evidence: Evidence, bug: Bug) -> Ruling | None:
    if validity.find_address_dependence(evidence, bug):
        return _allow("its result on the interpreter changes with the addresses of its objects")
    return None


def _find_warning(evidence: Evidence) -> Ruling | None:
    found = [evidence.host.details[word] for word in sorted(evidence.host.complaints & _GRAVE_WARNINGS)]
    if found:
        return Ruling(
            Blame.UNKNOWN, f"The source may be at fault; the host's compiler warns that {found[0]}."
        )
    return None


def _allow(why: str) -> Ruling:
    return Ruling(Blame.TEST, f"The language lets it differ between targets: {why}.", is_allowed=True)


# The evidence against a compiler


def _blame_defined_ptx(evidence: Evidence, bug: Bug) -> Ruling:
    right = "It is right on the host" if bug.runs_on_host else "It is right when GCC does not optimise"
    if _is_right(evidence, bug, evidence.interpretation.outcome):
        blame, doubt = Blame.JIT, _doubt_the_jit(evidence, bug)
        reason = f"{right}, and the interpreter gets the right result from the same PTX."
    elif bug.interpretable:
        blame, doubt = Blame.GCC, _doubt_gcc(evidence, bug)
        reason = f"{right}, and the interpreter too gets the wrong result from GCC's PTX."
        if bug.runs_on_host and not doubt:
            reason += " The device is right too when GCC does not optimise."
    else:
        return Ruling(Blame.UNKNOWN, f"{right}; the interpreter cannot say whether GCC's PTX is.")
    return Ruling(Blame.UNKNOWN, f"{reason} {doubt}") if doubt else Ruling(blame, reason)


def _doubt_the_jit(evidence: Evidence, bug: Bug) -> str | None:
    """What else sets a GPU apart from the interpreter, at every level."""
    if query := calls.find_query(evidence.case, evidence.device_calls):
        return f"But it uses {query}, and the interpreter is another device."
    if evidence.device_calls & {"malloc", "calloc", "realloc", "_Znwm", "_Znam"}:
        return "But it allocates on the device, and a GPU's heap is smaller than the interpreter's."
    if bug.actual and bug.actual.ending is Ending.FAULT:
        return "But it may overflow a GPU's stack; the interpreter's has no limit."
    return None


def _doubt_gcc(evidence: Evidence, bug: Bug) -> str | None:
    """Why the evidence falls short.  It takes a build for the same device that is right."""
    case, unoptimised = evidence.case, _unoptimised(evidence)
    if warning := _find_warning(evidence):
        return warning.reason
    if not is_right_unoptimised(evidence, bug):
        if case.model is Model.PLAIN:
            return "No build for the device is right, so it may count on something that only the host does."
        return "It may count on the host's sharing its memory, or its one thread."
    if not _is_defined_unoptimised(evidence):
        return "Without optimisation it is right, but the interpreter cannot vouch for that PTX."
    if calls.select_loose(evidence.device_calls ^ unoptimised.device_calls):
        return "But optimisation changes which library functions it calls, and those may rightly differ."
    if (
        variants.has_optional_threads(case)
        and _cures(evidence, bug, variants.on_one_thread(case)) is not False
    ):
        return "But only optimisation spreads its loops over threads, and they may depend on their order."
    if bug.runs_on_host:
        return None
    if evidence.host.outcome:
        return "But it fails on the host too."
    if _ending_with_traps(evidence, unoptimised.case) is not Ending.EXIT:
        return "But neither the host nor UBSan on the device vouches for the source."
    return None


def _is_defined_unoptimised(evidence: Evidence) -> bool:
    if not _unoptimised(evidence).is_runnable:
        return False
    interpretation = _interpret(evidence, _unoptimised(evidence))
    return interpretation.outcome is not None and not interpretation.faults


def _ending_with_traps(evidence: Evidence, case: Case) -> Ending | None:
    checked = evidence.variant(evidence.lab.compiler.with_traps(case))
    outcome = _interpret(evidence, checked).outcome if checked.is_runnable else None
    return outcome.ending if outcome else None


# Observations


def _cures(evidence: Evidence, bug: Bug, case: Case) -> bool | None:
    """Whether this form of the test is right on the device.  None if it cannot be built or run."""
    if case == evidence.case:
        return False
    variant = evidence.variant(case)
    if not variant.is_runnable:
        return None
    outcome = _interpret(evidence, variant).outcome if bug.interpretable else None
    if outcome is None and bug.failing:
        outcome = variant.run(bug.failing[0])
    return None if outcome is None else _is_right(evidence, bug, outcome)


def _unoptimised(evidence: Evidence) -> Evidence:
    return evidence.variant(evidence.lab.compiler.without_optimisation(evidence.case))


def _interpret(evidence: Evidence, variant: Evidence) -> Interpretation:
    """With the budget of the search for unset variables, so that both share one run."""
    return variant.interpret(evidence.limits.steps and 10 * evidence.limits.steps)


def _is_right(evidence: Evidence, bug: Bug, outcome: Outcome | None) -> bool:
    assert bug.expected
    return outcome is not None and agree(evidence.case, outcome, bug.expected, _is_in_output(bug))


def _is_in_output(bug: Bug) -> bool:
    """Where a run ends wrongly, that is what an experiment must explain, and not a timing that it prints."""
    assert bug.expected and bug.actual
    return bug.compares_output and name_symptom(bug.expected, bug.actual) == WRONG_VALUES


def _has_floats(evidence: Evidence) -> bool:
    return any(map(_FLOATING_ARITHMETIC.search, evidence.own_modules))


def _sums_floats(evidence: Evidence) -> bool:
    """The compiler knows the types, behind whatever macro, template or implicit rule."""
    probe = variants.with_bitwise_reductions(evidence.case)
    if probe == evidence.case or not _has_floats(evidence):
        return False
    return ERROR in guards.check_syntax(
        probe, evidence.lab.compiler, evidence.make_folder(), evidence.limits.build
    )
