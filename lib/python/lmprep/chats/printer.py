"""Takes a chat through one template: its spelling, its text, the check for losses, and its mask.

That renders it twice, and takes much Python. Most chats, however, are plain messages in one of a few
sequences of roles. The steps are therefore taken once for each such sequence, on stand-ins, which gives a
*layout*: the text with gaps for the messages. If a chat's rendering equals the layout filled with its texts,
then nothing is lost, and the layout's mask is the chat's. Otherwise the chat takes the steps itself.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from jinja2 import TemplateError

from .chat import THINKING_TAG, Chat, Span, Unsure, is_plain, is_text_parts
from .losses import check_losses, with_checked_arguments, without_refused
from .masks import bare_turns, spans_of_blocks, spans_of_turns
from .passages import Survey, Surveyor
from .records import BadRecord
from .spelling import Spelling
from .template import Template
from .tokens import pattern_for
from .turns import TAG, Turn, TurnFinder
from .wire import Rendering

_STAND_IN = re.compile(r"Message(\d+)Text")
_LONGEST_SWITCH = 32
_MOST_LAYOUTS = 1024

# The variables, such as enable_thinking, on which the prompt and the end of a turn may depend.
_Switches = tuple[tuple[str, Any], ...]


@dataclass(frozen=True)
class Vocabulary:
    special_tokens: Collection[str]
    end_of_text: str | None
    stop_tokens: Collection[str]  # at which the model stops generating


@dataclass(frozen=True, slots=True)
class Printed:
    """What a chat gives, or with gaps for str.format, a layout."""

    text: str
    with_signals: str
    trains_anything: bool
    trains_stop: bool
    spells_special_token: bool = False


def _switches_of(variables: dict[str, Any]) -> _Switches:
    def is_switch(value: object) -> bool:
        return isinstance(value, bool) or (isinstance(value, str) and len(value) <= _LONGEST_SWITCH)

    return tuple(
        (key, tuple(value) if isinstance(value, list) else value)
        for key, value in variables.items()
        if is_switch(value) or (isinstance(value, list) and all(map(is_switch, value)))
    )


def _blanked(text: str, spans: list[Span]) -> str:
    pieces = []
    copied = 0
    for start, end in spans:
        pieces += [text[copied:start], "\0" * (end - start)]
        copied = end
    return "".join([*pieces, text[copied:]])


def _with_gaps(text: str) -> str:
    return _STAND_IN.sub(r"{\1}", text.replace("{", "{{").replace("}", "}}"))


class Printer:
    """A chat's result does not depend on those before it, so it is the same in every process."""

    def __init__(self, template: Template, vocabulary: Vocabulary, ignored: Collection[str]) -> None:
        self.template = template
        self._vocabulary = vocabulary
        self._ignored = ignored
        self._spelling = Spelling(template)
        self._token_or_tag = re.compile(f"{pattern_for(vocabulary.special_tokens)}|{TAG}")
        self._finder_for = lru_cache(_MOST_LAYOUTS)(self._make_finder)
        self._layout_for = lru_cache(_MOST_LAYOUTS)(self._make_layout)
        # Or why there is none.
        self.finder = self._finder_for(())

        frame_tokens = self.finder.frame_tokens if isinstance(self.finder, TurnFinder) else ()
        self._tokens = re.compile(pattern_for([*vocabulary.special_tokens, *frame_tokens]))
        self._surveyor = Surveyor(template, self._tokens)

    def _make_finder(self, switches: _Switches) -> TurnFinder | Unsure:
        try:
            return TurnFinder(
                self._spelling, dict(switches), self._token_or_tag, self._vocabulary.end_of_text
            )
        except Unsure as unsure:
            return unsure

    def print(self, chat: Chat) -> tuple[str, Printed]:
        """The rendering with its signals, and what else is known of it."""
        switches = _switches_of(chat.variables) if chat.variables else ()
        texts = [message["content"] for message in chat.messages if is_plain(message)]
        if (
            len(texts) == len(chat.messages)
            and len(switches) == len(chat.variables)
            and self._are_usual(texts)
        ):
            roles = tuple([message["role"] for message in chat.messages])
            layout = self._layout_for(roles, chat.untrained, chat.prompt_size, switches)
            if layout is not None and (filling := self._find_filling(chat, texts, layout)):
                return layout.with_signals.format(*filling), layout
        printed = self._take_steps(chat)
        return printed.with_signals, printed

    def _are_usual(self, texts: list[str]) -> bool:
        joined = "\0".join(texts)
        may_have_tag = "<" in joined or "[" in joined  # which is found much faster than by a pattern
        return not self._tokens.search(joined) and not (may_have_tag and THINKING_TAG.search(joined))

    def _find_filling(self, chat: Chat, texts: list[str], layout: Printed) -> list[str] | None:
        spelled = chat if self._spelling.keeps_plain_messages else self._spelling.apply(chat)
        try:
            text = self.template.render(spelled.messages, spelled.variables)
        except TemplateError:
            return None
        if text == layout.text.format(*texts):
            return texts
        trimmed = [content.strip() for content in texts]
        return trimmed if text == layout.text.format(*trimmed) else None

    def _make_layout(
        self, roles: tuple[str, ...], untrained: frozenset[int], prompt_size: int, switches: _Switches
    ) -> Printed | None:
        messages = [{"role": role, "content": f"Message{place}Text"} for place, role in enumerate(roles)]
        try:
            printed = self._take_steps(Chat(messages, dict(switches), untrained, prompt_size))
        except (BadRecord, TemplateError):
            return None
        if any(_STAND_IN.search(str(value)) for _, value in switches):
            return None
        return replace(printed, text=_with_gaps(printed.text), with_signals=_with_gaps(printed.with_signals))

    def _take_steps(self, chat: Chat) -> Printed:
        chat = with_checked_arguments(chat, self._spelling, self._ignored)
        chat = self._with_whole_tokens(chat)
        try:
            spelled, text = self._render(chat)
        except TemplateError as error:
            spelled, text = self._render(without_refused(chat, error, self._spelling, self._ignored))
        survey = self._surveyor.survey(spelled, text)
        check_losses(spelled, survey.lost, self._ignored)

        rendering = self._mask(spelled, text, survey)
        blanked = _blanked(rendering.text, survey.literals)
        stops = self._vocabulary.stop_tokens
        return Printed(
            text,
            rendering.with_signals(),
            trains_anything=bool(rendering.trained),
            trains_stop=any(blanked.find(stop, *span) >= 0 for span in rendering.trained for stop in stops),
            spells_special_token=any(
                text[a:b] in self._vocabulary.special_tokens for a, b in survey.literals
            ),
        )

    def _with_whole_tokens(self, chat: Chat) -> Chat:
        """Parts that spell a token, perhaps between them, are joined."""
        messages = list(chat.messages)
        for place, message in enumerate(messages):
            if is_text_parts(message["content"]):
                texts = [part["text"] for part in message["content"]]
                if self._tokens.search("".join(map(str.strip, texts))):
                    messages[place] = message | {"content": "".join(texts)}
        return replace(chat, messages=messages)

    def _render(self, chat: Chat) -> tuple[Chat, str]:
        spelled = self._spelling.apply(chat)
        text = self.template.render(spelled.messages, spelled.variables)
        try:
            text.encode()
        except UnicodeEncodeError:
            raise TemplateError("it prints a lone surrogate") from None
        return spelled, text

    def _find_turns(self, chat: Chat, text: str, survey: Survey) -> tuple[list[Turn], str]:
        finder = self._finder_for(_switches_of(chat.variables))
        if isinstance(finder, Unsure):
            raise finder.with_traceback(None)
        if not survey.is_exact and not self.template.has_blocks:
            raise Unsure("the template prints something else when the messages are marked")
        return finder.find(_blanked(text, survey.literals), survey.printed)

    def _mask(self, chat: Chat, text: str, survey: Survey) -> Rendering:
        prompt_end = self._find_prompt_end(chat, text, survey)
        try:
            turns, closing = self._find_turns(chat, text, survey)
        except Unsure:
            if prompt_end is not None:
                return Rendering(text, [(prompt_end, len(text))], survey.literals, prompt_end)
            if not self.template.has_blocks:
                raise
            turns, closing = bare_turns(survey), ""
        text += closing
        # TRL's rule for a completion is kept where all that it adds is whitespace or the EOS.
        last_end = turns[-1].end if turns else 0
        if prompt_end is not None and text[last_end:].strip() in ("", self._vocabulary.end_of_text):
            return Rendering(text, [(prompt_end, len(text))], survey.literals, prompt_end)
        has_blocks = self.template.has_blocks
        spans = spans_of_blocks(chat, survey, turns) if has_blocks else spans_of_turns(chat, survey, turns)
        return Rendering(text, spans, survey.literals)

    def _find_prompt_end(self, chat: Chat, text: str, survey: Survey) -> int | None:
        """If the completion is one whole answer, and the prompt's own rendering begins the text."""
        last = len(chat.messages) - 1
        if not 0 < chat.prompt_size == last or chat.messages[last]["role"] != "assistant":
            return None
        if last in chat.untrained or any(passage.message == last for passage in survey.lost):
            return None
        try:
            prompt = self.template.render(
                chat.messages[:last], chat.variables | {"add_generation_prompt": True}
            )
        except TemplateError:
            return None
        is_divided = all(
            p.start >= len(prompt) if p.message == last and p.is_own else p.end <= len(prompt)
            for p in survey.printed
        )
        return len(prompt) if is_divided and text.startswith(prompt) else None
