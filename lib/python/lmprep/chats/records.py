"""From a record's JSON to the messages and variables that a template gets."""

import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn

Message = dict[str, Any]

SHAREGPT_KEY = "conversations"
SYSTEM_KEY = "system"
VARIABLE_KEYS = ("tools", "chat_template_kwargs")
_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant", "chatgpt": "assistant", "observation": "tool"}
# Templates read a message's reasoning under the first two of these names.
REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
_ARRAY = "this is a JSON array, but each chat needs an object on a line of its own, as from 'jq -c .[]'"
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class BadRecord(Exception):
    """The job adds the file and the line, or skips the record."""


class Opaque:
    """A table's value that JSON has no form for, such as a date. Only a template that uses it fails."""

    KEY = "lmprep:opaque"

    @classmethod
    def replacing(cls, value: dict[str, Any]) -> object:
        return cls() if cls.KEY in value else value

    def _refuse(self, *_arguments: object) -> NoReturn:
        raise BadRecord(
            "a field that is needed holds a date, a decimal or another value that JSON has no form for; "
            "cast it to a string"
        )

    __repr__ = __bool__ = __eq__ = __getattr__ = __getitem__ = __int__ = __float__ = _refuse


def quoted(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def printable(text: str) -> str:
    """A message must not steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def strings_in(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict | list):
            pending.extend(item.values() if isinstance(item, dict) else item)


def _find(record: dict[str, Any], key: str) -> Any:
    """A key with dots that the record lacks is a path through nested objects."""
    outer, _, rest = key.partition(".")
    if key not in record and isinstance(record.get(outer), dict):
        return _find(record[outer], rest)
    return record.get(key)


def is_plain(message: Any) -> bool:
    """Whether it is a role and a text and no more. Nearly all are, and they skip most of the work."""
    return (
        type(message) is dict
        and len(message) == 2
        and type(message.get("role")) is str
        and type(message.get("content")) is str
    )


def _standard_message(given: object, number: int) -> Message:
    if not isinstance(given, dict):
        raise BadRecord(f"message {number} must be an object, but is {quoted(given)}")
    message = {key: value for key, value in given.items() if value is not None}
    if "role" not in message and isinstance(message.get("from"), str):
        speaker = message.pop("from")
        message["role"] = _SHAREGPT_ROLES.get(speaker, speaker)
    if "content" not in message and "value" in message:
        message["content"] = message.pop("value")
    if not isinstance(message.get("role"), str):
        raise BadRecord(f"message {number} needs a string under 'role' or 'from'")
    for key in REASONING_KEYS:
        if key in message:
            return {"thinking": message[key], **message, "reasoning_content": message[key]}
    if not isinstance(message.get("content"), str | list) and not message.get("tool_calls"):
        raise BadRecord(f"message {number} needs a string or a list of parts under 'content' or 'value'")
    return message


class Record:
    """No string in it has a lone surrogate, so that none can pass for a mark."""

    def __init__(self, text: str, mends: bool) -> None:
        self._mends = mends
        self.replaced = 0
        self._fields = self._parse(text)

    def _parse(self, text: str) -> Any:
        hook = Opaque.replacing if Opaque.KEY in text else None
        try:
            if not _SURROGATE_ESCAPE.search(text):
                return json.loads(text.lstrip("\ufeff"), object_hook=hook)
            value = json.loads(text.lstrip("\ufeff"))
            mended, surrogates = _SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
        except json.JSONDecodeError as error:
            raise BadRecord(_ARRAY if text.strip() == "[" else f"invalid JSON: {error}") from None
        except (RecursionError, ValueError):
            raise BadRecord("the JSON is nested too deeply, or has too long a number") from None
        if surrogates and not self._mends:
            raise BadRecord("the record holds a lone surrogate; --errors replace puts U+FFFD for it")
        self.replaced += surrogates
        return json.loads(mended, object_hook=hook) if surrogates or hook else value

    def _unfolded(self, value: Any) -> Any:
        """Tables often keep nested values as JSON in a string."""
        is_json = isinstance(value, str) and value.lstrip().startswith(("[", "{"))
        return self._parse(value) if is_json else value

    def _structure(self, key: str) -> Any:
        if isinstance(self._fields, list):
            raise BadRecord(_ARRAY)
        if not isinstance(self._fields, dict):
            raise BadRecord(f"the record must be a JSON object, but is {quoted(self._fields)}")
        value = self._unfolded(_find(self._fields, key))
        return [self._unfolded(item) for item in value] if isinstance(value, list) else value

    def messages(self, key: str) -> list[Message]:
        found = self._fields.get(key) if type(self._fields) is dict else None
        if type(found) is list and found and all(map(is_plain, found)):
            return found
        found = self._structure(key)
        if found is None and key == "messages":
            found = self._structure(SHAREGPT_KEY)
        if found is None:
            raise BadRecord(
                f"the record has nothing under {quoted(key)}, and the keys {quoted([*self._fields])}; "
                "check --messages-key, or give plain texts to 'lmprep tokenize --prompt-key --completion-key'"
            )
        if not isinstance(found, list) or not found:
            raise BadRecord(f"{quoted(key)} must be a list of messages, but holds {quoted(found)}")
        return [_standard_message(message, number) for number, message in enumerate(found, 1)]

    def has_system(self) -> bool:
        """Some ShareGPT files keep the system prompt beside the messages."""
        return bool(self._fields.get(SYSTEM_KEY))

    def variables(self) -> dict[str, Any]:
        """What TRL passes on from a record."""
        if type(self._fields) is dict and self._fields.keys().isdisjoint(VARIABLE_KEYS):
            return {"tools": None}
        tools = self._structure("tools") or None  # some templates take an empty list for having tools
        others = self._structure("chat_template_kwargs") or {}
        if not isinstance(tools, list | None) or not isinstance(others, dict):
            raise BadRecord("'tools' must be a list, and 'chat_template_kwargs' an object")
        return {"tools": tools, **others}
