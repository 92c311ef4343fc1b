"""`dg-final` scans of dumps and assembler output, as GCC's scandump.exp and scanasm.exp make them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from interestingness.core.errors import UserError
from interestingness.dejagnu import bodies, tcl

FOR_ONE_TARGET = "only_for_offload_target"
"""Its arguments are an offload target and a scan."""

_NAME = re.compile(
    r"scan-(?:assembler|(?P<stage>offload-|ltrans-|wpa-)?(?P<family>tree|rtl|ipa)-dump)(?P<form>-times|-not)?"
)
# What the name of a file from each later compiler holds.
_STAGES = {"offload-": r"\.xnvptx-none\.|\.mkoffload\.", "ltrans-": r"\.ltrans\d+\.", "wpa-": r"\.wpa\."}
_LATER_STAGE = "|".join(_STAGES.values())


@dataclass(frozen=True)
class Scan:
    words: tuple[str, ...]
    pattern: str
    stage: str
    """Empty for the first compiler; else a key of `_STAGES`."""
    family: str
    """tree, rtl or ipa; empty for the assembler file."""
    dump: str
    """The pass, as a glob."""
    wanted: int | None
    """None for one or more."""
    body: bodies.Body | None = None
    """In the place of `pattern`: a whole function, which counts as one match or none."""

    @property
    def title(self) -> str:
        return f"{bodies.COMMAND} {self.body.function}" if self.body else describe(self.words)

    def pick(self, dumps: Mapping[str, str], stem: str) -> str | None:
        """The text to be scanned.  Without one, DejaGnu calls the scan unresolved."""
        glob = f"*.[0-9][0-9][0-9]{self.family[0]}.{self.dump}" if self.family else "*.s"
        names = [name for name in dumps if fnmatchcase(name, glob)]
        if self.stage:
            names = [name for name in names if re.search(_STAGES[self.stage], name)]
        else:
            names = [name for name in names if not re.search(_LATER_STAGE, name)]
            names = [name for name in names if name.rpartition(f"{stem}-")[2].startswith(f"{stem}.")] or names
        return dumps[names[0]] if names else None

    def count(self, text: str) -> int:
        if self.body:
            return int(self.body.is_in(text))
        found = sum(1 for _ in tcl.matches(self.pattern, text))
        # The suite counts the items of `regexp -inline -all`, which lists each subexpression too.
        items = found * (1 + tcl.translate(self.pattern).groups)
        # For the assembler, newer releases count the matches alone; a test may be written for either.
        return found if self.wanted is None or (not self.family and found == self.wanted) else items

    def excess(self, count: int) -> int:
        """0 where the scan passes with `count`; else 1 for too many matches and -1 for too few."""
        if self.wanted is None:
            return 0 if count else -1
        return (count > self.wanted) - (count < self.wanted)


def unwrap(words: Sequence[str]) -> Sequence[str]:
    """The scan itself, without the words that keep it to one offload target."""
    return words[2:] if words[0] == FOR_ONE_TARGET and len(words) > 2 else words


def parse(whole: tuple[str, ...]) -> Scan | None:
    """None for a scan of something else, such as a module file or demangled names."""
    if body := bodies.parse(whole):
        tcl.translate(body.make_pattern(bodies.PTX))
        return Scan(whole, "", "", "", "", None, body)
    words = unwrap(whole)
    name = _NAME.fullmatch(words[0])
    if name is None:
        return None
    counts, family = name["form"] == "-times", name["family"] or ""
    if len(words) != 2 + counts + bool(family) or (
        counts and not re.fullmatch(r"\s*[0-9]{1,9}\s*", words[2])
    ):
        usage = " ".join([words[0], "PATTERN", *["COUNT"] * counts, *["PASS"] * bool(family)])
        raise UserError(f"cannot read the dg-final `{tcl.join(whole)}`; its form is `{usage}`")
    tcl.translate(words[1])
    wanted = int(words[2]) if counts else 0 if name["form"] else None
    return Scan(whole, words[1], name["stage"] or "", family, words[-1] if family else "", wanted)


def is_known(words: Sequence[str]) -> bool:
    """Whether `parse` knows this `scan-` command."""
    return bool(_NAME.fullmatch(unwrap(words)[0]))


def describe(words: tuple[str, ...]) -> str:
    """A scan as it is written in a test; for a function's body, all its words on one line."""
    names = len(words) - len(unwrap(words)) + 1
    return " ".join(
        tcl.join((word,)) if index < names or word.isdecimal() else tcl.quote(word)
        for index, word in enumerate(words)
    )
