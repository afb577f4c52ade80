"""--where keeps the records that pyarrow's filter keeps."""

import csv
import gzip
import io
import json
import math
import operator
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from source.forms import TINY_CHUNKS
from source.test_tables import TOKENIZE, feather, ipc, jsonl, parquet
from support import read_words

pytestmark = pytest.mark.usefixtures("arrow_module")

PREPROCESS = "preprocess --only-source --destdir out --overwrite --trainpref"
OPERATORS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
WORDS = ["", "en", "de", "EN", "é", "日本", "it's", 'a "b"', "a\\b", "x and y"]
# A column's type, its values, and further ones for conditions.
COLUMNS = {
    "small": (pa.int8(), [-128, -1, 0, 3, 127], [2, 2.5, -300, 3.0]),
    "large": (pa.int64(), [-(2**63), -1, 2**53, 2**53 + 1, 2**63 - 2, 2**63 - 1], [2**53 + 2]),
    "unsigned": (pa.uint64(), [0, 5, 2**63, 2**64 - 2, 2**64 - 1], [2**63 + 1]),
    "count": (pa.uint32(), [0, 7, 2**31, 2**32 - 1], [8]),
    "single": (pa.float32(), [-1.5, 0.1, 0.7, 3.0, math.nan, math.inf], [3, 0.5]),
    "double": (pa.float64(), [-math.inf, -1e300, 0.1, 0.7, 3.0, math.nan], [3, 1e-300]),
    "flag": (pa.bool_(), [False, True], []),
    "word": (pa.string(), WORDS, ["e", "zz"]),
    "coded": (pa.dictionary(pa.int8(), pa.string()), WORDS, ["e"]),
    "meta.score": (pa.int32(), [-2, 0, 1, 2], [0.5]),
    "meta.name": (pa.large_string(), WORDS, []),
}


def random_table(rng, rows=60):
    """Values come in runs, so that the statistics rule out many row groups."""
    columns = {"text": pa.array([f"r{row}" for row in range(rows)])}
    for key, (kind, values, _) in COLUMNS.items():
        drawn = []
        while len(drawn) < rows:
            drawn += [rng.choice([*values, None])] * rng.choice([1, 1, 2, 9])
        columns[key] = pa.array(drawn[:rows], kind)
    members = [columns.pop("meta.score"), columns.pop("meta.name")]
    absent = pa.array([rng.random() < 0.1 for _ in range(rows)])
    return pa.table(columns | {"meta": pa.StructArray.from_arrays(members, ["score", "name"], mask=absent)})


def spelled(value):
    return json.dumps(value, ensure_ascii=False)


def random_comparison(rng, keys, table):
    """Its text, and pyarrow's expression. There, `not in` keeps nulls unless it is told otherwise."""
    key = rng.choice(keys)
    _, stored, further = COLUMNS[key]
    values = [value for value in stored + further if not isinstance(value, float) or math.isfinite(value)]
    kind = pa.uint64() if key == "unsigned" else None
    field = pc.field(key) if key in table.column_names else pc.field(*key.split("."))
    name = rng.choice([*OPERATORS, "in", "not in"])
    if name in OPERATORS:
        value = rng.choice(values)
        return f"{key} {name} {spelled(value)}", OPERATORS[name](field, pa.scalar(value, kind))
    some = rng.choices(values, k=rng.randint(1, 3))
    found = field.isin(pa.array(some, kind))
    return f"{key} {name} {spelled(some)}", found if name == "in" else ~found & field.is_valid()


