"""What the native job calls to turn records into text. lmprep/chats.hpp describes the calls."""

import hashlib
from datetime import datetime
from pathlib import Path

from jinja2 import TemplateSyntaxError

from .._keywords import respelled
from .._types import Path as PathLike
from ..errors import DataError, UsageError
from .chat import Unsure
from .engine import Engine, Settings, Tally, make_printer
from .files import TemplateSource, choose_templates, named_special_tokens, stop_ids
from .forms import ChatReader
from .printer import Printer
from .processes import Processes
from .records import counted, printable, quoted


def _stop_tokens(folder: Path | None, special_tokens: dict[int, str], end_of_text: str | None) -> list[str]:
    ids, stops_at_end_of_text = stop_ids(folder) if folder else ([], True)
    tokens = {special_tokens[id_] for id_ in ids if id_ in special_tokens}
    if end_of_text and (stops_at_end_of_text or not tokens):
        tokens.add(end_of_text)
    return sorted(tokens)


class Renderer:
    """`key` names the messages, or with `prompt_key` those of the completion. It must be closed."""

    def __init__(
        self,
        choice: PathLike | None,
        key: str,
        prompt_key: str | None,
        ignored: list[str],
        *,
        mends: bool,
        keeps_literals: bool,
    ) -> None:
        self.keys = ChatReader(key, prompt_key, ignored).keys()
        self._choice = choice
        self._prompt_key = prompt_key
        self._ignored = ignored
        self._mends = mends
        self._keeps_literals = keeps_literals
        self._processes = Processes()
        self._warnings: list[str] = []

    def begin(self, tokenizer_path: str, special_tokens: dict[int, str], bos: str, eos: str) -> str:
        named = {name: text for name, text in [("bos_token", bos), ("eos_token", eos)] if text}
        folder = None
        if tokenizer_path:
            folder = Path(tokenizer_path) if Path(tokenizer_path).is_dir() else Path(tokenizer_path).parent
            named |= named_special_tokens(folder)
        sources = choose_templates(folder, self._choice)
        self._settings = Settings(
            templates={name: source.text for name, source in sources.items()},
            named_tokens=named,
            special_tokens=sorted({*special_tokens.values(), *named.values()} - {""}),
            stop_tokens=_stop_tokens(folder, special_tokens, named.get("eos_token")),
            key=self.keys[0],
            prompt_key=self._prompt_key,
            ignored=self._ignored,
            mends=self._mends,
            now=datetime.now().isoformat(),
        )
        printers = {name: self._prepare(name, source) for name, source in sources.items()}
        self._engine = Engine(self._settings, printers)
        return hashlib.sha256("\0".join(source.text for source in sources.values()).encode()).hexdigest()

    def _prepare(self, name: str, source: TemplateSource) -> Printer:
        try:
            printer = make_printer(self._settings, name)
        except TemplateSyntaxError as error:
            raise DataError(
                f"{source.origin}: line {error.lineno} of the template: {error.message}"
            ) from None
        if printer.template.has_blocks or self._prompt_key:
            return printer
        if isinstance(printer.finder, Unsure):
            if name == "default":  # it may be that no row needs another
                raise UsageError(f"{source.origin}: {respelled(printable(str(printer.finder)))}")
            return printer
        for token in sorted(set(printer.finder.end_tokens) - set(self._settings.special_tokens)):
            self._warnings.append(
                f"the template ends a turn with {token!r}, which is no special token of this tokenizer; "
                "check that the two belong together"
            )
        return printer

    def render(self, request: bytes) -> bytes:
        return self._engine.render(request)

    def start_process(self) -> int | None:
        return self._processes.start(self._settings)

    def describe_end(self, socket: int) -> str:
        return self._processes.describe_end(socket)

    def close(self) -> None:
        self._processes.close()

    def warnings(self, sockets: list[int]) -> list[str]:
        """`sockets` are those of the processes that have rendered."""
        tally = Tally()
        for other in self._engine.tally(), *map(self._processes.tally, sockets):
            tally.add(other)
        texts = self._warnings.copy()
        if tally.rows_with_special_tokens and self._keeps_literals:
            texts.append(
                f"{counted(tally.rows_with_special_tokens, 'row spells', 'rows spell')} a "
                "special token inside a message; it stays "
                "text, and --special-strings ids would make it that token"
            )
        if tally.rows_with_unknown_roles:
            texts.append(
                f"{counted(tally.rows_with_unknown_roles, 'row has', 'rows have')} an unusual role, such as "
                f"{quoted(tally.unknown_role)}; its text is kept, but only the role 'assistant' is trained on"
            )
        if tally.trains_anything and not tally.trains_stop and self._settings.stop_tokens:
            texts.append(
                f"the model's EOS, {' or '.join(map(repr, self._settings.stop_tokens))}, is never trained "
                "on, so the model will not stop by itself; make the token that ends the template's turns the "
                "eos_token in tokenizer_config.json, and add its id to eos_token_id in generation_config.json"
            )
        if tally.used_date:
            texts.append("the template prints today's date, so another day's run gives other ids")
        return texts
