"""The one form of a chat, which is OpenAI's without its variants, and the kinds of things that it can lose.

A message has a `role` and a `content`. The content is a string, or a list of two or more text parts. It may
also be None beside calls, and any JSON value in a tool's result. An assistant's message may have a non-empty
list of `tool_calls`, each with a `function` that has a `name` and `arguments`, and it has its reasoning under
all of REASONING_KEYS or under none. Other keys are as the record had them.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from .records import BadRecord

Message = dict[str, Any]
Span = tuple[int, int]

# Templates read a message's reasoning under one of these names.
REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
SYSTEM_ROLES = ("system", "developer")
RESULT_ROLES = ("tool", "ipython")
KNOWN_ROLES = frozenset(["user", "assistant", *SYSTEM_ROLES, *RESULT_ROLES])
# Keys of a message with calls or tools that are in a template's own syntax, as OLMo's are, and their kinds.
INLINE_KINDS = {"function_calls": "call", "functions": "tools", "tools": "tools"}

# The tags between which an answer's own text may hold its reasoning.
THINKING_END = re.compile(r"</(?:\w+:)?think>|\[/THINK\]|<channel\|>")
THINKING_TAG = re.compile(rf"(<(?:\w+:)?think>|\[THINK\]|<\|channel>|{THINKING_END.pattern})")

# What --ignore takes.
KINDS = {
    "message": "a message",
    "system": "the system prompt",
    "call": "a tool call",
    "preamble": "the text beside a tool call",
    "result": "a tool's result",
    "tools": "the list of tools",
    "reasoning": "the last answer's reasoning",
    "media": "an image, a sound or a video",
    "label": "a label that is false",
}


class Loss(BadRecord):
    def __init__(self, kind: str, problem: str) -> None:
        super().__init__(f"{problem}; --ignore {kind} accepts the loss")


class Unsure(BadRecord):
    def __init__(self, reason: str) -> None:
        super().__init__(
            f"cannot tell what the assistant wrote: {reason}; pass --chat-template with a template that "
            "marks it by {% generation %} and {% endgeneration %}"
        )


@dataclass(slots=True)
class Chat:
    messages: list[Message]
    # For the template: `tools`, if there are any, and the record's `chat_template_kwargs`.
    variables: dict[str, Any] = field(default_factory=dict)
    untrained: frozenset[int] = frozenset()  # the places of the assistant's messages that the mask leaves out
    prompt_size: int = 0  # the messages before the completion, if the record is divided so
    first_number: int = 1  # by which errors call the first message; 0 if it stood beside the others


def text_parts(*texts: str) -> list[dict[str, str]]:
    return [{"type": "text", "text": text} for text in texts]


def is_text_parts(content: object) -> bool:
    """A tool's result may be any other list."""
    return (
        isinstance(content, list)
        and bool(content)
        and all(
            isinstance(part, dict)
            and part.keys() == {"type", "text"}
            and part["type"] == "text"
            and isinstance(part["text"], str)
            for part in content
        )
    )


def is_plain(message: Any) -> bool:
    """Whether it is a usual role and a text, and no more. Nearly all are, and they skip most of the work."""
    return (
        type(message) is dict
        and len(message) == 2
        and type(message.get("content")) is str
        and message.get("role") in ("user", "assistant", "system")
    )
