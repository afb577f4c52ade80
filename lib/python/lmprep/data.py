"""Reading and writing datasets and dictionaries."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import repeat
from typing import Any, Literal, SupportsIndex, overload

from . import _native
from ._sequences import position_of
from ._types import Ids, Int64Array, Path, StoredArray
from .errors import DataError, DataWarning, UsageError
from .reports import DatasetReport
from .tokenizer import Tokenizer

Layout = Literal["mmap", "lazy", "megatron"]


class Dataset:
    """The sentences of a dataset in any format, or of several shards, mapped into memory.

    A name means the same as to the commands: a prefix with its shards, a file, an output prefix or a folder.
    `combine` says whether `train1`, `train2`, ... are read after `train`. By default they are if its manifest
    says that they are its shards. Shards that are not compatible are refused. `delimiter` is the id that
    divides a flat file without a manifest into documents.

    Items are read-only arrays of the stored type, which keep their mapping alive. A pickle holds the paths,
    not the data.
    """

    def __init__(
        self, prefixes: Path | Iterable[Path], *, combine: bool | None = None, delimiter: int | None = None
    ) -> None:
        given = [prefixes] if isinstance(prefixes, str | os.PathLike) else prefixes
        paths = [os.path.join(os.getcwd(), prefix) for prefix in given]
        if delimiter is not None and not 0 <= delimiter < 2**32:
            raise UsageError(f"delimiter takes an id, not {delimiter}")
        self._given_delimiter = delimiter
        self._native = _native.Dataset.open(paths, delimiter, None if combine is None else bool(combine))
        self._sentence = self._native.sentences().at
        self.prefixes = self._native.prefixes()
        for message in self._native.warnings():
            warnings.warn(str(message), DataWarning, stacklevel=2)

    def __len__(self) -> int:
        return self._native.size()

    @overload
    def __getitem__(self, index: SupportsIndex) -> StoredArray: ...
    @overload
    def __getitem__(self, index: slice) -> list[StoredArray]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> StoredArray | list[StoredArray]:
        if isinstance(index, slice):
            return list(map(self._sentence, range(len(self))[index]))
        return self._sentence(index)

    def __iter__(self) -> Iterator[StoredArray]:
        return map(self._sentence, range(len(self)))

    @property
    def has_mask(self) -> bool:
        """Whether a loss mask says which tokens are trained on."""
        return self._native.has_mask()

    @overload
    def mask(self, index: SupportsIndex) -> StoredArray: ...
    @overload
    def mask(self, index: slice) -> list[StoredArray]: ...
    def mask(self, index: SupportsIndex | slice) -> StoredArray | list[StoredArray]:
        """For each id of `self[index]`, 1 if it is trained on and else 0. It raises without a mask."""
        if isinstance(index, slice):
            return [self._native.mask(number) for number in range(len(self))[index]]
        return self._native.mask(position_of(index, len(self)))

    @property
    def tokens(self) -> int:
        """In all sentences together."""
        return self._native.tokens()

    @property
    def layout(self) -> str:
        """`mmap`, `lazy`, or a value of tokenize's `format`."""
        return self._native.format()

    @property
    def delimiter(self) -> int | None:
        """The id that ends or begins each document, if a manifest or the argument names it."""
        return self._native.delimiter()

    @cached_property
    def tokenizer(self) -> Tokenizer | None:
        """The one that the manifest records, if any. It is an error if its files are gone or have changed."""
        native = self._native.tokenizer()
        return None if native is None else Tokenizer._around(native)

    @property
    def documents(self) -> int:
        """Each sentence is one, unless Megatron's index groups them or llm.c's shards cut a document."""
        return self._native.documents()

    def document(self, number: SupportsIndex) -> range:
        """The numbers of a document's sentences."""
        return range(*self._native.document(position_of(number, self.documents)))

    def origin(self, document: SupportsIndex) -> str:
        """`FILE:LINE`: the document's input file, and its line or record there, counted from 1.

        If that was not recorded, it is the shard's prefix and the document's place in the shard.
        """
        return self._native.origin(position_of(document, self.documents))

    def metadata(self, document: SupportsIndex) -> dict[str, Any]:
        """The keys that `keep` named, with the values that the document's record had."""
        values: dict[str, Any] = json.loads(self._native.metadata(position_of(document, self.documents)))
        return values

    @cached_property
    def sizes(self) -> StoredArray:
        """The length of each sentence. For one shard, it is a view of the index."""
        import numpy as np

        parts = [self._native.stored_sizes(shard) for shard in range(len(self.prefixes))]
        sizes = parts[0] if len(parts) == 1 else np.concatenate(parts)
        sizes.flags.writeable = False
        return sizes

    def __repr__(self) -> str:
        return f"<lmprep.Dataset {' + '.join(self.prefixes)}: {len(self)} sentences, {self.tokens} tokens>"

    def __reduce__(self) -> tuple[Any, ...]:
        reopen = partial(type(self), combine=False, delimiter=self._given_delimiter)
        return reopen, (self.prefixes,), (len(self), self.tokens)

    def __setstate__(self, counts: tuple[int, int]) -> None:
        if counts != (len(self), self.tokens):
            raise DataError(f"{self.prefixes[0]}: the dataset has changed since it was pickled")


