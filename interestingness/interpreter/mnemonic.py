"""The suffixes of an instruction, sorted into types and modifiers."""

from collections.abc import Collection

from interestingness.interpreter.operation import Unsupported
from interestingness.ptx.syntax import TYPE_SIZES


def width(kind: str) -> int:
    return 1 if kind == "pred" else 8 * TYPE_SIZES[kind]


def is_float(kind: str) -> bool:
    return kind.startswith(("f", "bf", "tf"))


class Mnemonic:
    """Whoever understands a modifier takes it, so that one which nobody knows is never passed over."""

    def __init__(self, opcode: str, suffixes: tuple[str, ...]) -> None:
        self.opcode = opcode
        self.types = [suffix for suffix in suffixes if suffix in TYPE_SIZES]
        self._modifiers = [suffix.partition("::")[0] for suffix in suffixes if suffix not in TYPE_SIZES]

    def take(self, *choices: str) -> str:
        """The first of the modifiers that is among the choices, or nothing."""
        for modifier in self._modifiers:
            if modifier in choices:
                self._modifiers.remove(modifier)
                return modifier
        return ""

    def has(self, modifier: str) -> bool:
        return modifier in self._modifiers

    def need(self, *choices: str) -> str:
        if not (modifier := self.take(*choices)):
            raise Unsupported
        return modifier

    def ignore(self, modifiers: Collection[str]) -> None:
        self._modifiers = [modifier for modifier in self._modifiers if modifier not in modifiers]

    def finish(self) -> None:
        if self._modifiers:
            raise Unsupported
