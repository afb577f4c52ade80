"""What the jobs return. tools/generate writes this file from the structs in lib/include/lmprep."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Message:
    text: str
    path: str  # Empty if no file is concerned.
    line: int  # From 1; 0 if no line is concerned.

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"{place}: {self.text}" if place else self.text


@dataclass(frozen=True)
class PhaseTime:
    name: str
    wall_seconds: float
    cpu_seconds: float  # Of the whole process, the kernel's share included.


# How a job ran.
@dataclass(frozen=True)
class Timings:
    workers: int
    kernel: str
    phases: list[PhaseTime]
    wall_seconds: float
    # Time in code that only one thread can run: outside parallel loops, and in a pipeline's ordered stages.
    serial_seconds: float


# The records that met the condition of `where`, and those that failed it.
@dataclass(frozen=True)
class WhereCounts:
    kept: int
    dropped: int


@dataclass(frozen=True)
class LearnBpeReport:
    output: str
    vocab_size: int  # With the special tokens and the alphabet.
    merges: int
    distinct_pieces: int
    documents: int
    document_bytes: int  # The bytes of the documents' texts, and the tokens that the model makes of them.
    tokens: int
    bytes_per_token: float
    skipped_records: int
    text_bytes: int  # Read in all, after decompression.
    input_files: int
    warnings: list[Message]
    timings: Timings
    where: WhereCounts | None  # Absent if no record was tested.


@dataclass(frozen=True)
class MergeReport:
    sentences: int
    tokens: int
    mask_readers: str  # Which trainers apply the loss mask. Empty if there is none.
    documents: int | None  # Absent for a format that has only sentences.


# How the documents fit into rows. It is the same in every epoch.
@dataclass(frozen=True)
class PackingReport:
    documents: int  # In the dataset, without the empty ones.
    overlong_documents: int
    rows: int
    tokens: int  # In the rows, without padding.
    padding_tokens: int  # Without the rows that fill a last batch.
    lost_tokens: int  # Truncated or dropped.
    untrained_documents: int  # Those that were truncated to a part of which the mask trains nothing.
    # Rows without a trained label. They are left out, and count neither as `rows` nor towards `tokens`.
    untrained_rows: int
    padding: float  # The share of the rows that is padding, from 0 to 1.


@dataclass(frozen=True)
class DictionaryReport:
    language: str
    path: str
    symbols: int  # The special and the padding ones included.
    specials: int
    padding: int


@dataclass(frozen=True)
class DatasetReport:
    language: str
    input: str
    prefix: str  # The dataset's path without `.bin` or `.idx`.
    alignments: bool
    sentences: int
    tokens: int  # One `</s>` a sentence included.
    replaced: int  # Tokens that became `<unk>`.
    where: WhereCounts | None  # Absent if no record was tested.


@dataclass(frozen=True)
class PreprocessReport:
    dictionaries: list[DictionaryReport]
    datasets: list[DatasetReport]
    warnings: list[Message]
    text_bytes: int  # Read in all, after decompression.
    text_tokens: int  # Read in all.
    timings: Timings
    input_files: int


@dataclass(frozen=True)
class DroppedRows:
    # "where", "min-tokens", "max-tokens", "max-ratio", a filter's name, "exclude", "against", "dedup-exact",
    # "dedup-near" or "weights".
    reason: str
    rows: int
    tokens: int


# Here and below, tokens include each delimiter or `</s>`, and both sides of a pair.
@dataclass(frozen=True)
class SelectedInput:
    name: str
    shards: int
    rows_in: int
    tokens_in: int
    rows_out: int  # With every repetition, and without what was held out.
    tokens_out: int
    epochs: float  # `tokens_out` over the tokens that there were to draw from.
    share: float  # Its part of the result's tokens, from 0 to 1.


@dataclass(frozen=True)
class SelectedDataset:
    held_out: bool
    prefixes: list[str]  # Paths without a suffix: one for each shard of each side. A dry run has none.
    rows: int
    tokens: int


# What one rule of a filter dropped. A row counts for the first rule that it fails.
@dataclass(frozen=True)
class FilteredRows:
    filter: str
    rule: str
    rows: int
    tokens: int


@dataclass(frozen=True)
class SelectReport:
    rows_in: int
    tokens_in: int
    rows_out: int  # Without what was held out.
    tokens_out: int
    # For each step that can drop rows and was asked for, in the order of the steps.
    dropped: list[DroppedRows]
    inputs: list[SelectedInput]
    datasets: list[SelectedDataset]  # The result, and then the held-out rows if they were asked for.
    warnings: list[Message]
    timings: Timings
    mask_readers: str  # Which trainers apply the loss mask. Empty if there is none.
    filtered: list[FilteredRows]  # For each rule of the filters.
    split_rows: int  # The documents that `split_long` cut, and the pieces that they became.
    split_pieces: int


@dataclass(frozen=True)
class TokenizedDataset:
    key: str
    held_out: bool
    prefixes: list[str]  # Paths without their suffixes: one, or one for each shard.
    documents: int
    sentences: int  # Megatron calls them sequences.
    tokens: int


# A token that the job added to the texts.
@dataclass(frozen=True)
class SpecialToken:
    id: int
    text: str


@dataclass(frozen=True)
class TokenizeReport:
    datasets: list[TokenizedDataset]
    warnings: list[Message]
    skipped_records: int
    text_bytes: int  # Read in all, after decompression.
    timings: Timings
    input_files: int
    text_start: list[SpecialToken]  # What the tokenizer put before each text, such as a BOS, and after it.
    text_end: list[SpecialToken]
    delimiter: SpecialToken | None
    mask_readers: str  # Which trainers apply the loss mask. Empty if there is none.
    where: WhereCounts | None  # Absent if no record was tested.


@dataclass(frozen=True)
class Percentile:
    percent: float
    length: int  # By nearest rank; 0 and 100 give the extremes.


@dataclass(frozen=True)
class LengthBin:
    shortest: int
    longest: int
    sentences: int


@dataclass(frozen=True)
class Token:
    id: int
    word: str  # Empty without a dictionary.
    count: int


@dataclass(frozen=True)
class Coverage:
    symbols: int
    known_tokens: int  # Not `<unk>`, were the dictionary cut to this size.


@dataclass(frozen=True)
class DatasetProfile:
    prefix: str
    layout: str
    dtype: str
    dictionary: str  # Its path, if there is one.
    symbols: int
    sentences: int
    tokens: int
    length_percentiles: list[Percentile]
    length_histogram: list[LengthBin]
    alignments: bool  # Alignments hold positions, not ids, and have none of the following.
    unknown: int
    commonest: list[Token]
    coverage: list[Coverage]
    # In Megatron's format, whose `dictionary` is a tokenizer, and which has no `unknown` or `coverage`.
    documents: int | None
    trained_tokens: int | None  # If there is a loss mask: the tokens that it trains on.


@dataclass(frozen=True)
class Progress:
    phase: str
    path: str
    done_bytes: int
    total_bytes: int  # 0 if unknown.


@dataclass(frozen=True)
class Verdict:
    prefix: str
    sentences: int
    tokens: int
    digests_checked: bool
    old_index: str  # Where the old index is now, if it was repaired.
    fault: Message | None
    documents: int | None  # In Megatron's format.
