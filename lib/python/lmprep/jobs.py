"""The tool's commands as functions. A flag `--some-name` is the keyword `some_name`, with its default."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal, TypedDict

from . import _native
from ._types import Path
from .reports import DatasetProfile, MergeReport, PreprocessReport, Progress, TokenizeReport, Verdict

if TYPE_CHECKING:
    from typing_extensions import Unpack


class JobFlags(TypedDict, total=False):
    workers: int
    kernel: str
    memory_bytes: int
    on_progress: Callable[[Progress], object] | None


class PublishingFlags(JobFlags, total=False):
    overwrite: bool
    sync: bool


class DecodingFlags(TypedDict, total=False):
    encoding: str | None
    errors: Literal["strict", "replace", "skip"]
    line_ends: Literal["any", "lf"]


class TextFlags(DecodingFlags, total=False):
    normalize: Literal["none", "nfc", "nfd", "nfkc", "nfkd"]
    lowercase: bool
    segment: Literal["spaces", "words"]


class LimitFlags(PublishingFlags, total=False):
    thresholdsrc: int
    nwordssrc: int
    padding_factor: int


class PreprocessFlags(LimitFlags, TextFlags, total=False):
    trainpref: Path | None
    validpref: Path | None
    testpref: Path | None
    destdir: Path
    source_lang: str | None
    target_lang: str | None
    only_source: bool
    srcdict: Path | None
    tgtdict: Path | None
    joined_dictionary: bool
    thresholdtgt: int
    nwordstgt: int
    task: str
    dict_only: bool
    dataset_impl: Literal["mmap", "lazy", "cached", "raw"]
    align_suffix: str | None
    alignfile: Path | None
    exact_fairseq: bool
    subword: Path | None


class TokenizeFlags(PublishingFlags, DecodingFlags, total=False):
    input: Path | Iterable[Path]
    input_format: Literal["jsonl", "lines", "text"]
    json_keys: str | Iterable[str]
    max_record_bytes: int
    tokenizer_model: Path | None
    vocab_file: Path | None
    merge_file: Path | None
    tokenizer_type: str | None
    tokenizer_hf_no_include_special_tokens: bool
    append_eod: bool
    eod_token: str | None
    output_prefix: Path
    format: Literal["megatron", "nanogpt", "llmc"]
    shard_tokens: int
    valid_fraction: float
    seed: int
    dtype: Literal["auto", "uint16", "int32"]
    hold_out_by: Literal["record", "text"]


class ReadingFlags(JobFlags, total=False):
    dict: Path | None
    task: str | None
    tokenizer_model: Path | None


class VerifyFlags(ReadingFlags, total=False):
    repair: bool


class InspectFlags(ReadingFlags, total=False):
    top: int


def preprocess(**flags: Unpack[PreprocessFlags]) -> PreprocessReport:
    """Turns text into a dictionary and datasets, as fairseq-preprocess does."""
    return _native.preprocess(**flags)


def tokenize(**flags: Unpack[TokenizeFlags]) -> TokenizeReport:
    """Turns documents into subword ids, as Megatron's preprocess_data.py does."""
    return _native.tokenize(**flags)


def verify(path: Path, **flags: Unpack[VerifyFlags]) -> list[Verdict]:
    """Checks a dataset, a pair or a directory. Damage is a verdict's `fault`, not an exception."""
    return _native.verify(path=path, **flags)


def inspect(path: Path, **flags: Unpack[InspectFlags]) -> list[DatasetProfile]:
    """Counts the lengths and the tokens of a dataset, a pair or a directory."""
    return _native.inspect(path=path, **flags)


def merge(prefixes: Iterable[Path], output: Path, **flags: Unpack[PublishingFlags]) -> MergeReport:
    """Concatenates datasets. The folder of `output` also gets their dictionary."""
    return _native.merge(prefixes=prefixes, output=output, **flags)


def merge_dictionaries(inputs: Iterable[Path], output: Path, **flags: Unpack[LimitFlags]) -> int:
    """Sums the counts, then sorts, cuts and pads. Returns the number of symbols."""
    return _native.merge_dictionaries(inputs=inputs, output=output, **flags)


def convert_dictionary(input: Path, output: Path, **flags: Unpack[PublishingFlags]) -> int:
    """Makes a dictionary of a SentencePiece `.vocab` or a word list. Returns the number of symbols."""
    return _native.convert_dictionary(input=input, output=output, **flags)
