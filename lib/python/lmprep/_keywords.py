"""The options' descriptions as Python sees them, and messages that name keywords in place of flags."""

import os
import re
from typing import Literal, TypedDict

from . import _native


class Keyword(TypedDict):
    name: str
    type: Literal["toggle", "integer", "real", "text", "path", "choice"]
    help: str
    value_name: str
    is_list: bool
    has_unit: bool  # it also takes a string such as "128M"
    choices: list[str]
    default: list[str]  # as words of a command line


# A command that is written in Python sets this.
keeps_flags = False

# Those that no description has.
_CHAT_KEYWORDS = ("chat_template", "messages_key", "ignore")

# What stands in quotes is a user's text or a command of the tool, and stays as it is.
_QUOTED = r"(?<![^ (])'.*?'(?!\w)"
_FLAG = r"(?<![^ (])--(?P<flag>[a-z][-a-z0-9]*)(?: (?P<next>\w[-\w]*))?"


def respell(text: bytes) -> bytes:
    """`pass --overwrite or --errors skip` becomes `pass overwrite=True or errors='skip'`."""
    return os.fsencode(respelled(os.fsdecode(text)))


def respelled(text: str) -> str:
    return text if keeps_flags else re.sub(f"{_QUOTED}|{_FLAG}", _respell_flag, text, flags=re.DOTALL)


def flag_of(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def _respell_flag(match: re.Match[str]) -> str:
    name = (match["flag"] or "").replace("-", "_")
    # Several jobs may have a keyword of this name, each with its own choices.
    meanings = [k for keywords in _native.keywords.values() for k in keywords if k["name"] == name]
    if name == "ignore" and match["next"]:
        return f"ignore={match['next']!r}"
    if name in _CHAT_KEYWORDS:
        return f"{name} {match['next'] or ''}".rstrip()
    if not meanings:
        return match[0]
    word = match["next"] or ""
    if word.isdigit():
        return f"{name}={word}"
    # No word of a message's own prose has a digit.
    if any(word in meaning["choices"] for meaning in meanings) or re.search(r"\d", word):
        return f"{name}={word!r}"
    if meanings[0]["type"] == "toggle":
        name += "=True"
    return f"{name} {word}".rstrip()
