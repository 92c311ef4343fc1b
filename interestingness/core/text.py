"""Text as users save it: bytes that are not UTF-8 pass through unchanged."""

from pathlib import Path


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="surrogateescape")


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def write(path: Path, text: str) -> None:
    path.write_bytes(encode(text))


def squeeze(text: str) -> str:
    """Without any white space, for comparing."""
    return "".join(text.split())
