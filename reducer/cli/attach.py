"""`reduce-nvptx attach`: shows what would be sent to Bugzilla, asks, and sends it."""

import argparse
import os
import sys
from pathlib import Path

from interestingness.core import text
from interestingness.core.errors import UserError
from reducer.options import Options
from reducer.report import names
from reducer.report.bugzilla import Server, endpoint
from reducer.report.parcel import Parcel, make_visible, read_parcel

GCC_BUGZILLA = "https://gcc.gnu.org/bugzilla"


def run(arguments: argparse.Namespace, options: Options) -> int:
    if (arguments.bug is None) != bool(arguments.new):
        raise UserError("attach needs either --bug N or --new")
    parcel = read_parcel(Path(arguments.folder))
    url = endpoint(arguments.url or os.environ.get("BUGZILLA_URL") or GCC_BUGZILLA)
    _show(parcel, url, arguments.bug)
    if arguments.dry_run:
        print("Nothing was sent (--dry-run).")
        return 0
    if not (arguments.yes or _confirm()):
        print("Nothing was sent.")
        return 1
    _send(parcel, Server(url, os.environ.get("BUGZILLA_API_KEY", "").strip() or None), arguments.bug)
    return 0


def _show(parcel: Parcel, url: str, bug: int | None) -> None:
    """All that will be sent, and then the gist of it, which stays on the screen beside the question."""
    for attachment in parcel.attachments:
        _quote(f"attachment {attachment.name}", text.decode(attachment.data))
    _quote("description" if bug is None else "comment", parcel.description)
    if bug is None:
        lines = [f"The description above will be filed as a new, public bug at {url}"]
        for name, value in parcel.list_fields().items():
            lines.append(f"  {name:<16}{value if isinstance(value, str) else ', '.join(value)}")
    else:
        lines = [f"The comment above will be added to bug {bug} at {url}"]
    lines.append("with the attachments above:")
    for attachment in parcel.attachments:
        lines.append(f"  {attachment.name:<16}{len(attachment.data):>8} bytes  {attachment.description}")
    print(make_visible("\n".join(lines)), flush=True)


def _quote(title: str, content: str) -> None:
    """Each line is marked, so that none can pass for one of ours."""
    lines = [f"| {line}" for line in content.removesuffix("\n").split("\n")]
    if not content.endswith("\n"):
        lines.append("(no newline at the end)")
    print(make_visible("\n".join([f"--- {title} ---", *lines, ""])))


def _confirm() -> bool:
    if not sys.stdin.isatty():
        raise UserError("there is no terminal to ask on; give --yes to send, or --dry-run")
    try:
        return input("Send? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def _send(parcel: Parcel, server: Server, bug: int | None) -> None:
    comment = "" if bug is None else parcel.description
    if bug is None:
        if bug := server.find_filed(parcel):
            print(f"Bug {bug} was already filed for this report.")
        else:
            bug = server.file(parcel)
            print(f"Filed bug {bug}.")
    present = server.attached(bug)
    for attachment in parcel.attachments:
        name = make_visible(attachment.name)
        if (attachment.name, attachment.data) in present:
            print(f"{name} is already attached.")
        else:
            server.attach(bug, attachment, comment if attachment.name == names.REPORT else "")
            print(f"Attached {name}.")
    print(server.page(bug))
