"""Finding the assistant's turns in a rendering, around the passages that it wrote.

A turn starts after the generation prompt, and ends with the token at which the model stops. Both are learnt
once, from samples. They are then sought only between a turn's own passages and those of its neighbours, so no
turn can take in a user's words or a tool's result. Rendering ever longer prefixes of the chat would be
simpler, but it takes quadratic time, and a third of the templates print a turn differently once another
follows it.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from . import samples
from .chat import THINKING_END, THINKING_TAG, Message, Unsure
from .passages import Passage
from .samples import ANSWERING, ASKING, TWO_TURNS
from .spelling import Spelling

# What looks like a special token, whether this tokenizer has it or not.
TAG = r"<[^<>\s]+>|\[/?[A-Z_]+\]"


class Turn(NamedTuple):
    """A message has several if the template prints a tool's result in its midst."""

    passages: list[Passage]
    start: int
    end: int


@dataclass(frozen=True)
class _Opening:
    """The generation prompt, from the end of the message before it."""

    # The part that stands before every turn, and then ever shorter ends of it.
    headers: list[str]
    # The pieces of the remainder, such as <think>, which only some turns have.
    rest: list[str]

    def find(self, text: str, begin: int, end: int, *, takes_last: bool) -> int | None:
        for header in self.headers:
            position = (text.rfind if takes_last else text.find)(header, begin, end)
            if position >= 0:
                return self._after_rest(text, position + len(header), end)
        return None

    def _after_rest(self, text: str, header_end: int, end: int) -> int:
        position = header_end
        for piece in self.rest:
            if not text.startswith(piece, position, end):
                # A prompt that closes the reasoning did not lead to a turn that has some.
                return header_end if any(map(THINKING_END.fullmatch, self.rest)) else position
            position += len(piece)
        return position


def _between(text: str, before: str, after: str) -> str | None:
    gap, found, _ = text.partition(before)[2].partition(after)
    return gap if found else None


def runs_of(passages: list[Passage]) -> list[list[Passage]]:
    """The neighbours that are of one message of the assistant's, and those that lie between such."""
    return [list(run) for _, run in groupby(passages, key=lambda p: p.message if p.is_own else None)]


