"""Batches for training: the ones that fairseq's iterator gives, in the same order."""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _native
from ._resumable import Batches, Resumable
from ._types import Int64Array, Path
from .errors import DataWarning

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


class LoaderState(TypedDict):
    """A place in training. It is the same on every rank, and holds for any world size."""

    version: int
    epoch: int
    batches_done: int
    fingerprint: int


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
    pad: int  # the manifest's delimiter, or 1
    eos: int  # the manifest's delimiter, or 2


class Epoch(Batches[Batch]):
    """One rank's batches of an epoch, or of what is left of it. Each is made when it is asked for.

    It can be iterated, indexed, or given to torch's `DataLoader` with `batch_size=None`.
    """

    _native: _native.Epoch

    @property
    def skipped(self) -> int:
        """Samples that no rank gets, because they are too long."""
        return self._native.skipped()


class Loader(Resumable[LoaderState]):
    """What the two loaders have in common. A pickle holds the arguments and the place, not the data."""

    _native: _native.Loader
    _state_type = LoaderState

    def __init__(self, data: Path, **flags: Any) -> None:
        self._skipped: int | None = None  # once an epoch is asked for
        chosen = [name for name, value in flags.items() if value is not None]
        super().__init__(
            {"data": _absolute(data), "max_tokens": 8192, "chosen": chosen} | flags, stacklevel=3
        )

    @property
    def pad(self) -> int:
        """The id that pads: as it was given, or else the manifest's delimiter, or else fairseq's."""
        return self._native.pad()

    @property
    def eos(self) -> int:
        """The id that ends a sentence, chosen in the same way."""
        return self._native.eos()

    def epoch(self, number: int) -> Epoch:
        """Counted from 1. After `load_state_dict`, that state's epoch has only its remaining batches."""
        epoch = Epoch(self, self._start_or_resume(number))
        self._warn_once(epoch._native.warnings(), stacklevel=3)
        if epoch.skipped and epoch.skipped != self._skipped:
            message = f"{epoch.skipped} samples are too long for max_tokens or the task, and are skipped"
            warnings.warn(message, DataWarning, stacklevel=2)
        self._skipped = epoch.skipped
        self._is_lent = True
        return epoch

    @property
    def skipped(self) -> int:
        """Samples that are too long, in the epoch that was asked for last, or else in the first."""
        return self._native.start(epoch=1).skipped() if self._skipped is None else self._skipped

    def load_state_dict(self, state: LoaderState) -> None:
        """Makes `epoch(state["epoch"])` go on from there. Raises `DataError` if the batches have changed."""
        super().load_state_dict(state)
        self._skipped = None

    def _rest_after(self, state: LoaderState) -> Epoch:
        return Epoch(self, self._native.resume(state))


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
