"""Parquet and Arrow, as pyarrow writes them, give what the same documents give as JSON Lines or as text."""

import gzip
import io
import json
import random

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from source.forms import RUN, TINY_CHUNKS, flip, read, tar, zip_of
from subwords.texts import PROSE
from support import ROOT, SAMPLES, Tool, read_words

pytestmark = pytest.mark.usefixtures("arrow_module")

TOKENIZE = f"tokenize --tokenizer-model {ROOT}/tests/subwords/models/gpt2.json --append-eod --overwrite"
TEXTS = [*PROSE, "", "a\0b", "short", "line\r\nends\n"] * 6


def parquet(table, **options):
    pq.write_table(table, out := io.BytesIO(), **{"row_group_size": 7} | options)
    return out.getvalue()


def ipc(table, new=pa.ipc.new_stream, compression=None):
    with new(
        out := io.BytesIO(), table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)
    ) as writer:
        writer.write_table(table, max_chunksize=7)
    return out.getvalue()


def feather(table):
    return ipc(table, pa.ipc.new_file, "lz4")


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def tokens(lmprep, inputs, before="", **options):
    lmprep(f"{before} {TOKENIZE} --output-prefix out/p --input {inputs}", **options)
    return lmprep.files()


def expected_tokens(lmprep, rows, flags=""):
    lmprep.write({"same.jsonl": jsonl(rows)})
    return tokens(lmprep, f"same.jsonl {flags}")


@pytest.mark.parametrize("write", [parquet, ipc, feather])
@pytest.mark.parametrize(
    "kind",
    [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.dictionary(pa.int8(), pa.string())],
    ids=str,
)
def test_every_kind_of_string(lmprep, write, kind):
    lmprep.write({"a": write(pa.table({"id": range(len(TEXTS)), "text": pa.array(TEXTS, kind)}))})
    expected = expected_tokens(lmprep, [{"text": text} for text in TEXTS])
    assert tokens(lmprep, "a") == tokens(lmprep, f"a {TINY_CHUNKS}") == expected


@pytest.mark.parametrize("write", [ipc, feather])
@pytest.mark.parametrize("kind", [pa.ListViewArray, pa.LargeListViewArray])
def test_list_views_may_overlap_and_come_in_any_order(lmprep, write, kind):
    views = kind.from_arrays([3, 0, 1, 2, 0] * 3, [2, 3, 0, 2, 1] * 3, pa.array(PROSE[:5]))
    table = pa.table({"text": views})
    lmprep.write({"a": write(table)})
    assert tokens(lmprep, "a") == expected_tokens(lmprep, table.to_pylist())


def as_json(values, storage=None):
    return pa.array([json.dumps(value, indent=1) for value in values], pa.json_(storage or pa.string()))


def parquet_without_arrows_schema(table):
    """As DuckDB and others write it, with only Parquet's own types."""
    return parquet(table, store_schema=False)


@pytest.mark.parametrize("write", [parquet, parquet_without_arrows_schema, ipc, feather])
@pytest.mark.parametrize("storage", [pa.string(), pa.large_string()], ids=str)
def test_the_json_type_gives_its_values(lmprep, write, storage):
    texts = [*TEXTS, 'a "quoted" \\ é 😀', ["a list", "of texts"]]
    rows = [
        {"text": text, "doc": {"n": 1, "body": text}, "meta": {"doc": {"body": text}}, "parts": [str(text)]}
        for text in texts
    ]
    columns = {key: as_json([row[key] for row in rows], storage) for key in ("text", "doc")}
    columns["meta"] = pa.StructArray.from_arrays([columns["doc"]], ["doc"])
    columns["parts"] = pa.ListArray.from_arrays(range(len(rows) + 1), as_json(map(str, texts), storage))
    lmprep.write({"a": write(pa.table(columns))})
    keys = "text doc.body meta.doc.body parts"
    assert tokens(lmprep, f"a --columns {keys}") == expected_tokens(lmprep, rows, f"--json-keys {keys}")


