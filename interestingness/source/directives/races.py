"""Finds evident races: several threads write one place, and nothing orders them."""

from collections.abc import Iterator

from interestingness.source.directives.constructs import Construct, around, loops_of
from interestingness.source.directives.program import Access, Effect, Program, Shape
from interestingness.source.directives.syntax import MAPPING_CLAUSES, PRIVATISING_CLAUSES

_EXCLUSIVE = ("atomic", "critical", "ordered")
_SHARES_A_TEAM = ("for", "do", "loop", "sections", "single", "master", "masked", "workshare")
_THREAD_NUMBERS = frozenset(
    {"omp_get_thread_num", "omp_get_team_num", "omp_get_ancestor_thread_num", "__builtin_goacc_parlevel_id"}
)


def racing_names(program: Program, constructs: tuple[Construct, ...]) -> Iterator[str]:
    per_thread = {
        item.variable
        for directive in program.directives
        if directive.name == ("threadprivate",)
        for clause in directive.clauses
        for item in clause.items
    }
    for outermost in constructs:
        if not _may_be_parallel(outermost) or any(map(_may_be_parallel, around(constructs, outermost.start))):
            continue
        for write in program.accesses(*outermost.body):
            if Effect.WRITE in write.effect and write.name not in per_thread:
                nest = around(constructs, write.position)
                if (
                    not _is_ordered(write, nest, constructs)
                    and _Race(program, constructs, nest, write).exists()
                ):
                    yield write.name


def _may_be_parallel(construct: Construct) -> bool:
    return construct.loop is not None or construct.has("parallel", "teams")


def _is_ordered(write: Access, nest: list[Construct], constructs: tuple[Construct, ...]) -> bool:
    """A routine with constructs of its own is trusted to share out its work."""
    callee = write.callee
    if callee and any(
        callee.start_byte < c.start < callee.end_byte and not c.is_standalone for c in constructs
    ):
        return True
    return any(construct.has(*_EXCLUSIVE, "serial") for construct in nest)


def _is_one(construct: Construct, clause_name: str) -> bool:
    clause = construct.directive.clause(clause_name)
    return clause is not None and [item.text for item in clause.items] == ["1"]


class _Race:
    """One write, and the constructs around it from the outermost inwards."""

    def __init__(
        self, program: Program, constructs: tuple[Construct, ...], nest: list[Construct], write: Access
    ) -> None:
        self.program, self.constructs, self.nest, self.write = program, constructs, nest, write
        self.variable = program.variable(write.name, write.position)

    def exists(self) -> bool:
        return any(self._in_loop(depth) or self._in_redundant_code(depth) for depth in range(len(self.nest)))

    def _in_loop(self, depth: int) -> bool:
        construct = self.nest[depth]
        if (
            construct.loop is None
            or not self._is_parallel_loop(depth)
            or self._is_private(self._owner(depth))
        ):
            return False
        indices = [self.program.loop_index(loop) for loop in loops_of(construct, self.program)]
        return any(index and not self._varies_with({index}, construct) for index in indices)

    def _is_parallel_loop(self, depth: int) -> bool:
        directive = self.nest[depth].directive
        if directive.family == "omp":
            return (
                self.nest[depth].has("simd", "taskloop")
                or any(map(_forks, self.nest[: depth + 1]))
                or not depth
            )
        if directive.clause("seq", "auto"):
            return False
        return bool(directive.clause("independent")) or not any(c.has("kernels") for c in self.nest)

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
        return is_redundant and not self._is_private(depth) and not self._varies_with(set(), construct)

    def _has_gangs(self, construct: Construct) -> bool:
        """Without `num_gangs`, GCC starts one gang unless a loop can use more."""
        if not construct.has("parallel"):
            return False
        if construct.directive.clause("num_gangs"):
            return not _is_one(construct, "num_gangs")
        return any(_may_share_gangs(c) for c in self.constructs if c is construct or construct.holds(c.start))

    def _is_private(self, depth: int) -> bool:
        """Whether each thread that begins at this depth has a copy of its own."""
        name, program, variable = self.write.name, self.program, self.variable
        inner = self.nest[max(depth, 0) :]
        if any(name in construct.directive.variables(PRIVATISING_CLAUSES) for construct in inner):
            return True
        start = inner[0].start if depth >= 0 else program.routine_at(self.write.position).start_byte
        if variable and start < variable.position <= self.write.position:
            return True
        if self._is_index(inner):
            return True
        is_scalar = not self.write.is_element and not (variable and variable.shape is Shape.ARRAY)
        return is_scalar and self._is_copied_for_each_gang(depth)

    def _is_index(self, inner: list[Construct]) -> bool:
        """Fortran makes the index of every loop in a region private, C only that of a loop construct."""
        name, program = self.write.name, self.program
        if any(program.loop_index(loop) == name for c in inner for loop in loops_of(c, program)):
            return True
        parent = program.node_at(self.write.position).parent
        return parent is not None and parent.type in ("loop_control_expression", "triplet_spec")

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

    def _varies_with(self, names: set[str], construct: Construct) -> bool:
        """Whether the subscripts depend on these names, on a thread's number or on an atomic operation."""
        writes = [
            access for access in self.program.accesses(*construct.body) if access.effect is not Effect.READ
        ]
        atomics = [c for c in self.constructs if c.has(*_EXCLUSIVE)]
        varying = names | _THREAD_NUMBERS | construct.directive.variables(frozenset({"linear"}))
        varying |= {write.name for write in writes if any(c.holds(write.position) for c in atomics)}
        while more := {write.name for write in writes if write.sources & varying} - varying:
            varying |= more
        return bool(self.write.subscripts & varying)


def _forks(construct: Construct) -> bool:
    return construct.has("parallel", "teams")


def _may_share_gangs(construct: Construct) -> bool:
    directive = construct.directive
    return construct.loop is not None and bool(
        directive.clause("gang") or not directive.clause("seq", "worker", "vector")
    )
