"""Links the modules of an image.  Variables and functions get their addresses when first named."""

import re
from collections.abc import Iterator
from functools import lru_cache

from interestingness.core.outcome import Ending
from interestingness.interpreter.findings import CannotJudge
from interestingness.interpreter.journal import refuse, running
from interestingness.interpreter.literals import literal
from interestingness.interpreter.memory import (
    PAGE_BITS,
    SHARED,
    WINDOWS,
    DeviceMemory,
    Pages,
    Segment,
    map_segment,
    to_generic,
)
from interestingness.interpreter.routine import Routine
from interestingness.interpreter.values import ones
from interestingness.ptx.parser import IDENTIFIER, parse_number, split_list
from interestingness.ptx.syntax import TYPE_SIZES, Directive, Function, Module, Variable

SYSTEM_CALLS = frozenset({"vprintf", "malloc", "free", "__assertfail"})
_POINTER = re.compile(
    rf"(?:(0[xX]\w++)\s*+\()?\s*+(generic\s*+\()?\s*+({IDENTIFIER})[\s)]*+(?:\+?\s*+(-?\s*+\w++))?[\s)]*+"
)
_LARGEST_SHARED = 1 << 20

Definition = Function | Variable


def _declarations(module: Module) -> list[Definition]:
    return [*module.variables, *module.functions]


@lru_cache(maxsize=64)
def _definitions(module: Module) -> dict[str, Definition]:
    found: dict[str, Definition] = {each.name: each for each in module.variables if each.linkage != "extern"}
    found |= module.definitions
    for _, _, node in module.statements:
        if isinstance(node, Directive) and node.name == "alias":
            alias, _, original = (each.strip() for each in node.arguments.partition(","))
            if original in found:
                found[alias] = found[original]
    return found


@lru_cache(maxsize=64)
def _exports(module: Module) -> tuple[dict[str, Module], ...]:
    """By falling strength."""
    linkages = {each.name: each.linkage for each in _declarations(module) if each.linkage}
    return tuple(
        {name: module for name in _definitions(module) if linkages.get(name) in strength}
        for strength in (("visible", "extern"), ("common",), ("weak",))
    )


def _flatten(text: str, dimensions: tuple[int | None, ...]) -> list[str]:
    """The elements of an initialiser; inner lists that are too short are padded."""
    if not text.startswith("{"):
        return [text]
    if "{" not in text[1:]:
        return [each for item in text[1:-1].split(",") if (each := item.strip())]
    stride = 1
    for size in dimensions[1:]:
        stride *= size or 1
    if stride > 1 << 24:
        raise CannotJudge("an initialiser is too large")
    rows = (_flatten(item, dimensions[1:]) for item in split_list(text[1:-1]))
    return [element for row in rows for element in (*row, *["0"] * (stride - len(row)))]