@pytest.mark.parametrize(
    ("value", "cause"),
    [("7", "a number"), ("null", "null"), (None, "null"), ("bare", "JSON"), ('"\\ud83d"', "surrogate")],
)
def test_a_json_value_that_is_no_text_is_named_or_skipped(lmprep, value, cause):
    lmprep.write({"a": parquet(pa.table({"text": pa.array(['"a\\tb"', value, '"c"'], pa.json_())}))})
    lmprep.fails(f"{RUN} a", "a:2: error", cause)
    assert read(lmprep, "a --errors skip") == ["a b", "c"]


def test_one_row_group_is_read_ahead_and_its_first_fault_is_named(lmprep):
    rows = [f"row {i}" for i in range(3000)]
    options = {"row_group_size": 3000, "compression": "none", "use_dictionary": False}
    options |= {"data_page_size": 100, "write_batch_size": 10, "write_page_checksum": True}
    lmprep.write({"a": parquet(pa.table({"text": rows}), **options)})
    assert read(lmprep, f"a {TINY_CHUNKS}") == rows
    data = parquet(pa.table({"text": [*rows[:1000], None, *rows[1000:]]}), **options)
    lmprep.write({"a": flip(data, data.rindex(b"row 2504"))})
    lmprep.fails(f"{RUN} a {TINY_CHUNKS}", "a:1001: error", "null")
    lmprep.fails(f"{RUN} a {TINY_CHUNKS} --errors skip", "a: error", "checksum")


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "zstd", "lz4"])
def test_every_codec(lmprep, codec):
    table = pa.table({"text": ["a b", "c"] * 20})
    lmprep.write({"a": parquet(table, compression=codec, data_page_version="2.0", write_page_checksum=True)})
    assert read(lmprep, "a") == ["a b", "c"] * 20


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("dictionary", [False, True])
def test_snappy_pages_of_every_kind(lmprep, version, dictionary):
    """Prose has short copies, runs have copies that overlap, and noise has long literals."""
    noise = random.Random(1).randbytes(3000).hex()
    texts = [*PROSE, "-" * 999, "ab" * 500, "a phrase of some forty bytes comes again. " * 50, noise] * 3
    rows = [{"text": [text, text[:9]]} for text in texts]
    options = {"data_page_version": version, "use_dictionary": dictionary, "data_page_size": 2000}
    lmprep.write({"a": parquet(pa.Table.from_pylist(rows), row_group_size=50, write_batch_size=4, **options)})
    assert tokens(lmprep, "a") == expected_tokens(lmprep, rows)


def test_a_damaged_snappy_page_is_refused(lmprep):
    data = parquet(pa.table({"text": ["start" + "ab" * 500]}), write_statistics=False)
    copy = data.index(b"startab") + len("startab")
    lmprep.write({"a": data[: copy + 1] + b"\xff\xff" + data[copy + 3 :]})  # from before the page's start
    lmprep.fails(f"{RUN} a", "a: error", "Snappy")


@pytest.mark.parametrize("write", [parquet, ipc, feather])
@pytest.mark.parametrize("errors", ["strict", "skip"])
def test_nested_columns_and_nulls_at_each_level(lmprep, write, errors):
    pick = random.Random(1)

    def maybe(value):
        return None if errors == "skip" and pick.random() < 0.1 else value

    rows = [
        {
            "meta": maybe({"n": 1, "deep": maybe({"title": maybe(text), "other": "no"})}),
            "a.b": text[::-1],
            "parts": maybe([maybe(part) for part in text.split(" ")[:3] if part]),
        }
        for text in TEXTS
    ]
    keys = f"meta.deep.title parts a.b --errors {errors}"
    lmprep.write({"a": write(pa.Table.from_pylist(rows))})
    assert tokens(lmprep, f"a --columns {keys}") == expected_tokens(lmprep, rows, f"--json-keys {keys}")


