"""Finds evident races: several threads touch one place, one of them writes it, and nothing orders them."""

from collections.abc import Iterator
from functools import partial

from interestingness.source.directives.constructs import LOOP_WORDS, Construct, around, loops_of
from interestingness.source.directives.dependence import Iterations
from interestingness.source.directives.syntax import MAPPING_CLAUSES, PRIVATISING_CLAUSES
from interestingness.source.usage import Access, Condition, Effect, Part, Shape, Usage

_EXCLUSIVE = ("atomic", "critical", "ordered")
_SHARES_A_TEAM = ("for", "do", "loop", "sections", "single", "master", "masked", "workshare")
_LOCKS = frozenset({"omp_set_lock", "omp_set_nest_lock", "omp_test_lock", "omp_test_nest_lock"})
_THREAD_NUMBERS = frozenset(
    {"omp_get_thread_num", "omp_get_team_num", "omp_get_ancestor_thread_num", "__builtin_goacc_parlevel_id"}
)


def racing_names(usage: Usage, constructs: tuple[Construct, ...]) -> Iterator[str]:
    per_thread = {
        item.variable
        for directive in usage.directives
        if directive.name == ("threadprivate",)
        for clause in directive.clauses
        for item in clause.items
    }
    without_loops = [c for c in constructs if c.is_standalone and c.directive.name[0] in LOOP_WORDS]
    for outermost in constructs:
        if not _may_be_parallel(outermost) or any(map(_may_be_parallel, around(constructs, outermost.start))):
            continue
        # Where a macro has hidden a loop from the parser, we cannot tell what is shared out.
        if any(outermost.holds(construct.start) for construct in without_loops):
            continue
        for write in usage.accesses(*outermost.body):
            if Effect.WRITE in write.effect and write.name not in per_thread:
                nest = around(constructs, write.position)
                if _is_ordered(nest) or (write.callee and _is_trusted(usage, constructs, write.callee)):
                    continue
                if _Race(usage, constructs, nest, write).exists():
                    yield write.name
    for construct in constructs:
        if construct.loop is not None:
            yield from set(_find_dependences(usage, constructs, construct)) - per_thread


def _find_dependences(usage: Usage, constructs: tuple[Construct, ...], loop: Construct) -> Iterator[str]:
    """The variables in which one iteration of a parallel loop writes what another touches."""
    nest = [*around(constructs, loop.start), loop]
    if (
        not _is_parallel_loop(nest, constructs)
        or _is_ordered(nest)
        or loop.directive.clause("ordered", "safelen")
    ):
        return
    if _LOCKS & usage.names_in(loop.loop):
        return
    is_trusted = partial(_is_trusted, usage, constructs)
    iterations = Iterations(usage, list(loops_of(loop, usage)), is_trusted)
    inner = tuple(construct for construct in constructs if loop.holds(construct.start))
    elements = [each for each in usage.accesses(*loop.body) if each.is_element or each.callee]
    for write in _first_writes(usage, elements):
        race = _Race(usage, constructs, nest, write)
        if race.is_private_in_loop(len(nest) - 1):
            continue
        if iterations.collide(write.name, race.variable, partial(_is_shared, inner, write.name)):
            yield write.name
    written_by_callees = set()
    for routine in usage.routines_called(*loop.body):
        if is_trusted(routine) or routine == usage.routine_at(loop.start):
            continue
        for name in usage.names_in(routine):
            variable = usage.variable(name, routine.end_byte - 1)
            if variable is None or variable.position in range(routine.start_byte, routine.end_byte):
                continue
            if usage.changes(name, routine.end_byte - 1, routine):
                written_by_callees.add((name, variable))
    for name, variable in written_by_callees:
        is_privatised = any(_privatises(construct, name) for construct in nest)
        if not is_privatised and iterations.collide(name, variable, partial(_is_shared, inner, name)):
            yield name


