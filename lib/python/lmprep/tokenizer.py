"""Texts to subword ids and back."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, SupportsIndex, overload

from . import _native
from ._sequences import position_of
from ._types import Ids, Int32Array, Int64Array, Path
from .errors import DataError, DataWarning


@dataclass(frozen=True, eq=False)
class EncodedBatch:
    """The ids of several texts. `batch[i]` is a view of `ids[offsets[i] : offsets[i + 1]]`."""

    ids: Int32Array
    offsets: Int64Array

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @overload
    def __getitem__(self, index: SupportsIndex) -> Int32Array: ...
    @overload
    def __getitem__(self, index: slice) -> list[Int32Array]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Int32Array | list[Int32Array]:
        if isinstance(index, slice):
            return [self[text] for text in range(len(self))[index]]
        text = position_of(index, len(self))
        return self.ids[self.offsets[text] : self.offsets[text + 1]]

    def __iter__(self) -> Iterator[Int32Array]:
        return (self.ids[begin:end] for begin, end in pairwise(self.offsets.tolist()))


class Tokenizer:
    """Any tokenizer that `tokenize` reads: a file, a folder, or a model in Hugging Face's cache.

    Threads may share it, and a forked process may use it. A pickle holds the path, not the vocabulary.
    """

    def __init__(
        self,
        name: Path,
        *,
        # Generated from the options of Tokenizer:
        add_bos: bool = False,
        special_strings: Literal["auto", "ids", "text"] = "auto",
        tiktoken_pattern: str | None = None,
        tiktoken_special_tokens: str | Iterable[str] | None = None,
        merge_file: Path | None = None,
    ) -> None:
        keywords = {key: value for key, value in locals().items() if key not in ("self", "name")}
        self._native = _native.Tokenizer.open(name, **keywords)
        for message in self._native.warnings():
            warnings.warn(str(message), DataWarning, stacklevel=2)

    @classmethod
    def _around(cls, native: _native.Tokenizer) -> Tokenizer:
        tokenizer = cls.__new__(cls)
        tokenizer._native = native
        return tokenizer

    def encode(self, text: str, add_special_tokens: bool = True) -> Int32Array:
        """The special tokens are the BOS and EOS that `tokenize` puts around a text."""
        return self._native.encode(text, bool(add_special_tokens))

    def encode_batch(
        self, texts: Iterable[str], add_special_tokens: bool = True, *, workers: int | None = None
    ) -> EncodedBatch:
        """Runs without the GIL, on all CPUs or on at most `workers`."""
        if isinstance(texts, str):
            raise TypeError("encode_batch takes several texts; use encode for one")
        return EncodedBatch(*self._native.encode_batch(tuple(texts), bool(add_special_tokens), workers or 0))

    def decode(self, ids: Ids, skip_special_tokens: bool = False) -> str:
        """Bytes that are not UTF-8, as of a character cut in two, become U+FFFD."""
        return self._native.decode(ids, bool(skip_special_tokens))

    def decode_batch(
        self, rows: Iterable[Ids], skip_special_tokens: bool = False, *, workers: int | None = None
    ) -> list[str]:
        """`rows` may be an `EncodedBatch` or a matrix. Uses all CPUs, or at most `workers`."""
        return self._native.decode_batch(rows, bool(skip_special_tokens), workers or 0)

    def token_to_id(self, token: str) -> int | None:
        """`token` is spelled as in the tokenizer's files."""
        return self._native.find(token.encode(errors="surrogateescape"))

    def id_to_token(self, id: SupportsIndex) -> str:
        """A rank file's tokens are bytes. Those that are not UTF-8 come as surrogate escapes."""
        return self._native.token(position_of(id, len(self))).decode(errors="surrogateescape")

    def is_special(self, id: SupportsIndex) -> bool:
        return self._native.is_special(position_of(id, len(self)))

    @property
    def bos(self) -> int | None:
        """The id of the BOS that the files name, whether `encode` adds it or not."""
        return self._native.bos()

    @property
    def eos(self) -> int | None:
        """The same for the EOS, which `append_eod` appends."""
        return self._native.eos()

    @property
    def path(self) -> str:
        """The file or folder that was read."""
        return self._native.path()

    @property
    def vocab_size(self) -> int:
        """Every id is below this, those of added tokens too."""
        return self._native.size()

    def __len__(self) -> int:
        return self.vocab_size

    def __repr__(self) -> str:
        return f"<lmprep.Tokenizer {self.path}: {len(self)} tokens>"

    def __getstate__(self) -> dict[str, Any]:
        native = self._native
        return vars(self) | {"_native": (native.path(), native.keywords(), native.digest())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        path, keywords, digest = state["_native"]
        vars(self).update(state, _native=_native.Tokenizer.open(path, **keywords))
        if self._native.digest() != digest:
            raise DataError(f"{path}: the tokenizer has changed since it was pickled")