def test_files_of_all_kinds_make_one_input(lmprep):
    table = pa.table({"text": TEXTS})
    rows = table.to_pylist()
    empty = table.slice(0, 0)
    lmprep.write({"1": parquet(table), "2": jsonl(rows), "3": gzip.compress(ipc(table)), "4": parquet(empty)})
    lmprep.write({"5.tar": tar([("p", parquet(table))]), "6": ipc(empty), "7": feather(empty)})
    assert tokens(lmprep, "1 2 3 4 5.tar/p 6 7 -", stdin=ipc(table)) == expected_tokens(lmprep, rows * 5)


@pytest.mark.parametrize("shards", [2, 5, 40])
def test_shards_divide_row_groups(lmprep, shards):
    table = pa.table({"text": TEXTS})
    lmprep.write({"a": parquet(table), "b": ipc(table)})
    sharded = tokens(lmprep, "a b", before=f"cluster --local --shards {shards}")
    assert sharded == expected_tokens(lmprep, table.to_pylist() * 2)
    lmprep(f"cluster --local --shards 2 --keep-shards {TOKENIZE} --output-prefix kept/p --input a")
    sizes = [len(data) for name, data in lmprep.files("kept").items() if name.endswith(".bin")]
    assert len(sizes) == 2 and min(sizes) > max(sizes) / 2


def test_rows_are_held_out_by_their_text(lmprep):
    table = pa.table({"id": range(len(TEXTS)), "text": TEXTS})
    lmprep.write({"a": parquet(table)})
    expected = expected_tokens(lmprep, table.to_pylist(), "--valid-fraction 0.5")
    assert tokens(lmprep, "a --valid-fraction 0.5") == expected


def test_other_columns_are_not_read(lmprep):
    data = parquet(
        pa.table({"other": ["ruined"], "text": ["kept"]}), compression="none", write_page_checksum=True
    )
    lmprep.write({"a": flip(data, data.index(b"ruined"))})
    assert read(lmprep, "a") == ["kept"]
    lmprep.fails(f"{RUN} a --columns other", "a: error", "checksum")


def test_a_saved_dataset_is_read_in_the_order_of_its_state(lmprep):
    state = {"_data_files": [{"filename": "z.arrow"}, {"filename": "a.arrow"}]}
    files = {f"{name}.arrow": ipc(pa.table({"text": [name]})) for name in ("a", "z", "cache-0f")}
    files |= {"state.json": json.dumps(state), "dataset_info.json": "{}"}
    lmprep.write({f"all/train/{name}": data for name, data in files.items()})
    lmprep.write({"all/dataset_dict.json": '{"splits": ["train"]}'})
    assert read(lmprep, "all/train") == ["z", "a"]
    lmprep.fails(f"{RUN} all/train/*.arrow", "cache-0f.arrow: error", "name the folder")
    assert read(lmprep, "all/train/cache-*.arrow") == ["cache-0f"]
    lmprep.write({"all/train/z.arrow": files["z.arrow"][:-8]})  # `datasets` always writes the end mark
    lmprep.fails(f"{RUN} all/train", "z.arrow: error", "truncated")
    lmprep.fails(f"{RUN} all", "name one of its splits: all/train")
    (lmprep.folder / "all/train/a.arrow").unlink()
    lmprep.fails(f"{RUN} all/train", "a.arrow: error", "missing")


