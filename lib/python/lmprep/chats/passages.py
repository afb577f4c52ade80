"""Where each text of a chat lies in its rendering, if it is there at all.

The chat is rendered a second time, with marks around each text. A mark is a label between two lone
surrogates. No valid text has those, so no message can forge one. If that rendering without its marks is not
the first, the template has noticed them, and nothing of it is believed.

The marks lie inside a text's outer whitespace and its <think> tags, since templates trim the one and cut at
the other. A template spells a call in its own way, so only the function's name is marked. Some templates also
look at how a text begins or ends, or compare names. For those, a second try keeps the marks further in.
A third try has no such marks. It tells what is lost, but only roughly where the rest lies.

What has no room for a mark, such as a number or an empty answer, is found by rendering the chat with
something else in its place, and seeing where the two texts differ.
"""

import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum
from itertools import count
from typing import Any

from jinja2 import TemplateError

from .chat import (
    INLINE_KINDS,
    REASONING_KEYS,
    RESULT_ROLES,
    SYSTEM_ROLES,
    THINKING_END,
    THINKING_TAG,
    Chat,
    Message,
    Span,
    Unsure,
    is_text_parts,
)
from .records import strings_in
from .template import BLOCK_END, BLOCK_START, Template

_MARK = re.compile("\udc00([^\udc00\udc01]*)\udc01")
_ESCAPED_MARK = re.compile(r"\\udc00(\w+)\\udc01")  # by ensure_ascii or repr
# Tags and commands such as /no_think, which a template may obey and remove.
_CONTROL = r"<[^<>\s]+>|/\w+"
_CONTROLS = re.compile(_CONTROL)
_LEADING_CONTROLS = re.compile(rf"(?:\s|{_CONTROL})*")
_TRAILING_CONTROLS_REVERSED = re.compile(r"(?:\s|>[^<>\s]+<|\w+/)*")
_STAND_IN = "\ue000"
TOOLS = -1  # in place of a message's number


def _mark(label: object) -> str:
    return f"\udc00{label}\udc01"


_BLOCK_MARKS = {BLOCK_START: _mark("block"), BLOCK_END: _mark("endblock")}


@dataclass(slots=True)
class Passage:
    """A text of a chat, a function's name or a tool's result."""

    message: int
    kind: str  # as --ignore names it
    is_own: bool  # whether the assistant wrote it
    source: Any
    start: int = -1  # in the rendering
    end: int = -1

    def is_blank(self) -> bool:
        return isinstance(self.source, str) and not self.source.strip()


@dataclass(slots=True)
class Survey:
    printed: list[Passage] = field(default_factory=list)  # in the rendering's order
    lost: list[Passage] = field(default_factory=list)
    blocks: list[Span] = field(default_factory=list)  # the outermost generation blocks
    literals: list[Span] = field(default_factory=list)  # the tokens that the record spells
    is_exact: bool = True


_Visit = Callable[[Passage], Any]


def _rewrite_answer(text: str, number: int, kind: str, visit: _Visit) -> str:
    """What lies within thinking tags is reasoning. The opening tag may be missing."""
    pieces = THINKING_TAG.split(text)
    ends = [place for place in range(1, len(pieces), 2) if THINKING_END.fullmatch(pieces[place])]
    for place in range(0, len(pieces), 2):
        is_reasoning = bool(ends) and place < ends[-1] and (place > 0 or ends[0] == 1)
        may_be_blank = kind == "message" and place + 1 == len(pieces)  # the turn must be found all the same
        if may_be_blank or pieces[place].strip():
            pieces[place] = visit(Passage(number, "reasoning" if is_reasoning else kind, True, pieces[place]))
    return "".join(pieces)


def _rewrite_name(holder: Any, rewrite: Callable[[Any], Any]) -> Any:
    """Of a call or a tool."""
    if isinstance(holder, dict) and isinstance(holder.get("function"), dict):
        return holder | {"function": _rewrite_name(holder["function"], rewrite)}
    if isinstance(holder, dict) and isinstance(holder.get("name"), str):
        return holder | {"name": rewrite(holder["name"])}
    return rewrite(holder)


