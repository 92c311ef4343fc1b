"""Asks a running reducer for its verdict on a file.

    client.py ADDRESS FILE [COMMAND...]

COMMAND starts the reducer if none answers.  This runs once for every candidate of an outside reducer, so it
is run with `python -I -S` and imports only built-in modules.
"""

import _socket
import os
import sys
import time

INTERESTING, BORING, BROKEN = b"0", b"1", b"2"
_START_SECONDS = 60


def is_ours(connection: "_socket.socket") -> bool:
    """Abstract sockets leave no file behind, and have no permissions: each side checks the other's user."""
    credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
    return int.from_bytes(credentials[4:8], sys.byteorder) == os.geteuid()


def _ask(address: str, path: str) -> bytes:
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    try:
        connection.connect("\0" + address)
        if not is_ours(connection):
            return BROKEN + b"another user holds the reducer's address"
        connection.send(os.fsencode(os.path.abspath(path)))
        return connection.recv(1 << 16)
    except ConnectionError:
        return b""
    finally:
        connection.close()


def _detach(command: list[str]) -> None:
    """Outside reducers kill a test with all its children, so the server must be none of them."""
    if os.fork() == 0:
        os.setsid()
        if os.fork() == 0:
            os.chdir("/")
            for stream in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            os.closerange(3, 1 << 16)
            os.execv(command[0], command)
        os._exit(0)
    os.wait()


def main(address: str, path: str, *command: str) -> int:
    deadline, next_start = time.monotonic() + _START_SECONDS, 0.0
    while not (reply := _ask(address, path)):
        if not command or time.monotonic() > deadline:
            reply = BROKEN + b"the reducer does not answer"
            break
        if time.monotonic() > next_start:
            _detach(list(command))
            next_start = time.monotonic() + 5
        time.sleep(0.02)
    if reply[1:]:
        os.write(2, b"reduce-nvptx: " + reply[1:] + b"\n")
    return int(reply[:1])


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))
