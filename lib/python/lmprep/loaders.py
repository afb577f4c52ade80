"""Batches for training: the ones that fairseq's iterator gives, in the same order."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Literal, SupportsIndex, TypedDict, TypeVar

from . import _native
from ._sequences import position_of
from ._types import Int64Array, Path
from .errors import DataError, DataWarning
from .reports import Message

if TYPE_CHECKING:
    from typing_extensions import Unpack

Item = TypeVar("Item")


class NetInput(TypedDict, total=False):
    src_tokens: Int64Array
    src_lengths: Int64Array
    prev_output_tokens: Int64Array  # only for translation with a target


class Batch(TypedDict, total=False):
    """Empty on a rank that would otherwise take a step less than the others."""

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
    pad: int  # 1
    eos: int  # 2


class Epoch:
    """One rank's batches of an epoch, or of what is left of it. Each is made when it is asked for.

    It can be iterated, indexed, or given to torch's `DataLoader` with `batch_size=None`.
    """

    def __init__(self, loader: Loader, native: _native.Epoch) -> None:
        self._loader = loader
        self._native = native

    @property
    def skipped(self) -> int:
        """Samples that no rank gets, because they are too long."""
        return self._native.skipped()

    def __len__(self) -> int:
        return self._native.size()

    def __getitem__(self, step: SupportsIndex) -> Batch:
        return self._native.batch(position_of(step, len(self)))

    def __iter__(self) -> Iterator[Batch]:
        """In a worker of a `DataLoader`, this gives only that worker's share."""
        torch_data = sys.modules.get("torch.utils.data")
        if worker := torch_data and torch_data.get_worker_info():
            return map(self._native.batch, range(worker.id, len(self), worker.num_workers))
        return self.track(map(self._native.batch, range(len(self))))

    def track(self, batches: Iterable[Item]) -> Iterator[Item]:
        """Passes on this epoch's batches from a `DataLoader`, and counts them for `Loader.state_dict`."""
        self._loader._place = self._native.state_after(0)
        return self._count(batches)

    def _count(self, batches: Iterable[Item]) -> Iterator[Item]:
        for steps, batch in enumerate(batches, 1):
            self._loader._place = self._native.state_after(steps)
            yield batch
        if self._loader._loaded == self._native.state_after(0):
            self._loader._loaded = None

    def __reduce__(self) -> tuple[Any, ...]:
        return self._loader._rest_after, (self._native.state_after(0),)


class Loader:
    """What the two loaders have in common. A pickle holds the arguments and the place, not the data."""

    _open: ClassVar[staticmethod[[dict[str, Any]], _native.Loader]]

    def __init__(self, data: Path, **flags: Any) -> None:
        self._flags = {"data": _absolute(data), "max_tokens": 8192} | flags
        self._native = self._open(self._flags)
        self._loaded: LoaderState | None = None  # until its epoch is finished
        self._place: LoaderState | None = None  # once an epoch is counted
        self._skipped: int | None = None  # once an epoch is asked for
        self._warned: set[str] = set()
        self._warn_once(self._native.warnings(), stacklevel=4)

    def _warn_once(self, messages: Iterable[Message], stacklevel: int) -> None:
        for text in map(str, messages):
            if text not in self._warned:
                self._warned.add(text)
                warnings.warn(text, DataWarning, stacklevel=stacklevel)

    def epoch(self, number: int) -> Epoch:
        """Counted from 1. After `load_state_dict`, that state's epoch has only its remaining batches."""
        if self._loaded and self._loaded["epoch"] == number:
            epoch = self._rest_after(self._loaded)
        else:
            epoch = Epoch(self, self._native.start(epoch=number))
        self._warn_once(epoch._native.warnings(), stacklevel=3)
        if epoch.skipped and epoch.skipped != self._skipped:
            message = f"{epoch.skipped} samples are too long for max_tokens or the task, and are skipped"
            warnings.warn(message, DataWarning, stacklevel=2)
        self._skipped = epoch.skipped
        return epoch

    @property
    def skipped(self) -> int:
        """Samples that are too long, in the epoch that was asked for last, or else in the first."""
        return self._native.start(epoch=1).skipped() if self._skipped is None else self._skipped

    def state_dict(self) -> LoaderState:
        """The place after the last batch that an epoch has given out, by iteration or through `track`."""
        if self._place is None and self._skipped is not None:
            message = "no batch was counted; with a DataLoader, loop over epoch.track(dataloader)"
            warnings.warn(message, DataWarning, stacklevel=2)
        return (self._place or self._loaded or self._native.start(epoch=1).state_after(0)).copy()

    def load_state_dict(self, state: LoaderState) -> None:
        """Makes `epoch(state["epoch"])` go on from there. Raises `DataError` if the batches have changed."""
        if any(state.get(key) is None for key in LoaderState.__annotations__):
            raise DataError(f"a loader's state has the keys {', '.join(LoaderState.__annotations__)}")
        self._loaded = self._native.resume(dict(state)).state_after(0)
        self._place = self._skipped = None

    def _rest_after(self, state: LoaderState) -> Epoch:
        return Epoch(self, self._native.resume(state))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_native"}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self._warned = set()  # which a pickle of the first release lacks
        vars(self).update(attributes)
        self._native = self._open(self._flags)


class LanguageModelLoader(Loader):
    """The batches of fairseq's task `language_modeling`. `data` is a directory, or several as `a:b:c`."""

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
