"""Batches of one shape: Megatron's samples for pretraining, and packed documents for fine-tuning."""

from __future__ import annotations

import numbers
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Generic, Literal, SupportsIndex, TypedDict

from . import _native
from ._resumable import Batches, Item, Resumable, Rows
from ._sequences import position_of
from ._types import Float32Array, Int32Array, Int64Array, Path
from .reports import PackingReport


class TokenBatch(TypedDict, total=False):
    """Megatron's arrays, of the shape (batch_size, sequence_length). A sample's are one row of them."""

    tokens: Int64Array
    labels: Int64Array  # the tokens, one ahead
    loss_mask: Float32Array
    position_ids: Int64Array
    cu_seqlens: Int32Array  # on request: with the rows end to end, 0 and where each document or row ends
    dataset_id: int  # only in a sample of a blend


class PackedBatch(TypedDict):
    """Arrays of the shape (batch_size, sequence_length), as transformers takes them."""

    input_ids: Int64Array
    labels: Int64Array  # unshifted, with -100 for no loss
    position_ids: Int64Array
    cu_seqlens: Int32Array  # with the rows end to end, 0 and where each document or padding ends


class SampleState(TypedDict):
    """A place in training. It is the same on every rank, and holds for any world size and batch size."""

    version: int
    epoch: int
    consumed_samples: int
    fingerprint: int
    files_digest: int


class SampleLoader(Resumable[SampleState], Generic[Rows]):
    """A loader that is itself a list of batches: the first epoch's, or those after a loaded state."""

    _state_type = SampleState
    _native_listed: tuple[SampleState | None, Any] | None = None  # a loaded state, and its batches

    def _batches(self) -> Batches[Rows]:
        if self._native_listed is None or self._native_listed[0] != self._loaded:
            epoch = self._loaded["epoch"] if self._loaded else 1
            self._native_listed = self._loaded, self._start_or_resume(epoch)
        return Batches(self, self._native_listed[1])

    def __len__(self) -> int:
        # This is all that the main process sees of a DataLoader with workers.
        if sys._getframe(1).f_globals.get("__name__", "").startswith("torch.utils.data"):
            self._is_lent = True
        return len(self._batches())

    def __getitem__(self, step: SupportsIndex) -> Rows:
        return self._batches()[step]

    def __iter__(self) -> Iterator[Rows]:
        return iter(self._batches())

    def track(self, batches: Iterable[Item]) -> Iterator[Item]:
        """Passes on this loader's batches from a `DataLoader`, and counts them for `state_dict`."""
        return self._batches().track(batches)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"proof": self._batches()._native.state_after(0)}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        proof = attributes.pop("proof")
        super().__setstate__(attributes)
        self._native_listed = self._loaded, self._native.resume(proof)  # which refuses other data


class Samples:
    """The samples of all ranks in order: the items of Megatron's `GPTDataset` or `BlendedDataset`."""

    def __init__(self, loader: TokenLoader) -> None:
        self._loader = loader

    def __len__(self) -> int:
        return self._loader._native.samples()

    def __getitem__(self, number: SupportsIndex) -> TokenBatch:
        return self._loader._native.sample(position_of(number, len(self)))

    def __iter__(self) -> Iterator[TokenBatch]:
        return map(self._loader._native.sample, range(len(self)))


class TokenLoader(SampleLoader[TokenBatch]):
    """Batches for pretraining: Megatron-Core's samples, in the order of its default sampler.

    `data` is a prefix, a list of them, or a mapping from prefixes to weights, which need `num_samples`.
    `split` has the shares of train, valid and test, as "969,30,1", and `part` chooses one. With `cache`, a
    directory, ranks share one index.
    """

    _open = staticmethod(_native.token_loader)
    _native: _native.TokenLoader

    def __init__(
        self,
        data: Path | Iterable[Path] | Mapping[Any, float],
        *,
        sequence_length: int,
        batch_size: int = 1,
        num_samples: int | None = None,
        split: str | None = None,
        part: Literal["train", "valid", "test"] = "train",
        seed: int = 1234,
        rank: int = 0,
        world_size: int = 1,
        eod: int | None = None,
        eod_mask_loss: bool = False,
        reset_position_ids: bool = False,
        cu_seqlens: bool = False,
        pad: int | None = None,
        mid_level_dataset_surplus: float = 0.005,
        cache: Path | None = None,
    ) -> None:
        flags = _keywords_among(locals())
        flags["data"] = _absolute_prefixes(data)
        if isinstance(data, Mapping):
            flags["weights"] = list(map(_weight_as_word, data.values()))
        if cache is not None:
            flags["cache"] = os.path.join(os.getcwd(), cache)
        super().__init__(flags, stacklevel=2)

    @property
    def samples(self) -> Samples:
        """Of all ranks. As in Megatron, they may be more than `num_samples`."""
        return Samples(self)

    def _start(self, epoch: int) -> Any:
        return self._native.batches()


class PackedLoader(SampleLoader[PackedBatch]):
    """Batches for fine-tuning: whole documents, packed into rows by best-fit-decreasing.

    Iterating gives the first epoch, or the rest of a loaded state's. `overlong` says what becomes of a
    document that is longer than a row. Rows of padding fill the last batch, unless `drop_last` is set.
    """

    _open = staticmethod(_native.packed_loader)
    _native: _native.PackedLoader

    def __init__(
        self,
        prefix: Path | Iterable[Path],
        *,
        sequence_length: int,
        batch_size: int = 1,
        overlong: Literal["error", "truncate", "split", "drop"] = "error",
        seed: int = 1234,
        shuffle: bool = True,
        rank: int = 0,
        world_size: int = 1,
        drop_last: bool = False,
        pad: int | None = None,
        delimiter: int | None = None,
    ) -> None:
        flags = _keywords_among(locals())
        if isinstance(prefix, Mapping):
            raise TypeError("PackedLoader takes a prefix or a list of them, and no weights")
        flags["data"] = _absolute_prefixes(flags.pop("prefix"))
        super().__init__(flags, stacklevel=2)

    def epoch(self, number: int) -> Batches[PackedBatch]:
        """Counted from 1. After `load_state_dict`, that state's epoch has only its remaining batches."""
        self._is_lent = True
        return Batches(self, self._start_or_resume(number))

    @property
    def report(self) -> PackingReport:
        """How the documents fit into rows."""
        return self._native.report()

    @property
    def padding(self) -> float:
        """The share of the rows that is padding, from 0 to 1."""
        return self.report.padding


def _keywords_among(variables: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in variables.items() if name not in ("self", "__class__")}


def _absolute_prefixes(data: Path | Iterable[Path]) -> list[str]:
    """So that other processes do not depend on the working directory."""
    if isinstance(data, set | frozenset):
        raise TypeError("a set has another order in each process; give the prefixes as a list")
    prefixes = [data] if isinstance(data, str | os.PathLike) else data
    return [os.path.join(os.getcwd(), prefix) for prefix in prefixes]


def _weight_as_word(weight: object) -> str:
    if not isinstance(weight, numbers.Real):
        raise TypeError(f"a weight is a number, not {weight!r}")
    return repr(float(weight))
