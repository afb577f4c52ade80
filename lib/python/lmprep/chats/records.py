"""A record's JSON, and what is said of a record that is invalid."""

import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn

_ARRAY = "this is a JSON array, but each chat must be an object that has its messages under a key"
_REPR = re.compile(r"\[?\{'")  # which pandas puts into a CSV
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class BadRecord(Exception):
    """The job adds the file and the line, or skips the record."""


class NoJson(BadRecord):
    pass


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
            pending.extend([*item, *item.values()] if isinstance(item, dict) else item)


def _find(record: dict[str, Any], key: str) -> Any:
    """A key with dots that the record lacks is a path through nested objects."""
    outer, _, rest = key.partition(".")
    if key not in record and isinstance(record.get(outer), dict):
        return _find(record[outer], rest)
    return record.get(key)


class Record:
    """No string in it has a lone surrogate, so that none can pass for a mark."""

    def __init__(self, text: str, mends: bool) -> None:
        self._mends = mends
        self.replaced = 0
        self.fields: dict[str, Any] = self.parse(text)
        if isinstance(self.fields, list):
            raise BadRecord(_ARRAY)
        if not isinstance(self.fields, dict):
            raise BadRecord(f"the record must be a JSON object, but is {quoted(self.fields)}")

    def parse(self, text: str) -> Any:
        hook = Opaque.replacing if Opaque.KEY in text else None
        try:
            if not _SURROGATE_ESCAPE.search(text):
                return json.loads(text.lstrip("\ufeff"), object_hook=hook)
            value = json.loads(text.lstrip("\ufeff"))
            mended, surrogates = _SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
        except json.JSONDecodeError as error:
            advice = "; this is Python's repr, so write it with json.dumps" if _REPR.match(text) else ""
            raise NoJson(_ARRAY if text.strip() == "[" else f"invalid JSON: {error}{advice}") from None
        except (RecursionError, ValueError):
            raise BadRecord("the JSON is nested too deeply, or has too long a number") from None
        if surrogates and not self._mends:
            raise BadRecord("the record holds a lone surrogate; --errors replace puts U+FFFD for it")
        self.replaced += surrogates
        return json.loads(mended, object_hook=hook) if surrogates or hook else value

    def unfolded(self, value: Any) -> Any:
        """Tables often keep nested values as JSON in a string."""
        is_json = isinstance(value, str) and (value.lstrip().startswith(("[", "{")) or value == "null")
        return self.parse(value) if is_json else value

    def get(self, key: str) -> Any:
        return _find(self.fields, key)

    def structure(self, key: str) -> Any:
        value = self.unfolded(self.get(key))
        return [self.unfolded(item) for item in value] if isinstance(value, list) else value


def counted(count: int, one: str, several: str = "") -> str:
    """As the function of this name in lmprep/wording.hpp."""
    return f"{count:,} {one if count == 1 else several or one + 's'}"
