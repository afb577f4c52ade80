"""What all loaders share: epochs of batches that count what they give out, and the state that follows."""

from __future__ import annotations

import mmap
import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar, Generic, SupportsIndex, TypedDict, TypeVar

from . import _native
from ._sequences import position_of
from .errors import DataError, DataWarning, UsageError
from .reports import Message

Item = TypeVar("Item")
Rows = TypeVar("Rows")


class LoaderState(TypedDict, total=False):
    """A position in training. It is the same on every rank, and holds for any world size."""

    version: int
    epoch: int
    batches_done: int  # in fairseq's loaders
    consumed_samples: int  # in the others
    fingerprint: int
    files_digest: int


class Span(TypedDict):
    """The part of a document that lies in a row of a batch."""

    dataset: str  # its name, by which `Dataset` opens it
    document: int  # its number there
    start: int  # the span is the document's tokens [start:stop]
    stop: int
    origin: str  # FILE:LINE
    metadata: dict[str, Any]


class Batches(Generic[Rows]):
    """One rank's batches of an epoch, or of what is left of it. Each is made when it is asked for.

    It can be iterated, indexed, or given to torch's `DataLoader` with `batch_size=None`.
    """

    def __init__(self, loader: BatchLoader[Rows], native: _native.Batches[Rows]) -> None:
        self._loader = loader
        self._native = native

    @property
    def skipped(self) -> int:
        """Samples that no rank gets, because they are too long."""
        return self._native.skipped()

    def __len__(self) -> int:
        return self._native.size()

    def __getitem__(self, step: SupportsIndex) -> Rows:
        self._loader._was_indexed = True
        if _torch_worker():
            self._loader._used_by_workers.set()
        return self._native.batch(position_of(step, len(self)))

    def __iter__(self) -> Iterator[Rows]:
        """In a worker of a `DataLoader`, this gives only that worker's batches."""
        first, stride = 0, 1
        if worker := _torch_worker():
            self._loader._used_by_workers.set()
            first, stride = worker.id, worker.num_workers
        return self._counted(map(self._native.batch, range(first, len(self), stride)), stride)

    def trace(self, step: SupportsIndex) -> list[list[Span]]:
        """For each row of `self[step]`, the spans of documents that it is made of, in order."""
        return self._native.trace(position_of(step, len(self)))

    def track(self, batches: Iterable[Item]) -> Iterator[Item]:
        """Passes on these batches from a `DataLoader`, and counts them for the loader's `state_dict`."""
        return self._counted(batches, stride=1)

    def _counted(self, batches: Iterable[Item], stride: int) -> Iterator[Item]:
        loader = self._loader
        start = loader._position = self._native.state_after(0)
        loader._is_counting = True
        steps = len(self)

        def count() -> Iterator[Item]:
            for taken, batch in enumerate(batches, 1):
                loader._position = self._native.state_after(min(taken * stride, steps))
                yield batch
            loader._finish_epoch(start)

        return count()

    def __reduce__(self) -> tuple[Any, ...]:
        self._loader._note_pickling()
        return _reopen_batches, (type(self._loader), self._loader._flags, self._native.state_after(0))