@pytest.mark.parametrize("flags", ["", TINY_CHUNKS, "--lowercase --normalize nfd", "--dataset-impl raw"])
def test_the_main_job_from_rows_as_the_hub_has_them(lmprep, flags):
    lines = (SAMPLES / "wiki.train.tokens").read_text().splitlines(keepends=True)
    rows = [line if line.strip() else "" for line in lines] + ["no newline", "two\nlines"]
    lmprep.write({"text": "".join(row if row.endswith("\n") else row + "\n" for row in rows)})
    lmprep.write({"rows.jsonl": jsonl({"text": row} for row in rows)})
    for i, part in enumerate([rows[:20], rows[20:]]):
        lmprep.write({f"train-{i}.parquet": parquet(pa.table({"text": part}))})
    lmprep(f"{RUN} text {flags} --destdir plain")
    for source in "train-*.parquet", "rows.jsonl --input-format jsonl":
        lmprep(f"{RUN} {source} {flags}")
        assert lmprep.files() == lmprep.files("plain")


PAIRS = [{"de": f"Satz {i}" + "\nweiter\r" * (i % 3), "en": f"line {i}\n" * (i % 4)} for i in range(50)]
PAIR = "preprocess -s de -t en --overwrite --trainpref"


def write_pairs(lmprep, pairs):
    rows = [{"translation": pair} for pair in pairs]
    lmprep.write({"p.parquet": parquet(pa.Table.from_pylist(rows)), "p.jsonl": "\n" + jsonl(rows)})
    whole = [pair for pair in pairs if None not in pair.values()]
    for side in "de", "en":
        lmprep.write({f"plain.{side}": "".join(" ".join(pair[side].split()) + "\n" for pair in whole)})


@pytest.mark.parametrize("source", ["p.parquet", "p.jsonl --input-format jsonl"])
@pytest.mark.parametrize("before", ["", "cluster --local --shards 3"])
def test_a_pair_is_two_columns_and_a_bad_row_leaves_both(lmprep, source, before):
    write_pairs(lmprep, [*PAIRS, {"de": None, "en": "lost"}, *PAIRS, {"de": "weg", "en": None}, *PAIRS])
    lmprep(f"{PAIR} plain --destdir plain")
    lmprep(f"{before} {PAIR} {source} --destdir out --errors skip")
    assert lmprep.files() == lmprep.files("plain")
    lmprep.fails(f"{PAIR} {source}", "translation.de", "null")


@pytest.mark.parametrize("source", ["p.parquet", "p.jsonl --input-format jsonl"])
def test_kept_shards_of_a_pair_have_the_same_rows(lmprep, source):
    write_pairs(lmprep, PAIRS)
    lmprep(f"cluster --local --shards 3 --keep-shards {PAIR} {source} --destdir out")
    shards = [
        [
            read_words(lmprep.folder / "out", f"{split}.de-en.{side}", f"dict.{side}.txt")
            for side in ("de", "en")
        ]
        for split in ("train", "train1", "train2")
    ]
    assert [pair for de, en in shards for pair in zip(de, en, strict=True)] == [
        (" ".join(pair["de"].split()), " ".join(pair["en"].split())) for pair in PAIRS
    ]


def test_a_pairs_columns_can_be_named(lmprep):
    write_pairs(lmprep, PAIRS)
    lmprep.write({"flat/1.parquet": parquet(pa.Table.from_pylist(PAIRS))})
    lmprep(f"{PAIR} plain --destdir plain")
    lmprep(f"{PAIR} flat --columns de en --destdir out")
    assert lmprep.files() == lmprep.files("plain")
    lmprep.fails(f"{PAIR} flat", "no column 'translation.de'", "'de', 'en'")
    lmprep.fails(f"{PAIR} flat --columns de", "and then the target's", status=2)
    lmprep.write({"flat/2.parquet": "text\n"})
    lmprep.fails(f"{PAIR} flat --columns de en", "2.parquet: error: this is no table")


def test_each_side_may_have_json_lines_of_its_own(lmprep):
    write_pairs(lmprep, PAIRS)
    lmprep.write({f"own.{side}": jsonl({"text": pair[side]} for pair in PAIRS) for side in ("de", "en")})
    lmprep(f"{PAIR} plain --destdir plain")
    lmprep(f"{PAIR} own --input-format jsonl --json-keys text text --destdir out")
    assert lmprep.files() == lmprep.files("plain")


