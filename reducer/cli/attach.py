"""`reduce-nvptx attach`: shows what would be sent to Bugzilla, asks, and sends it."""

import argparse
import os
import sys
from pathlib import Path

from interestingness.errors import UserError
from reducer.options import Options
from reducer.report import names
from reducer.report.bugzilla import Server, endpoint
from reducer.report.parcel import Parcel, read_parcel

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
    print(parcel.description.rstrip(), end="\n\n")
    if bug is None:
        print(f"The text above will be filed as a new, public bug at {url}")
        print(f"  Summary:   {parcel.summary}")
        print(f"  Component: {parcel.product}/{parcel.component}, version {parcel.version}")
        print(f"  Keywords:  {', '.join(parcel.keywords) or 'none'}")
    else:
        print(f"The text above will be a comment on bug {bug} at {url}")
    print("with these attachments:")
    for attachment in parcel.attachments:
        print(f"  {attachment.name:<16}{len(attachment.data):>8} bytes  {attachment.description}")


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
        if (attachment.name, attachment.data) in present:
            print(f"{attachment.name} is already attached.")
        else:
            server.attach(bug, attachment, comment if attachment.name == names.REPORT else "")
            print(f"Attached {attachment.name}.")
    print(server.page(bug))
