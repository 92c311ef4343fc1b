"""What `attach` sends: the files of a result, byte for byte as they were verified."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

from interestingness.core import text
from interestingness.core.errors import UserError
from reducer.report import names
from reducer.report.scrub import holds_home_path

# Bugzilla's defaults.
_ATTACHMENT_LIMIT = 1000 << 10
_COMMENT_LIMIT = 65535
_SUMMARY_LIMIT = 255

_DESCRIPTIONS = {
    names.PTX: "Reduced PTX",
    names.DRIVER_PROGRAM: "Program that gives the reduced PTX to the CUDA driver",
    names.SCRIPT: "Script that reproduces the bug with stock tools",
    names.REPORT: "Report, with experiments",
}


@dataclass(frozen=True)
class Attachment:
    name: str
    description: str
    data: bytes


@dataclass(frozen=True)
class Parcel:
    summary: str
    product: str
    component: str
    version: str
    keywords: tuple[str, ...]
    description: str
    """The body of the report."""
    attachments: tuple[Attachment, ...]
    """The report comes last, so that its comment never names a file that has not arrived."""

    def list_fields(self) -> dict[str, str | list[str]]:
        """Those of a new bug, by Bugzilla's names, but for its description."""
        return {
            "summary": self.summary,
            "product": self.product,
            "component": self.component,
            "version": self.version,
            "keywords": list(self.keywords),
            "op_sys": "All",
            "platform": "All",
            "cf_gcctarget": "nvptx",
        }


def make_visible(words: str) -> str:
    """Spell out, as `less` does, all that a terminal would hide or obey, but for tabs and line ends."""

    def spell(character: str) -> str:
        if character.isprintable() or character in "\t\n":
            return character
        data = text.encode(character)
        return f"<{data[0]:02X}>" if len(data) == 1 else f"<U+{ord(character):04X}>"

    return "".join(map(spell, words))


def read_parcel(folder: Path) -> Parcel:
    digests = _read_digests(folder)
    order = ["", *_DESCRIPTIONS]
    attachments = tuple(
        _read_attachment(folder / name, digests[name])
        for name in sorted(digests, key=lambda name: order.index(name if name in order else ""))
    )
    head, _, body = attachments[-1].data.decode(errors="replace").partition("\n\n")
    fields = {name: value.strip() for name, _, value in (line.partition(":") for line in head.splitlines())}
    if len(body) > _COMMENT_LIMIT:
        body = f"{body[: _COMMENT_LIMIT - 100]}\n\n[The rest is in the attached {names.REPORT}.]\n"
    return Parcel(
        fields.get("Summary", "")[:_SUMMARY_LIMIT].strip(),
        "gcc",
        fields.get("Component", "target"),
        _name_version(fields.get("Version", "unknown")),
        tuple(fields.get("Keywords", "").replace(",", " ").split()),
        body,
        attachments,
    )


def _name_version(version: str) -> str:
    """Trunk calls itself N.0.0 and, near a release, N.0.1.  GCC's Bugzilla calls both N.0."""
    trunk = re.match(r"(\d+)\.0\.\d+\b", version)
    return f"{trunk[1]}.0" if trunk else version


def _read_digests(folder: Path) -> dict[str, str]:
    path = folder / names.MANIFEST
    try:
        digests = dict(json.loads(path.read_bytes())["files"])
    except OSError as error:
        raise UserError(f"{folder} holds no finished result: {path.name}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} does not list the files of a result; reduce the test again") from None
    if names.REPORT not in digests or any(Path(name).name != name for name in digests):
        raise UserError(f"{path} does not list the files of a result; reduce the test again")
    return digests


def _read_attachment(path: Path, digest: str) -> Attachment:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    if hashlib.sha256(data).hexdigest() != digest:
        raise UserError(f"{path} has changed since it was verified; reduce it again, or attach it by hand")
    if len(data) > _ATTACHMENT_LIMIT:
        raise UserError(
            f"{path} has {-(-len(data) >> 10)} KB, and Bugzilla takes {_ATTACHMENT_LIMIT >> 10} KB; "
            "reduce it further"
        )
    if holds_home_path(text.decode(data)):
        raise UserError(f"{path} needs a path in your home folder; reduce a test that stands alone")
    return Attachment(path.name, _DESCRIPTIONS.get(path.name, "Reduced test case"), data)
