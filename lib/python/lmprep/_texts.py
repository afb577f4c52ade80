"""What `texts=` takes, brought to the two forms of the native module: strings, or an Arrow stream."""

import importlib
import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol, TypeAlias

_KEYWORDS = ("texts", "valid_texts", "test_texts")
_ROWS_AT_ONCE = 1000
_TABLES_IN_MEMORY = (("pyarrow", "Table"), ("pyarrow", "RecordBatch"), ("polars", "DataFrame"))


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


def _wanted_columns(names: Collection[str], keys: list[str], where: str) -> list[str]:
    """Those of the keys, and those that the condition may name. All, if a key's is missing: that is reported
    with those that exist."""
    wanted = [name for name in names if any(f"{key}.".startswith(f"{name}.") for key in keys)]
    if not len(wanted) >= len({key.split(".")[0] for key in keys}) > 0 or "\\" in where:
        return list(names)
    return [name for name in names if name in wanted or re.search(rf"(?<!\w){re.escape(name)}(?!\w)", where)]


def _dataset_batches(dataset: Any, keys: list[str], where: str) -> _Batches:
    """Iterating follows a shuffle, a selection and a filter, which the table beneath does not."""
    if dataset.format["type"] == "custom":
        raise TypeError("the dataset has a transform, which its columns do not show; apply it with map()")
    dataset = dataset.select_columns(_wanted_columns(dataset.column_names, keys, where))
    tables = dataset.with_format("arrow")
    return _Batches(
        dataset.data.schema,
        lambda: (
            batch for table in tables.iter(_ROWS_AT_ONCE) for batch in table.combine_chunks().to_batches()
        ),
    )


def _gives_the_same_rows_again(table: object) -> bool:
    """A reader gives its rows once, and a lazy query may give them in another order the second time."""
    return any(_is_a(table, *kind) for kind in _TABLES_IN_MEMORY)


def _adapt(keyword: str, texts: Any, keys: list[str], where: str, is_pair: bool) -> object:
    if isinstance(texts, str | bytes | os.PathLike | Mapping):
        raise TypeError(f"{keyword} takes many strings, a table or one dataset, not a {type(texts).__name__}")
    if _is_a(texts, "datasets", "Dataset"):
        return _dataset_batches(texts, keys, where)
    if _is_a(texts, "pyarrow", "Array"):
        return importlib.import_module("pyarrow").chunked_array([texts])
    if _is_a(texts, "pandas", "DataFrame"):
        return texts[_wanted_columns(texts.columns, keys, where)]  # Arrow may refuse to convert another
    # Each side of a pair takes a pass.
    if is_pair and hasattr(texts, "__arrow_c_stream__") and not _gives_the_same_rows_again(texts):
        return importlib.import_module("pyarrow").table(texts)
    if _is_a(texts, "pyarrow", "RecordBatchReader"):
        return _Batches(texts.schema, lambda: texts)
    return texts


def _settle_list(keywords: dict[str, Any], name: str) -> list[str]:
    """The keyword may be an iterator, which can be read only once."""
    given = keywords.get(name)
    if given is None:
        return []
    keywords[name] = words = [given] if isinstance(given, str) else list(given)
    return words


@contextmanager
def adapted(given: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A job's keywords, for the time of the job."""
    keywords = dict(given)
    name = "json_keys" if keywords["columns"] is None else "columns"
    keys = _settle_list(keywords, name)
    kept = _settle_list(keywords, "keep")
    keys = [*keys, *kept] if keys else []
    where = str(keywords.get("where") or "")
    is_pair = bool(keywords.get("target_lang"))
    for keyword in _KEYWORDS:
        if keywords.get(keyword) is not None:
            keywords[keyword] = _adapt(keyword, keywords[keyword], keys, where, is_pair)
    try:
        yield keywords
    except Exception:
        for texts in map(keywords.get, _KEYWORDS):
            if isinstance(texts, _Batches) and texts.failure is not None:
                raise texts.failure from texts.failure.__cause__
        raise
