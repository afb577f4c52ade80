"""Turns text corpora into training data, and loads it as fairseq does."""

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
from .jobs import convert_dictionary, inspect, merge, merge_dictionaries, preprocess, tokenize, verify
from .loaders import Batch, Epoch, LanguageModelLoader, Loader, LoaderState, TranslationLoader

__version__ = _native.version

__all__ = [
    "Batch",
    "DataError",
    "DataWarning",
    "Dataset",
    "Dictionary",
    "Epoch",
    "Error",
    "ExistsError",
    "FileError",
    "LanguageModelLoader",
    "Loader",
    "LoaderState",
    "NotFoundError",
    "OutOfMemoryError",
    "TranslationLoader",
    "UsageError",
    "Writer",
    "convert_dictionary",
    "inspect",
    "merge",
    "merge_dictionaries",
    "preprocess",
    "tokenize",
    "verify",
]