class TurnFinder:
    """`token` matches special tokens and tags. It raises Unsure if no chat's turns could be found."""

    def __init__(
        self, spelling: Spelling, variables: dict[str, Any], token: re.Pattern[str], end_of_text: str | None
    ) -> None:
        self._spelling = spelling
        self._variables = variables
        self._token = token
        self._end_of_text = end_of_text

        text = self._render(TWO_TURNS)
        if not text:
            raise Unsure("the template fails on a plain chat")
        after_user = _between(text, samples.QUESTION, samples.ANSWER)
        after_turn = _between(text, samples.ANSWER, samples.NEXT_QUESTION)
        if after_user is None or after_turn is None or samples.NEXT_ANSWER not in text:
            raise Unsure("the template leaves out a message")
        if text.count(samples.ANSWER) > 1:
            raise Unsure("the template prints an answer twice")
        after_last = text.rpartition(samples.NEXT_ANSWER)[2]
        # Some templates have no token to end a turn. Their models stop at the one that opens the next.
        self._ends_at_next_turn = not after_last.strip()
        self.end_tokens = self._find_end_tokens(after_turn, after_last, token.findall(after_user))
        # Those with which a message could forge a turn, although a tokenizer may not call them special.
        self.frame_tokens = {
            tag
            for tag in token.findall(after_user + after_turn + after_last)
            if not THINKING_TAG.fullmatch(tag)
        }
        self._has_prompt = self._render([ASKING], add_generation_prompt=True) not in (
            "",
            self._render([ASKING]),
        )
        self._after_user = self._learn_opening([ASKING], samples.QUESTION)

    def _render(self, messages: list[Message], **variables: Any) -> str:
        return self._spelling.render(messages, self._variables | variables)

    def _find_end_tokens(self, after_turn: str, after_last: str, after_user: list[str]) -> list[str]:
        """Only what follows both an inner turn and the last belongs to a turn: the rest opens the next one,
        or closes the chat. A few templates have one token for the last turn and another for the others."""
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
            return [last[0]]
        tails = [after_turn] if self._ends_at_next_turn else [after_turn, after_last]
        firsts = [self._token.match(tail.lstrip()) for tail in tails]
        if not all(firsts):
            raise Unsure("the template ends the assistant's turn with no token")
        return [token[0] for token in firsts if token]

    @cached_property
    def _call_end_tokens(self) -> list[str]:
        """A turn with calls may end with a token of its own."""
        messages = samples.with_result()
        inner = _between(self._render([*messages, ANSWERING]), samples.VALUE, samples.RESULT) or ""
        last = self._render(messages[:2]).partition(samples.VALUE)[2]
        shared = len(os.path.commonprefix([inner, last])) if inner else len(last)
        if self._ends_at_next_turn:
            own = self._token.findall(inner, shared)[:1]
        elif any(token in last for token in self.end_tokens):
            own = []
        else:
            own = self._token.findall(last, 0, shared)[-1:] or self._token.findall(last)[-1:]
        return [*own, *self.end_tokens]

    @cached_property
    def _after_result(self) -> _Opening:
        return self._learn_opening(samples.with_result(), samples.RESULT)

    def _learn_opening(self, before: list[Message], last_text: str) -> _Opening:
        continuations = [
            (TWO_TURNS[1:], samples.ANSWER),
            ([ANSWERING], samples.ANSWER),
            ([samples.REASONING], samples.THOUGHT),
            ([samples.call(samples.NEXT_FUNCTION, id=samples.ID)], samples.NEXT_FUNCTION),
        ]
        found = [_between(self._render(before + more), last_text, first) for more, first in continuations]
        shared = os.path.commonprefix([gap for gap in found if gap is not None])
        prompt = shared.rstrip(" ")  # a space belongs to the answer's first token
        if self._has_prompt:
            prompt = self._render(before, add_generation_prompt=True).partition(last_text)[2]
            # The message before the prompt may end otherwise, since it is the last.
            anchor = next((token for token in self._token.findall(prompt) if token in shared), "")
            if prompt[: prompt.find(anchor)] != shared[: shared.find(anchor)]:
                prompt, shared = prompt[prompt.find(anchor) :], shared[shared.find(anchor) :]
        elif shared not in found:  # it may end within a token
            prompt = "".join(self._leading_pieces(next(filter(None, found), ""), prompt))

        header = self._leading_pieces(prompt, THINKING_TAG.split(shared)[0])
        starts = [
            place
            for place in range(len(header))
            if place == 0 or any(map(self._token.fullmatch, header[place - 1 : place + 1]))
        ]
        headers = ["".join(header[place:]) for place in starts]
        return _Opening([text for text in headers if text.strip()], self._pieces(prompt)[len(header) :])

    def _pieces(self, text: str) -> list[str]:
        """Tokens, words and single other characters."""
        pieces = []
        while text:
            piece = self._token.match(text) or re.match(r"\w+|.", text, re.DOTALL)
            assert piece
            pieces.append(piece[0])
            text = text[piece.end() :]
        return pieces

    def _leading_pieces(self, text: str, other: str) -> list[str]:
        """Those of `text` with which `other` begins too."""
        pieces = self._pieces(text)
        while not other.startswith("".join(pieces)):
            pieces.pop()
        return pieces

    def find(self, text: str, passages: list[Passage]) -> tuple[list[Turn], str]:
        """Also gives the token to append, if the last turn ends only where another would begin.

        The tokens that the record spells must be blanked out of `text`.
        """
        runs = runs_of(passages)
        turns = []
        closing = ""
        position = 0
        for place, run in enumerate(runs):
            if not run[0].is_own:
                position = max(position, *(passage.end for passage in run))
                continue
            previous = runs[place - 1][-1] if place > 0 else None
            following = runs[place + 1][0] if place + 1 < len(runs) else None
            # A template may leave out an empty answer altogether.
            with suppress(*([Unsure] if all(map(Passage.is_blank, run)) else [])):
                start = self._find_start(text, position, previous, run[0])
                position, closing = self._find_end(text, run, following)
                turns.append(Turn(run, start, position))
        return turns, closing

    def _find_start(self, text: str, begin: int, previous: Passage | None, first: Passage) -> int:
        follows_result = previous is not None and previous.kind == "result"
        # A message that has no passage may still have a header, which is not this one's.
        takes_last = previous is None or previous.message < first.message - 1
        for opening in [self._after_result, self._after_user] if follows_result else [self._after_user]:
            start = opening.find(text, begin, first.start, takes_last=takes_last)
            if start is not None:
                return start
        if previous is not None and previous.is_own:  # the template continues the turn
            return first.start - len(text[begin : first.start].lstrip())
        if first.kind in ("message", "preamble"):
            return first.start
        raise Unsure("no generation prompt comes before an answer")

    def _find_end(self, text: str, run: list[Passage], following: Passage | None) -> tuple[int, str]:
        last = run[-1]
        tokens = self._call_end_tokens if any(p.kind == "call" for p in run) else self.end_tokens
        fence = following.start if following else len(text)
        ends = [(at, token) for token in tokens if (at := text.find(token, last.end, fence)) >= 0]
        if ends:
            at, token = min(ends)
            end = at + len(token)
            return end if token in self.end_tokens else self._after_adjacent_end(text, end, fence), ""
        if self._ends_at_next_turn and following is None:
            return len(text) + len(tokens[0]), tokens[0]
        if last.kind != "call" and following and (following.is_own or self._ends_at_next_turn):
            return last.end, ""
        raise Unsure("no token ends one of the assistant's turns")

    def _after_adjacent_end(self, text: str, call_end: int, fence: int) -> int:
        """A template that leaves a single call open may still close several, and end their turn."""
        position = call_end
        while token := self._token.match(text, position, fence):
            position = token.end()
            if token[0] in self.end_tokens:
                return position
        return call_end
