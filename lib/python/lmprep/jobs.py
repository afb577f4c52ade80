"""The tool's commands as functions. A flag `--some-name` is the keyword `some_name`, with its default.

tools/generate writes the keywords that follow each comment in a signature, from the options' descriptions.
"""

from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeAlias

from . import _native
from ._texts import Texts, adapted
from ._types import Path
from .chats import chat_keywords
from .reports import (
    DatasetProfile,
    LearnBpeReport,
    MergeReport,
    PreprocessReport,
    Progress,
    SelectReport,
    TokenizeReport,
    Verdict,
)

OnProgress: TypeAlias = Callable[[Progress], object] | None


def preprocess(
    *,
    on_progress: OnProgress = None,
    texts: Texts | None = None,
    valid_texts: Texts | None = None,
    test_texts: Texts | None = None,
    # Generated from the options of preprocess:
    trainpref: Path | None = None,
    validpref: Path | None = None,
    testpref: Path | None = None,
    only_source: bool = False,
    source_lang: str | None = None,
    target_lang: str | None = None,
    input_format: Literal["auto", "jsonl", "json", "csv", "tsv", "lines"] = "auto",
    json_keys: str | Iterable[str] | None = None,
    columns: str | Iterable[str] | None = None,
    where: str | None = None,
    keep: str | Iterable[str] | None = None,
    max_record_bytes: int | str = 268435456,
    align_suffix: str | None = None,
    alignfile: Path | None = None,
    srcdict: Path | None = None,
    tgtdict: Path | None = None,
    joined_dictionary: bool = False,
    thresholdsrc: int = 0,
    thresholdtgt: int = 0,
    nwordssrc: int = -1,
    nwordstgt: int = -1,
    padding_factor: int = 8,
    task: str = "translation",
    destdir: Path = "data-bin",
    dataset_impl: Literal["mmap", "lazy", "cached", "raw"] = "mmap",
    dict_only: bool = False,
    overwrite: bool = False,
    sync: bool = False,
    exact_fairseq: bool = False,
    encoding: str | None = None,
    errors: Literal["strict", "replace", "skip"] = "strict",
    line_ends: Literal["any", "lf"] = "any",
    normalize: Literal["none", "nfc", "nfd", "nfkc", "nfkd"] = "none",
    lowercase: bool = False,
    segment: Literal["spaces", "words"] = "spaces",
    subword: Path | None = None,
    subword_src: Path | None = None,
    subword_tgt: Path | None = None,
    workers: int = 0,
    kernel: str | None = None,
    memory: int | str = 0,
) -> PreprocessReport:
    """Turns text into a dictionary and datasets, as fairseq-preprocess does."""
    with adapted(locals()) as keywords:
        return _native.preprocess(**keywords)


def tokenize(
    *,
    on_progress: OnProgress = None,
    texts: Texts | None = None,
    # Generated from the options of tokenize:
    input: Path | Iterable[Path] | None = None,
    input_format: Literal["auto", "jsonl", "json", "csv", "tsv", "lines", "text"] = "auto",
    json_keys: str | Iterable[str] = "text",
    columns: str | Iterable[str] | None = None,
    prompt_key: str | None = None,
    completion_key: str | None = None,
    where: str | None = None,
    keep: str | Iterable[str] | None = None,
    max_record_bytes: int | str = 268435456,
    encoding: str | None = None,
    errors: Literal["strict", "replace", "skip"] = "strict",
    line_ends: Literal["any", "lf"] = "any",
    tokenizer_model: Path | None = None,
    vocab_file: Path | None = None,
    merge_file: Path | None = None,
    tokenizer_type: str | None = None,
    append_eod: bool = False,
    eod_token: str | None = None,
    tokenizer_hf_no_include_special_tokens: bool = False,
    add_bos: bool = False,
    special_strings: Literal["auto", "ids", "text"] = "auto",
    tiktoken_pattern: str | None = None,
    tiktoken_special_tokens: str | Iterable[str] | None = None,
    output_prefix: Path | None = None,
    output: Path | None = None,
    format: Literal["megatron", "nanogpt", "llmc", "datatrove", "olmo", "parquet"] = "megatron",
    dtype: Literal["auto", "uint16", "int32"] = "auto",
    shard_tokens: int | str | None = None,
    valid_fraction: float = 0,
    seed: int = 0,
    hold_out_by: Literal["record", "text"] = "text",
    overwrite: bool = False,
    sync: bool = False,
    workers: int = 0,
    kernel: str | None = None,
    memory: int | str = 0,
) -> TokenizeReport:
    """Turns documents into subword ids, as Megatron's preprocess_data.py does."""
    with adapted(locals()) as keywords:
        return _native.tokenize(**keywords)


