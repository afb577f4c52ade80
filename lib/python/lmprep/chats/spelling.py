"""The end of the first step: a Chat is spelled as its template prints it rightly.

Templates disagree on whether content is a string or a list of parts, on whether a call's arguments are an
object or a string, and so on. Given the other spelling, they fail, or print nothing, an escaped string or
Python's repr. So each spelling is tried on a sample, once for each template, when a record first needs it.
"""

import hashlib
import json
import re
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from jinja2 import TemplateError

from . import samples
from .chat import REASONING_KEYS, RESULT_ROLES, Chat, Message, is_text_parts, text_parts
from .records import BadRecord, quoted
from .samples import ANSWERING, ASKING, say
from .template import Template

_SHORT_ID = re.compile("[A-Za-z0-9]{9}")
_DUMPED_PART = re.compile(r"""text\\?['"]: ?\\?['"]SampleOne""")
_OBJECT = {"sample_one": "SampleOne", "sample_two": ["SampleTwo"]}
_RESULT_SAMPLES: dict[type, object] = {
    dict: _OBJECT,
    list: [_OBJECT],
    bool: True,
    int: 546372,
    float: 54.6372,
}


class _ContentForm(NamedTuple):
    needs_a_part: bool  # in place of a string
    takes_parts: bool  # several


class _CallForm(NamedTuple):
    is_flat: bool  # the name and the arguments are not within `function`
    has_string: bool  # the arguments are a string of JSON
    no_content: str  # "empty", "absent" or "null"


_CALL_FORMS = [
    _CallForm(*form) for form in product([False, True], [False, True], ["empty", "absent", "null"])
]


def _to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=repr)


def _shows(text: str, *pieces: object) -> bool:
    return all(str(piece) in text for piece in pieces)


def _shows_object(text: str, key: str, *values: object) -> bool:
    """Whether it is there, and neither in an escaped string nor as Python's repr."""
    return _shows(text, key, *values) and f'\\"{key}' not in text and f"'{key}': " not in text


def _short_id(id_: object) -> str:
    return str(id_) if _SHORT_ID.fullmatch(str(id_)) else hashlib.sha256(str(id_).encode()).hexdigest()[:9]


def _spell_calls(message: Message, form: _CallForm) -> Message:
    calls = []
    for call in message["tool_calls"]:
        function = call["function"]
        if form.has_string and not isinstance(function["arguments"], str):
            function = function | {"arguments": _to_json(function["arguments"])}
        outer = {key: item for key, item in call.items() if key != "function"}
        calls.append(outer | function if form.is_flat else call | {"function": function})
    spelled = message | {"tool_calls": calls}
    if not message["content"]:
        spelled["content"] = "" if form.no_content == "empty" else None
        if form.no_content == "absent":
            del spelled["content"]
    return spelled


def _linked(messages: list[Message], *, with_names: bool, shortens: bool) -> list[Message]:
    """Gives each call an id, and each result its call's, which by default is the oldest open one."""
    linked = []
    open_calls: dict[str, str] = {}
    spell_id = _short_id if shortens else str
    for place, given in enumerate(messages):
        message = dict(given)
        if "tool_calls" in message:
            calls = enumerate(message["tool_calls"])
            message["tool_calls"] = [c | {"id": spell_id(c.get("id", f"call_{place}_{i}"))} for i, c in calls]
            open_calls = {call["id"]: call["function"]["name"] for call in message["tool_calls"]}
        elif message["role"] in RESULT_ROLES and (open_calls or "tool_call_id" in message):
            named = [id_ for id_, name in open_calls.items() if name == message.get("name")]
            id_ = spell_id(message["tool_call_id"]) if "tool_call_id" in message else [*named, *open_calls][0]
            message["tool_call_id"] = id_
            name = open_calls.pop(id_, None)
            if with_names and name:
                message.setdefault("name", name)
        linked.append(message)
    return linked


