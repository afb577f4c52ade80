"""Batches for training: the ones that fairseq's iterator gives, in the same order."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _native
from ._types import Int64Array, Path
from .batches import Batches, BatchLoader

if TYPE_CHECKING:
    from typing_extensions import Unpack


class NetInput(TypedDict, total=False):
    src_tokens: Int64Array
    src_lengths: Int64Array
    prev_output_tokens: Int64Array  # only for translation with a target


class Batch(TypedDict, total=False):
    """Empty on a rank that would otherwise take a step less than the others, unless `drop_last` is set."""

    id: Int64Array
    nsentences: int
    ntokens: int
    net_input: NetInput
    target: Int64Array | None  # None if a translation split has only a source


class LoaderFlags(TypedDict, total=False):
    """What both loaders take, and the defaults."""

    combine: bool | None  # whether SPLIT1, SPLIT2, ... join SPLIT: only for "train"
    max_tokens: int | None  # 8192
    max_sentences: int | None  # no limit
    required_batch_size_multiple: int  # 8
    seed: int  # 1
    shuffle: bool  # True
    rank: int  # 0
    world_size: int  # 1
    drop_last: bool  # False: some ranks' last batch may be empty
    pad: int  # 1; for a tokenizer's ids, -100 in the target and the delimiter in the source
    eos: int  # the manifest's delimiter, or 2
    delimiter: int  # another name for eos
    skip_overlong: bool | None  # only in training data of fairseq's own formats
    cache: Path | None  # a directory in which ranks share one plan of the batches


Epoch = Batches


class Loader(BatchLoader[Batch]):
    """What fairseq's two loaders have in common."""

    _native: _native.Loader
    _counter = "batches_done"

    def __init__(self, data: Path, **flags: Any) -> None:
        self._skipped: int | None = None  # once an epoch is planned
        if flags.get("max_tokens", 0) is None:
            flags["max_tokens"] = 0  # which the library takes for no limit
        super().__init__({"data": _absolute(data)} | flags)

    @property
    def pad(self) -> int:
        """The id that pads the target, which the loss must ignore."""
        return self._native.pad()

    @property
    def eos(self) -> int:
        """The id that ends a sentence: as it was given, or else the manifest's delimiter, or fairseq's."""
        return self._native.eos()

    @property
    def skipped(self) -> int:
        """Samples that are too long, in the epoch that was asked for last, or else in the first."""
        return self._start(1).skipped() if self._skipped is None else self._skipped

    def epoch(self, number: int) -> Batches[Batch]:
        """Counted from 1. After `load_state_dict`, that state's epoch has only its remaining batches."""
        batches = super().epoch(number)
        self._skipped = batches.skipped
        return batches


class LanguageModelLoader(Loader):
    """The batches of fairseq's task `language_modeling`. `data` is a directory, a prefix, or `a:b:c`."""

    _open = staticmethod(_native.language_model_loader)

    def __init__(
        self,
        data: Path,
        split: str = "train",
        *,
        tokens_per_sample: int = 512,
        sample_break_mode: Literal["none", "complete", "complete_doc", "eos"] = "none",
        **flags: Unpack[LoaderFlags],
    ) -> None:
        super().__init__(
            data,
            split=split,
            tokens_per_sample=tokens_per_sample,
            sample_break_mode=sample_break_mode,
            **flags,
        )


class TranslationLoader(Loader):
    """The batches of fairseq's task `translation`. The languages may be left out if `data` has one pair."""

    _open = staticmethod(_native.translation_loader)

    def __init__(
        self,
        data: Path,
        split: str = "train",
        *,
        source_lang: str | None = None,
        target_lang: str | None = None,
        max_source_positions: int = 1024,
        max_target_positions: int = 1024,
        left_pad_source: bool = True,
        left_pad_target: bool = False,
        upsample_primary: int = 1,
        **flags: Unpack[LoaderFlags],
    ) -> None:
        super().__init__(
            data,
            split=split,
            source_lang=source_lang,
            target_lang=target_lang,
            max_source_positions=max_source_positions,
            max_target_positions=max_target_positions,
            left_pad_source=left_pad_source,
            left_pad_target=left_pad_target,
            upsample_primary=upsample_primary,
            **flags,
        )


def _absolute(data: Path) -> str:
    """So that later epochs and other processes do not depend on the working directory."""
    here = "" if ":" in os.getcwd() else os.getcwd()  # a colon would cut the path in two
    return ":".join(part and os.path.join(here, part) for part in os.fspath(data).split(":"))
