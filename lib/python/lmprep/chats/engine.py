"""From a request's records to the reply. Every process that renders has an Engine, made from one Settings.

Nothing that this module imports may come from the package above, which such a process does not load.
"""

from dataclasses import dataclass
from datetime import datetime

from jinja2 import TemplateError

from .chat import KNOWN_ROLES, Chat
from .forms import ChatReader
from .losses import refusal
from .printer import Printed, Printer, Vocabulary
from .records import BadRecord, Record, printable
from .template import Template
from .wire import FAULT, REPLACEMENT, records_of, reply_of


@dataclass(frozen=True)
class Settings:
    """It goes to other processes as JSON."""

    templates: dict[str, str]  # "default", and perhaps "tool_use" for the records that have tools
    named_tokens: dict[str, str]
    special_tokens: list[str]
    stop_tokens: list[str]
    key: str
    prompt_key: str | None
    ignored: list[str]
    mends: bool
    now: str  # one moment for the whole job, so that all renderings agree


@dataclass
class Tally:
    """What the job's warnings are made of."""

    trains_anything: bool = False
    trains_stop: bool = False
    used_date: bool = False
    rows_with_special_tokens: int = 0
    rows_with_unknown_roles: int = 0
    unknown_role: str | None = None  # the least

    def add(self, other: "Tally") -> None:
        self.trains_anything |= other.trains_anything
        self.trains_stop |= other.trains_stop
        self.used_date |= other.used_date
        self.rows_with_special_tokens += other.rows_with_special_tokens
        self.rows_with_unknown_roles += other.rows_with_unknown_roles
        roles = [role for role in (self.unknown_role, other.unknown_role) if role is not None]
        self.unknown_role = min(roles, default=None)


def make_printer(settings: Settings, name: str) -> Printer:
    """Raises jinja2.TemplateSyntaxError."""
    template = Template(settings.templates[name], settings.named_tokens, datetime.fromisoformat(settings.now))
    end_of_text = settings.named_tokens.get("eos_token")
    vocabulary = Vocabulary(frozenset(settings.special_tokens), end_of_text, settings.stop_tokens)
    return Printer(template, vocabulary, settings.ignored)


class Engine:
    def __init__(self, settings: Settings, printers: dict[str, Printer]) -> None:
        self._mends = settings.mends
        self._reader = ChatReader(settings.key, settings.prompt_key, settings.ignored)
        self._printer = printers["default"]
        self._printer_for_tools = printers.get("tool_use", self._printer)
        self._tally = Tally()

    def render(self, request: bytes) -> bytes:
        return reply_of([self._render_record(record) for record in records_of(request)])

    def tally(self) -> Tally:
        self._tally.used_date = self._printer.template.used_date or self._printer_for_tools.template.used_date
        return self._tally

    def _render_record(self, text: str) -> str:
        try:
            record = Record(text, self._mends)
            chat = self._reader.read(record)
            printer = self._printer_for_tools if "tools" in chat.variables else self._printer
            result, printed = printer.print(chat)
        except BadRecord as fault:
            return printable(str(fault)) + FAULT
        except TemplateError as error:
            return printable(str(refusal(error))) + FAULT
        except RecursionError:
            return "the JSON is nested too deeply" + FAULT
        self._count(chat, printed)
        return result + REPLACEMENT * record.replaced

    def _count(self, chat: Chat, printed: Printed) -> None:
        tally = self._tally
        tally.trains_anything |= printed.trains_anything
        tally.trains_stop |= printed.trains_stop
        tally.rows_with_special_tokens += printed.spells_special_token
        if unknown := {message["role"] for message in chat.messages} - KNOWN_ROLES:
            tally.add(Tally(rows_with_unknown_roles=1, unknown_role=min(unknown)))