class BatchLoader(Generic[Rows]):
    """The base of the four loaders.

    A loader stands for its current epoch: that of a loaded state until it is finished, and else the first.
    `loader[n]` is step n of that epoch and `len(loader)` its number of steps, wherever a state was taken.
    Iterating gives the steps that are left. A pickle holds the arguments and the position, not the data.
    """

    _open: ClassVar[staticmethod[[dict[str, Any]], Any]]
    _counter: ClassVar[str]  # the key of the state that holds the position

    def __init__(self, flags: dict[str, Any]) -> None:
        if flags.get("cache") is not None:
            flags["cache"] = os.path.join(os.getcwd(), flags["cache"])
        self._flags = flags
        self._loaded: LoaderState | None = None  # until its epoch is finished
        self._position: LoaderState | None = None  # once batches are counted
        self._is_counting = False
        self._was_indexed = False
        self._warned: set[str] = set()
        self._open_data()
        self._warn_once(self._native.warnings())

    def _open_data(self) -> None:
        self._native: _native.BatchLoader[Rows] = self._open(self._flags)
        self._whole_epoch: tuple[int, _native.Batches[Rows]] | None = None
        self._used_by_workers = _SharedFlag()
        _make_iterable_for_torch()

    @property
    def delimiter(self) -> int | None:
        """The id that ends a document or a sentence, if the options or the manifests name one."""
        return self._native.delimiter()

    def epoch(self, number: int) -> Batches[Rows]:
        """Counted from 1. After `load_state_dict`, that state's epoch has only its remaining batches."""
        if self._loaded and self._loaded["epoch"] == number:
            return Batches(self, self._resume(self._loaded))
        return Batches(self, self._start(number))

    def __len__(self) -> int:
        if self._loaded and sys._getframe(1).f_globals.get("__name__") == "torch.utils.data.sampler":
            raise UsageError(
                "a sampler would start the epoch again; give the DataLoader loader.epoch(number)"
            )
        return self._start(self._current_epoch()).size()

    def __getitem__(self, step: SupportsIndex) -> Rows:
        whole = self._start(self._current_epoch())
        return whole.batch(position_of(step, whole.size()))

    def __iter__(self) -> Iterator[Rows]:
        return iter(self.epoch(self._current_epoch()))

    def trace(self, step: SupportsIndex, *, epoch: int | None = None) -> list[list[Span]]:
        """For each row of `self[step]`, the spans of documents that it is made of, in order.

        `epoch` names another epoch than the current one. The loader's state stays as it is.
        """
        return Batches(self, self._start(self._current_epoch() if epoch is None else epoch)).trace(step)

    def track(self, batches: Iterable[Item]) -> Iterator[Item]:
        """Passes on this loader's batches from a `DataLoader`, and counts them for `state_dict`."""
        return self.epoch(self._current_epoch()).track(batches)

    def state_dict(self) -> LoaderState:
        """The position after the last batch that was given out, by iteration or through `track`."""
        remedy = "loop over track(dataloader) of the DataLoader's dataset"
        if self._used_by_workers.is_set() and not self._is_counting and not _torch_worker():
            raise UsageError(f"workers made batches that were not counted, and would come again; {remedy}")
        if self._position is None and self._was_indexed:
            _warn(f"no batch was counted, since indexing does not count; iterate, or {remedy}")
        return (self._position or self._loaded or self._start(1).state_after(0)).copy()

    def load_state_dict(self, state: LoaderState) -> None:
        """Makes the state's epoch go on from there. Raises `DataError` if the data or its order differs."""
        keys = "version", "epoch", self._counter, "fingerprint"
        if any(state.get(key) is None for key in keys):
            raise DataError(f"this loader's state has the keys {', '.join(keys)}")
        self._loaded = self._resume(state).state_after(0)
        self._position = None
        self._is_counting = self._was_indexed = False
        self._used_by_workers = _SharedFlag()
        _make_iterable_for_torch()

    def _current_epoch(self) -> int:
        return self._loaded["epoch"] if self._loaded else 1

    def _start(self, number: int) -> _native.Batches[Rows]:
        cached = self._whole_epoch
        if cached is None or cached[0] != number:
            cached = self._whole_epoch = None  # so that two directories' indexes are not held at once
            cached = self._whole_epoch = number, self._planned(self._native.start({"epoch": number}))
        return cached[1]

    def _resume(self, state: Mapping[str, object]) -> _native.Batches[Rows]:
        return self._planned(self._native.resume(dict(state)))

    def _planned(self, batches: _native.Batches[Rows]) -> _native.Batches[Rows]:
        self._warn_once(batches.warnings())
        return batches

    def _finish_epoch(self, start: LoaderState) -> None:
        if self._loaded == start:
            self._loaded = None
        if not _torch_worker():
            self._is_counting = False
            self._used_by_workers.clear()

    def _warn_once(self, messages: Iterable[Message]) -> None:
        for text in map(str, messages):
            if text not in self._warned:
                self._warned.add(text)
                _warn(text)

    def _note_pickling(self) -> None:
        """A spawned worker shares no memory with this process, so its start counts as its use."""
        context = sys.modules.get("multiprocessing.context")
        if context and context.get_spawning_popen() and "torch.utils.data" in sys.modules:
            self._used_by_workers.set()

    def __getstate__(self) -> tuple[dict[str, Any], LoaderState]:
        self._note_pickling()
        of_this_process = "_native", "_whole_epoch", "_used_by_workers"
        attributes = {name: value for name, value in vars(self).items() if name not in of_this_process}
        return attributes, self._loaded or self._start(1).state_after(0)

    def __setstate__(self, pickled: tuple[dict[str, Any], LoaderState]) -> None:
        attributes, state = pickled
        vars(self).update(attributes)
        self._open_data()
        self._resume(state)  # which refuses data that has changed


class _SharedFlag:
    """A flag that forked processes set for their parent."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, 1)

    def set(self) -> None:
        self._memory[0] = 1

    def clear(self) -> None:
        self._memory[0] = 0

    def is_set(self) -> bool:
        return self._memory[0] != 0


def _reopen_batches(
    kind: type[BatchLoader[Rows]], flags: dict[str, Any], state: LoaderState
) -> Batches[Rows]:
    loader = kind.__new__(kind)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # the first process has given them
        BatchLoader.__init__(loader, flags)
        return Batches(loader, loader._resume(state))


def _torch_worker() -> Any:
    """What torch knows of this process if it is a worker of a `DataLoader`, or else None."""
    torch_data = sys.modules.get("torch.utils.data")
    return torch_data and torch_data.get_worker_info()


def _make_iterable_for_torch() -> None:
    """A `DataLoader` must iterate over a loader. By indexing, it would start a resumed epoch again."""
    if torch_data := sys.modules.get("torch.utils.data"):
        torch_data.IterableDataset.register(BatchLoader)


def _warn(text: str) -> None:
    """In the name of the first caller outside this package."""
    level = 1
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level += 1
        frame = frame.f_back
    warnings.warn(text, DataWarning, stacklevel=level)