def test_json_lines_without_their_name_or_flag_are_told_of_it(lmprep):
    lmprep.write({"a": jsonl([{"text": "b"}]), "quote": '{"a" b}\n'})
    lmprep.fails(
        f"{RUN} a", "a: error: this looks like JSON Lines", "--input-format jsonl", "--input-format lines"
    )
    for arguments in "a --input-format jsonl", "a --input-format lines", "a --exact-fairseq", "quote":
        assert lmprep(f"{RUN} {arguments}").stderr == ""


def test_one_side_of_a_pair_may_be_json_that_a_model_is_to_write(lmprep):
    lmprep.write({"p.de": "Licht an\n", "p.en": '{"intent": "on"}\n'})
    assert "p.en: warning: this looks like JSON Lines" in lmprep(f"{PAIR} p --destdir out").stderr
    assert read_words(lmprep.folder / "out", "train.de-en.en", "dict.en.txt") == ['{"intent": "on"}']
    lmprep.write({"p.en": jsonl([{"id": 1, "text": "on"}])})
    lmprep.fails(f"{PAIR} p", "p.en: error: this looks like JSON Lines")


@pytest.mark.parametrize(("name", "write"), [("a.parquet", parquet), ("a.arrow", ipc), ("a.arrow", feather)])
def test_a_download_that_has_hardly_begun_is_no_text(lmprep, name, write):
    for size in 0, 3, 4, 7:
        lmprep.write({name: write(pa.table({"text": ["a"]}))[:size]})
        lmprep.fails(f"{RUN} {name}", f"{name}: error", "truncated")


def test_skipping_never_shifts_alignments(lmprep):
    write_pairs(lmprep, [{"de": "a", "en": "b"}, {"de": None, "en": "c"}])
    lmprep.write({"p.parquet.align": "0-0\n"})
    lmprep.fails(f"{PAIR} p.parquet --align-suffix align --errors skip", "p.parquet:2: error", "shift")


def test_a_missing_column_lists_the_others(lmprep):
    lmprep.write({"a": parquet(pa.Table.from_pylist([{"content": "a", "meta": {"url": "b"}}]))})
    lmprep.fails(f"{RUN} a --errors skip", "a: error: there is no column 'text'", "'content', 'meta.url'")
    assert not (lmprep.folder / "out").exists()


@pytest.mark.parametrize("write", [parquet, ipc, feather])
@pytest.mark.parametrize(("bad", "cause"), [(None, "null"), (b"a\xe9 b", "invalid UTF-8 (byte 0xE9)")])
def test_a_bad_row_is_named_and_obeys_errors(lmprep, write, bad, cause):
    column = pa.array([b"good"] * 150 + [bad] + [b"good"] * 20).view(pa.string())
    lmprep.write({"a": write(pa.table({"text": column}))})
    for command in f"{RUN} a", f"{RUN} a {TINY_CHUNKS}", f"cluster --local --shards 4 preprocess {RUN} a":
        lmprep.fails(command, "a:151: error", cause)
    assert "a:151: warning: skipped 1 invalid record" in lmprep(f"{RUN} a --errors skip {TINY_CHUNKS}").stderr
    assert read_words(lmprep.folder / "out") == ["good"] * 170
    if bad is not None:
        assert "a:151: warning: replaced 1" in lmprep(f"{RUN} a --errors replace").stderr
        assert read_words(lmprep.folder / "out")[150] == "a\ufffd b"


@pytest.mark.parametrize(
    ("value", "cause"),
    [(3, "a number"), ({"a": "b"}, "an object"), ([["a"]], "a list within"), (None, "null")],
)
def test_a_wrong_type_is_named(lmprep, value, cause):
    lmprep.write({"a": parquet(pa.table({"text": [value]}))})
    lmprep.fails(f"{RUN} a", "a:1: error", cause)


