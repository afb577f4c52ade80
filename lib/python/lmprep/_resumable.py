"""What all loaders share: lists of batches that count what they give out, and the state that follows."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar, Generic, SupportsIndex, TypeVar, cast

from ._sequences import position_of
from .errors import DataError, DataWarning
from .reports import Message

Item = TypeVar("Item")
Rows = TypeVar("Rows")
State = TypeVar("State", bound=Mapping[str, object])


class Batches(Generic[Rows]):
    """One rank's batches of an epoch, or of what is left of it. Each is made when it is asked for.

    It can be iterated, indexed, or given to torch's `DataLoader` with `batch_size=None`.
    """

    def __init__(self, loader: Resumable[Any], native: Any) -> None:
        self._loader = loader
        self._native = native

    def __len__(self) -> int:
        size: int = self._native.size()
        return size

    def __getitem__(self, step: SupportsIndex) -> Rows:
        batch: Rows = self._native.batch(position_of(step, len(self)))
        return batch

    def __iter__(self) -> Iterator[Rows]:
        """In a worker of a `DataLoader`, this gives only that worker's share."""
        torch_data = sys.modules.get("torch.utils.data")
        if worker := torch_data and torch_data.get_worker_info():
            return map(self._native.batch, range(worker.id, len(self), worker.num_workers))
        return self.track(map(self._native.batch, range(len(self))))

    def track(self, batches: Iterable[Item]) -> Iterator[Item]:
        """Passes on these batches from a `DataLoader`, and counts them for the loader's `state_dict`."""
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


class Resumable(Generic[State]):
    """A loader's place. A pickle holds the arguments and the place, not the data."""

    _open: ClassVar[staticmethod[[dict[str, Any]], Any]]
    _state_type: ClassVar[type]
    _is_lent = False  # whether batches may have been made that nobody counted

    def __init__(self, flags: dict[str, Any], stacklevel: int) -> None:
        self._flags = flags
        self._native = self._open(flags)
        self._loaded: State | None = None  # until its epoch is finished
        self._place: State | None = None  # once batches are counted
        self._warned: set[str] = set()
        self._warn_once(self._native.warnings(), stacklevel + 2)

    def _warn_once(self, messages: Iterable[Message], stacklevel: int) -> None:
        for text in map(str, messages):
            if text not in self._warned:
                self._warned.add(text)
                warnings.warn(text, DataWarning, stacklevel=stacklevel)

    def _start(self, epoch: int) -> Any:
        return self._native.start(epoch=epoch)

    def _start_or_resume(self, epoch: int) -> Any:
        if self._loaded and self._loaded["epoch"] == epoch:
            return self._native.resume(dict(self._loaded))
        return self._start(epoch)

    def _rest_after(self, state: State) -> Batches[Any]:
        return Batches(self, self._native.resume(dict(state)))

    def state_dict(self) -> State:
        """The place after the last batch that was given out, by iteration or through `track`."""
        if self._place is None and self._is_lent:
            message = "no batch was counted; with a DataLoader, loop over track(dataloader) of its dataset"
            warnings.warn(message, DataWarning, stacklevel=2)
        return cast(State, dict(self._place or self._loaded or self._start(1).state_after(0)))

    def load_state_dict(self, state: State) -> None:
        """Makes the state's epoch go on from there. Raises `DataError` if the data or its order differs."""
        keys = self._state_type.__annotations__
        if any(state.get(key) is None for key in keys):
            raise DataError(f"this loader's state has the keys {', '.join(keys)}")
        self._loaded = self._native.resume(dict(state)).state_after(0)
        self._place = None
        self._is_lent = False

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_native")}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self._warned = set()  # which a pickle of the first release lacks
        vars(self).update(attributes)
        self._native = self._open(self._flags)