def _rewrite_message(message: Message, number: int, visit: _Visit) -> Message:
    role = message["role"]

    def rewrite_content(content: Any) -> Any:
        if role == "assistant":
            return _rewrite_answer(
                content, number, "preamble" if "tool_calls" in message else "message", visit
            )
        kind = "system" if role in SYSTEM_ROLES else "result" if role in RESULT_ROLES else "message"
        return (
            visit(Passage(number, kind, False, content)) if kind == "result" or content.strip() else content
        )

    def rewrite_inline(given: Any, kind: str) -> Any:
        def rewrite(text: Any) -> Any:
            return visit(Passage(number, kind, kind == "call" and role == "assistant", text))

        return [_rewrite_name(item, rewrite) for item in given] if isinstance(given, list) else rewrite(given)

    copy = dict(message)
    content = message.get("content")
    if is_text_parts(content):
        copy["content"] = [part | {"text": rewrite_content(part["text"])} for part in content or ()]
    elif content is not None:
        copy["content"] = rewrite_content(content)
    for key, kind in INLINE_KINDS.items():
        if message.get(key) not in (None, "", "[]", []):
            copy[key] = rewrite_inline(message[key], kind)
    if role != "assistant":
        return copy
    if REASONING_KEYS[0] in message:
        reasoning = _rewrite_answer(message[REASONING_KEYS[0]], number, "reasoning", visit)
        copy |= dict.fromkeys(REASONING_KEYS, reasoning)
    if "tool_calls" in message:
        copy["tool_calls"] = [
            _rewrite_name(call, lambda name: visit(Passage(number, "call", True, name)))
            for call in message["tool_calls"]
        ]
    if isinstance(message.get("tool_responses"), list):  # results that stand within the assistant's message
        copy["tool_responses"] = [
            entry | {"response": visit(Passage(number, "result", False, entry["response"]))}
            if isinstance(entry, dict) and "response" in entry
            else entry
            for entry in message["tool_responses"]
        ]
    return copy


def _rewrite(chat: Chat, visit: _Visit) -> Chat:
    """A copy in which each passage is what `visit` gives for it."""
    messages = [_rewrite_message(message, number, visit) for number, message in enumerate(chat.messages)]
    variables = dict(chat.variables)
    if "tools" in variables:
        variables["tools"] = [
            _rewrite_name(tool, lambda name: visit(Passage(TOOLS, "tools", False, name)))
            for tool in variables["tools"]
        ]
    return Chat(messages, variables)


