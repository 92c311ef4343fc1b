"""Rewrites calls as GCC writes them: a pair of braces that holds the parameters and the call."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from interestingness.ptx import effects
from interestingness.ptx.parser import parse
from interestingness.ptx.syntax import Address, Brace, Function, Group, Instruction, Name, Operand, Variable
from reducer.engine.edit import Change, apply


@dataclass(frozen=True)
class CallSite:
    caller: Function
    callee: str
    start: int
    end: int
    arguments: tuple[Operand, ...]
    result: tuple[str, Operand] | None
    """The type and the register."""

    def giving(self, value: object) -> str:
        """Code that stands for the call's returning this."""
        return f"mov.{self.result[0]} {self.result[1]}, {value};" if self.result else ""

    def symbol_in(self, argument: int) -> str | None:
        """The function or variable whose address an argument always holds."""
        register = str(self.arguments[argument])
        for _ in range(8):
            setting = [each for _, each in self.caller.instructions() if register in effects.writes(each)]
            sources = {each.operands[-1] if each.opcode in ("mov", "cvta") else None for each in setting}
            source = sources.pop() if len(sources) == 1 else None
            if not isinstance(source, Name):
                return None
            if not source.name.startswith("%"):
                return source.name
            register = source.name
        return None


def replace_calls(text: str, expand: Callable[[CallSite], str | None]) -> str:
    """Put code in the place of each call for which `expand` gives some."""
    sites = [site for function in parse(text).functions for site in _find_sites(function)]
    expansions = ((site, expand(site)) for site in sites)
    return apply(text, [Change(site.start, site.end, code) for site, code in expansions if code is not None])


def call_through_pointers(text: str) -> str:
    """Hide each callee from the JIT, which then compiles it alone, as it does in a linked image."""
    module = parse(text)
    changes, pointers = [], {}
    for statement, instruction in module.instructions():
        callee = module.definitions.get(_callee(instruction) or "")
        if callee:
            pointer = pointers[callee.name] = f"{callee.name}$address"
            operands = [
                Name("%callee") if each == Name(callee.name) else each for each in instruction.operands
            ]
            if not isinstance(operands[-1], Group):
                operands.append(Group("(", ()))
            results = _shape(callee.results) if callee.results else ""
            code = f"""{{
.reg .u64 %callee;
ld.global.u64 %callee, [{pointer}];
$prototype: .callprototype {results} _ {_shape(callee.parameters)};
{replace(instruction, operands=(*operands, Name("$prototype")))}
}}"""
            changes.append(Change(statement.start, statement.end, code))
    return apply(text, changes) + "".join(
        f".global .u64 {each} = {name};\n" for name, each in pointers.items()
    )


def _shape(variables: tuple[Variable, ...]) -> str:
    return f"({', '.join(str(replace(variable, name='_')) for variable in variables)})"


def _callee(instruction: Instruction) -> str | None:
    names = (each.name for each in instruction.operands if isinstance(each, Name))
    return next(names, None) if instruction.opcode == "call" else None


def _find_sites(function: Function) -> Iterator[CallSite]:
    opening: int | None = None
    inside: list[Instruction] = []
    for start, end, node in function.body or ():
        if isinstance(node, Instruction):
            inside.append(node)
        elif isinstance(node, Brace):
            if (
                not node.opens
                and opening is not None
                and (site := _read_site(function, opening, end, inside))
            ):
                yield site
            opening, inside = start if node.opens else None, []


def _read_site(function: Function, start: int, end: int, inside: list[Instruction]) -> CallSite | None:
    passed: dict[str, Operand] = {}
    call = result = None
    for instruction in inside:
        match instruction:
            case Instruction("st", ("param", _), (Address(str(name), 0), value), None):
                passed[name] = value
            case Instruction("call", guard=None) if call is None:
                call = instruction
            case Instruction("ld", ("param", kind), (register, _), None) if call:
                result = kind, register
            case Instruction("trap" | "exit") if call:
                pass
            case _:
                return None
    if call is None:
        return None
    listed = effects.sources(call)[1:]
    names = [str(item) for item in listed[0].items] if listed and isinstance(listed[0], Group) else []
    if not all(name in passed for name in names):
        return None
    return CallSite(function, _callee(call) or "", start, end, tuple(passed[name] for name in names), result)
