"""The processes that render beside the calling thread, since one interpreter uses one core.

Each is a new program and no fork, so the caller may have threads, and needs no guard around its main code.
"""

import json
import locale
import os
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict

import jinja2
import markupsafe

from .._keywords import respelled
from ..errors import FileError
from .engine import Settings, Tally
from .wire import framed, read_frame


def _command() -> list[str] | None:
    """None in a program that embeds Python, where sys.executable is that program."""
    if getattr(sys, "frozen", False) or not os.path.basename(sys.executable or "").startswith("python"):
        return None
    # Without `site` it starts faster, and finds the very Jinja that this process has.
    libraries = [os.path.dirname(os.path.abspath(module.__path__[0])) for module in (jinja2, markupsafe)]
    program = os.path.join(os.path.dirname(os.path.abspath(__file__)), "worker.py")
    return [sys.executable, "-S", program, locale.setlocale(locale.LC_TIME), *libraries]


class Processes:
    """The native job writes to their sockets, and knows each by that number."""

    def __init__(self) -> None:
        self._started: dict[int, tuple[socket.socket, subprocess.Popen[bytes]]] = {}

    def start(self, settings: Settings) -> int | None:
        """None if there can be no further process. The job then only takes longer."""
        command = _command()
        if command is None:
            return None
        try:
            ours, theirs = socket.socketpair()
        except OSError:
            return None
        with theirs:
            ours.setblocking(True)
            theirs.setblocking(True)
            environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
            try:
                # In a session of its own, it does not get the terminal's Ctrl-C. close() ends it.
                process = subprocess.Popen(
                    command,
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    env=environment,
                    start_new_session=True,
                )
            except OSError:
                ours.close()
                return None
        self._started[ours.fileno()] = ours, process
        with suppress(ConnectionError):  # the job notices when it sends its records
            ours.sendall(framed(json.dumps(asdict(settings)).encode()), socket.MSG_NOSIGNAL)
        return ours.fileno()

    def describe_end(self, number: int) -> str:
        status = self._started[number][1].wait()
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        return f"a process that renders chats {how}; with --workers 1, the job starts none"

    def tally(self, number: int) -> Tally:
        """Only while the job sends nothing."""
        connection, _ = self._started[number]
        reply = None
        with suppress(ConnectionError), connection.makefile("rb") as replies:
            connection.sendall(framed(b""), socket.MSG_NOSIGNAL)
            reply = read_frame(replies)
        if reply is None:
            raise FileError(respelled(self.describe_end(number)))
        return Tally(**json.loads(reply))

    def close(self) -> None:
        for connection, process in self._started.values():
            connection.close()
            process.kill()
        for _, process in self._started.values():
            process.wait()
