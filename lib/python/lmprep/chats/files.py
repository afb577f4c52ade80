"""What a tokenizer's folder says about chats: its templates, and its special tokens by name."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._keywords import respelled
from .._types import Path as PathLike
from ..errors import DataError, NotFoundError, UsageError


@dataclass(frozen=True)
class TemplateSource:
    text: str
    origin: str  # for messages


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise DataError(f"{path}: the file is not UTF-8 ({error.reason})") from None


def _read_object(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        value = json.loads(_read_text(path))
    except json.JSONDecodeError as error:
        raise DataError(f"{path}:{error.lineno}: invalid JSON: {error.msg}") from None
    if not isinstance(value, dict):
        raise DataError(f"{path}: the file must hold a JSON object")
    return value


def _templates_in_json(path: Path) -> dict[str, TemplateSource]:
    """A configuration holds one template, or a list of named ones."""
    found = _read_object(path).get("chat_template") or []
    entries = found if isinstance(found, list) else [{"name": "default", "template": found}]
    if not all(isinstance(entry, dict) and isinstance(entry.get("template"), str) for entry in entries):
        raise DataError(f"{path}: 'chat_template' must be a template, or a list of named ones")
    return {str(entry.get("name")): TemplateSource(entry["template"], str(path)) for entry in entries}


def _templates_in_folder(folder: Path) -> dict[str, TemplateSource]:
    """Files of their own come before the configuration's, as in transformers."""
    paths = {path.stem: path for path in sorted(folder.glob("additional_chat_templates/*.jinja"))}
    if (folder / "chat_template.jinja").is_file():
        paths["default"] = folder / "chat_template.jinja"
    return (
        {name: TemplateSource(_read_text(path), str(path)) for name, path in paths.items()}
        or _templates_in_json(folder / "tokenizer_config.json")
        or _templates_in_json(folder / "chat_template.json")
    )


def choose_templates(folder: Path | None, choice: PathLike | None) -> dict[str, TemplateSource]:
    """The template "default", and perhaps "tool_use" for the rows that have tools."""
    option = respelled("--chat-template")
    path: Path | None
    if isinstance(choice, str) and ("{{" in choice or "{%" in choice):
        return {"default": TemplateSource(choice, option)}
    if choice is not None and os.path.isfile(choice):
        path = Path(os.fsdecode(choice))
        if path.suffix != ".json":
            return {"default": TemplateSource(_read_text(path), str(path))}
        named, choice = _templates_in_json(path), None
    else:
        path, named = folder, _templates_in_folder(folder) if folder else {}

    if choice is not None:
        if choice not in named:
            raise NotFoundError(
                f"{os.fspath(choice)!r} is no file, no Jinja template, and none of the tokenizer's names"
            )
        return {"default": named[str(choice)]}
    if "default" not in named:
        offer = f"choose among {', '.join(map(repr, named))} with" if named else "give one with"
        raise UsageError(f"{path or 'the tokenizer'}: there is no default chat template; {offer} {option}")
    return {name: named[name] for name in ("default", "tool_use") if name in named}


def named_special_tokens(folder: Path) -> dict[str, str]:
    """`bos_token`, `eos_token` and the like, which templates print."""
    settings = _read_object(folder / "tokenizer_config.json")
    if "added_tokens_decoder" not in settings:  # the older layout, in which this file decides
        settings |= _read_object(folder / "special_tokens_map.json")
    for key in "extra_special_tokens", "model_specific_special_tokens":
        if isinstance(settings.get(key), dict):
            settings |= settings[key]
    tokens = {}
    for name, value in settings.items():
        text = value.get("content") if isinstance(value, dict) else value
        if name.endswith("_token") and isinstance(text, str):
            tokens[name] = text
    return tokens


def stop_ids(folder: Path) -> tuple[list[int], bool]:
    """The ids at which the model stops generating, and whether the tokenizer's EOS stops it too."""
    for name in "generation_config.json", "config.json":
        found = _read_object(folder / name).get("eos_token_id")
        ids = [id_ for id_ in (found if isinstance(found, list) else [found]) if isinstance(id_, int)]
        if ids:
            return ids, name == "config.json"
    return [], True