def test_messages_about_words_name_the_row(lmprep):
    lmprep.write({"a": parquet(pa.table({"text": ["1\n2\n3\n", "4", "5\r6", "x" * 100]}))})
    assert "a:3: warning: a lone CR" in lmprep(f"{RUN} a").stderr
    lmprep.fails(f"{RUN} a --max-record-bytes 99", "a:4: error: the row is longer")


@pytest.mark.parametrize("write", [parquet, ipc, feather])
def test_a_cut_or_a_flipped_bit_is_never_a_crash(lmprep, write):
    data = write(pa.table({"text": [["a b", "c"], []] * 8}))
    for size in range(9, len(data), 40):  # a stream's messages end at multiples of 8
        lmprep.write({"a": data[:size]})
        lmprep.fails(f"{RUN} a", "a: error", "truncated")
    for at in random.Random(1).sample(range(len(data)), 40):
        lmprep.write({"a": data[:at] + bytes([data[at] ^ 0x40]) + data[at + 1 :]})
        assert lmprep.run(f"{RUN} a").returncode in (0, 1)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_stream_may_lack_its_end_mark_but_not_end_within_a_message(lmprep, pack):
    data = ipc(pa.table({"text": pa.array(["a b", "c"] * 5).dictionary_encode()}))
    lmprep.write({"whole": pack(data), "a": pack(data[:-8])})
    assert not lmprep(f"{RUN} whole").stderr
    for source in "a", "-":
        assert "lacks its optional end mark" in lmprep(f"{RUN} {source}", stdin=pack(data[:-8])).stderr
        assert read_words(lmprep.folder / "out") == ["a b", "c"] * 5
    for lost in 1, 4, 7, 9, 16, 24:
        lmprep.fails(f"{RUN} -", "truncated", stdin=pack(data[:-lost]))


@pytest.mark.parametrize("write", [feather, lambda table: ipc(table, pa.ipc.new_file)], ids=["lz4", "plain"])
@pytest.mark.parametrize("rows", [(1, 1), (7, 7, 7), (21, 7), (7, 21), (7, 0), (0, 7), (0, 0)], ids=str)
def test_arrow_files_joined_with_cat_are_refused(lmprep, write, rows):
    tables = [pa.table({"text": pa.array([f"w{i}"] * count, pa.string())}) for i, count in enumerate(rows)]
    lmprep.write({"a": b"".join(map(write, tables))})
    lmprep.fails(f"{RUN} a", "a: error", "several files joined")


@pytest.mark.parametrize("lost", [0, 8], ids=["with end marks", "without"])
def test_arrow_streams_joined_with_cat_are_refused(lmprep, lost):
    data = ipc(pa.table({"text": ["a"]}))
    lmprep.write({"a": data[: len(data) - lost] * 2})
    lmprep.fails(f"{RUN} a", "a: error", "Arrow stream")


def test_arrows_magic_in_a_text_is_no_seam(lmprep):
    lmprep.write({"a": ipc(pa.table({"text": ["ARROW1ARROW1\0\0"] * 9}), pa.ipc.new_file)})
    assert read(lmprep, "a") == ["ARROW1ARROW1\0\0"] * 9


@pytest.mark.parametrize("options", [{}, {"write_page_index": True}, {"use_dictionary": False}])
@pytest.mark.parametrize("last", [["c d"] * 9, [f"longer text {row}" for row in range(5)], []])
def test_parquet_files_joined_with_cat_are_refused(lmprep, options, last):
    parts = [["a b"] * 9, ["e f"] * 30, last]
    tables = [pa.table({"text": pa.array(part, pa.string()), "n": range(len(part))}) for part in parts]
    lmprep.write({"a": b"".join(parquet(table, **options) for table in tables)})
    lmprep.fails(f"{RUN} a", "a: error", "several files joined")


