"""What the jobs return. The fields are those of the C++ structs, in the order of native/reports.hpp."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Message:
    text: str
    path: str  # empty if no file is concerned
    line: int  # from 1; 0 if no line is concerned

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"{place}: {self.text}" if place else self.text


@dataclass(frozen=True)
class Progress:
    phase: str
    path: str
    done_bytes: int
    total_bytes: int  # 0 if unknown


@dataclass(frozen=True)
class PhaseTime:
    name: str
    wall_seconds: float
    cpu_seconds: float


@dataclass(frozen=True)
class Timings:
    workers: int
    kernel: str
    phases: list[PhaseTime]
    wall_seconds: float
    serial_seconds: float


@dataclass(frozen=True)
class DictionaryReport:
    language: str
    path: str
    symbols: int  # special and padding symbols included
    specials: int = field(default=0, compare=False)
    padding: int = field(default=0, compare=False)


@dataclass(frozen=True)
class DatasetReport:
    language: str
    input: str
    prefix: str
    alignments: bool
    sentences: int
    tokens: int  # each </s> included
    replaced: int  # tokens that became <unk>


@dataclass(frozen=True)
class PreprocessReport:
    dictionaries: list[DictionaryReport]
    datasets: list[DatasetReport]
    warnings: list[Message]
    text_bytes: int
    text_tokens: int
    timings: Timings
    input_files: int = 0


@dataclass(frozen=True)
class TokenizedDataset:
    key: str
    held_out: bool
    prefixes: list[str]  # one, or one for each shard
    documents: int
    sentences: int
    tokens: int


@dataclass(frozen=True)
class SpecialToken:
    id: int
    text: str


@dataclass(frozen=True)
class TokenizeReport:
    datasets: list[TokenizedDataset]
    warnings: list[Message]
    skipped_records: int
    text_bytes: int
    timings: Timings
    input_files: int = 0
    text_start: list[SpecialToken] = field(default_factory=list)  # before each text, such as a BOS
    text_end: list[SpecialToken] = field(default_factory=list)
    delimiter: SpecialToken | None = None


@dataclass(frozen=True)
class PackingReport:
    """How a `PackedLoader`'s documents fit into rows. It is the same in every epoch."""

    documents: int  # without the empty ones
    overlong_documents: int
    rows: int
    tokens: int  # in the rows, without padding
    padding_tokens: int  # without the rows that fill a last batch
    lost_tokens: int  # truncated or dropped
    untrained_documents: int  # truncated to a part of which the mask trains nothing
    padding: float  # its share of the rows, from 0 to 1


@dataclass(frozen=True)
class LearnBpeReport:
    output: str
    vocab_size: int  # with the special tokens and the alphabet
    merges: int
    distinct_pieces: int
    documents: int
    document_bytes: int  # of the documents' texts
    tokens: int  # that the model makes of them
    bytes_per_token: float
    skipped_records: int
    text_bytes: int  # read in all, after decompression
    input_files: int
    warnings: list[Message]
    timings: Timings


@dataclass(frozen=True)
class MergeReport:
    sentences: int
    tokens: int


@dataclass(frozen=True)
class SelectedInput:
    name: str
    shards: int
    rows_in: int
    tokens_in: int  # with each delimiter or </s>, on both sides of a pair
    rows_out: int  # with every repetition
    tokens_out: int
    epochs: float  # tokens_out over the tokens that there were to draw from


@dataclass(frozen=True)
class DroppedRows:
    reason: str
    rows: int
    tokens: int


@dataclass(frozen=True)
class SelectedDataset:
    held_out: bool
    prefixes: list[str]  # one for each shard of each side; none in a dry run
    rows: int
    tokens: int


@dataclass(frozen=True)
class SelectReport:
    rows_in: int
    tokens_in: int
    rows_out: int  # without what was held out
    tokens_out: int
    dropped: list[DroppedRows]  # in the order of the steps
    inputs: list[SelectedInput]
    datasets: list[SelectedDataset]
    warnings: list[Message]
    timings: Timings


@dataclass(frozen=True)
class Verdict:
    prefix: str
    sentences: int
    tokens: int
    digests_checked: bool
    old_index: str  # where the old index is now, if it was repaired
    fault: Message | None
    documents: int | None  # in Megatron's layout


@dataclass(frozen=True)
class Percentile:
    percent: float
    length: int


@dataclass(frozen=True)
class LengthBin:
    shortest: int
    longest: int
    sentences: int


@dataclass(frozen=True)
class Token:
    id: int
    word: str
    count: int


@dataclass(frozen=True)
class Coverage:
    symbols: int
    known_tokens: int  # not <unk>, were the dictionary cut to this size


@dataclass(frozen=True)
class DatasetProfile:
    prefix: str
    layout: str
    dtype: str
    dictionary: str
    symbols: int
    sentences: int
    tokens: int
    length_percentiles: list[Percentile]
    length_histogram: list[LengthBin]
    alignments: bool
    unknown: int
    commonest: list[Token]
    coverage: list[Coverage]
    documents: int | None  # in Megatron's layout
    trained_tokens: int | None = None  # if there is a loss mask
