"""Gives every register a first value, to show whether a result depends on an unset one."""

from interestingness.ptx import effects
from interestingness.ptx.parser import parse
from interestingness.ptx.scopes import Scope, find_scopes
from interestingness.ptx.syntax import (
    TYPE_SIZES,
    Declaration,
    Function,
    Instruction,
    Variable,
    join_image,
    split_image,
)


def initialise_registers(text: str, value: int) -> str:
    """Set each register that is used, right after its declaration.  Line numbers stay as they were.

    `value` is 32 bits, cut or repeated to fit; a predicate takes its lowest bit.
    """
    if "\0" in text:
        return join_image([initialise_registers(module, value) for module in split_image(text)])
    pieces, position = [], 0
    for function in parse(text).definitions.values():
        for end, moves in _find_moves(function, value):
            pieces += [text[position:end], moves]
            position = end
    return "".join([*pieces, text[position:]])


def _find_moves(function: Function, value: int) -> list[tuple[int, str]]:
    body = list(zip(function.body or (), find_scopes(function), strict=False))
    used: dict[tuple[str, Variable], dict[str, None]] = {}
    for (_, _, node), scope in body:
        for name in (*effects.reads(node), *effects.writes(node)) if isinstance(node, Instruction) else ():
            found = scope.find(name)
            if found and found[1].space == "reg":
                used.setdefault((found[0][len(name) :], found[1]), {})[name] = None

    def set_all(scope: Scope, variables: tuple[Variable, ...]) -> str:
        return "".join(
            _set(name, each, value) for each in variables for name in used.get((scope.tag, each), ())
        )

    return [
        (end, set_all(scope, node.variables))
        for (_, end, node), scope in body
        if isinstance(node, Declaration)
    ]


def _set(name: str, variable: Variable, value: int) -> str:
    size = TYPE_SIZES.get(variable.type, 8)
    bits = (value & 0xFFFFFFFF) * 0x100000001 % (1 << 8 * size)
    if variable.vector > 1:
        scalar = Variable(name, "reg", variable.type)
        return "".join(_set(f"{name}.{part}", scalar, value) for part in "xyzw"[: variable.vector])
    if variable.type == "pred":
        return f" setp.ne.u32 {name}, {value & 1}, 0;"
    if size == 1:
        return f" cvt.u8.u32 {name}, {bits};"
    if size == 16:
        return f" mov.b128 {name}, {{{bits:#x}, {bits:#x}}};"
    return f" mov.b{8 * size} {name}, {bits:#x};"