def test_parquets_magic_in_a_text_is_no_seam(lmprep):
    lmprep.write({"a": parquet(pa.table({"text": ["PAR1PAR1"] * 9}), compression="none")})
    lmprep(f"{RUN} a")
    assert read_words(lmprep.folder / "out") == ["PAR1PAR1"] * 9


def test_an_offset_out_of_bounds_is_an_error(lmprep):
    data = ipc(pa.table({"text": ["a", "bc", "def"]}))
    offsets = pa.array([0, 1, 3, 6], pa.int32()).buffers()[1].to_pybytes()
    lmprep.write({"a": data.replace(offsets, offsets[:7] + b"\x10" + offsets[8:])})
    lmprep.fails(f"{RUN} a", "a: error: the Arrow stream cannot be read")


def test_a_batch_that_no_memory_holds_is_refused_before_it_is_decoded(lmprep):
    size = 123_456
    data = ipc(pa.table({"text": ["a" * size]}), compression="zstd")
    claim = size.to_bytes(8, "little") + b"\x28\xb5\x2f\xfd"
    assert claim in data
    lmprep.write({"a": data.replace(claim, (1 << 50).to_bytes(8, "little") + claim[8:])})
    lmprep.fails(f"{RUN} a", "a: error: a batch takes more memory than this machine has")


@pytest.mark.large
@pytest.mark.parametrize("write", [pq.write_table, pyarrow.feather.write_feather])
@pytest.mark.parametrize("runs", [[(1030, 1_100_000)], [(4096, 10), (2048, 600_000)]], ids=["books", "late"])
def test_pages_and_batches_of_more_than_a_gigabyte(lmprep, write, runs):
    sizes = [size for count, size in runs for _ in range(count)]
    words = [f"w{row}" for row in range(len(sizes))]
    write(pa.table({"text": pa.array(map(str.ljust, words, sizes), size=len(sizes))}), lmprep.folder / "a")
    assert read(lmprep, "a") == words


def test_what_cannot_be_read_in_place_says_so(lmprep):
    table = pa.table({"text": ["a"]})
    lmprep.write({"z": zip_of([("p", parquet(table))]), "twice": ipc(table) * 2, "page.parquet": "<html>\n"})
    lmprep.fails(f"{RUN} -", "as a file of its own", stdin=parquet(table))
    lmprep.fails(f"{RUN} z/p", "as a file of its own")
    lmprep.fails(f"{RUN} twice", "data follows the end")
    lmprep.fails(f"{RUN} page.parquet", "page.parquet: error: despite its name")


def test_the_module_is_loaded_only_for_a_table(lmprep):
    lmprep.write({"text": "a\n", "a": parquet(pa.table({"text": ["a"]}))})
    start_up = lmprep(f"{RUN} text", env={"LD_DEBUG": "files,libs"}).stderr
    assert "libarrow" not in start_up and "lib/lmprep" not in start_up
    assert "libarrow" in lmprep(f"{RUN} a", env={"LD_DEBUG": "files"}).stderr
    lmprep.fails(
        f"{RUN} a", "a: error", "tools/install-dependencies", env={"LMPREP_ARROW_MODULE": "/absent.so"}
    )


def test_a_coded_column_does_not_enlarge_the_batches_of_another(lmprep, sanitized):
    if sanitized:
        pytest.skip("the sanitizer's own memory hides the job's")
    rows = 60_000
    title = pa.DictionaryArray.from_arrays(pa.array([0] * rows, pa.int8()), ["t"])
    table = pa.table({"text": pa.repeat("a " * 2000, rows), "title": title})
    lmprep.write({"a": parquet(table, row_group_size=rows)})
    timed = Tool("time", lmprep.folder)
    job = f"{TOKENIZE} --input a --columns text title --output-prefix out/p --memory 128M"
    assert int(timed(f"-f %M {lmprep.path} {job}").stderr.split()[-1]) < 200 * 1024
