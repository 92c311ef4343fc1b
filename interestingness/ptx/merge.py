"""Links modules into one, as text: only what is reachable, each thing declared before its first use."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from interestingness.ptx import effects
from interestingness.ptx.parser import IDENTIFIER, parse
from interestingness.ptx.scopes import find_scopes
from interestingness.ptx.syntax import Declaration, Directive, Function, Instruction, Module, Variable

_NAME = re.compile(rf"(?<![\w.]){IDENTIFIER}")
_EXPORT = re.compile(r"\.(?:visible|weak|common)\b[^;{=]*")
_STRENGTH = {"visible": 2, "weak": 1, "common": 1}


class NotDefined(Exception):
    """No module defines a root."""


class _Unit:
    """A module that is parsed only if something in it is needed: libraries are large."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.may_export = {name for head in _EXPORT.findall(text) for name in _NAME.findall(head)}

    @cached_property
    def module(self) -> Module:
        return parse(self.text)

    @cached_property
    def things(self) -> dict[str, Function | Variable]:
        """The definition of each name, or else its declaration."""
        module = self.module
        everything: list[Function | Variable] = [*module.functions, *module.variables]
        things = {thing.name: thing for thing in sorted(everything, key=_is_defined)}
        for directive in _directives(module, "alias"):
            alias, _, original = (word.strip() for word in directive.partition(","))
            if original in things:
                things[alias] = things[original]
        return things


@dataclass(frozen=True)
class _Item:
    unit: _Unit
    name: str

    @property
    def thing(self) -> Function | Variable:
        return self.unit.things[self.name]


def merge(modules: Sequence[str], roots: Iterable[str]) -> str:
    """One module with the roots and all that they use.  What no module defines stays `.extern`.

    Of two equally strong definitions the earlier wins.  Roots keep their names; a root that is nowhere to
    be found raises `NotDefined`.  Only kernels stay visible.  Comments and line numbers go.
    """
    linker = _Linker(modules)
    wanted = [linker.find_root(name) for name in roots]
    order = linker.sort(wanted)
    names = _choose_names([*wanted, *order])
    declared: set[_Item] = set()
    pieces = [_write_header([item.unit.module for item in order if _is_defined(item.thing)])]
    for item in order:
        declared.add(item)
        for used in linker.uses(item).values():
            if isinstance(used.thing, Function) and used not in declared:
                declared.add(used)
                pieces.append(_write_signature(used, names[used]) + ";")
        new = {old: names[used] for old, used in linker.uses(item).items() if names[used] != old}
        pieces.append(_write_item(item, names[item], new))
    return "\n".join(pieces) + "\n"


def defined_names(text: str) -> list[str]:
    module = parse(text)
    return [*module.definitions, *(each.name for each in module.variables if _is_defined(each))]


class _Linker:
    def __init__(self, modules: Sequence[str]) -> None:
        self._units = [_Unit(text) for text in modules]
        self._exports: dict[str, _Item | None] = {}
        self._uses: dict[_Item, dict[str, _Item]] = {}

    def find_root(self, name: str) -> _Item:
        if exported := self._find_export(name):
            return exported
        for unit in self._units:
            if name in unit.text and name in unit.things and _is_defined(unit.things[name]):
                return _Item(unit, unit.things[name].name)
        raise NotDefined(name)

    def uses(self, item: _Item) -> dict[str, _Item]:
        if item not in self._uses:
            mentioned = (name for name in _mentions(item.thing) if name in item.unit.things)
            self._uses[item] = {name: self._resolve(item.unit, name) for name in dict.fromkeys(mentioned)}
        return self._uses[item]

    def sort(self, roots: list[_Item]) -> list[_Item]:
        """All that is reachable: what stays external, then variables, then callees before their callers."""
        items = self._walk(roots, lambda _: True)
        external = [item for item in items if not _is_defined(item.thing)]
        data = self._walk(items, lambda item: isinstance(item.thing, Variable))
        return list(dict.fromkeys([*external, *data, *items]))

    def _walk(self, roots: list[_Item], enters: Callable[[_Item], bool]) -> list[_Item]:
        """In post-order, without recursion: chains of calls can be long."""
        order: list[_Item] = []
        seen: set[_Item] = set()
        stack: list[tuple[_Item | None, Iterator[_Item]]] = [(None, iter(roots))]
        while stack:
            following = next((each for each in stack[-1][1] if each not in seen and enters(each)), None)
            if following:
                seen.add(following)
                stack.append((following, iter(self.uses(following).values())))
            elif finished := stack.pop()[0]:
                order.append(finished)
        return order

    def _resolve(self, unit: _Unit, name: str) -> _Item:
        thing = unit.things[name]
        own = _Item(unit, thing.name)
        if _is_defined(thing) and not thing.linkage:
            return own
        if not self._find_export(thing.name):
            self._exports[thing.name] = own
        return self._exports[thing.name] or own

    def _find_export(self, name: str) -> _Item | None:
        if name not in self._exports:
            offered = [(unit, unit.things.get(name)) for unit in self._units if name in unit.may_export]
            ranked = [
                (_STRENGTH.get(thing.linkage, 0), _Item(unit, thing.name))
                for unit, thing in offered
                if thing and _is_defined(thing) and (thing.linkage or thing.name != name)
            ]
            self._exports[name] = max(ranked, key=lambda each: each[0])[1] if ranked else None
        return self._exports[name]


