"""The second step: a chat whose rendering lacks something is refused, unless the user accepts that loss."""

from collections.abc import Collection
from dataclasses import replace

from jinja2 import TemplateError

from .chat import KINDS, RESULT_ROLES, SYSTEM_ROLES, Chat, Loss, Message
from .passages import TOOLS, Passage
from .records import BadRecord, quoted
from .spelling import Spelling


def _last_answer(chat: Chat) -> int | None:
    """Templates strip the reasoning of any other, as they do when the model is served."""
    for place in reversed(range(len(chat.messages))):
        role = chat.messages[place]["role"]
        if role in ("assistant", "user"):
            return place if role == "assistant" else None
    return None


def check_losses(chat: Chat, lost: list[Passage], ignored: Collection[str]) -> None:
    """Of several, a call is named first, since a template without calls has no results or tools either."""
    for passage in sorted(lost, key=lambda passage: passage.kind != "call"):
        if passage.kind in ignored or (passage.kind == "reasoning" and passage.message != _last_answer(chat)):
            continue
        where = quoted(passage.source.strip() if isinstance(passage.source, str) else passage.source)
        if passage.message != TOOLS and (number := passage.message + chat.first_number):
            where = f"message {number}, of the role {quoted(chat.messages[passage.message]['role'])}: {where}"
        raise Loss(passage.kind, f"the template does not print {KINDS[passage.kind]} ({where})")


def _has(chat: Chat, kind: str) -> bool:
    if kind == "tools":
        return "tools" in chat.variables
    return any(_is_of_kind(message, kind) for message in chat.messages)


def _is_of_kind(message: Message, kind: str) -> bool:
    if kind == "call":
        return "tool_calls" in message
    return message["role"] in {"system": SYSTEM_ROLES, "result": RESULT_ROLES}.get(kind, ())


def _without(chat: Chat, kind: str) -> Chat:
    """A call goes with its message, since what remains of that would be no answer."""
    kept = [place for place, message in enumerate(chat.messages) if not _is_of_kind(message, kind)]
    return replace(
        chat,
        messages=[chat.messages[place] for place in kept],
        variables={key: item for key, item in chat.variables.items() if (key, kind) != ("tools", "tools")},
        untrained=frozenset(new for new, place in enumerate(kept) if place in chat.untrained),
        prompt_size=sum(place < chat.prompt_size for place in kept),
    )


def with_checked_arguments(chat: Chat, spelling: Spelling, ignored: Collection[str]) -> Chat:
    """Only a call's name is looked for in the rendering, so its arguments are vouched for by a sample."""
    places = [
        place
        for place, message in enumerate(chat.messages)
        if any(call["function"]["arguments"] != {} for call in message.get("tool_calls", ()))
    ]
    if not places or spelling.can_print("call"):
        return chat
    if "call" not in ignored:
        number = places[0] + chat.first_number
        raise Loss("call", f"the template does not print a tool call with its arguments (message {number})")
    return replace(chat, untrained=chat.untrained.union(places))


def without_refused(chat: Chat, error: TemplateError, spelling: Spelling, ignored: Collection[str]) -> Chat:
    """For a chat on which the template has failed: a copy without what it cannot print in any chat."""
    kinds = [k for k in ("system", "call", "result", "tools") if _has(chat, k) and not spelling.can_print(k)]
    if not kinds:
        raise refusal(error)
    for kind in kinds:
        if kind not in ignored:
            raise Loss(kind, f"the template refuses {KINDS[kind]} ({str(error)[:300]!r})")
        chat = _without(chat, kind)
    return chat


def refusal(error: Exception) -> BadRecord:
    return BadRecord(f"the chat template refuses the record: {str(error)[:300]!r}")
