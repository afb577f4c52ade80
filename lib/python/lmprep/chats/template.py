"""A chat template, rendered by Jinja2 in its sandbox with what transformers gives it."""

import json
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace

# The variables that a generation block prints before and after its body.
BLOCK_START = "lmprep_block_start"
BLOCK_END = "lmprep_block_end"

_DICT_ATTRIBUTES = frozenset(dir(dict))
# What templates use most. The sandbox's checks would pass each of them, but take ten times as long.
_HARMLESS: dict[type, frozenset[str]] = {
    LoopContext: frozenset(["first", "last", "index", "index0", "length"]),
    dict: frozenset(["get", "items"]),
    str: frozenset(["startswith", "endswith", "split", "strip", "lstrip", "rstrip", "replace"]),
}


class _GenerationBlocks(Extension):
    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        start, end = (nodes.Output([nodes.Name(name, "load")]) for name in (BLOCK_START, BLOCK_END))
        return nodes.Scope([start, *body, end]).set_lineno(line)  # what a block sets stays within it


class _Sandbox(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        # Jinja reaches `message.role` only by way of an AttributeError, which is most of the work.
        if type(obj) is dict and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        if attribute in _HARMLESS.get(type(obj), ()):
            return getattr(obj, attribute)
        if type(obj) is Namespace and not attribute.startswith("_") and hasattr(obj, attribute):
            value = getattr(obj, attribute)
            if not callable(value):
                return value
        return super().getattr(obj, attribute)


def _to_json(
    value: object,
    ensure_ascii: bool = False,
    indent: int | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """Jinja's own sorts the keys and escapes HTML."""
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


def _raise_exception(message: str) -> NoReturn:
    raise TemplateError(message)


class Template:
    """It raises jinja2.TemplateSyntaxError for a source that is no template."""

    def __init__(self, source: str, special_tokens: dict[str, str], now: datetime) -> None:
        self.used_date = False
        self._now = now
        sandbox = _Sandbox(trim_blocks=True, lstrip_blocks=True, extensions=[_GenerationBlocks, loopcontrols])
        sandbox.filters["tojson"] = _to_json
        sandbox.globals.update(raise_exception=_raise_exception, strftime_now=self._format_now)
        tree = sandbox.parse(source)
        self.has_blocks = any(name.name == BLOCK_START for name in tree.find_all(nodes.Name))
        self._compiled = sandbox.from_string(tree)
        self._defaults: dict[str, object] = {
            **sandbox.globals,
            **special_tokens,
            "tools": None,
            "documents": None,
            "add_generation_prompt": False,
            BLOCK_START: "",
            BLOCK_END: "",
        }

    def _format_now(self, pattern: str) -> str:
        self.used_date = True
        return self._now.strftime(pattern)

    def render(self, messages: list[dict[str, Any]], variables: dict[str, Any]) -> str:
        """Whatever the template raises comes out as a TemplateError."""
        context = self._compiled.new_context(
            {**self._defaults, **variables, "messages": messages}, shared=True
        )
        try:
            return "".join(self._compiled.root_render_func(context))
        except (TemplateError, MemoryError):
            raise
        except Exception as error:
            raise TemplateError(f"{type(error).__name__}: {error}") from error
