"""The morning's reading: text, JSON and one static page."""

import itertools
import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

import jinja2

from interestingness.core import text
from reducer.batch.entry import Entry, Status
from reducer.batch.groups import Group, group
from reducer.batch.state import FORMAT, State
from reducer.pipeline.folder import read_plain_file

_SUFFIXES = ("txt", "html", "json")
_LONGEST_EXCERPT = 6000
_MOST_CURVES = 30
_MOST_ALIKE = 10
_PLOT = 400, 130

HEADINGS = {
    Status.LOST: "Lost",
    Status.UNEXPLAINED: "Fails, with nothing to compare it with",
    Status.UNCONFIRMED: "Listed by DejaGnu, but shows no failure here",
    Status.UNTESTED: "Untested",
    Status.BROKEN: "Cannot be read or built",
    Status.AT_FAULT: "The test is at fault",
    Status.SKIPPED: "Skipped",
    Status.PASSES: "No failure",
}


def write(state: State, entries: Sequence[Entry], seconds: float) -> Path | None:
    """Give the folder to which files that were in the way have been moved."""
    renderings = {
        "summary.txt": as_text(state, entries, seconds),
        "summary.html": _as_html(state, entries, group(entries)),
        "summary.json": as_json(entries, seconds),
    }
    return state.write_summaries(
        {name: each.encode(errors="backslashreplace") for name, each in renderings.items()}
    )


def set_aside(state: State, entries: Sequence[Entry]) -> Path | None:
    """Keep the last summary under a number if it names results that are not among `entries`."""
    try:
        listed = json.loads(read_plain_file(state.folder / "summary.json") or b"")["cases"]
        earlier = {case["folder"] for case in listed if case["status"] == Status.REDUCED}
    except (ValueError, LookupError, TypeError):
        return None
    if earlier <= {_place(entry) for entry in entries}:
        return None
    number = next(n for n in itertools.count(1) if not any(state.folder.glob(f"summary.{n}.*")))
    for suffix in _SUFFIXES:
        if (path := state.folder / f"summary.{suffix}").exists():
            path.rename(state.folder / f"summary.{number}.{suffix}")
    return state.folder / f"summary.{number}.txt"