def _first_writes(usage: Usage, accesses: list[Access]) -> list[Access]:
    """One for each variable."""
    writes = (access for access in reversed(accesses) if Effect.WRITE in access.effect)
    return list(
        {(write.name, usage.variable(write.name, write.position)): write for write in writes}.values()
    )


def _is_shared(constructs: tuple[Construct, ...], name: str, position: int) -> bool:
    nest = around(constructs, position)
    is_private = any(_privatises(construct, name) for construct in nest)
    return not is_private and not _is_ordered(nest)


def _may_be_parallel(construct: Construct) -> bool:
    return construct.loop is not None or construct.has("parallel", "teams")


def _privatises(construct: Construct, name: str) -> bool:
    directive = construct.directive
    if name in directive.variables(PRIVATISING_CLAUSES):
        return True
    default = directive.clause("default")
    is_default = default is not None and any(item.text.endswith("private") for item in default.items)
    return is_default and name not in directive.variables(frozenset({"shared"}))


def _is_ordered(nest: list[Construct]) -> bool:
    return any(construct.has(*_EXCLUSIVE, "serial") for construct in nest)


def _is_trusted(usage: Usage, constructs: tuple[Construct, ...], routine: Part) -> bool:
    """A routine with constructs or locks of its own is trusted to share out its work."""
    inner = (c for c in constructs if routine.start_byte < c.start < routine.end_byte)
    return any(not c.is_standalone for c in inner) or any(lock in usage.spell(routine) for lock in _LOCKS)


def _is_parallel_loop(nest: list[Construct], constructs: tuple[Construct, ...]) -> bool:
    """Of the last of the nest.  An orphaned loop is shared out only if something forks."""
    directive = nest[-1].directive
    if directive.family == "omp":
        return nest[-1].has("simd", "taskloop") or any(map(_forks, nest if len(nest) > 1 else constructs))
    if directive.clause("seq", "auto"):
        return False
    return bool(directive.clause("independent")) or not any(c.has("kernels") for c in nest)


def _is_one(construct: Construct, clause_name: str) -> bool:
    clause = construct.directive.clause(clause_name)
    return clause is not None and [item.text for item in clause.items] == ["1"]