def as_csv(rows):
    """A null is an empty cell."""
    writer = csv.DictWriter(out := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


def kept(lmprep, name, condition, flags="", before=""):
    lmprep([*f"{before} {PREPROCESS} {name} {flags}".split(), "--where", condition])
    return read_words(lmprep.folder / "out")


@pytest.mark.parametrize("form", ["parquet", "arrow", "jsonl", "json", "csv"])
@pytest.mark.parametrize("seed", range(3))
def test_random_conditions_equal_pyarrows_filter(lmprep, form, seed):
    rng = random.Random(f"{form} {seed}")
    table = random_table(rng)
    keys = list(COLUMNS)
    if form not in ("parquet", "arrow"):  # a text has only doubles
        table = table.drop_columns("single")
        keys.remove("single")
    if form == "csv":  # which cannot tell a null from an empty string
        table = table.flatten()
        for key in "word", "coded", "meta.name":
            table = table.drop_columns(key).append_column(key, table[key].cast(pa.string()).fill_null(""))
    rows = table.to_pylist()
    written = {
        "parquet": parquet(table, row_group_size=4),
        "arrow": ipc(table),
        "jsonl": jsonl(rows),
        "json": json.dumps(rows, indent=1),
        "csv": as_csv(rows),
    }
    lmprep.write({f"a.{form}": written[form]})
    for _ in range(25):
        texts, expressions = zip(
            *(random_comparison(rng, keys, table) for _ in range(rng.choice([1, 1, 2]))), strict=True
        )
        expected = table
        for expression in expressions:
            expected = expected.filter(expression)
        condition = " and ".join(texts)
        if len(expected) == 0:
            lmprep.fails([*f"{PREPROCESS} a.{form}".split(), "--where", condition], "no record meets")
            continue
        assert kept(lmprep, f"a.{form}", condition) == expected["text"].to_pylist(), condition
        manifest = json.loads((lmprep.folder / "out/.lmprep/train.json").read_text())
        assert manifest["where"] == {"kept": len(expected), "dropped": len(table) - len(expected)}
        assert manifest["options"]["where"] == condition


@pytest.mark.parametrize(
    "values",
    [
        pa.array([Decimal("-0.10"), Decimal("0.10"), Decimal("2.50"), None], pa.decimal128(9, 2)),
        pa.array([Decimal("-0.10"), Decimal("0.10"), Decimal("2.50"), None], pa.decimal256(50, 2)),
        pa.array([-0.125, 0.125, 2.5, None]).cast(pa.float16()),
        pa.array([-1, 1, 3, None]).dictionary_encode(),
        pa.array(["-1", "1", "2.6", "null"], pa.json_()),
    ],
    ids=lambda values: str(values.type),
)
@pytest.mark.parametrize("write", [parquet, feather])
def test_other_kinds_of_numbers(lmprep, values, write):
    lmprep.write({"a": write(pa.table({"text": list("abcd"), "n": values}))})
    assert kept(lmprep, "a", "n >= 0.1 and n < 2.5") == ["b"]


RECORDS = [{"text": f"w{n}", "n": n, "lang": "de" if n % 3 else "en"} for n in range(200)]
CONDITION = "n >= 90 and n < 150 and lang == 'en'"
CHOSEN = [record for record in RECORDS if 90 <= record["n"] < 150 and record["lang"] == "en"]
FILES = {
    "a.jsonl": jsonl(RECORDS),
    "a.json": json.dumps(RECORDS, indent=1),
    "a.csv": as_csv(RECORDS),
    "a.jsonl.gz": gzip.compress(jsonl(RECORDS).encode()),
    "a.parquet": parquet(pa.Table.from_pylist(RECORDS)),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("before", ["", "cluster --local --shards 5"])
@pytest.mark.parametrize(
    "job",
    [
        f"{TOKENIZE} --valid-fraction 0.3 --output-prefix OUT/p --input",
        "learn-bpe --merges 5 --output OUT --input",
        "preprocess --only-source --destdir OUT --trainpref",
    ],
    ids=["tokenize", "learn-bpe", "preprocess"],
)
def test_each_job_gives_what_the_kept_records_give(lmprep, job, before, name):
    lmprep.write(FILES | {"chosen.jsonl": jsonl(CHOSEN)})
    lmprep(f"{job.replace('OUT', 'expected')} chosen.jsonl")
    done = lmprep(f'{before} {job.replace("OUT", "out")} {name} --where "{CONDITION}" {TINY_CHUNKS}')
    assert lmprep.files() == lmprep.files("expected")
    assert "--where kept 20 of 200 records\n" in done.stdout
    assert "--where" not in done.stderr


def test_row_groups_that_fail_are_not_read(lmprep):
    data = bytearray(parquet(pa.Table.from_pylist(RECORDS), row_group_size=50))
    footer = pq.read_metadata(pa.BufferReader(data))
    for group in (0, 3):
        for column in map(footer.row_group(group).column, range(3)):
            begin, size = column.dictionary_page_offset, column.total_compressed_size
            data[begin : begin + size] = bytes(size)
    lmprep.write({"a": data})
    assert kept(lmprep, "a", CONDITION) == [record["text"] for record in CHOSEN]
    lmprep.fails(f"{PREPROCESS} a --where 'n >= 49'", "cannot be read")


@pytest.mark.parametrize("before", ["", "cluster --local --shards 3"])
@pytest.mark.parametrize("write", [jsonl, lambda rows: parquet(pa.Table.from_pylist(rows))])
def test_only_kept_records_need_a_text_and_errors_keep_their_lines(lmprep, write, before):
    lmprep.write({"a": write([r | {"text": None} if r["n"] in (3, 91, 120) else r for r in RECORDS])})
    lmprep.fails(f'{before} {TOKENIZE} --output-prefix out/p --input a --where "{CONDITION}"', "a:121: error")


@pytest.mark.parametrize("before", ["", "cluster --local --shards 4"])
@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl"])
def test_pairs_stay_together(lmprep, name, before):
    rows = [{"translation": {"de": f"d{n}", "en": f"e{n}"}, "n": n % 50} for n in range(200)]
    lmprep.write({"a.parquet": parquet(pa.Table.from_pylist(rows)), "a.jsonl": jsonl(rows)})
    lmprep(
        f"{before} preprocess -s de -t en --input-format jsonl --trainpref {name} --destdir out --where n<9"
    )
    for side in ("de", "en"):
        lines = read_words(lmprep.folder / "out", f"train.de-en.{side}", f"dict.{side}.txt")
        assert lines == [row["translation"][side] for row in rows if row["n"] < 9]


def test_what_could_shift_pairs_is_refused(lmprep):
    lmprep.write({"a.de": jsonl(RECORDS), "a.en": jsonl(RECORDS[::-1]), "a.align": "0-0\n" * 200})
    pair = "preprocess -s de -t en --input-format jsonl --json-keys text text --trainpref a --where n<9"
    lmprep.fails(pair, "could shift the pairs", status=2)
    lmprep.fails(f"{pair} --align-suffix align", "alignments", status=2)


@pytest.mark.parametrize("flags", ["", "--errors skip"])
@pytest.mark.parametrize("before", ["", "cluster --local --shards 3"])
@pytest.mark.parametrize("name", ["a.jsonl", "empty.gz a.jsonl.gz", "a.parquet"])
@pytest.mark.parametrize(
    "condition", ["lnag != 'en'", "n == '3'", "n < 0 and lang > 1", "n.x == 1", "n == true"]
)
def test_a_wrong_key_or_type_is_an_error(lmprep, condition, name, before, flags):
    lmprep.write(FILES | {"empty.gz": gzip.compress(b"\n" * 9)})
    lmprep.fails(
        f'{before} {TOKENIZE} --output-prefix out/p --input {name} --where "{condition}" {flags}', "--where"
    )
    assert not lmprep.files()


@pytest.mark.parametrize("before", ["", "cluster --local --shards 7"])
def test_only_the_first_record_must_have_the_key(lmprep, before):
    rows = [{"text": f"w{n}"} | ({"n": n} if n % 40 == 0 else {}) for n in range(200)]
    lmprep.write(
        {"in/a.jsonl": jsonl(rows), "in/b.jsonl": jsonl(rows[1:]), "c.jsonl": "\n" + jsonl(rows[1:])}
    )
    flags = f"--input-format jsonl {TINY_CHUNKS}"
    lmprep.fails(
        f"{before} {PREPROCESS} c.jsonl {flags} --destdir other --where n!=0", "c.jsonl:2: error", "'n'"
    )
    assert kept(lmprep, "in/*", "n != 0", flags, before) == ["w40", "w80", "w120", "w160"] * 2


def test_errors_skip_drops_a_record_of_another_type(lmprep):
    lmprep.write(
        {"a.jsonl": jsonl([{"text": "a", "n": 1}, {"text": "b", "n": "n/a"}, {"text": "c", "n": 2}])}
    )
    lmprep.fails(f"{PREPROCESS} a.jsonl --input-format jsonl --where n>0", "a.jsonl:2: error", "'n/a'")
    assert kept(lmprep, "a.jsonl", "n > 0", "--input-format jsonl --errors skip") == ["a", "c"]


@pytest.mark.parametrize("before", ["", "cluster --local --shards 2"])
def test_keeping_nothing_is_refused(lmprep, before):
    lmprep.write(FILES)
    done = lmprep.fails(f"{before} {TOKENIZE} --output-prefix out/p --input a.parquet --where n<0")
    assert "no record meets the condition" in done.stderr
    assert "is empty" not in done.stderr


@pytest.mark.parametrize("before", ["", "cluster --local --shards 2"])
def test_skipping_every_record_is_refused(lmprep, before):
    lmprep.write({"a.jsonl": '{"text": "a"\n' * 50})
    lmprep.fails(f"{before} {PREPROCESS} a.jsonl --errors skip", "every record is invalid")


def test_plain_text_has_no_keys(lmprep):
    lmprep.write({"a.txt": "one\n"})
    lmprep.fails(f"{PREPROCESS} a.txt --where n>0", "plain text", status=2)
    lmprep.fails(
        f"{TOKENIZE} --output-prefix p --input a.txt --input-format lines --where n>0", "plain text", status=2
    )


@pytest.mark.parametrize(
    ("condition", "advice"),
    [
        ("", "is empty"),
        (" ", "needs a key"),
        ("n = 1", "== != <"),
        ("lang == en", "double quotes"),
        ("n == 1 or n == 2", "there is no 'or'"),
        ("n == 1 and", "at its end"),
        ("n == 1 n == 2", "needs 'and'"),
        ("n == null", "a null fails"),
        ("n == nan", "needs a number"),
        ("n == True", "lower case"),
        ("n == [1]", "goes with 'in'"),
        ("n in 1", "needs a list"),
        ("n in []", "needs a number"),
        ("n in [1, 'a']", "same type"),
        ("n in [1)", "']'"),
        ("lang == 'en", "closing quote"),
        (r"lang == '\n'", "any other character"),
    ],
)
def test_a_malformed_condition_is_explained(lmprep, condition, advice):
    lmprep.write(FILES)
    lmprep.fails([*f"{PREPROCESS} a.parquet".split(), "--where", condition], "--where", advice, status=2)


def test_a_second_condition_does_not_replace_the_first(lmprep):
    lmprep.write(FILES)
    lmprep.fails(f"{PREPROCESS} a.parquet --where n>5 --where n<9", "--where", "once", status=2)


def test_spellings(lmprep):
    lmprep.write(
        {"a": parquet(pa.table({"text": list("abc"), "best answer": ["it's", "x", "y"], "in": [1, 2, 3]}))}
    )
    assert kept(lmprep, "a", "'best answer'in('it\\'s',\"y\",)and\nin<=+1e0") == ["a"]


@pytest.mark.parametrize("flags", ["--where n==0", "--errors skip"])
def test_chunks_that_keep_nothing_take_no_place(lmprep, flags):
    rows = [{"text": None if n % 3 else f"w{n} " * (n % 5 + 1), "n": n % 3} for n in range(3000)]
    lmprep.write({"a.jsonl": jsonl(rows)})
    lmprep(f"{PREPROCESS} a.jsonl --input-format jsonl {flags} {TINY_CHUNKS}")
    assert read_words(lmprep.folder / "out") == [row["text"].strip() for row in rows[::3]]


def test_cells(lmprep):
    lmprep.write({"a.csv": "id;text\n007;a\n7;b\n 7.0 ;c\n;d\n", "b.tsv": "a\tx\t0.5\nb\ty\t1.5\n"})
    assert kept(lmprep, "a.csv", "id == 7") == ["a", "b", "c"]
    assert kept(lmprep, "a.csv", "id in ['007', '']") == ["a", "d"]
    assert kept(lmprep, "b.tsv", "3 > 1", "--columns 1") == ["b"]
    lmprep.fails(f"{PREPROCESS} a.csv --where text>1", "a.csv:2: error", "the string 'a'")
    lmprep.fails(f"{PREPROCESS} a.csv --where di>1", "no column 'di'")
    lmprep.fails(f"{PREPROCESS} b.tsv --columns 1 --where 4>1", "no column '4'")


def test_skipping_is_not_advised_for_a_condition_of_the_wrong_type(lmprep):
    lmprep.write({"a.jsonl": jsonl([{"text": "a", "n": n} for n in (None, None, 1)])})
    assert "--errors skip" not in lmprep.fails(f"{PREPROCESS} a.jsonl --where n==true", "a.jsonl:3:").stderr


def test_kept_shards_of_a_pair(lmprep):
    rows = [{"translation": {"de": f"d{n}", "en": f"e{n}"}, "n": n} for n in range(90)]
    lmprep.write({"a.parquet": parquet(pa.Table.from_pylist(rows))})
    job = "preprocess -s de -t en --trainpref a.parquet --destdir out --where n>=40"
    lmprep(f"cluster --local --shards 3 --keep-shards {job}")
    assert lmprep("decode out/train").stdout.splitlines() == [f"d{n}\te{n}" for n in range(40, 90)]