def _is_defined(thing: Function | Variable) -> bool:
    return thing.body is not None if isinstance(thing, Function) else thing.linkage != "extern"


def _directives(module: Module, name: str) -> list[str]:
    nodes = (statement.node for statement in module.statements)
    return [node.arguments for node in nodes if isinstance(node, Directive) and node.name == name]


def _mentions(thing: Function | Variable) -> Iterator[str]:
    if isinstance(thing, Variable):
        yield from _NAME.findall(thing.initializer or "")
        return
    for statement, scope in zip(thing.body or (), find_scopes(thing), strict=False):
        if isinstance(statement.node, Instruction):
            for operand in statement.node.operands:
                yield from (name for name in effects.names(operand) if not scope.find(name))


def _choose_names(items: list[_Item]) -> dict[_Item, str]:
    """The first to ask keeps its name, after those that the driver must still resolve."""
    names: dict[_Item, str] = {}
    spoken_for = {item.name for item in items}
    taken: set[str] = set()
    for item in sorted(dict.fromkeys(items), key=lambda item: _is_defined(item.thing)):
        name, number = item.name, 0
        while name in taken or (number and name in spoken_for):
            number += 1
            name = f"{item.name}${number}"
        names[item] = name
        taken.add(name)
    return names


def _write_header(modules: list[Module]) -> str:
    """The newest version and target among the parts.  Every release of CUDA reads older ones, and a newer
    target than the code was written for would forbid `shfl` and `vote` without `.sync`."""

    def newest(name: str, default: str) -> str:
        found = [each for module in dict.fromkeys(modules) for each in _directives(module, name)]
        best = max(found or [default], key=lambda each: [int(number) for number in re.findall(r"\d+", each)])
        return f".{name} {best.partition(',')[0]}"

    return "\n".join((newest("version", "6.0"), newest("target", "sm_30"), newest("address_size", "64")))


def _write_signature(item: _Item, name: str) -> str:
    function = item.thing
    assert isinstance(function, Function)
    linkage = ""
    if function.body is None:
        linkage = ".extern "
    elif function.is_kernel:
        linkage = ".visible "
    results = f"({', '.join(map(str, function.results))}) " if function.results else ""
    parameters = f" ({', '.join(map(str, function.parameters))})" if function.parameters else ""
    kind = ".entry" if function.is_kernel else ".func"
    return f"{linkage}{kind} {results}{name}{parameters} {function.attributes}".rstrip()


def _write_item(item: _Item, name: str, new: dict[str, str]) -> str:
    thing = item.thing
    if isinstance(thing, Variable):
        value = thing.initializer and _NAME.sub(lambda found: new.get(found[0], found[0]), thing.initializer)
        linkage = "" if _is_defined(thing) else "extern"
        return f"{replace(thing, name=name, linkage=linkage, initializer=value)};"
    if thing.body is None:
        return _write_signature(item, name) + ";"
    lines = [_write_signature(item, name), "{"]
    for (start, end, node), scope in zip(thing.body, find_scopes(thing), strict=False):
        if isinstance(node, Instruction):
            outer = {old: each for old, each in new.items() if not scope.find(old)}
            operands = tuple(effects.rename(each, _mapping(outer)) for each in node.operands)
            lines.append(str(replace(node, operands=operands) if outer else node))
        elif isinstance(node, Declaration):
            lines += (f"{variable};" for variable in node.variables)
        elif not (isinstance(node, Directive) and node.name == "loc"):
            lines.append(item.unit.text[start:end])
    return "\n".join([*lines, "}"])


def _mapping(new: dict[str, str]) -> Callable[[str], str]:
    return lambda name: new.get(name, name)