def printable(words: str) -> str:
    """On one line and free of control characters, so that a file name cannot forge a line of a log."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in words)


def first_line(message: str) -> str:
    """And the second too, where the first only introduces it."""
    return printable(message.strip().replace(":\n", ": ", 1).partition("\n")[0][:300])


def describe_size(entry: Entry) -> str:
    if entry.status is not Status.REDUCED:
        return f"{entry.original_size} {entry.unit}, not reduced"
    return f"{entry.original_size} -> {entry.size} {entry.unit}" + ", unfinished" * (not entry.complete)


def _place(entry: Entry) -> str | None:
    return f"cases/{entry.folder}" if entry.shows_bug else None


def _headline(entries: Sequence[Entry], groups: Sequence[Group]) -> str:
    counts = Counter(entry.status for entry in entries)
    parts = ", ".join(f"{counts[status]} {status}" for status in Status if counts[status])
    bugs = f"{len(groups)} distinct bug{'s' * (len(groups) != 1)}"
    return f"{bugs} in {len(entries)} test{'s' * (len(entries) != 1)}" + f" ({parts})" * bool(parts)


def _title(found: Group) -> str:
    operations = f" in {', '.join(found.operations)}" * bool(found.operations)
    return f"{found.smallest.kind}{operations}, blame {found.smallest.blame}"


def _others(entries: Sequence[Entry]) -> dict[Status, list[Entry]]:
    sections = {status: [entry for entry in entries if entry.status is status] for status in HEADINGS}
    return {status: listed for status, listed in sections.items() if listed}


def as_text(state: State, entries: Sequence[Entry], seconds: float) -> str:
    groups = group(entries)
    lines = [f"{_headline(entries, groups)}, after {seconds:.0f} s"]
    for number, found in enumerate(groups, 1):
        best = found.smallest
        lines += ["", f"{number}. {_title(found)}", f"   {first_line(best.message)}"]
        lines += [f"   {state.cases / best.folder / name}" for name in best.reproducers]
        lines += [f"     {entry.label}: {describe_size(entry)}" for entry in found.members]
    for status, listed in _others(entries).items():
        if status is not Status.PASSES:
            lines += ["", f"{HEADINGS[status]}:", *(f"   {line}" for line in _list_briefly(listed))]
    if notes := Counter(note for entry in entries for note in entry.notes):
        lines += ["", "Left out (summary.json names the tests):"]
        lines += [f"   {count} x {note}" for note, count in notes.items()]
    return "".join(f"{printable(line)}\n" for line in lines)


def _list_briefly(entries: Sequence[Entry]) -> list[str]:
    """A whole suite may need a GPU; one line says so."""
    alike: dict[str, list[Entry]] = {}
    for entry in entries:
        alike.setdefault(first_line(entry.message).replace(Path(entry.label).name, ""), []).append(entry)
    lines = []
    for same in alike.values():
        shown = same if len(same) <= _MOST_ALIKE else same[:1]
        lines += [f"{entry.label}: {first_line(entry.message)}" for entry in shown]
        lines += [f"  and {len(same) - 1} more like it; summary.json names them"] * (shown is not same)
    return lines


def as_json(entries: Sequence[Entry], seconds: float) -> str:
    groups = group(entries)
    numbers = {id(entry): number for number, found in enumerate(groups, 1) for entry in found.members}
    document = {
        "format": FORMAT,
        "complete": not any(entry.can_shrink or entry.status is Status.LOST for entry in entries),
        "seconds": round(seconds, 1),
        "counts": {status: sum(entry.status is status for entry in entries) for status in Status},
        "groups": [
            {
                "kind": found.smallest.kind,
                "blame": found.smallest.blame,
                "summary": found.smallest.message,
                "operations": found.operations,
                "smallest": found.smallest.label,
                "reproducers": [f"{_place(found.smallest)}/{name}" for name in found.smallest.reproducers],
                "members": [entry.label for entry in found.members],
            }
            for found in groups
        ],
        "cases": [{**asdict(e), "folder": _place(e), "group": numbers.get(id(e))} for e in entries],
    }
    return json.dumps(document, indent=1) + "\n"


def _as_html(state: State, entries: Sequence[Entry], groups: Sequence[Group]) -> str:
    def excerpt(entry: Entry, name: str) -> str:
        path = state.cases / entry.folder / name
        whole = text.read(path) if path.is_file() else ""
        return whole[:_LONGEST_EXCERPT] + "\n[...]" * (len(whole) > _LONGEST_EXCERPT)

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("reducer.batch", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("summary.html.jinja").render(
        headline=_headline(entries, groups),
        groups=groups,
        others=_others(entries),
        headings=HEADINGS,
        title=_title,
        plot=_plot,
        excerpt=excerpt,
        describe_size=describe_size,
        link=lambda entry, name: quote(f"{_place(entry)}/{name}"),
    )


def _plot(found: Group) -> dict[str, object] | None:
    """Size over time as step curves, on a logarithmic scale."""
    drawn = [e for e in found.members if e.history and e.unit == found.smallest.unit][:_MOST_CURVES]
    if not drawn:
        return None
    width, height = _PLOT
    longest = max(max(entry.seconds, entry.history[-1][0], 1.0) for entry in drawn)
    decades = max(math.ceil(math.log10(max(entry.original_size for entry in drawn) + 1)), 1)

    def level(size: float) -> float:
        return round(height * (1 - math.log10(max(size, 1)) / decades), 1)

    def trace(entry: Entry) -> str:
        steps = (*entry.history, (max(entry.seconds, entry.history[-1][0]), entry.size))
        moves = "".join(f"H{width * seconds / longest:.1f}V{level(size)}" for seconds, size in steps)
        return f"M0 {level(entry.original_size)}{moves}"

    return {
        "width": width,
        "height": height,
        "seconds": round(longest),
        "ticks": [(10**power, level(10**power)) for power in range(decades + 1)],
        "curves": [(entry, trace(entry)) for entry in reversed(drawn)],
    }
