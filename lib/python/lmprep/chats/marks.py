"""Marks that go through a template within its text, and tell where things came out.

A mark is a label between two lone surrogates. No valid text has those, so no message can forge one.
"""

import re

from .records import BadRecord
from .template import BLOCK_END, BLOCK_START, Template

Span = tuple[int, int]

_MARK = re.compile("\udc00([^\udc00\udc01]*)\udc01")


def mark(label: object) -> str:
    return f"\udc00{label}\udc01"


def take_out_marks(marked: str) -> tuple[str, list[tuple[str, int]]]:
    """The text without them, and each one's label and position in it."""
    pieces = _MARK.split(marked)
    texts, labels = pieces[::2], pieces[1::2]
    places = []
    position = 0
    for text, label in zip(texts, labels, strict=False):
        position += len(text)
        places.append((label, position))
    return "".join(texts), places


class Unsure(BadRecord):
    def __init__(self, reason: str) -> None:
        super().__init__(
            f"cannot tell what the assistant wrote: {reason}; pass --chat-template with a template that "
            "marks it by {% generation %} and {% endgeneration %}"
        )


_BLOCK_MARKS = {BLOCK_START: mark("start"), BLOCK_END: mark("end")}


def render_blocks(
    template: Template, messages: list[dict[str, object]], variables: dict[str, object]
) -> tuple[str, list[Span]]:
    """The text of a template that has generation blocks, and where the outermost of them lie in it."""
    text, places = take_out_marks(template.render(messages, variables | _BLOCK_MARKS))
    if template.has_captured_blocks and text != template.render(messages, variables):
        raise Unsure("the template changes what a generation block printed")
    spans = []
    starts = []
    for label, position in places:
        if label == "start":
            starts.append(position)
        elif not starts:
            raise Unsure("the template cuts off the start of a generation block")
        elif len(starts) == 1:
            spans.append((starts.pop(), position))
        else:
            starts.pop()
    if starts:
        raise Unsure("the template cuts off the end of a generation block")
    return text, spans