class _Race:
    """One write, and the constructs around it from the outermost inwards."""

    def __init__(
        self, usage: Usage, constructs: tuple[Construct, ...], nest: list[Construct], write: Access
    ) -> None:
        self.usage, self.constructs, self.nest, self.write = usage, constructs, nest, write
        self.variable = usage.variable(write.name, write.position)

    def exists(self) -> bool:
        return any(self._in_loop(depth) or self._in_redundant_code(depth) for depth in range(len(self.nest)))

    def _in_loop(self, depth: int) -> bool:
        construct = self.nest[depth]
        if construct.loop is None or not _is_parallel_loop(self.nest[: depth + 1], self.constructs):
            return False
        if self.is_private_in_loop(depth):
            return False
        indices = [self.usage.loop_index(loop) for loop in loops_of(construct, self.usage)]
        return any(index and not self._is_left_to_one({index}, construct) for index in indices)

    def is_private_in_loop(self, depth: int) -> bool:
        return self._is_private(self._owner(depth))

    def _owner(self, depth: int) -> int:
        """The construct whose private variables each thread of this loop has; -1 for the routine."""
        construct = self.nest[depth]
        directive = construct.directive
        if directive.family == "acc":
            is_gang_only = directive.clause("gang") and not directive.clause("worker", "vector")
            fork = "parallel" if is_gang_only else None
        elif construct.has("simd", "taskloop"):
            fork = None
        else:
            fork = "teams" if directive.name[-1] == "distribute" else "parallel"
        if fork is None:
            return depth
        return max((index for index in range(depth + 1) if self.nest[index].has(fork)), default=-1)

    def _in_redundant_code(self, depth: int) -> bool:
        construct, inner = self.nest[depth], self.nest[depth:]
        if construct.directive.family == "acc":
            is_redundant = self._has_gangs(construct) and not any(map(_may_share_gangs, inner))
            return is_redundant and not self._is_private(depth)
        teams = construct.has("teams") and not _is_one(construct, "num_teams")
        threads = construct.has("parallel") and not _is_one(construct, "num_threads")
        is_redundant = (teams and not any(c.has("distribute", "loop") for c in inner)) or (
            threads and not any(c.has(*_SHARES_A_TEAM) for c in inner)
        )
        return is_redundant and not self._is_private(depth) and not self._is_left_to_one(set(), construct)

    def _has_gangs(self, construct: Construct) -> bool:
        """Without `num_gangs`, GCC starts one gang unless a loop can use more."""
        if not construct.has("parallel"):
            return False
        if construct.directive.clause("num_gangs"):
            return not _is_one(construct, "num_gangs")
        return any(_may_share_gangs(c) for c in self.constructs if c is construct or construct.holds(c.start))

    def _is_private(self, depth: int) -> bool:
        """Whether each thread that begins at this depth has a copy of its own."""
        name, usage, variable = self.write.name, self.usage, self.variable
        inner = self.nest[max(depth, 0) :]
        if any(_privatises(construct, name) for construct in inner):
            return True
        start = inner[0].start if depth >= 0 else usage.routine_at(self.write.position).start_byte
        if variable and start < variable.position <= self.write.position:
            return True
        if self._is_index(inner):
            return True
        is_scalar = not self.write.is_element and not (variable and variable.shape is Shape.ARRAY)
        return is_scalar and self._is_copied_for_each_gang(depth)

    def _is_index(self, inner: list[Construct]) -> bool:
        """Fortran makes the index of every loop in a region private, C only that of a loop construct."""
        name, usage = self.write.name, self.usage
        if any(usage.loop_index(loop) == name for c in inner for loop in loops_of(c, usage)):
            return True
        return usage.is_private_index(self.write)

    def _is_copied_for_each_gang(self, depth: int) -> bool:
        """`acc parallel` makes scalars firstprivate unless they are mapped."""
        construct = self.nest[max(depth, 0)]
        directive = construct.directive
        if directive.family != "acc" or not construct.has("parallel"):
            return False
        if construct.loop is not None and (
            not directive.clause("gang") or directive.clause("worker", "vector")
        ):
            return False
        return not any(self.write.name in c.directive.variables(MAPPING_CLAUSES) for c in self.nest)

    def _is_left_to_one(self, names: set[str], construct: Construct) -> bool:
        """Whether the subscripts, or a test such as `if (i == 0)`, may pick one thread for each place.

        They do so by depending on these names, on a thread's number or on an atomic operation."""
        writes = [
            access for access in self.usage.accesses(*construct.body) if access.effect is not Effect.READ
        ]
        atomics = [c for c in self.constructs if c.has(*_EXCLUSIVE)]
        varying = names | _THREAD_NUMBERS | construct.directive.variables(frozenset({"linear"}))
        varying |= {write.name for write in writes if any(c.holds(write.position) for c in atomics)}
        while more := {write.name for write in writes if write.sources & varying} - varying:
            varying |= more
        if self.write.subscripts & varying:
            return True
        controls = self.usage.controls(construct.start, self.write.position)
        return any(_picks_one(each, varying) for each in controls if isinstance(each, Condition))


def _picks_one(condition: Condition, varying: set[str]) -> bool:
    test, is_true = condition
    if test.operator == ("&&" if is_true else "||"):
        return any(_picks_one(Condition(operand, is_true), varying) for operand in test.operands)
    is_equality = test.operator == ("==" if is_true else "!=")
    return is_equality and any(operand.text in varying for operand in test.operands)


def _forks(construct: Construct) -> bool:
    return construct.has("parallel", "teams")


def _may_share_gangs(construct: Construct) -> bool:
    directive = construct.directive
    return construct.loop is not None and bool(
        directive.clause("gang") or not directive.clause("seq", "worker", "vector")
    )