def tokenize_chats(
    *,
    messages_key: str = "messages",
    chat_template: Path | None = None,
    ignore: str | Iterable[str] | None = None,
    on_progress: OnProgress = None,
    texts: Texts | None = None,
    # Generated from the options of tokenize but json_keys, columns:
    input: Path | Iterable[Path] | None = None,
    input_format: Literal["auto", "jsonl", "json", "csv", "tsv", "lines", "text"] = "auto",
    prompt_key: str | None = None,
    completion_key: str | None = None,
    where: str | None = None,
    keep: str | Iterable[str] | None = None,
    max_record_bytes: int | str = 268435456,
    encoding: str | None = None,
    errors: Literal["strict", "replace", "skip"] = "strict",
    line_ends: Literal["any", "lf"] = "any",
    tokenizer_model: Path | None = None,
    vocab_file: Path | None = None,
    merge_file: Path | None = None,
    tokenizer_type: str | None = None,
    append_eod: bool = False,
    eod_token: str | None = None,
    tokenizer_hf_no_include_special_tokens: bool = False,
    add_bos: bool = False,
    special_strings: Literal["auto", "ids", "text"] = "auto",
    tiktoken_pattern: str | None = None,
    tiktoken_special_tokens: str | Iterable[str] | None = None,
    output_prefix: Path | None = None,
    output: Path | None = None,
    format: Literal["megatron", "nanogpt", "llmc", "datatrove", "olmo", "parquet"] = "megatron",
    dtype: Literal["auto", "uint16", "int32"] = "auto",
    shard_tokens: int | str | None = None,
    valid_fraction: float = 0,
    seed: int = 0,
    hold_out_by: Literal["record", "text"] = "text",
    overwrite: bool = False,
    sync: bool = False,
    workers: int = 0,
    kernel: str | None = None,
    memory: int | str = 0,
) -> TokenizeReport:
    """Turns chats into the ids of `apply_chat_template`, with a loss mask on the assistant's turns.

    `chat_template` is a template's text, its file, or one of the tokenizer's names for one. With `prompt_key`
    and `completion_key`, both hold messages and only the completion is trained on. `texts` takes records,
    lists of messages, or a table. A record of which the template leaves something out stops the job, unless
    `ignore` has that kind of loss, such as "system" or "reasoning".
    """
    with chat_keywords(locals()) as keywords:
        return _native.tokenize(**keywords)


def learn_bpe(
    *,
    on_progress: OnProgress = None,
    texts: Texts | None = None,
    # Generated from the options of learn_bpe:
    input: Path | Iterable[Path] | None = None,
    input_format: Literal["auto", "jsonl", "json", "csv", "tsv", "lines", "text"] = "auto",
    json_keys: str | Iterable[str] = "text",
    columns: str | Iterable[str] | None = None,
    where: str | None = None,
    max_record_bytes: int | str = 268435456,
    encoding: str | None = None,
    errors: Literal["strict", "replace", "skip"] = "strict",
    line_ends: Literal["any", "lf"] = "any",
    type: Literal["byte-level", "codes"] = "byte-level",
    vocab_size: int | None = None,
    merges: int | None = None,
    min_frequency: int | None = None,
    special_tokens: str | Iterable[str] | None = None,
    like: Path | None = None,
    output: Path | None = None,
    overwrite: bool = False,
    sync: bool = False,
    workers: int = 0,
    kernel: str | None = None,
    memory: int | str = 0,
) -> LearnBpeReport:
    """Learns a BPE: a folder for AutoTokenizer as `tokenizers` would, or codes as subword-nmt would."""
    with adapted(locals()) as keywords:
        return _native.learn_bpe(**keywords)


def verify(
    path: Path,
    *,
    on_progress: OnProgress = None,
    # Generated from the options of verify:
    repair: bool = False,
    dict: Path | None = None,
    task: str | None = None,
    tokenizer_model: Path | None = None,
    workers: int = 0,
    kernel: str | None = None,
    memory: int | str = 0,
) -> list[Verdict]:
    """Checks a dataset, a pair or a directory. Damage is a verdict's `fault`, not an exception."""
    return _native.verify(**locals())


