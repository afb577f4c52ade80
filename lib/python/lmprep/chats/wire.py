"""What the native job and a renderer send each other. native/chats.cpp is the other side.

A request is records of JSON, and a reply has a rendering for each. Both are UTF-8, between signals: bytes
that UTF-8 never has. Until a reply is encoded, each is the lone surrogate that stands for its byte. Over a
socket, both come after their size, in eight bytes, and a process first sends a greeting once it is ready.
"""

import sys
from dataclasses import dataclass
from typing import BinaryIO

from .chat import Span

GREETING = b"!"
RECORD_END = "\udcff"
TRAINED_BOUND = "\udcfe"
LITERAL_BOUND = "\udcfd"
PROMPT_END = "\udcfc"
REPLACEMENT = "\udcfb"  # one for each invalid sequence that became U+FFFD
FAULT = "\udcfa"  # after the text that says why the record is invalid


@dataclass(slots=True)
class Rendering:
    """As RenderedChat in lmprep/chats.hpp, but in characters."""

    text: str
    trained: list[Span]
    literals: list[Span]
    prompt_end: int | None = None

    def with_signals(self) -> str:
        signals = [(bound, TRAINED_BOUND) for span in self.trained for bound in span]
        signals += [(bound, LITERAL_BOUND) for span in self.literals for bound in span]
        signals += [] if self.prompt_end is None else [(self.prompt_end, PROMPT_END)]
        pieces = []
        copied = 0
        for position, signal in sorted(signals):
            pieces += [self.text[copied:position], signal]
            copied = position
        return "".join([*pieces, self.text[copied:]])


def records_of(request: bytes) -> list[str]:
    return [record.decode() for record in request.split(b"\xff")[:-1]]


def reply_of(results: list[str]) -> bytes:
    return RECORD_END.join([*results, ""]).encode(errors="surrogateescape")


def framed(message: bytes) -> bytes:
    return len(message).to_bytes(8, sys.byteorder) + message


def read_frame(file: BinaryIO) -> bytes | None:
    """None if the other side has gone."""
    head = file.read(8)
    size = int.from_bytes(head, sys.byteorder)
    message = file.read(size)
    return message if len(head) == 8 and len(message) == size else None
