"""What tokenize_chats adds to tokenize: it turns records into text, and finds what the assistant wrote."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

from .._keywords import respelled
from .._texts import adapted
from ..errors import UsageError
from .chat import KINDS

if TYPE_CHECKING:
    from .renderer import Renderer


def _take_renderer(keywords: dict[str, Any]) -> "Renderer":
    """Removes the keywords that only the renderer has a use for."""
    try:
        from .renderer import Renderer
    except ModuleNotFoundError as error:
        if error.name != "jinja2":
            raise
        raise ModuleNotFoundError("chats need Jinja2: pip install jinja2", name=error.name) from None

    key, prompt, completion = (keywords.pop(f"{name}_key") for name in ("messages", "prompt", "completion"))
    if bool(prompt) != bool(completion) or (prompt and key != "messages"):
        raise UsageError(respelled("give either --messages-key, or both --prompt-key and --completion-key"))
    ignore = keywords.pop("ignore") or ()
    ignored = [ignore] if isinstance(ignore, str) else list(ignore)
    for kind in ignored:
        if kind not in KINDS:
            raise UsageError(respelled(f"{kind!r} is none of the kinds for --ignore: {', '.join(KINDS)}"))
    return Renderer(
        keywords.pop("chat_template"),
        completion or key,
        prompt,
        ignored,
        mends=keywords["errors"] == "replace",
        keeps_literals=keywords["special_strings"] != "ids",
    )


def _as_json(records: Iterable[Any], key: str) -> Iterator[str]:
    for record in records:
        if isinstance(record, str):
            yield record
        else:
            yield json.dumps(dict(record) if isinstance(record, Mapping) else {key: record})


@contextmanager
def chat_keywords(given: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """From those of tokenize_chats to those of the native job, for the time of the job."""
    keywords = dict(given)
    if not isinstance(keywords["chat_template"], str | os.PathLike | None):
        raise TypeError("chat_template takes a template's text, its file or its name")
    renderer = _take_renderer(keywords)
    given_texts = {
        "texts": keywords["texts"],
        "json_keys": renderer.keys,
        "columns": None,
        "where": keywords["where"],
        "keep": keywords["keep"],
    }
    with closing(renderer), adapted(given_texts) as source:
        texts = source["texts"]
        if texts is not None and not hasattr(texts, "__arrow_c_stream__"):
            texts = _as_json(texts, renderer.keys[0])
        yield keywords | {"texts": texts, "keep": source["keep"], "chats": renderer}
