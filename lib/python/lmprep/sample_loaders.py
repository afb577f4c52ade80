"""Batches of one shape: Megatron's samples for pretraining, and packed documents for fine-tuning."""

from __future__ import annotations

import numbers
import operator
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, SupportsIndex, TypedDict

from . import _native
from ._sequences import position_of
from ._types import Float32Array, Int32Array, Int64Array, Path
from .batches import BatchLoader
from .reports import PackingReport


class TokenBatch(TypedDict, total=False):
    """Megatron's arrays, of the shape (batch_size, sequence_length). A sample's are one row of them."""

    tokens: Int64Array
    labels: Int64Array  # the tokens, one ahead
    loss_mask: Float32Array  # for each label, with the dataset's own mask
    position_ids: Int64Array
    cu_seqlens: Int32Array  # on request: with the rows end to end, 0 and where each document or row ends
    dataset_id: Int64Array | int  # only in a blend: each row's place in `data`, or a sample's


class PackedBatch(TypedDict, total=False):
    """Arrays of the shape (batch_size, sequence_length), as transformers takes them."""

    input_ids: Int64Array
    labels: Int64Array  # unshifted, with -100 for no loss
    position_ids: Int64Array
    # The rest is absent with `pack=False`.
    cu_seqlens: Int32Array  # with the rows end to end, 0 and where each document or padding ends
    cu_seq_lens_q: Int32Array  # these two are the same array, under the names that FlashAttention needs
    cu_seq_lens_k: Int32Array
    max_length_q: Int32Array  # these two have no dimensions: the length of the longest document or padding
    max_length_k: Int32Array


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


class TokenLoader(BatchLoader[TokenBatch]):
    """Batches for pretraining: Megatron-Core's samples, in the order of its default sampler.

    `data` is a prefix, a list of them, or a mapping from prefixes to weights, which need `num_samples`.
    `split` has the shares of train, valid and test, as "969,30,1", and `part` chooses one. With `cache`, a
    directory, ranks share one index. `delimiter` is another name for `eod`.

    `schedule` maps the number of a sample to the weights that hold from there on, and each dataset goes on
    where it stood. `total_samples` makes the run longer than `num_samples`, and leaves its order as it is.
    """

    _open = staticmethod(_native.token_loader)
    _native: _native.TokenLoader
    _counter = "consumed_samples"

    def __init__(
        self,
        data: Path | Iterable[Path] | Mapping[Any, float],
        *,
        sequence_length: int,
        batch_size: int = 1,
        num_samples: int | None = None,
        schedule: Mapping[int, Mapping[Any, float]] | None = None,
        total_samples: int | None = None,
        split: str | None = None,
        part: Literal["train", "valid", "test"] = "train",
        seed: int = 1234,
        rank: int = 0,
        world_size: int = 1,
        eod: int | None = None,
        delimiter: int | None = None,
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
            flags["weights"] = list(map(repr, _weights_in(data)))
        if schedule is not None:
            flags["schedule"] = _changes_in(schedule)
        super().__init__(flags)

    @property
    def samples(self) -> Samples:
        """Of all ranks. As in Megatron, they may be more than `num_samples`."""
        return Samples(self)


class PackedLoader(BatchLoader[PackedBatch]):
    """Batches for fine-tuning: whole documents, packed into rows by best-fit-decreasing.

    `overlong` says what becomes of a document that is longer than a row. With `pack=False`, each document
    gets a row of its own. Rows of padding fill the last batch, unless `drop_last` is set. With `cache`, a
    directory, ranks share one packing.
    """

    _open = staticmethod(_native.packed_loader)
    _native: _native.PackedLoader
    _counter = "consumed_samples"

    def __init__(
        self,
        prefix: Path | Iterable[Path],
        *,
        sequence_length: int,
        batch_size: int = 1,
        overlong: Literal["error", "truncate", "split", "drop"] = "error",
        pack: bool = True,
        seed: int = 1234,
        shuffle: bool = True,
        rank: int = 0,
        world_size: int = 1,
        drop_last: bool = False,
        pad: int | None = None,
        delimiter: int | None = None,
        cache: Path | None = None,
    ) -> None:
        flags = _keywords_among(locals())
        if isinstance(prefix, Mapping):
            raise TypeError("PackedLoader takes a prefix or a list of them, and no weights")
        flags["data"] = _absolute_prefixes(flags.pop("prefix"))
        super().__init__(flags)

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


def _weights_in(mix: Mapping[Any, float]) -> list[float]:
    for weight in mix.values():
        if not isinstance(weight, numbers.Real):
            raise TypeError(f"a weight is a number, not {weight!r}")
    return list(map(float, mix.values()))


def _changes_in(schedule: Mapping[int, Mapping[Any, float]]) -> list[tuple[int, list[str], list[float]]]:
    if not isinstance(schedule, Mapping) or not all(
        isinstance(first, SupportsIndex) and isinstance(mix, Mapping) for first, mix in schedule.items()
    ):
        raise TypeError(
            "schedule maps the numbers of samples to weights, as in {1000: {'web': 1, 'code': 2}}"
        )
    return sorted(
        (operator.index(first), _absolute_prefixes(mix), _weights_in(mix)) for first, mix in schedule.items()
    )
