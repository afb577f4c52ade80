"""Turns text corpora into training data, and loads it for training."""

from . import _native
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
from .loaders import Batch, Epoch, LanguageModelLoader, Loader, LoaderState, TranslationLoader
from .sample_loaders import PackedBatch, PackedLoader, SampleState, TokenBatch, TokenLoader
from .tokenizer import EncodedBatch, Tokenizer

__version__ = _native.version

__all__ = [
    "Batch",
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
    "SampleState",
    "TokenBatch",
    "TokenLoader",
    "Tokenizer",
    "TranslationLoader",
    "UsageError",
    "Writer",
    "convert_dictionary",
    "decode",
    "inspect",
    "learn_bpe",
    "merge",
    "merge_dictionaries",
    "preprocess",
    "select",
    "tokenize",
    "tokenize_chats",
    "verify",
]
