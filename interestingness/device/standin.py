"""Builds the stand-in `libcuda.so.1`, and talks to a program that has loaded it (see libcuda.c)."""

import os
import socket
import struct
from collections.abc import Set
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path

from interestingness.core import shims, text
from interestingness.device.calls import list_wanted_calls

_LIBRARY = "libcuda.so.1"
_CALL = struct.Struct("=48s12Q")
_ORDER = struct.Struct("=4Q")


class _Order(IntEnum):
    RETURN = 0
    READ = 1
    READ_STRING = 2
    WRITE = 3
    PRINT = 4
    CALL_BACK = 5


@dataclass(frozen=True)
class Call:
    name: str
    """Without `_v2`."""
    process: int
    arguments: tuple[int, ...]
    """Raw words.  Those beyond the call's own hold junk, as may the upper half of an int."""


class CallerGone(Exception):
    """The program has closed its end of the socket, or has stalled in the middle of a call."""


class Caller:
    """The program at the other end.  Any method may raise `CallerGone`."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._orders: list[bytes] = []

    def next_call(self) -> Call:
        name, pid, *arguments = _CALL.unpack(self._receive(_CALL.size))
        return Call(text.decode(name.rstrip(b"\0")), pid, tuple(arguments))

    def read(self, address: int, size: int) -> bytes:
        self._order(_Order.READ, address, size)
        self._flush()
        return self._receive(size)

    def read_word(self, address: int) -> int:
        return int.from_bytes(self.read(address, 8), "little")

    def read_string(self, address: int) -> str:
        self._order(_Order.READ_STRING, address)
        self._flush()
        return text.decode(self._receive(int.from_bytes(self._receive(8), "little")))

    def write(self, address: int, data: bytes) -> None:
        """A null pointer stands for a result that the caller does not want."""
        if address:
            self._order(_Order.WRITE, address, len(data), data=data)

    def write_int(self, address: int, value: int) -> None:
        self.write(address, struct.pack("=i", value))

    def write_word(self, address: int, value: int) -> None:
        self.write(address, struct.pack("=Q", value))

    def print(self, output: bytes) -> None:
        """Write to the program's C `stdout`, after what it has itself put there."""
        if output:
            self._order(_Order.PRINT, len(output), data=output)

    def finish(self, status: int) -> None:
        self._order(_Order.RETURN, status)
        self._flush()

    def finish_by_calling(self, function: int, stream: int, data: int) -> None:
        """Have the call succeed after `function (stream, 0, data)`, which may make calls of its own."""
        self._order(_Order.CALL_BACK, function, stream, data)
        self._flush()

    def _order(self, kind: _Order, a: int, b: int = 0, c: int = 0, data: bytes = b"") -> None:
        self._orders += _ORDER.pack(kind, a, b, c), data

    def _flush(self) -> None:
        orders, self._orders = self._orders, []
        try:
            self._connection.sendall(b"".join(orders))
        except (ConnectionError, TimeoutError) as error:
            raise CallerGone from error

    def _receive(self, size: int) -> bytes:
        pieces = []
        while size:
            try:
                piece = self._connection.recv(min(size, 1 << 20))
            except (ConnectionError, TimeoutError) as error:
                raise CallerGone from error
            if not piece:
                raise CallerGone
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)


def environment_for(
    descriptor: int, inherited: dict[str, str], folder: Path, calls: Set[str]
) -> dict[str, str]:
    """What makes a program load the stand-in and talk over `descriptor`.  We answer `calls`."""
    library_path = {**os.environ, **inherited}.get("LD_LIBRARY_PATH", "")
    library = shims.build(_LIBRARY, _write_source(list_wanted_calls(library_path) | calls), folder)
    return {
        **inherited,
        "LD_LIBRARY_PATH": ":".join(filter(None, (str(library.parent), library_path))),
        "REDUCE_NVPTX_SOCKET": str(descriptor),
    }


@cache
def _write_source(calls: frozenset[str]) -> str:
    source = text.read(Path(__file__).with_name("libcuda.c"))
    return source + "".join(f"CALL ({name})\n" for name in sorted(calls) if f"TEXT ({name})" not in source)
