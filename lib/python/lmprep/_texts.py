"""What `texts=` takes, brought to the two forms of the native module: strings, or an Arrow stream."""

import importlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol, TypeAlias

_KEYWORDS = ("texts", "valid_texts", "test_texts")
_ROWS_AT_ONCE = 1000


class ArrowStream(Protocol):
    """A table of pyarrow, pandas, Polars or DuckDB, or anything else with Arrow's PyCapsule interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


# Any stands for the rows of a datasets.Dataset. All other iterables must give strings.
Texts: TypeAlias = Iterable[Any] | ArrowStream


class _Batches:
    """A stream of the batches that Python code makes. Only text crosses Arrow's C interface, so an exception
    of that code is kept here, to be raised once the job has failed."""

    def __init__(self, schema: Any, batches: Callable[[], Iterable[Any]]) -> None:
        self._schema = schema
        self._batches = batches
        self.failure: BaseException | None = None

    def _watched(self) -> Iterator[Any]:
        try:
            yield from self._batches()
        except GeneratorExit:
            raise
        except BaseException as failure:
            self.failure = failure
            raise

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        reader = importlib.import_module("pyarrow").RecordBatchReader
        return reader.from_batches(self._schema, self._watched()).__arrow_c_stream__(requested_schema)


def _is_a(value: object, module: str, name: str) -> bool:
    """Imports nothing: whoever has such a value has imported its module."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _dataset_batches(dataset: Any, keys: list[str]) -> _Batches:
    """Iterating follows a shuffle, a selection and a filter, which the table beneath does not."""
    if dataset.format["type"] == "custom":
        raise TypeError("the dataset has a transform, which its columns do not show; apply it with map()")
    wanted = [name for name in dataset.column_names if any(f"{key}.".startswith(f"{name}.") for key in keys)]
    # A missing column is reported with all that exist.
    if len(wanted) >= len({key.split(".")[0] for key in keys}) > 0:
        dataset = dataset.select_columns(wanted)
    tables = dataset.with_format("arrow")
    return _Batches(
        dataset.data.schema,
        lambda: (
            batch for table in tables.iter(_ROWS_AT_ONCE) for batch in table.combine_chunks().to_batches()
        ),
    )


def _reader_batches(reader: Any) -> _Batches:
    unread = [reader]

    def batches() -> Any:
        if not unread:
            raise ValueError(
                "a reader can be read only once, but a pair takes two passes; give its read_all()"
            )
        return unread.pop()

    return _Batches(reader.schema, batches)


def _adapt(keyword: str, texts: object, keys: list[str]) -> object:
    if isinstance(texts, str | bytes | os.PathLike | Mapping):
        raise TypeError(f"{keyword} takes many strings, a table or one dataset, not a {type(texts).__name__}")
    if _is_a(texts, "datasets", "Dataset"):
        return _dataset_batches(texts, keys)
    if _is_a(texts, "pyarrow", "RecordBatchReader"):
        return _reader_batches(texts)
    if _is_a(texts, "pyarrow", "Array"):
        return importlib.import_module("pyarrow").chunked_array([texts])
    return texts


@contextmanager
def adapted(given: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A job's keywords, for the time of the job."""
    keywords = dict(given)
    name = "json_keys" if keywords["columns"] is None else "columns"
    keys = [keywords[name]] if isinstance(keywords[name], str) else list(keywords[name] or ())
    if keywords[name] is not None:
        keywords[name] = keys  # it may have been an iterator
    for keyword in _KEYWORDS:
        if keywords.get(keyword) is not None:
            keywords[keyword] = _adapt(keyword, keywords[keyword], keys)
    try:
        yield keywords
    except Exception:
        for texts in map(keywords.get, _KEYWORDS):
            if isinstance(texts, _Batches) and texts.failure is not None:
                raise texts.failure from texts.failure.__cause__
        raise
