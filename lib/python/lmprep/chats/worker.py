"""The program of a process that renders chats. Its standard input is a socket, and it ends when that does.

It is run by its path, and loads this folder as a package of its own. It thus imports neither the user's
script nor NumPy and the rest of lmprep, and starts in a third of the time.
"""

import importlib
import json
import locale
import os
import sys
from contextlib import suppress
from dataclasses import asdict
from types import ModuleType


def main() -> None:
    time_locale, *libraries = sys.argv[1:]
    with suppress(locale.Error):
        locale.setlocale(locale.LC_TIME, time_locale)  # for the date that a template prints
    sys.path = [
        *(path for path in sys.path if path != os.path.dirname(os.path.realpath(__file__))),
        *libraries,
    ]
    package = sys.modules["lmprep_chats"] = ModuleType("lmprep_chats")
    package.__path__ = [os.path.dirname(__file__)]
    engines, wire = (importlib.import_module(f"lmprep_chats.{name}") for name in ("engine", "wire"))

    with suppress(ConnectionError), open(0, "rb", closefd=False) as requests, open(0, "wb") as replies:
        settings = engines.Settings(**json.loads(wire.read_frame(requests) or sys.exit()))
        printers = {name: engines.make_printer(settings, name) for name in settings.templates}
        engine = engines.Engine(settings, printers)
        os.write(0, wire.GREETING)
        while (request := wire.read_frame(requests)) is not None:
            # An empty request asks for the tally.
            reply = engine.render(request) if request else json.dumps(asdict(engine.tally())).encode()
            replies.write(wire.framed(reply))
            replies.flush()


if __name__ == "__main__":
    main()