class Dictionary:
    """fairseq's dictionary. `words[id]` is a word, `words.index(word)` an id. A pickle holds the words."""

    bos = 0
    pad = 1
    eos = 2
    unk = 3

    def __init__(self, native: _native.Dictionary) -> None:
        if not isinstance(native, _native.Dictionary):
            raise TypeError("use Dictionary.load(path) or Dictionary.parse(text)")
        self._native = native

    @classmethod
    def load(cls, path: Path, *, task: str = "") -> Dictionary:
        """`task` matters for the few of fairseq's tasks that add special symbols which no file lists."""
        return cls(_native.Dictionary.load(path, task))

    @classmethod
    def parse(cls, text: str, task: str = "") -> Dictionary:
        """From rows of `WORD COUNT`."""
        return cls(_native.Dictionary.parse(text, task))

    def encode(self, line: str, *, append_eos: bool = True) -> Int64Array:
        """The ids that `preprocess` gives this line."""
        return self._native.encode(line.encode(), append_eos)

    def decode(self, ids: Ids) -> str:
        """The words with spaces between them, without a final `</s>`."""
        return self._native.decode(ids)

    def index(self, word: str) -> int:
        """The word's id, or else `unk`."""
        found = self._native.find(word)
        return self.unk if found is None else found

    def count(self, id: SupportsIndex) -> int:
        """How often the symbol occurred in the text that the dictionary was built from."""
        return self._native.count(position_of(id, len(self)))

    def __len__(self) -> int:
        return self._native.size()

    def __getitem__(self, id: SupportsIndex) -> str:
        return self._native.word(position_of(id, len(self)))

    def __iter__(self) -> Iterator[str]:
        return map(self._native.word, range(len(self)))

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self._native.find(word) is not None

    def __eq__(self, other: object) -> bool:
        """Whether the two have the same symbols with the same ids. Counts may differ."""
        return self._native.equals(other._native) if isinstance(other, Dictionary) else NotImplemented

    def __repr__(self) -> str:
        return f"<lmprep.Dictionary: {len(self)} symbols>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.parse, (self._native.text(), self._native.task())


class Writer:
    """Builds the dataset `prefix` from sentences of ids, which are stored as they are.

        with lmprep.Writer("data-bin/train", dictionary=words) as writer:
            writer.extend(words.encode(line) for line in lines)

    Nothing shows until the block ends or `finish` is called, and an exception leaves nothing behind.
    The ids must lie within `dictionary`, which is saved beside the dataset; or else within the dictionary
    that is there already; or else below `vocab_size`; or else within 32 bits.

    A `tokenizer` bounds the ids too, and the manifest records it. It makes Megatron's format the default, in
    place of fairseq's "mmap".
    """

    def __init__(
        self,
        prefix: Path,
        *,
        dictionary: Dictionary | Path | None = None,
        tokenizer: Tokenizer | Path | None = None,
        vocab_size: int | None = None,
        layout: Layout | None = None,
        overwrite: bool = False,
        sync: bool = False,
    ) -> None:
        if dictionary is not None and not isinstance(dictionary, Dictionary):
            dictionary = Dictionary.load(dictionary)
        if tokenizer is not None and not isinstance(tokenizer, Tokenizer):
            tokenizer = Tokenizer(tokenizer)
        if tokenizer is not None and layout is None:
            layout = "megatron"
        self._report: DatasetReport | None = None
        self._native = _native.Writer(
            prefix=os.path.join(os.getcwd(), prefix),
            dictionary=None if dictionary is None else dictionary._native,
            tokenizer=None if tokenizer is None else tokenizer._native,
            vocab_size=vocab_size,
            layout=layout,
            overwrite=overwrite,
            sync=sync,
        )

    def add(self, ids: Ids, mask: Ids | None = None) -> None:
        """Appends a sentence: a list, an array, a tensor or any other iterable of integers.

        `mask` has 1 for each id that is trained on, and else 0. All sentences have one, or none has.
        """
        self._native.add(ids, mask)

    def extend(self, sentences: Iterable[Ids], masks: Iterable[Ids] | None = None) -> None:
        """Appends each sentence. An exception abandons the dataset, which would otherwise lack some."""
        try:
            each_mask: Iterable[Ids | None] = repeat(None) if masks is None else masks
            for ids, mask in zip(sentences, each_mask, strict=masks is not None):
                self._native.add(ids, mask)
        except BaseException:
            self._native.abandon()
            raise

    def add_document(self, sentences: Iterable[Ids], masks: Iterable[Ids] | None = None) -> None:
        """Appends sentences as one document, in Megatron's format. There, `add` makes a document of one."""
        self._native.add_document(sentences, masks)

    def finish(self) -> DatasetReport:
        """Publishes the dataset. A later call only returns the report again."""
        if self._report is None:
            self._report = self._native.finish()
        return self._report

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        if raised is None:
            self.finish()
        else:
            self._native.abandon()