class Image:
    def __init__(self, modules: list[Module], memory: DeviceMemory) -> None:
        self.modules, self._memory = modules, memory
        self._exported: dict[str, Module] = {}
        for strength in (2, 1, 0):
            for module in reversed(modules):
                self._exported |= _exports(module)[strength]
        self._addresses: dict[tuple[Module, str, int], int] = {}
        """The parser shares declarations that are spelt alike, so identity alone does not tell them apart."""
        self._functions: dict[int, str | tuple[Module, Function]] = {}
        self._system_calls: dict[str, int] = {}
        self._shared: dict[int, tuple[str, int, int | None]] = {}
        self._dynamic_shared = 0
        self._uninitialised: list[tuple[Module, Variable, Segment, list[str]]] = []

    def find(self, name: str) -> Iterator[tuple[Module, Definition]]:
        """What the host may mean by a name."""
        for module in (*filter(None, [self._exported.get(name)]), *self.modules):
            if name in _definitions(module):
                yield module, _definitions(module)[name]

    def resolve(self, module: Module, name: str) -> int:
        """The address, within its own space, of what a module means by a name."""
        own = _definitions(module).get(name)
        if not own or own.linkage in ("weak", "common"):
            module = self._exported.get(name, module)
        if definition := _definitions(module).get(name):
            return self.address(module, definition)
        declared = next((each for each in _declarations(module) if each.name == name), None)
        if isinstance(declared, Variable) and declared.space == "shared":
            return self.address(module, declared)
        if declared and name in SYSTEM_CALLS:
            if name not in self._system_calls:
                self._system_calls[name] = self._add_function(name)
            return self._system_calls[name]
        if declared and declared.linkage == "weak":
            return 0
        if not declared and re.fullmatch(
            r"%(envreg|pm|n?cluster|is_explicit|total_|aggr_|reserved_|current_).*", name
        ):
            raise CannotJudge(f"the interpreter lacks the special register {name}")
        refuse(f"{name} is not {'defined' if declared else 'declared'}")

    def address(self, module: Module, definition: Definition, function: str = "") -> int:
        """`function` is the one within which a variable is declared."""
        key = (module, function, id(definition))
        if key not in self._addresses:
            is_outermost = not self._uninitialised
            self._addresses[key] = self._place(module, definition)
            # Initialisers name further variables; a list keeps long chains of them off Python's stack.
            if is_outermost:
                for pending in self._uninitialised:
                    self._initialise(*pending)
                self._uninitialised.clear()
        return self._addresses[key]

    def function_at(self, address: int) -> tuple[Module, Function] | str:
        """A function to run, or the name of a system call."""
        found = self._functions.get(address)
        if not found:
            message = f"a call to {address:#x}, where there is no function"
            running.journal.stop("bad-call", message, Ending.FAULT, "CUDA_ERROR_INVALID_PC")
        return found

    def make_shared(self, pages: Pages, page: int, dynamic_size: int) -> Segment | None:
        """Give a thread block its copy of the shared variable that lies in a page, if one does."""
        if page not in self._shared:
            return None
        name, address, size = self._shared[page]
        segment = Segment(name, "shared", SHARED + address, dynamic_size if size is None else size)
        map_segment(pages, segment)
        return segment

    def _add_function(self, function: str | tuple[Module, Function]) -> int:
        address = 0x7F00_0000_0000 + (0x100 + 0x55_5580 * self._memory.layout) * (1 + len(self._functions))
        self._functions[address] = function
        return address

    def _place(self, module: Module, definition: Definition) -> int:
        if isinstance(definition, Function):
            return self._add_function((module, definition))
        name, space, align, size = (
            definition.name,
            definition.space,
            Routine.align(definition),
            definition.size,
        )
        if space == "shared":
            return self._place_shared(name, None if definition.linkage == "extern" else size, align)
        if space not in ("global", "const") or definition.type not in TYPE_SIZES:
            raise CannotJudge(f"the interpreter lacks variables such as {name}")
        shape = definition.dimensions
        if definition.vector > 1:
            shape += (definition.vector,)
        elements = _flatten(definition.initializer, shape) if definition.initializer else []
        size = size or len(elements) * TYPE_SIZES[definition.type]
        segment = self._memory.allocate(name, space, size, align, zeroed=True)
        if elements:
            self._uninitialised.append((module, definition, segment, elements))
        return segment.base - WINDOWS[space]

    def _place_shared(self, name: str, size: int | None, align: int) -> int:
        """All dynamic shared variables are one."""
        if size is None and self._dynamic_shared:
            return self._dynamic_shared
        room = _LARGEST_SHARED if size is None else size
        if room > _LARGEST_SHARED:
            refuse(f"{name} is too large for shared memory")
        address = self._memory.reserve("shared", room, 1024 if size is None else align)
        pages = range(SHARED + address >> PAGE_BITS, (SHARED + address + room >> PAGE_BITS) + 1)
        self._shared |= dict.fromkeys(pages, (name, address, size))
        if size is None:
            self._dynamic_shared = address
        return address

    def _initialise(self, module: Module, variable: Variable, segment: Segment, elements: list[str]) -> None:
        size = TYPE_SIZES[variable.type]
        if len(elements) * size > segment.size:
            refuse(f"{variable.name} has too many initial values")
        encoded = {
            element: (self._evaluate(module, element, variable.type) & ones(8 * size)).to_bytes(
                size, "little"
            )
            for element in dict.fromkeys(elements)
        }
        segment.write(0, b"".join(map(encoded.__getitem__, elements)))

    def _evaluate(self, module: Module, element: str, kind: str) -> int:
        if number := parse_number(element):
            return literal(number, kind)
        found = _POINTER.fullmatch(element)
        offset = parse_number(found[4] or "0") if found else None
        if not found or not offset:
            raise CannotJudge(f"the interpreter cannot read the initial value {element[:40]}")
        address = self.resolve(module, found[3])
        address = (to_generic(address) if found[2] and address else address) + int(offset.value)
        mask = int(found[1], 16) if found[1] else -1
        return (address & mask) // (mask & -mask or 1)
