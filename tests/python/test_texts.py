"""texts= gives what the same documents give from a file."""

import itertools
import json
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import lmprep
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from subwords.texts import PROSE
from support import ROOT, visible_files

TEXTS = [*PROSE, "", "語 \U0001f600", "a\0b"] * 300
TOKENIZING = {"tokenizer_model": ROOT / "tests/subwords/models/gpt2.json", "output_prefix": "out/p"}


def tokens(**keywords):
    lmprep.tokenize(**TOKENIZING, append_eod=True, overwrite=True, **keywords)
    return visible_files(Path("out"))


def from_file(texts, key="text", **keywords):
    Path("same").write_text("".join(json.dumps({key: text}) + "\n" for text in texts))
    return tokens(input="same", json_keys=key, **keywords)


def from_database(texts):
    """Its cursor refuses any other thread than its own."""
    database = sqlite3.connect(":memory:")
    database.execute("create table texts (text)")
    database.executemany("insert into texts values (?)", [(text,) for text in texts])
    return (text for (text,) in database.execute("select text from texts order by rowid"))


FORMS = {
    "list": list,
    "cursor": from_database,
    "array": pa.array,
    "table": lambda texts: pa.table({"n": range(len(texts)), "text": texts}),
    "slice": lambda texts: pa.record_batch({"text": [None, "no", *texts, "no"]}).slice(2, len(texts)),
    "chunks": lambda texts: pa.chunked_array([texts[:5], [], texts[5:]], pa.string_view()),
    "reader": lambda texts: pa.table({"text": texts}).to_reader(100),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form(form):
    assert tokens(texts=FORMS[form](TEXTS)) == from_file(TEXTS)


def test_sliced_structs_and_lists():
    lists = [text.split(" ") for text in PROSE]
    inner = pa.StructArray.from_arrays(
        [pa.array([["no"], None, *lists], pa.large_list(pa.string()))[1:]], ["b"]
    )
    assert tokens(texts=pa.table({"a": inner[1:]}), columns="a.b") == from_file(lists, "a.b")


@pytest.mark.parametrize("widest", [0xFF, 0xFFFF, 0x10FFFF])
def test_strings_of_each_width_that_python_stores(widest):
    edges = [0x7F, 0x80, 0xFF, 0x100, 0x141, 0x7FF, 0x800, 0xD7FF, 0xE000, 0xFFFF, 0x10000, 0x10FFFF]
    others = [chr(edge) for edge in edges if edge <= widest]
    texts = ["ab " * before + other + chr(widest) * 3 for other in others for before in (0, 10, 11, 700)]
    texts += ["".join(others) * 1000, *(text[::-1] for text in texts)]
    assert tokens(texts=texts) == from_file(texts)


def test_a_lone_surrogate_obeys_errors():
    texts = ["good", "half \ud83d of it"]
    with pytest.raises(lmprep.Error, match="<texts>:2: .*invalid UTF-8"):
        tokens(texts=texts)
    for errors in "replace", "skip":
        with pytest.warns(lmprep.DataWarning):
            assert tokens(texts=texts, errors=errors) == from_file(texts, errors=errors)


@pytest.mark.parametrize("as_batches", [False, True])
@pytest.mark.parametrize("failure", [ZeroDivisionError("mine"), KeyboardInterrupt()])
def test_an_exception_comes_out_and_nothing_is_published(as_batches, failure):
    batch = pa.record_batch({"text": TEXTS})

    def items():
        yield from [batch] * 3 if as_batches else TEXTS * 3
        raise failure

    with pytest.raises(type(failure)) as raised:
        tokens(texts=pa.RecordBatchReader.from_batches(batch.schema, items()) if as_batches else items())
    assert raised.value is failure
    assert visible_files(Path("out")) == {}


def test_an_endless_iterable_ends_at_an_error():
    with pytest.raises(lmprep.Error, match="<texts>:1: the row is longer"):
        tokens(texts=itertools.repeat("four"), max_record_bytes=3)


@pytest.mark.parametrize("texts", ["one string", Path("a"), {"text": ["a"]}, ["a", None], [{"text": "a"}], 3])
def test_what_is_no_texts_is_a_type_error(texts):
    with pytest.raises(TypeError):
        tokens(texts=texts)


def test_the_main_job_takes_each_split():
    Path("train").write_text("a b\n\nc\nd\n")
    Path("valid").write_text("b a\n")
    lmprep.preprocess(
        trainpref="train", validpref="valid", testpref="valid", only_source=True, destdir="plain"
    )
    given = {"texts": iter(["a b\n", "", "c\nd"]), "valid_texts": ["b a"], "test_texts": pa.array(["b a"])}
    lmprep.preprocess(**given, only_source=True, destdir="out")
    assert visible_files(Path("out")) == visible_files(Path("plain"))
    with pytest.raises(lmprep.Error, match="either"):
        lmprep.preprocess(texts=["a"], trainpref="train", only_source=True)


def test_a_pair_from_a_table():
    Path("p.de").write_text("a b\nc\n")
    Path("p.en").write_text("d\n\n")
    table = pa.table({"translation": [{"de": "a\nb", "en": "d"}, {"de": "c", "en": ""}]})
    pair = {"source_lang": "de", "target_lang": "en"}
    lmprep.preprocess(trainpref="p", **pair, destdir="plain")
    lmprep.preprocess(texts=table, **pair, destdir="out")
    assert visible_files(Path("out")) == visible_files(Path("plain"))

    class Query:
        tables = iter([table, table.take([1, 0])])

        def __arrow_c_stream__(self, requested_schema=None):
            return next(self.tables).__arrow_c_stream__()

    for lazy in table.to_reader(), Query():
        lmprep.preprocess(texts=lazy, **pair, destdir="out", overwrite=True)
        assert visible_files(Path("out")) == visible_files(Path("plain"))
    with pytest.raises(lmprep.Error, match="no column 'translation.de'"):
        lmprep.preprocess(texts=["a"], **pair)


def test_a_dataset_in_its_current_order():
    import datasets  # here, since it takes a second

    whole = datasets.Dataset.from_dict({"n": range(len(TEXTS)), "text": TEXTS})
    dataset = whole.shuffle(seed=1).select(range(2500)).filter(lambda row: row["n"] % 3)
    expected = from_file(list(dataset["text"]))
    assert tokens(texts=dataset) == tokens(texts=dataset.with_format("numpy"), columns="text") == expected
    assert tokens(texts=dataset, where="n < 99") == from_file([r["text"] for r in dataset if r["n"] < 99])
    assert tokens(texts=dataset.to_pandas(), where="n < 99") == tokens(texts=dataset, where="n < 99")
    dataset.save_to_disk("saved", num_shards=3)
    assert tokens(input="saved") == expected
    with pytest.raises(lmprep.Error, match="'n', 'text'"):
        tokens(texts=dataset, columns="content")


@pytest.mark.parametrize("first", ["pyarrow", "global pyarrow", "lmprep"])
def test_the_module_works_beside_pyarrow(arrow_module, first):
    pq.write_table(pa.table({"text": ["a b"]}), "a.parquet")
    job = "import lmprep; lmprep.preprocess(trainpref='a.parquet', only_source=True, overwrite=True)"
    use = "import pyarrow.parquet as pq; assert pq.read_table('a.parquet').num_rows == 1"
    steps = [job, use] if first == "lmprep" else [use, job]
    if first == "global pyarrow":
        steps.insert(0, f"import sys; sys.setdlopenflags({os.RTLD_NOW | os.RTLD_GLOBAL})")
    subprocess.run([sys.executable, "-c", "\n".join([*steps, use])], check=True)
    assert Path("data-bin/dict.txt").read_text().startswith("a 1\nb 1\n")


def test_the_module_outlives_the_thread_of_the_job_that_loaded_it(arrow_module):
    """In a process of its own, since here pyarrow may have loaded the same library on the main thread."""
    pq.write_table(pa.table({"input_ids": [[1, 2, 3]]}), "a.parquet")
    jobs = "import lmprep\nfor _ in range(30): assert lmprep.verify('a.parquet')[0].tokens == 3"
    subprocess.run([sys.executable, "-c", jobs], check=True)
