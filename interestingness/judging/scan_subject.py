"""What a scan that finds too little is about.  Without that, no compiler could pass the scan."""

import re

from interestingness.core.case import Case
from interestingness.dejagnu.scans import Scan
from interestingness.judging.bug import ScanSubject
from interestingness.source import tree

_NOT_LITERAL = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\{[\d,]+\}|\(\?[a-z]+\)", re.S)
_WORD = re.compile(r"[A-Za-z_]\w*")
_IDENTIFIERS = ("identifier", "field_identifier", "type_identifier", "name")


def find_subject(case: Case, scan: Scan, dump: str) -> ScanSubject:
    wanted = frozenset(_WORD.findall(_NOT_LITERAL.sub(" ", scan.pattern)))
    names = wanted & _list_identifiers(case)
    found = [wanted & words for words in _split(dump)]
    # A declaration or a statement is closer than a comment that only has the name.
    closest = max(found, key=lambda words: (len(words & names), len(words)), default=frozenset())
    lines = sum(closest <= words for words in found) if closest else 0
    return ScanSubject(names, closest, min(lines, scan.wanted or 1), scan.count(dump))


def find_loss(subject: ScanSubject, case: Case, scan: Scan, dump: str) -> str | None:
    if subject.names and (gone := subject.names - _list_identifiers(case)):
        return f"the scan is about `{min(gone)}`, which is gone"
    if subject.lines and sum(subject.words <= words for words in _split(dump)) < subject.lines:
        return f"the scan is about a line with {_quote(subject.words)}, which is gone"
    if subject.matches and scan.count(dump) < subject.matches:
        return "a match of the scan is gone"
    return None


def describe(subject: ScanSubject) -> list[str]:
    phrases = []
    if subject.names:
        phrases.append(f"the source keeps {_quote(subject.names)}")
    if subject.lines:
        phrases.append(f"the scanned file keeps a line with {_quote(subject.words)}")
    if subject.matches:
        phrases.append("the scan keeps the matches that it has")
    return phrases


def _list_identifiers(case: Case) -> set[str]:
    nodes = tree.walk(tree.parse(case.text, case.language), *_IDENTIFIERS)
    return {tree.text_of(node, case.text) for node in nodes}


def _split(dump: str) -> list[set[str]]:
    return [set(_WORD.findall(line)) for line in dump.split("\n")]


def _quote(words: frozenset[str]) -> str:
    return ", ".join(f"`{word}`" for word in sorted(words))