class Spelling:
    """What it finds depends on the template alone, and not on the records or their order."""

    def __init__(self, template: Template) -> None:
        self._template = template
        self._content_forms: dict[str, _ContentForm] = {}
        self._result_forms: dict[tuple[type, bool], bool] = {}
        self.keeps_plain_messages = not any(
            self._content_form(role).needs_a_part for role in ("user", "assistant", "system")
        )

    def apply(self, chat: Chat) -> Chat:
        messages = chat.messages
        if any("tool_calls" in message for message in messages):
            messages = self._with_links(messages)
        return replace(chat, messages=[self._spell(message) for message in messages])

    def render(self, messages: list[Message], variables: dict[str, Any]) -> str:
        """A sample's text, or nothing if the template refuses it."""
        return self._try(self.apply(Chat(messages)).messages, variables)

    def can_print(self, kind: str) -> bool:
        """Whether the template prints a system prompt, a call, a result or the tools in any chat."""
        if kind == "system":
            return samples.SYSTEM in self.render([say("system", samples.SYSTEM), ASKING], {})
        if kind == "call":
            return bool(self._call_forms)
        if kind == "result":
            return samples.RESULT in self.render(samples.with_result(), {})
        return "sample_tool" in self.render([ASKING], {"tools": samples.TOOLS})

    def _try(self, spelled: list[Message], variables: dict[str, Any] | None = None) -> str:
        try:
            return self._template.render(spelled, variables or {})
        except TemplateError:
            return ""

    def _spell(self, message: Message) -> Message:
        role = message["role"]
        if role == "developer" and not self._knows_developers:
            message = message | {"role": "system"}
        elif role in RESULT_ROLES:
            message = message | {"content": self._spell_result(message["content"])}
        elif role == "assistant":
            message = self._spell_reasoning(message)
        if "tool_calls" in message and self._call_forms:
            message = _spell_calls(message, self._choose_call_form(message))
        return self._spell_content(message)

    # Content

    def _spell_content(self, message: Message) -> Message:
        content = message.get("content")
        if not isinstance(content, str) and not is_text_parts(content):
            return message
        form = self._content_form(message["role"])
        if not isinstance(content, str):
            if form.takes_parts:
                return message
            content = "".join(part["text"] for part in content or ())
        return message | {"content": text_parts(content) if form.needs_a_part else content}

    def _content_form(self, role: str) -> _ContentForm:
        role = {"developer": "system", "ipython": "tool"}.get(role, role)
        role = role if role in ("assistant", "system", "tool") else "user"

        def prints(content: object, *texts: str) -> bool:
            text = self._try(self._content_sample(role, content))
            return _shows(text, *texts) and not _DUMPED_PART.search(text)

        if role not in self._content_forms:
            one, two = "SampleOne", "SampleTwo"
            self._content_forms[role] = _ContentForm(
                needs_a_part=not prints(one, one) and prints(text_parts(one), one),
                takes_parts=prints(text_parts(one, two), one, two),
            )
        return self._content_forms[role]

    def _content_sample(self, role: str, content: object) -> list[Message]:
        if role == "user":
            return [say(role, content)]
        if role == "tool":
            return self._result_sample(content)
        asking = self._spell_content(ASKING)
        return [say(role, content), asking] if role == "system" else [asking, say(role, content)]

    @cached_property
    def _knows_developers(self) -> bool:
        """OpenAI's `developer` is its newer name for `system`."""
        sample = [say("developer", samples.SYSTEM), ASKING]
        return samples.SYSTEM in self._try([self._spell_content(message) for message in sample])

    # Reasoning

    def _spell_reasoning(self, message: Message) -> Message:
        content = message["content"]
        is_inline = isinstance(content, str) and "</think>" in content and REASONING_KEYS[0] not in message
        if not is_inline or not self._needs_reasoning_apart:
            return message
        thought, _, answer = content.partition("</think>")
        thought = thought.strip().removeprefix("<think>").strip()
        return (
            message | {"content": answer.lstrip()} | dict.fromkeys(REASONING_KEYS if thought else (), thought)
        )

    @cached_property
    def _needs_reasoning_apart(self) -> bool:
        """Whether the template drops reasoning within the content, or puts empty tags before it."""
        inline = say("assistant", f"<think>\n{samples.THOUGHT}\n</think>\n\n{samples.ANSWER}")
        within, apart = (
            self._try([self._spell_content(ASKING), self._spell_content(answer)]).partition(samples.QUESTION)[
                2
            ]
            for answer in (inline, samples.REASONING)
        )
        return samples.THOUGHT in apart and (samples.THOUGHT not in within or within.count("</think>") > 1)

    # Calls

    def _call_sample(self, form: _CallForm) -> list[Message]:
        calling = _spell_calls(samples.call(id=samples.ID), form)
        return [self._spell_content(ASKING), self._spell_content(calling)]

    @cached_property
    def _call_forms(self) -> list[_CallForm]:
        """Those that the template prints rightly, the most usual first."""
        forms = []
        for form in _CALL_FORMS:
            sample = self._call_sample(form)
            text = self._try(sample)
            if samples.FUNCTION not in text:
                text = self._try(sample, {"tools": samples.TOOLS})
            turn = text.partition(samples.QUESTION)[2]
            shows_call = _shows_object(turn, samples.KEY, samples.VALUE, samples.NUMBER, samples.FUNCTION)
            if shows_call and "None" not in turn:
                forms.append(form)
        return forms

    def _choose_call_form(self, message: Message) -> _CallForm:
        forms = self._call_forms
        for call in message["tool_calls"]:
            arguments = call["function"]["arguments"]
            if isinstance(arguments, str) and not (forms := [form for form in forms if form.has_string]):
                name = quoted(call["function"]["name"])
                raise BadRecord(f"the arguments of the tool call {name} are no JSON: {quoted(arguments)}")
        as_given = forms[0]._replace(no_content="absent" if message["content"] is None else "empty")
        return as_given if as_given in forms else forms[0]

    def _with_links(self, messages: list[Message]) -> list[Message]:
        links = self._links
        return messages if links is None else _linked(messages, with_names=links[0], shortens=links[1])

    @cached_property
    def _links(self) -> tuple[bool, bool] | None:
        """Whether results need their call's name, and ids nine characters. None if no link is to be added."""

        def text_of(messages: list[Message]) -> str:
            return self._try([self._spell(message) for message in [*messages, ANSWERING]])

        linked = samples.with_result()
        text = text_of(linked)
        bare = text_of([ASKING, samples.call(), say("tool", samples.RESULT)])
        if not text or (bare and samples.ID in text):  # it prints ids, but only those that a record has
            return None
        nameless = text_of([*linked[:2], say("tool", samples.RESULT, tool_call_id=samples.ID)])
        return not nameless, not text_of(samples.with_result(id_="call_sample_id"))

    # Results

    def _result_sample(self, content: object) -> list[Message]:
        asking, calling, result = samples.with_result(content)
        return [self._spell(asking), self._spell(calling), result]

    def _spell_result(self, content: object) -> object:
        if isinstance(content, str) or is_text_parts(content):
            return content
        # A template may take what is false for no content.
        kind = type(content), bool(content)
        if kind not in self._result_forms:
            self._result_forms[kind] = self._prints_result(
                _RESULT_SAMPLES.get(kind[0]) if content else kind[0]()
            )
        return content if self._result_forms[kind] else _to_json(content)

    def _prints_result(self, sample: object) -> bool:
        text = self._try(self._result_sample(sample))
        if sample and isinstance(sample, dict | list):
            return _shows_object(text, "sample_one", "SampleOne", "SampleTwo") and "['SampleTwo" not in text
        return text.count(_to_json(sample)) > self._try(self._result_sample("")).count(_to_json(sample))