def inspect(
    path: Path,
    *,
    on_progress: OnProgress = None,
    # Generated from the options of inspect:
    top: int = 10,
    dict: Path | None = None,
    task: str | None = None,
    tokenizer_model: Path | None = None,
    workers: int = 0,
    kernel: str | None = None,
    memory: int | str = 0,
) -> list[DatasetProfile]:
    """Counts the lengths and the tokens of a dataset, a pair or a directory."""
    return _native.inspect(**locals())


def data_card(path: Path, *, on_progress: OnProgress = None, workers: int = 0) -> str:
    """Markdown that tells what a dataset holds, and how it was made, back to the raw files."""
    return _native.data_card(**locals())


def decode(
    prefix: Path,
    *,
    begin: int = 0,
    end: int | None = None,
    # Generated from the options of decode:
    ids: bool = False,
    no_marks: bool = False,
    remove_bpe: bool = False,
    origins: bool = False,
    dict: Path | None = None,
    task: str | None = None,
    tokenizer_model: Path | None = None,
    workers: int = 0,
    kernel: str | None = None,
    memory: int | str = 0,
) -> list[Any]:
    """The texts of the rows from `begin` up to `end`. A pair, or a document of several texts, is a tuple.

    With `origins`, each row is a dict with its `text`, `origin` and `metadata`, as the tool prints it.
    """
    return _native.decode(**locals())


def merge(
    prefixes: Iterable[Path],
    output: Path,
    *,
    on_progress: OnProgress = None,
    # Generated from the options of merge:
    overwrite: bool = False,
    sync: bool = False,
    workers: int = 0,
    kernel: str | None = None,
    memory: int | str = 0,
) -> MergeReport:
    """Concatenates datasets. The folder of `output` also gets their dictionary."""
    return _native.merge(**locals())


def select(
    prefixes: Path | Iterable[Path],
    output: Path | None = None,
    *,
    on_progress: OnProgress = None,
    # Generated from the options of select:
    where: str | None = None,
    min_tokens: int | str = 0,
    max_tokens: int | str | None = None,
    max_ratio: float = 0,
    filter: str | Iterable[str] | None = None,
    filter_limit: str | Iterable[str] | None = None,
    exclude: Path | Iterable[Path] | None = None,
    ngram: int = 13,
    against: Path | Iterable[Path] | None = None,
    dedup: Literal["none", "exact", "near"] = "none",
    valid_fraction: float = 0,
    split_long: int | str | None = None,
    weights: float | Iterable[float] | None = None,
    tokens: int | str | None = None,
    shuffle: bool = False,
    seed: int = 0,
    tokenizer_model: Path | None = None,
    shingle: int = 5,
    bands: int = 14,
    band_size: int = 8,
    input_format: Literal["auto", "jsonl", "json", "csv", "tsv", "lines", "text"] = "auto",
    json_keys: str | Iterable[str] | None = None,
    columns: str | Iterable[str] | None = None,
    encoding: str | None = None,
    errors: Literal["strict", "replace", "skip"] = "strict",
    line_ends: Literal["any", "lf"] = "any",
    format: str | None = None,
    dtype: Literal["auto", "uint16", "int32"] = "auto",
    shard_tokens: int | str | None = None,
    dropped: Path | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    sync: bool = False,
    workers: int = 0,
    kernel: str | None = None,
    memory: int | str = 0,
) -> SelectReport:
    """Filters, decontaminates, deduplicates, mixes, shuffles or converts the rows of datasets."""
    return _native.select(**locals())


def merge_dictionaries(
    inputs: Iterable[Path],
    output: Path,
    *,
    on_progress: OnProgress = None,
    # Generated from the options of merge_dictionaries:
    thresholdsrc: int = 0,
    nwordssrc: int = -1,
    padding_factor: int = 8,
    overwrite: bool = False,
    sync: bool = False,
    workers: int = 0,
    kernel: str | None = None,
    memory: int | str = 0,
) -> int:
    """Sums the counts, then sorts, cuts and pads. Returns the number of symbols."""
    return _native.merge_dictionaries(**locals())


def convert_dictionary(
    input: Path,
    output: Path,
    *,
    on_progress: OnProgress = None,
    # Generated from the options of convert_dictionary:
    overwrite: bool = False,
    sync: bool = False,
    workers: int = 0,
    kernel: str | None = None,
    memory: int | str = 0,
) -> int:
    """Makes a dictionary of a SentencePiece `.vocab` or a word list. Returns the number of symbols."""
    return _native.convert_dictionary(**locals())
