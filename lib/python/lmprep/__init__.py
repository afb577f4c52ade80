"""Turns text corpora into training data, and loads it for training."""

from . import _native
from ._packed_models import keeps_documents_apart
from .batches import Batches, BatchLoader, LoaderState, Span
from .data import Dataset, Dictionary, Writer
from .errors import (
    DataError,
    DataWarning,
    Error,
    ExistsError,
    FileError,
    NotFoundError,
    OutOfMemoryError,
    UsageError,
)
from .jobs import (
    convert_dictionary,
    data_card,
    decode,
    inspect,
    learn_bpe,
    merge,
    merge_dictionaries,
    preprocess,
    select,
    tokenize,
    tokenize_chats,
    verify,
)
from .loaders import Batch, Epoch, LanguageModelLoader, Loader, TranslationLoader
from .sample_loaders import PackedBatch, PackedLoader, TokenBatch, TokenLoader
from .searching import SearchMatch, search
from .tokenizer import EncodedBatch, Tokenizer

__version__ = _native.version

__all__ = [
    "Batch",
    "BatchLoader",
    "Batches",
    "DataError",
    "DataWarning",
    "Dataset",
    "Dictionary",
    "EncodedBatch",
    "Epoch",
    "Error",
    "ExistsError",
    "FileError",
    "LanguageModelLoader",
    "Loader",
    "LoaderState",
    "NotFoundError",
    "OutOfMemoryError",
    "PackedBatch",
    "PackedLoader",
    "SearchMatch",
    "Span",
    "TokenBatch",
    "TokenLoader",
    "Tokenizer",
    "TranslationLoader",
    "UsageError",
    "Writer",
    "convert_dictionary",
    "data_card",
    "decode",
    "inspect",
    "keeps_documents_apart",
    "learn_bpe",
    "merge",
    "merge_dictionaries",
    "preprocess",
    "search",
    "select",
    "tokenize",
    "tokenize_chats",
    "verify",
]
