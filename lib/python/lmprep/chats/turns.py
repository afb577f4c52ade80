"""Finding the assistant's turns in what a template without generation blocks prints.

A chat is rendered twice: as it is, and with marks around each text that the assistant wrote. The marks lie
inside a text's outer whitespace and its <think> tags, since templates trim the one and cut at the other.
If the second rendering without its marks is not the first, the template has noticed them, and nothing is
believed. Otherwise a turn runs from its first mark to its last, and on through the token that ends a turn.
What that token is, is learnt once from a sample chat. Rendering ever longer prefixes of the chat would be
simpler, but a third of the templates print a turn differently once another follows it.

A template spells a tool call in its own way, so only the function's name can be marked. Such a turn runs from
the assistant's header to the next token that ends a turn. The other messages are then marked too, as fences
that neither search may cross.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from jinja2 import TemplateError

from .marks import Span, Unsure, mark, take_out_marks
from .records import REASONING_KEYS, Message, is_plain
from .template import Template

_THINKING_TAG = re.compile("(</?think>)")
# What looks like a special token, whether this tokenizer has it or not.
_TAG = r"<[^<>\s]+>|\[/?[A-Z_]+\]"


@dataclass(slots=True)
class _Passage:
    """A marked text of a message."""

    message: int
    before: str = ""  # what the message has just before and after it
    after: str = ""
    is_content: bool = False
    is_reasoning: bool = False  # of a key of its own, and not within the content
    is_whole: bool = True  # if not, the template prints an unknown amount for it
    start: int | None = None  # in the rendered text, unless the template dropped it
    end: int | None = None


class _Marker:
    """Makes marked copies of messages. Passage n lies between the marks 2n and 2n + 1."""

    def __init__(self) -> None:
        self.passages: list[_Passage] = []

    def _around(self, text: str, passage: _Passage) -> str:
        number = 2 * len(self.passages)
        self.passages.append(passage)
        return f"{mark(number)}{text}{mark(number + 1)}"

    def _text(self, text: str, message: int, is_content: bool) -> str:
        """A text that is no content is reasoning."""
        if "think>" not in text and text == text.strip():
            return self._around(text, _Passage(message, is_content=is_content, is_reasoning=not is_content))
        pieces = _THINKING_TAG.split(text)
        filled = [i for i in range(0, len(pieces), 2) if pieces[i].strip()] or [len(pieces) - 1]
        marked = pieces.copy()
        for i in filled:
            core = pieces[i].strip()
            lead, _, trail = pieces[i].partition(core) if core else (pieces[i], "", "")
            passage = _Passage(
                message, is_content=is_content and i == filled[-1], is_reasoning=not is_content
            )
            if i == filled[0]:
                passage.before = "".join(pieces[:i]) + lead
            if i == filled[-1]:
                passage.after = trail + "".join(pieces[i + 1 :])
            marked[i] = lead + self._around(core, passage) + trail
        return "".join(marked)

    def _part(self, part: Any, message: int) -> Any:
        if not isinstance(part, dict) or not isinstance(part.get("text"), str):
            return part
        return {**part, "text": self._text(part["text"], message, True)}

    def _call(self, call: Any, message: int) -> Any:
        if isinstance(call, dict) and isinstance(call.get("function"), dict):
            return {**call, "function": self._call(call["function"], message)}
        if not isinstance(call, dict) or not isinstance(call.get("name"), str):
            raise Unsure(f"a tool call of message {message + 1} has no name")
        return {**call, "name": self._around(call["name"], _Passage(message, is_whole=False))}

    def copy(self, message: Message, number: int) -> Message:
        if is_plain(message):
            return {**message, "content": self._text(message["content"], number, True)}
        marked = dict(message)
        for key in REASONING_KEYS:
            if isinstance(message.get(key), str) and message[key].strip():
                marked[key] = self._text(message[key], number, False)
        calls = message.get("tool_calls") or []
        content = message.get("content")
        if isinstance(content, list):
            marked["content"] = [self._part(part, number) for part in content]
        elif isinstance(content, str) and (content.strip() or not calls):
            marked["content"] = self._text(content, number, True)
        if calls:
            marked["tool_calls"] = [
                self._call(call, number) for call in (calls if isinstance(calls, list) else [calls])
            ]
        return marked


def _locate(
    template: Template, messages: list[Message], variables: dict[str, Any], marks_all: bool
) -> tuple[str, list[list[_Passage]]]:
    """The rendered text, and for each message the passages that are in it, in order."""
    text = template.render(messages, variables)
    marker = _Marker()
    marked = [
        marker.copy(message, number) if marks_all or message["role"] == "assistant" else message
        for number, message in enumerate(messages)
    ]
    try:
        unmarked, places = take_out_marks(template.render(marked, variables))
    except TemplateError:
        raise Unsure("the template fails on a marked message") from None
    if unmarked != text:
        raise Unsure("the template prints something else when the messages are marked")

    found: list[list[_Passage]] = [[] for _ in messages]
    for (label, start), (next_label, end) in zip(places[::2], places[1::2], strict=False):
        if int(label) % 2 != 0 or int(next_label) != int(label) + 1:
            raise Unsure("the template prints only a part of a message")
        passage = marker.passages[int(label) // 2]
        if passage.start is not None:
            if passage.is_whole:
                raise Unsure(f"the template prints message {passage.message + 1} twice")
            continue  # a tool's answer may repeat its name
        passage.start, passage.end = start, end
        found[passage.message].append(passage)
    if len(places) % 2 != 0:
        raise Unsure("the template prints only a part of a message")
    return text, found


def _left_stripped(message: Message) -> Message:
    content = message.get("content")
    if isinstance(content, str):
        return message | {"content": content.lstrip()} if content[:1].isspace() else message
    if isinstance(content, list) and content and isinstance(content[0], dict):
        first = content[0].get("text")
        if isinstance(first, str):
            return message | {"content": [content[0] | {"text": first.lstrip()}, *content[1:]]}
    return message


def _spaces_before(text: str, position: int) -> int:
    start = position
    while start > 0 and text[start - 1].isspace():
        start -= 1
    return position - start


class TurnFinder:
    def __init__(self, template: Template, special_tokens: Iterable[str], end_of_text: str | None) -> None:
        """Raises Unsure if the template's turns cannot be found in any chat."""
        self._template = template
        self._end_of_text = end_of_text
        longest_first = sorted(filter(str.strip, special_tokens), key=len, reverse=True)
        self._token = re.compile("|".join([*map(re.escape, longest_first), _TAG]))
        try:
            self._learn(lambda text: text)
        except Unsure as unsure:
            try:  # templates for images take only lists of parts
                self._learn(lambda text: [{"type": "text", "text": text}])
            except Unsure:
                raise unsure from None

    def _learn(self, content_of: Any) -> None:
        sample = [
            {"role": role, "content": content_of(text)}
            for role, text in zip(["user", "assistant"] * 2, ["One?", "Two.", "Three?", "Four."], strict=True)
        ]
        try:
            text, found = _locate(self._template, sample, {}, marks_all=True)
        except TemplateError as error:
            raise Unsure(f"the template fails on a plain chat ({error})") from None
        if not all(found):
            raise Unsure("the template leaves out a message")
        passages = [passage for (passage,) in found]
        after_user, after_turn, _ = (text[one.end : other.start] for one, other in pairwise(passages))
        after_last = text[passages[-1].end :]

        self.endings = self._find_endings(after_turn, after_last, self._token.findall(after_user))
        # The header is what the model is prompted with, as far as it also precedes an earlier turn.
        prompt = self._template.render(sample[:1], {"add_generation_prompt": True})
        after_question = prompt.rpartition("One?")[2]
        self._header = os.path.commonprefix([after_question, after_user])
        for token in self._token.finditer(after_user):
            if token.start() < len(self._header) < token.end():
                self._header = self._header[: token.start()]

    def _find_endings(self, after_turn: str, after_last: str, after_user: list[str]) -> list[str]:
        """What follows a turn's content, up to and with its end-of-turn token.

        Only what follows both an inner turn and the last belongs to a turn: the rest opens the next one, or
        closes the chat. A few templates have one token for the last turn and another for the others.
        """
        shared = os.path.commonprefix([after_turn, after_last])
        tokens = [token for token in self._token.finditer(after_last) if token.end() <= len(shared)]
        if tokens:
            certain = (token for token in tokens if token[0] in (self._end_of_text, *after_user[:1]))
            last = next(certain, tokens[-1])
            # A token that stops the sampling may follow the one that ends any message.
            for following in tokens:
                is_adjacent = following.start() == last.end()
                if is_adjacent and last[0] != self._end_of_text and following[0] not in after_user:
                    last = following
            return [shared[: last.end()]]
        endings = []
        for tail in after_last, after_turn:
            token = self._token.match(tail, len(tail) - len(tail.lstrip()))
            if token is None:
                raise Unsure("the template ends the assistant's turn with no token")
            endings.append(tail[: token.end()])
        return endings

    def end_tokens(self) -> list[str]:
        return [self._token.findall(ending)[-1] for ending in self.endings]

    def render(self, messages: list[Message], variables: dict[str, Any]) -> tuple[str, list[Span]]:
        text, spans = self._find_turns(messages, variables)
        return text, self._with_leading_spaces(text, spans, messages, variables)

    def _find_turns(self, messages: list[Message], variables: dict[str, Any]) -> tuple[str, list[Span]]:
        needs_fences = any(m.get("tool_calls") or m.get("reasoning_content") for m in messages)
        text, found = _locate(self._template, messages, variables, marks_all=needs_fences)
        spans: list[Span] = []
        for number, message in enumerate(messages):
            if message["role"] != "assistant":
                continue
            passages = found[number]
            if message.get("tool_calls"):
                span = self._span_with_calls(text, found, number)
            elif any(passage.is_content for passage in passages) or (passages and "content" not in message):
                span = self._start_of_turn(text, found, number), self._end_of(text, passages[-1])
            else:
                raise Unsure(f"the template leaves out message {number + 1}")
            if spans and span[0] < spans[-1][1]:
                raise Unsure("the template prints the messages in another order")
            spans.append(span)
        return text, spans

    def _with_leading_spaces(
        self, text: str, spans: list[Span], messages: list[Message], variables: dict[str, Any]
    ) -> list[Span]:
        """Whitespace before a turn may be the header's own. What goes with the messages' is not."""
        bare = [
            _left_stripped(message) if message["role"] == "assistant" else message for message in messages
        ]
        if bare == messages:
            return spans
        bare_text, bare_spans = self._find_turns(bare, variables)
        return [
            (start - max(_spaces_before(text, start) - _spaces_before(bare_text, bare_start), 0), end)
            for (start, end), (bare_start, _) in zip(spans, bare_spans, strict=True)
        ]

    @staticmethod
    def _start_of(text: str, first: _Passage) -> int:
        """It takes in a tag that the message has before the mark, if the template has kept that."""
        assert first.start is not None
        before = first.before.lstrip()
        return first.start - (len(before) if text.endswith(before, 0, first.start) else 0)

    def _start_of_turn(self, text: str, found: list[list[_Passage]], number: int) -> int:
        """What the template prints between the header and a message's reasoning, the model must write too."""
        first = found[number][0]
        start = self._start_of(text, first)
        if not first.is_reasoning or number == 0 or not found[number - 1]:
            return start
        return self._after_opening(text, found[number - 1][-1], start) or start

    def _after_opening(self, text: str, fence: _Passage, end: int) -> int | None:
        opening = self._opening()
        position = text.rfind(opening, fence.end, end)
        return position + len(opening) if opening and position >= 0 else None

    def _end_of(self, text: str, last: _Passage) -> int:
        assert last.end is not None
        for kept in last.after, last.after.rstrip(), "":
            for ending in self.endings:
                if text.startswith(kept + ending, last.end):
                    return last.end + len(kept + ending)
        raise Unsure(f"no end-of-turn token follows message {last.message + 1}")

    def _span_with_calls(self, text: str, found: list[list[_Passage]], number: int) -> Span:
        passages = found[number]
        unsure = Unsure(f"the bounds of the tool calls in message {number + 1} do not show")
        earlier = found[number - 1] if number > 0 else []
        is_last = number + 1 == len(found)
        if not earlier or not (is_last or found[number + 1]) or all(p.is_whole for p in passages):
            raise unsure
        fence = len(text) if is_last else found[number + 1][0].start
        start: int | None = self._start_of_turn(text, found, number)
        if not passages[0].is_whole:
            start = self._after_opening(text, earlier[-1], self._start_of(text, passages[0]))
        if start is None:
            raise unsure
        ends = [
            position + len(token)
            for token in self.end_tokens()
            if (position := text.rfind(token, passages[-1].end, fence)) >= 0
        ]
        if len(ends) != 1 or text.count(self.end_tokens()[0], passages[-1].end, fence) > 1:
            raise unsure
        return start, ends[0]

    def _opening(self) -> str:
        """The header without the token that ends the turn before it, which depends on whose that is."""
        tokens = list(self._token.finditer(self._header))
        return self._header[tokens[0].end() :].lstrip() if len(tokens) > 1 else self._header.lstrip()
