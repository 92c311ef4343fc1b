"""Which variables are set, and which are needed, along the statements of a unit."""

from collections.abc import Collection, Mapping, Sequence

from interestingness.source.directives.syntax import LIST_CLAUSES
from interestingness.source.fortran.source import Block, Source, Statement, Unit
from interestingness.source.usage import Effect, Shape

_SETS = Effect.WRITE | Effect.ESCAPE
_JUMPS = ("keyword_statement", "arithmetic_if_statement")


def is_local(source: Source, unit: Unit, name: str) -> bool:
    """Whether only this unit's own statements can see the variable, and only while it runs."""
    start, end = unit.span
    if not unit.is_procedure and unit.node.type != "program":
        return False
    variable = source.program.variable(name, unit.body.end)
    if variable and name in unit.parameters:
        is_own = variable.by_value
    else:
        is_own = start <= variable.position < end if variable else name not in unit.parameters
    return is_own and not any(source.mentions(name, inner.span) for inner in unit.contained)


def unset_reads(source: Source, unit: Unit, without: Collection[Statement] = ()) -> set[str]:
    """The variables that may be read before they are set, were those statements deleted.

    Every loop is taken to run, and an array to be set once an element is.
    """
    found: set[str] = set()

    def run(block: Block, known: set[str]) -> set[str]:
        for statement in block.statements:
            if statement in without:
                continue
            for access in source.accesses(statement):
                if Effect.READ in access.effect and access.name not in known:
                    found.add(access.name)
                if access.effect & _SETS:
                    known.add(access.name)
                    if access.is_element:
                        arrays.add(access.name)
            if statement.kind in ("if_statement", "select_case_statement"):
                after = [run(body, set(known)) for body in statement.bodies]
                known |= arrays | (set.intersection(*after) if _has_else(statement) else set())
            else:
                for body in statement.bodies:
                    run(body, known)
        return known

    arrays: set[str] = set()
    if unit.result not in run(unit.body, {"", *unit.parameters}):
        found.add(unit.result)
    return found


def _has_else(statement: Statement) -> bool:
    return statement.node is not None and any(c.type == "else_clause" for c in statement.node.named_children)


class Deletions:
    """Tells which statements can go without leaving a variable unset."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._before: dict[Unit, set[str]] = {}

    def orphans(self, statements: Sequence[Statement]) -> set[str]:
        """The variables that would newly be read before they are set."""
        found: set[str] = set()
        for unit in {statement.block.unit for statement in statements}:
            if unit not in self._before:
                self._before[unit] = unset_reads(self.source, unit)
            new = unset_reads(self.source, unit, set(statements)) - self._before[unit]
            found |= {name for name in new if is_local(self.source, unit, name)}
        return found


def jumps(source: Source, statements: Sequence[Statement]) -> bool:
    """Whether they hold an `exit`, `cycle`, `return` or `goto`."""
    inner = (each for statement in statements for each in statement.walk())
    return any(each.kind in _JUMPS and source.spell(each.node) != "continue" for each in inner)


def is_set_in(source: Source, statements: Sequence[Statement], *names: str) -> bool:
    return any(access.name in names and access.effect & _SETS for access in source.all_accesses(statements))


def inputs_of(source: Source, statements: Sequence[Statement]) -> set[str]:
    """The variables whose first use in these statements is a read."""
    first = {access.name: access for access in reversed(source.all_accesses(statements))}
    return {name for name, access in first.items() if Effect.READ in access.effect}


def is_check(source: Source, statement: Statement) -> bool:
    """Whether it is there to end a run that went wrong."""
    if statement.kind == "if_statement":
        return any(is_check(source, inner) for body in statement.bodies for inner in body.statements)
    return statement.kind == "stop_statement" or source.spell(statement.node).startswith("call abort")


def target_of(source: Source, statement: Statement) -> str:
    """The variable that an assignment sets as a whole, if it is one."""
    left = (
        statement.node.named_children[0]
        if statement.node and statement.kind == "assignment_statement"
        else None
    )
    return source.spell(left) if left and left.type == "identifier" else ""


def is_scalar(source: Source, name: str, position: int) -> bool:
    variable = source.program.variable(name, position)
    return variable is None or variable.shape is Shape.SCALAR


def dead_statements(
    source: Source, unit: Unit, reading: Mapping[Statement, str | None] | None = None
) -> list[Statement]:
    """Assignments whose values nothing uses, and each `if` and `do` that holds nothing else.

    `reading` tells of edits to come: a statement is to read only that name, or for None to be deleted.
    """
    liveness = _Liveness(source, unit, reading or {})
    liveness.before_block(unit.body, {unit.result})
    alive = {None, *liveness.alive}
    return [
        s for s in unit.body.walk() if s not in alive and s.block.owner in alive and not s.is_specification
    ]


class _Liveness:
    def __init__(self, source: Source, unit: Unit, reading: Mapping[Statement, str | None]) -> None:
        self.source, self.reading = source, reading
        self.alive: set[Statement] = set()
        accesses = source.all_accesses(unit.body.statements)
        self.always_live = {a.name for a in accesses if Effect.ESCAPE in a.effect}
        self.always_live |= {name for name in {a.name for a in accesses} if not is_local(source, unit, name)}
        if jumps(source, unit.body.statements):
            self.always_live |= {unit.result, *(a.name for a in accesses if Effect.READ in a.effect)}

    def before_block(self, block: Block, live: set[str]) -> set[str]:
        for statement in reversed(block.actions):
            if self.reading.get(statement, "") is not None:
                live = self._before(statement, live)
        return live

    def _before(self, statement: Statement, live: set[str]) -> set[str]:
        reads = self._reads(statement)
        before = live.union(*(self.before_block(body, live) for body in statement.bodies))
        index = ""
        if statement.node and statement.kind == "do_loop":
            index = self.source.program.loop_index(statement.node)
            while more := self.before_block(statement.bodies[0], before | reads) - before:
                before |= more
        sets = {access.name for access in self.source.accesses(statement) if access.effect & _SETS}
        is_needed = (
            statement.kind not in ("assignment_statement", "if_statement", "do_loop")
            or not (sets.isdisjoint(live) and sets.isdisjoint(self.always_live))
            or any(inner in self.alive for body in statement.bodies for inner in body.statements)
        )
        if not is_needed:
            return live
        self.alive.add(statement)
        return (before - {target_of(self.source, statement), index}) | reads

    def _reads(self, statement: Statement) -> set[str]:
        if statement.construct:
            clauses = statement.construct.directive.clauses
            items = [(clause.name in LIST_CLAUSES, item) for clause in clauses for item in clause.items]
            return {name.text for is_listed, item in items for name in item.names[is_listed:]}
        accesses = self.source.accesses(statement)
        if name := self.reading.get(statement):
            return {name}.union(*(a.subscripts for a in accesses if Effect.WRITE in a.effect))
        return {access.name for access in accesses if access.effect is not Effect.WRITE}
