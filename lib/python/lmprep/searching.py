"""Finds a text in a dataset."""

from dataclasses import dataclass
from typing import Any, Literal, overload

from . import _native
from ._types import Path


@dataclass(frozen=True)
class SearchMatch:
    """A document, a sentence or a pair that holds the text."""

    document: int  # From 0, over all shards.
    origin: str
    metadata: dict[str, Any]
    count: int  # Of matches that do not overlap.
    excerpt: str  # The first of them, with what is around it.


@overload
def search(prefix: Path, text: str, *, count: Literal[False] = False, **flags: Any) -> list[SearchMatch]: ...
@overload
def search(prefix: Path, text: str, *, count: Literal[True], **flags: Any) -> int: ...
def search(  # type: ignore[misc]
    prefix: Path,
    text: str,
    *,
    count: bool = False,
    # Generated from the options of search:
    regex: bool = False,
    ignore_case: bool = False,
    limit: int | None = None,
    dict: Path | None = None,
    task: str | None = None,
    tokenizer_model: Path | None = None,
    workers: int = 0,
    kernel: str | None = None,
    memory: int | str = 0,
) -> list[SearchMatch] | int:
    """The documents whose decoded text holds `text`, or with `count` just their number."""
    found = _native.search(**locals() | {"count": bool(count)})
    return found if isinstance(found, int) else [SearchMatch(**record) for record in found]