def _map_strings(value: Any, rewrite: Callable[[str], str], rewrite_key: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return rewrite(value)
    if isinstance(value, list):
        return [_map_strings(item, rewrite, rewrite_key) for item in value]
    if isinstance(value, dict):
        return {rewrite_key(key): _map_strings(item, rewrite, rewrite_key) for key, item in value.items()}
    return value


class _Marks(Enum):
    AROUND = "around whole texts, names, and the strings of a result"
    WITHIN = "within the tags and commands at a text's ends"
    NONE = "nowhere"


class _Marker:
    """Passage n lies between the marks 2n and 2n + 1."""

    def __init__(self, marks: _Marks) -> None:
        self._marks = marks
        self.passages: list[Passage] = []
        self.unmarked: list[int] = []

    def visit(self, passage: Passage) -> Any:
        number = len(self.passages)
        self.passages.append(passage)
        opening, closing = _mark(2 * number), _mark(2 * number + 1)
        source = marked = passage.source
        is_text = isinstance(source, str) and passage.kind not in ("call", "tools")
        if self._marks is _Marks.AROUND or (self._marks is _Marks.WITHIN and is_text):
            # All keys get the same start, which keeps their order.
            marked = _map_strings(
                source, lambda text: self._around(text, opening, closing), lambda key: opening + closing + key
            )
        if marked is source or marked == source:
            self.unmarked.append(number)
        return marked

    def _around(self, text: str, opening: str, closing: str) -> str:
        start, end = len(text) - len(text.lstrip()), len(text.rstrip())
        if self._marks is _Marks.WITHIN:
            start = _matched_length(_LEADING_CONTROLS, text)
            end = len(text) - _matched_length(_TRAILING_CONTROLS_REVERSED, text[::-1])
        return f"{text[:start]}{opening}{text[start:end]}{closing}{text[end:]}" if start < end else text


def _matched_length(pattern: re.Pattern[str], text: str) -> int:
    match = pattern.match(text)
    return match.end() if match else 0


def _take_out_marks(marked: str) -> tuple[str, list[tuple[str, int]]]:
    """The text without them, and each one's label and position in it."""
    pieces = _MARK.split(marked)
    texts, labels = pieces[::2], pieces[1::2]
    places = []
    position = 0
    for text, label in zip(texts, labels, strict=False):
        position += len(text)
        places.append((label, position))
    return "".join(texts), places


def _is_cut(source: Any, printed: str) -> bool:
    """A template may change a text's whitespace or escape it, but must not shorten it."""
    if not isinstance(source, str) or len(printed) >= len(source.strip()):
        return False
    start = _matched_length(_LEADING_CONTROLS, source)
    words = source[start : len(source) - _matched_length(_TRAILING_CONTROLS_REVERSED, source[::-1])]
    return len("".join(printed.split())) < len("".join(_CONTROLS.sub("", words).split()))


def _shared_length(one: str, other: str) -> int:
    return bisect_left(range(min(len(one), len(other))), True, key=lambda n: one[: n + 1] != other[: n + 1])


class Surveyor:
    """`tokens` matches those that must stay text where a record spells them."""

    def __init__(self, template: Template, tokens: re.Pattern[str]) -> None:
        self._template = template
        self._tokens = tokens

    def survey(self, chat: Chat, text: str) -> Survey:
        """`text` is the chat's rendering."""
        for marks in _Marks:
            marker = _Marker(marks)
            places = self._place_marks(self._with_marked_tokens(_rewrite(chat, marker.visit)), text)
            if places is not None:
                break
        else:
            raise Unsure("the template notices the marks on its blocks, or on a special token in a message")

        survey = self._read_marks(places, marker.passages, text)
        survey.is_exact = marks is not _Marks.NONE
        for number in marker.unmarked:
            self._find_by_difference(chat, text, number, marker.passages[number], survey)
        survey.printed.sort(key=lambda passage: passage.start)
        survey.lost = [p for p in marker.passages if p.start < 0 and not p.is_blank()]
        return survey

    def _with_marked_tokens(self, chat: Chat) -> Chat:
        # A variable such as `eos_token` is meant to be that token.
        variables = {key: item for key, item in chat.variables.items() if not key.endswith("_token")}
        if not self._tokens.search("\0".join(strings_in([chat.messages, variables]))):
            return chat

        def marked(value: Any, is_answer: bool) -> Any:
            def mark_token(token: re.Match[str]) -> str:
                is_meant = is_answer and THINKING_TAG.fullmatch(token[0])
                return token[0] if is_meant else _mark("token") + token[0] + _mark("endtoken")

            def mark_tokens(text: str) -> str:
                return self._tokens.sub(mark_token, text)

            return _map_strings(value, mark_tokens, mark_tokens)

        messages = [marked(message, message["role"] == "assistant") for message in chat.messages]
        return Chat(messages, chat.variables | marked(variables, False))

    def _place_marks(self, marked: Chat, text: str) -> list[tuple[str, int]] | None:
        try:
            rendering = self._template.render(marked.messages, marked.variables | _BLOCK_MARKS)
        except TemplateError:
            return None
        unmarked, places = _take_out_marks(rendering)
        if unmarked != text:
            unmarked, places = _take_out_marks(_ESCAPED_MARK.sub(_mark(r"\1"), rendering))
        return places if unmarked == text else None

    def _read_marks(self, places: list[tuple[str, int]], passages: list[Passage], text: str) -> Survey:
        survey = Survey()
        block_starts: list[int] = []
        starts: dict[int, int] = {}
        previous = "", 0
        for label, position in places:
            if label == "block":
                block_starts.append(position)
            elif label == "endblock":
                if not block_starts:
                    raise Unsure("the template cuts off the start of a generation block")
                start = block_starts.pop()
                if not block_starts:
                    survey.blocks.append((start, position))
            elif label == "endtoken":
                # If the template has cut the text at the token, one that stands here is its own.
                if previous[0] == "token" and self._tokens.fullmatch(text, previous[1], position):
                    survey.literals.append((previous[1], position))
            elif label.isdigit():
                number, is_end = divmod(int(label), 2)
                if not is_end:
                    starts[number] = position
                elif number in starts and number < len(passages):
                    self._add_printed(passages[number], starts.pop(number), position, text, survey)
            previous = label, position
        if block_starts:
            raise Unsure("the template cuts off the end of a generation block")
        return survey

    def _add_printed(self, passage: Passage, start: int, end: int, text: str, survey: Survey) -> None:
        if _is_cut(passage.source, text[start:end]):
            return
        if passage.start < 0:
            passage.start, passage.end = start, end
            survey.printed.append(passage)
        elif passage.kind != "call":  # a tool's result may repeat the function's name
            if passage.is_own and not self._template.has_blocks:
                raise Unsure("the template prints an answer twice")
            survey.printed.append(replace(passage, start=start, end=end))

    def _find_by_difference(
        self, chat: Chat, text: str, number: int, passage: Passage, survey: Survey
    ) -> None:
        numbers = count()
        changed = _rewrite(chat, lambda other: _STAND_IN if next(numbers) == number else other.source)
        try:
            other = self._template.render(changed.messages, changed.variables)
        except TemplateError:
            raise Unsure("the template fails when a message is changed") from None
        if other == text:
            return
        start = _shared_length(text, other)
        end = max(start, len(text) - _shared_length(text[::-1], other[::-1]))
        if _is_cut(passage.source, text[start:end]):
            return
        # The difference may reach far, as when a name is repeated or a command changes later turns.
        needs_end = passage.kind == "result" or (
            passage.is_own and passage.kind != "call" and not passage.is_blank()
        )
        passage.start, passage.end = start, end if needs_end else start
        survey.printed.append(passage)
