"""What the native job calls to turn records into text. lmprep/chats.hpp describes the calls."""

import hashlib
import re
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import TemplateError, TemplateSyntaxError

from .._keywords import respelled
from .._types import Path as PathLike
from ..errors import DataError, UsageError
from .files import TemplateSource, choose_templates, named_special_tokens
from .marks import Span, Unsure, render_blocks
from .records import (
    SHAREGPT_KEY,
    SYSTEM_KEY,
    VARIABLE_KEYS,
    BadRecord,
    Message,
    Record,
    is_plain,
    printable,
    quoted,
    strings_in,
)
from .template import Template
from .turns import TurnFinder

_KNOWN_ROLES = frozenset(["system", "developer", "user", "assistant", "tool", "ipython"])


class Rendered(NamedTuple):
    pieces: list[bytes]  # by turns not trained on and trained on
    prompt: bytes | None  # if set, the ids that differ from its own are trained on instead
    replaced: int


def _cut(text: str, spans: list[Span]) -> list[bytes]:
    bounds = [0, *(bound for span in spans for bound in span), len(text)]
    return [text[start:end].encode() for start, end in pairwise(bounds)]


class Renderer:
    """`key` names the messages, or with `prompt_key` those of the completion."""

    def __init__(self, choice: PathLike | None, key: str, prompt_key: str | None, *, mends: bool) -> None:
        others = [prompt_key] if prompt_key else [SHAREGPT_KEY] if key == "messages" else []
        self.keys = [key, *others, *VARIABLE_KEYS, SYSTEM_KEY]
        self._choice = choice
        self._prompt_key = prompt_key
        self._mends = mends
        self._templates: dict[str, Template] = {}
        self._finders: dict[str, TurnFinder] = {}
        self._warnings: list[str] = []
        self._rows_with_special_tokens = 0
        self._rows_with_unknown_roles = 0
        self._unknown_role = ""
        self._rows_with_ignored_keys = 0

    def begin(self, tokenizer_path: str, special_tokens: list[str], bos: str, eos: str) -> str:
        named = {name: text for name, text in [("bos_token", bos), ("eos_token", eos)] if text}
        folder = None
        if tokenizer_path:
            folder = Path(tokenizer_path) if Path(tokenizer_path).is_dir() else Path(tokenizer_path).parent
            named |= named_special_tokens(folder)
        self._special_tokens = {*special_tokens, *named.values()} - {""}
        self._special = re.compile("|".join(map(re.escape, sorted(self._special_tokens))) or "(?!)")
        sources = choose_templates(folder, self._choice)
        for name, source in sources.items():
            self._prepare(name, source, named)
        return hashlib.sha256("\0".join(source.text for source in sources.values()).encode()).hexdigest()

    def _prepare(self, name: str, source: TemplateSource, named: dict[str, str]) -> None:
        try:
            template = self._templates[name] = Template(source.text, named)
        except TemplateSyntaxError as error:
            raise DataError(
                f"{source.origin}: line {error.lineno} of the template: {error.message}"
            ) from None
        if template.has_blocks or self._prompt_key:
            return
        try:
            finder = self._finders[name] = TurnFinder(template, self._special_tokens, named.get("eos_token"))
        except Unsure as unsure:
            if name == "default":
                raise UsageError(f"{source.origin}: {respelled(printable(str(unsure)))}") from None
            return  # it may be that no row needs it
        for token in sorted(set(finder.end_tokens()) - self._special_tokens):
            self._warnings.append(
                f"the template ends a turn with {token!r}, which is no special token of this tokenizer; "
                "check that the two belong together"
            )

    def warnings(self) -> list[str]:
        texts = self._warnings.copy()
        if self._rows_with_special_tokens:
            texts.append(
                f"{self._rows_with_special_tokens} row(s) spell a special token inside a message; as in "
                "transformers it becomes that token, and may look like the end of a turn"
            )
        if self._rows_with_unknown_roles:
            texts.append(
                f"{self._rows_with_unknown_roles} row(s) have an unusual role, such as "
                f"{quoted(self._unknown_role)}; a template may drop it, and the model's own is 'assistant'"
            )
        if self._rows_with_ignored_keys:
            texts.append(
                f"{self._rows_with_ignored_keys} row(s) have a 'system' beside the messages, or a message "
                "with 'weight': 0; as in transformers, both are ignored"
            )
        if any(template.used_date for template in self._templates.values()):
            texts.append("the template prints today's date, so another day's run gives other ids")
        return texts

    def render(self, record: bytes) -> Rendered | str:
        """A string says what is wrong with the record."""
        try:
            return self._render_record(Record(record.decode(), self._mends))
        except BadRecord as fault:
            return printable(str(fault))
        except (TemplateError, UnicodeEncodeError) as error:
            return f"the chat template refuses the record: {str(error)[:300]!r}"

    def _render_record(self, record: Record) -> Rendered:
        variables = record.variables()
        name = "tool_use" if variables["tools"] and "tool_use" in self._templates else "default"
        template = self._templates[name]
        messages = record.messages(self.keys[0])
        if self._prompt_key:
            earlier = record.messages(self._prompt_key)
            messages = earlier + messages
            prompt = template.render(earlier, variables | {"add_generation_prompt": True}).encode()
            pieces = [template.render(messages, variables).encode()]
        else:
            prompt = None
            pieces = _cut(*self._render_with_spans(name, messages, variables))
        self._count_doubts(record, messages)
        return Rendered(pieces, prompt, record.replaced)

    def _render_with_spans(
        self, name: str, messages: list[Message], variables: dict[str, Any]
    ) -> tuple[str, list[Span]]:
        if self._templates[name].has_blocks:
            return render_blocks(self._templates[name], messages, variables)
        if name not in self._finders:
            raise Unsure("the template for tools does not show its turns")
        return self._finders[name].render(messages, variables)

    def _count_doubts(self, record: Record, messages: list[Message]) -> None:
        texts = [m["content"] if is_plain(m) else "\0".join(strings_in(m)) for m in messages]
        if self._special.search("\0".join(texts)):
            self._rows_with_special_tokens += 1
        if unknown := {message["role"] for message in messages} - _KNOWN_ROLES:
            self._rows_with_unknown_roles += 1
            self._unknown_role = min(unknown)
        loses_system = record.has_system() and messages[0]["role"] != "system"
        if loses_system or any(message.get("weight") == 0 for message in messages):
            self._rows_with_ignored_keys += 1
