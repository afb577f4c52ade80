"""Origins and metadata, from every form of input through every job. The inputs' records are the reference."""

import csv
import datetime
import gzip
import json
import os
import random
import shutil
import struct
from decimal import Decimal
from pathlib import Path

import lmprep
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xxhash
from chats.samples import CHATML, chat_of, write_records, write_tokenizer
from selection.corpora import MODELS, sentence
from source.forms import tar, zstd
from support import visible_files

GPT2 = MODELS / "gpt2.json"
EOD = 0
TOKENIZE = f"tokenize --tokenizer-model {GPT2} --append-eod --chunk-bytes 300"
IN_SHARDS = "cluster --local --shards 3"


def make_records(seed, count):
    draw = random.Random(seed)
    return [
        {
            "text": sentence(random.Random(draw.randrange(count)), 1 + n % 3 * 9),
            "url": f"{seed}/é{n}",
            "score": n % 8 / 2,
        }
        for n in range(count)
    ]


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def by_origin(name, records):
    return {f"{name}:{number}": record for number, record in enumerate(records, 1)}


def kept(record):
    return {key: record[key] for key in ("url", "score")}


def rows_of(name):
    """Each document's origin, metadata and ids, without the delimiter."""
    data = lmprep.Dataset(name)
    return [
        (
            data.origin(n),
            data.metadata(n),
            [i for s in data.document(n) for i in data[s].tolist() if i != EOD],
        )
        for n in range(data.documents)
    ]


def origins_of(name):
    return [origin for origin, _, _ in rows_of(name)]


def check_rows(name, records):
    """Returns the rows' origins."""
    encode = lmprep.Tokenizer(GPT2).encode
    rows = rows_of(name)
    for origin, metadata, ids in rows:
        assert (metadata, ids) == (kept(records[origin]), encode(records[origin]["text"]).tolist())
    return [origin for origin, _, _ in rows]


def tag_files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob(".lmprep/*.tags")}


def write_every_form(tool):
    """Returns the names, and the sound records by their origin."""
    records = [make_records(seed, 40) for seed in range(7)]
    lines = as_lines(records[0]).encode().splitlines(keepends=True)
    damage = {
        3: b"\n",
        9: b'{"text": "\xff", "score": 2}\n',
        10: b'{"text": \n',
        25: b'{"score": 2}\n',
        26: b"\xff\n",
    }
    frames = [zstd(as_lines(records[2][n : n + 5]).encode()) for n in range(0, 40, 5)]
    files = {
        "a.jsonl": b"".join(damage.get(number, line) for number, line in enumerate(lines, 1)),
        "empty.jsonl": "",
        "b.jsonl.gz": gzip.compress(as_lines(records[1]).encode()),
        "c.jsonl.zst": b"".join(frames),
        "d.json": json.dumps(records[3], indent=2),
        "e.tar": tar([("e.jsonl", as_lines(records[4]).encode())]),
    }
    tool.write(files)
    records[5].sort(key=lambda record: record["score"] != 0)  # so that --where leaves row groups unread
    pq.write_table(pa.Table.from_pylist(records[5]), "f.parquet", row_group_size=2)
    records[6][0]["text"] = "two\nlines"
    with open("g.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, records[6][0])
        writer.writeheader()
        writer.writerows(records[6])

    names = ["a.jsonl", "b.jsonl.gz", "c.jsonl.zst", "d.json", "e.tar/e.jsonl", "f.parquet"]
    sound = {
        origin: r
        for name, own in zip(names, records, strict=False)
        for origin, r in by_origin(name, own).items()
    }
    sound |= {f"g.csv:{line}": record for line, record in zip([2, *range(4, 43)], records[6], strict=True)}
    for number in damage:
        del sound[f"a.jsonl:{number}"]
    return " ".join([names[0], "empty.jsonl", *names[1:], "g.csv"]), sound


@pytest.mark.usefixtures("arrow_module")
def test_every_form_of_input_is_numbered_as_messages_number_it(tool):
    names, records = write_every_form(tool)
    flags = (
        f"{TOKENIZE} --input {names} --keep url score --errors skip --where 'score > 0' --valid-fraction 0.2"
    )
    tool(f"{flags} --output whole/x")
    train, valid = (check_rows(f"whole/x{split}_text_document", records) for split in ("", "_valid"))
    wanted = [origin for origin, record in records.items() if record["score"] > 0]
    assert valid and sorted(train + valid) == sorted(wanted) and train == [o for o in wanted if o in train]
    tool(f"cluster --local --shards 11 {flags} --output joined/x")
    assert tag_files("joined") == tag_files("whole")
    tool(f"cluster --local --shards 11 --keep-shards {flags} --output kept/x")
    assert rows_of("kept/x_text_document") == rows_of("whole/x_text_document")
    tool("verify kept")


@pytest.mark.parametrize("family", ["megatron", "nanogpt", "llmc", "datatrove", "olmo", "parquet"])
def test_each_row_is_the_encoding_of_the_record_that_it_names(tool, family, request):
    if family == "parquet":
        request.getfixturevalue("arrow_module")
    flags = f"--format {family}" + ("" if family == "nanogpt" else " --shard-tokens 997")
    records, inputs = {}, ""
    for seed, way in enumerate(["", IN_SHARDS]):
        tool.write({f"{seed}.jsonl": as_lines(own := make_records(seed, 90))})
        records |= by_origin(f"{seed}.jsonl", own)
        tool(f"{way} {TOKENIZE} --input {seed}.jsonl --keep url score --output {seed}/x {flags}")
        inputs += f" {seed}/x_text_document" if family == "megatron" else f" {seed}/x_train"

    def read_back(name):
        tool(f"verify {Path(name).parent}")
        if family == "parquet":
            tool(f"select {name} --format megatron --output read/x --overwrite")
        return check_rows("read/x" if family == "parquet" else name, records)

    assert read_back(inputs.split()[1]) == [f"1.jsonl:{n}" for n in range(1, 91)]
    mix = f"select {inputs} --dedup exact --weights 3 1 --shuffle --chunk-bytes 200 {flags}"
    sizes = {
        record["text"]: len(lmprep.Tokenizer(GPT2).encode(record["text"])) + 1 for record in records.values()
    }
    mix += f" --tokens {4 * sum(sizes.values())}"
    tool(f"{mix} --output whole/x_train")
    origins = read_back("whole/x_train")
    assert len(origins) > 2 * len(set(origins)) and {records[origin]["text"] for origin in origins} == set(
        sizes
    )
    tool(f"{IN_SHARDS} {mix} --output joined/x_train")
    assert tag_files("joined") == tag_files("whole")


def tokenize_some(tool, name="a", flags="--keep url score", count=30):
    tool.write({f"{name}.jsonl": as_lines(records := make_records(name, count))})
    tool(f"{TOKENIZE} --input {name}.jsonl --output {name}/x {flags}")
    return by_origin(f"{name}.jsonl", records)


def test_merge_and_select_name_a_dataset_that_has_no_origins(tool):
    records = tokenize_some(tool)
    tokenize_some(tool, "b", count=3)
    shutil.rmtree("b/.lmprep")
    bare = Path("b/x_text_document").absolute()
    assert origins_of(bare) == [f"{bare}:{n}" for n in (1, 2, 3)]
    for job in "merge", "select":
        tool(f"{job} {bare} a/x_text_document --output {job}/x")
        assert rows_of(f"{job}/x") == rows_of(bare) + rows_of("a/x_text_document")
        tool(f"select {job}/x --where 'score > 3' --output {job}/good")
        assert check_rows(f"{job}/good", records) == [o for o in records if records[o]["score"] > 3]


def test_the_pieces_of_a_document_have_its_tags(tool):
    records = tokenize_some(tool)
    tool("select a/x_text_document --split-long 16 --shuffle --output out/x")
    rows = rows_of("out/x")
    assert len(rows) > 2 * len(records)
    for origin, record in records.items():
        own = [(metadata, ids) for named, metadata, ids in rows if named == origin]
        assert all(metadata == kept(record) for metadata, _ in own)
        assert sorted(i for _, ids in own for i in ids) == sorted(
            lmprep.Tokenizer(GPT2).encode(record["text"])
        )


@pytest.mark.parametrize("family", ["nanogpt", "llmc --shard-tokens 4", "olmo --shard-tokens 9"])
def test_a_delimiter_within_a_text_shifts_no_origin(tool, family):
    tool.write(
        {"a.jsonl": as_lines({"text": text} for text in ["a", "b<|endoftext|>c d e f g<|endoftext|>h", "i"])}
    )
    tool(f"{TOKENIZE} --input a.jsonl --special-strings ids --output a/x --format {family}")
    tool(f"{TOKENIZE} --input a.jsonl --special-strings ids --output m/x")
    tool(f"select m/x_text_document --output b/x_train --format {family}")
    tool("select a/x_train --output c/x_train --format megatron")
    for folder in "abc":
        tool(f"verify {folder}")
        assert origins_of(f"{folder}/x_train") == [f"a.jsonl:{n}" for n in (1, 2, 2, 2, 3)]


def test_plain_texts_and_empty_documents(tool):
    tool.write(
        {
            "a.txt": "one\n\ntwo\n",
            "b.txt": "three",
            "c.jsonl": as_lines({"text": t, "b": "x"} for t in ["", ["a", "b"], "c"]),
        }
    )
    tool(f"{TOKENIZE} --input a.txt b.txt --input-format lines --output lines/x")
    assert origins_of("lines/x_text_document") == ["a.txt:1", "a.txt:3", "b.txt:1"]
    tool(f"{TOKENIZE} --input a.txt b.txt --input-format text --output text/x")
    assert origins_of("text/x_text_document") == ["a.txt:1", "b.txt:1"]
    tool(f"{TOKENIZE} --input c.jsonl --json-keys text b --output keys/x")
    assert (
        origins_of("keys/x_text_document")
        == origins_of("keys/x_b_document")
        == [f"c.jsonl:{n}" for n in (1, 2, 3)]
    )
    tool.fails(
        f"{TOKENIZE} --input a.txt --input-format lines --keep url --output no/x",
        "--keep",
        "plain text",
        status=2,
    )
    tool.fails(
        "preprocess --only-source --trainpref a.txt --keep url --destdir no", "--keep", "plain text", status=2
    )


def test_preprocess_numbers_lines_and_records(tool):
    records = [{"text": "a\nb\rc", "n": 1}, {"text": "", "n": 2}, {"text": ["d", "e"], "n": 3}]
    tool.write({"t/a": b"a b c d e f g h i j\n\n\xff\n" * 9, "t/b": "z", "r.jsonl": "\n" + as_lines(records)})
    tool("preprocess --only-source --trainpref t --errors skip --chunk-bytes 16 --destdir lines")
    assert origins_of("lines/train") == [f"t/a:{n}" for n in range(1, 28) if n % 3] + ["t/b:1"]
    tool("preprocess --only-source --trainpref r.jsonl --keep n --destdir records")
    assert [row[:2] for row in rows_of("records/train")] == [
        (f"r.jsonl:{n + 1}", {"n": n}) for n in (1, 1, 1, 2, 3, 3)
    ]


@pytest.mark.parametrize("way", [IN_SHARDS, f"{IN_SHARDS} --keep-shards"])
def test_each_side_of_a_pair_has_its_own_origins(tool, way):
    texts = {"de": [f"{n} " * (n + 1) for n in range(60)], "en": [f"{n} " * (61 - n) for n in range(60)]}
    tool.write({f"t.{language}": "\n".join(lines) for language, lines in texts.items()})
    tool(f"{way} preprocess -s de -t en --trainpref t --destdir bin")
    tool("select bin/train --shuffle --output out/train")
    for language, lines in texts.items():
        assert origins_of(f"bin/train.de-en.{language}") == list(by_origin(f"t.{language}", lines))
        named = [
            by_origin(f"t.{language}", lines)[origin].strip()
            for origin in origins_of(f"out/train.de-en.{language}")
        ]
        assert named == lmprep.decode(f"out/train.de-en.{language}")


@pytest.mark.usefixtures("arrow_module")
@pytest.mark.parametrize("form", ["jsonl", "parquet", "table", "dicts"])
def test_chats(form):
    write_tokenizer(Path("model"), chat_template=CHATML, eos_token="<|im_end|>")
    records = [{"messages": chat_of(f"q{n}", f"a{n}") if n != 2 else [], "n": n} for n in range(1, 5)]
    write_records(Path("a.jsonl"), records)
    pq.write_table(table := pa.Table.from_pylist(records), "a.parquet")
    source = {"table": {"texts": table}, "dicts": {"texts": records}}.get(form, {"input": f"a.{form}"})
    with pytest.warns(match="skipped"):
        report = lmprep.tokenize_chats(
            **source, keep=["n", "messages"], errors="skip", tokenizer_model="model", output="out/x"
        )
    name = source.get("input", "<texts>")
    assert [row[:2] for row in rows_of(report.datasets[0].prefixes[0])] == [
        (f"{name}:{n}", records[n - 1]) for n in (1, 3, 4)
    ]


def stored_metadata(prefix):
    return [json.loads(metadata, parse_constant=pytest.fail) for _, metadata in read_as_documented(prefix)]


def test_values_of_every_json_type_are_kept(tool):
    values = [
        '"a\\"\\\\"',
        "null",
        "true",
        "-0.50",
        str(10**30),
        '[1, "]", {"}": []}]',
        '{"a":\t{}}',
        '"\\u00e9é"',
    ]
    lenient = {"NaN": None, "[-Infinity]": [float("-inf")], '"\\ud800"': "\ufffd"}
    lines = [f'{{"v": 0, "text": "\\"v\\": 1\\\\", "\\u0076" : {value} }}' for value in [*values, *lenient]]
    lines += ['{"text": "", "m": {"k": 1, "v": 2}}', '{"text": "", "m": {"k": 1}, "m.k": 2}', '{"text": ""}']
    tool.write({"a.jsonl": "\n".join(lines)})
    done = tool(f"{TOKENIZE} --input a.jsonl --keep v m.k ulr --output x")
    wanted = [{"v": value} for value in [*map(json.loads, values), *lenient.values()]]
    assert stored_metadata("x_text_document") == [*wanted, {"m.k": 1}, {"m.k": 2}, {}]
    assert done.stderr.count("which no record has") == 1 and "'ulr'" in done.stderr
    tool.fails(f"{TOKENIZE} --input a.jsonl --keep v v --output y", "twice", status=2)


@pytest.mark.usefixtures("arrow_module")
def test_a_tables_values_are_kept(tool):
    moment = datetime.datetime(1969, 12, 31, 23, 59, 58, 250_000)
    columns = {
        "float": (pa.array([0.7], pa.float32()), 0.7),
        "large": (pa.array([2**64 - 1], pa.uint64()), 2**64 - 1),
        "decimals": (pa.array([[Decimal("-12.50"), Decimal("0.05")]]), [-12.5, 0.05]),
        "day": (pa.array([moment.date()]), "1969-12-31"),
        "time": (pa.array([moment]), moment.isoformat()),
        "zoned": (pa.array([0], pa.timestamp("ms", "Asia/Tokyo")), "1970-01-01T00:00:00Z"),
        "coded": (pa.array(["en"]).dictionary_encode(), "en"),
        "map": (pa.array([[(1, "a")]], pa.map_(pa.int8(), pa.string())), {"1": "a"}),
        "meta": (pa.array([{"a": 1, "b": [True]}]), {"a": 1, "b": [True]}),
        "none": (pa.array([None], pa.string()), None),
    }
    arrays = {name: array for name, (array, _) in columns.items()}
    pq.write_table(pa.table({"text": ["a"], "span": [datetime.timedelta(1)], **arrays}), "a.parquet")
    tool(f"{TOKENIZE} --input a.parquet --keep meta.b {' '.join(columns)} --output x")
    assert stored_metadata("x_text_document") == [
        {"meta.b": [True]} | {name: c[1] for name, c in columns.items()}
    ]
    tool.fails(f"{TOKENIZE} --input a.parquet --keep span --output y", "a.parquet", "'span'", "cast it")
    tool.fails(f"{TOKENIZE} --input a.parquet --keep ulr --output y", "no column 'ulr'", "--keep")
    tool.write({"a.csv": "text,v\na,007\nb,-1.5\nc,\nd,True\n"})
    tool(f"{TOKENIZE} --input a.csv --keep v --output z")
    assert stored_metadata("z_text_document") == [{"v": value} for value in ["007", -1.5, None, True]]


@pytest.mark.usefixtures("arrow_module")
@pytest.mark.parametrize("way", ["", IN_SHARDS])
def test_parquet_has_the_kept_keys_as_columns_of_one_type(tool, way):
    records = [{"text": "a b c", "s": f'é"{n}', "i": n, "f": n, "b": n % 3 == 0, "j": n} for n in range(20)]
    records[-1] = {"text": "d", "s": None, "f": 0.5, "j": ["x"]}
    tool.write({"a.jsonl": as_lines(records)})
    flags = "--format parquet --shard-tokens 20"
    tool(f"{way} {TOKENIZE} --input a.jsonl --keep s i f b j --output a/ {flags}")
    tables = [pq.read_table(path).drop_columns("input_ids") for path in sorted(Path("a").glob("*.parquet"))]
    assert len(tables) > 2 and tables[0].schema.types == [
        pa.string(),
        pa.int64(),
        pa.float64(),
        pa.bool_(),
        pa.string(),
    ]
    assert pa.concat_tables(tables).to_pylist() == [
        {k: r.get(k) for k in "sifb"} | {"j": json.dumps(r["j"])} for r in records
    ]
    tool(f"{way} select a/train --output b/ {flags}")
    assert tool.files("b") == tool.files("a")
    tool.write({"codes.csv": "text,zip\na,00123\nb,12345\nc,1.10\n"})
    tool(f"{way} {TOKENIZE} --input codes.csv --keep zip --output codes/ --format parquet")
    assert pq.read_table("codes")["zip"].to_pylist() == ["00123", "12345", "1.10"]
    tool.fails(f"{TOKENIZE} --input a.jsonl --keep labels --output c/ {flags}", "'labels'", status=2)


@pytest.mark.parametrize("family", ["megatron", "nanogpt", "llmc", "datatrove", "olmo"])
def test_kept_keys_change_no_file_of_a_trainer(tool, family):
    tokenize_some(tool, flags=f"--keep url --format {family}")
    tool(f"{TOKENIZE} --input a.jsonl --format {family} --output b/x")
    assert visible_files(Path("a")) == visible_files(Path("b"))


def read_as_documented(prefix):
    """Each row's origin, and its metadata as text."""
    prefix = Path(prefix)
    data = (prefix.parent / f".lmprep/{prefix.name}.tags").read_bytes()
    rows, blocks, directory_at, files, total, checksum, magic = struct.unpack("<6Q8s", data[-56:])
    names = data[directory_at + 32 * blocks : -56]
    assert magic == b"LMPTAGS1" and checksum == xxhash.xxh3_64_intdigest(
        data[-56:-16], xxhash.xxh3_64_intdigest(names)
    )
    ends = [8 * files + end for end in (0, *struct.unpack_from(f"<{files}Q", names))]
    entries = list(struct.iter_unpack("<4Q", data[directory_at : directory_at + 32 * blocks]))
    assert total == sum(entry[2] for entry in entries) % 2**64

    def number(block):
        value = shift = 0
        while (byte := next(block)) >= 128:
            value, shift = value | (byte - 128) << shift, shift + 7
        return value | byte << shift

    tags, blocks_of_rows = [], []
    for place, (first_row, offset, own_checksum, _) in enumerate(entries):
        stored = data[offset : entries[place + 1][1] if place + 1 < blocks else directory_at]
        assert (first_row, own_checksum) == (len(tags), xxhash.xxh3_64_intdigest(stored, first_row))
        block, file, line = iter(stored), 0, 0
        while block.__length_hint__():
            count, flags = divmod(number(block), 8)
            if flags & 1:
                file, line = number(block), 0
            half, is_negative = divmod(number(block), 2)
            line += -half - 1 if is_negative else half
            metadata = bytes(next(block) for _ in range(number(block))).decode() if flags & 4 else "{}"
            lines = [line] * count if flags & 2 else range(line, line + count)
            tags += [(f"{names[ends[file] : ends[file + 1]].decode()}:{own}", metadata) for own in lines]
            blocks_of_rows += [place] * count
            line = lines[-1]
    assert len(tags) == rows
    for place, entry in enumerate(entries):
        assert entry[3] == blocks_of_rows[min(place * -(-rows // blocks), rows - 1)]
    return tags


def test_the_file_is_as_documented_and_small(tool):
    tool.write({"a": "x\n" * 3000, "b": "".join(f"{n}\n\n" for n in range(300))})
    tool(f"{TOKENIZE} --input a b --input-format lines --output x")
    tool("select x_text_document --shuffle --output y")
    origins = [f"a:{n}" for n in range(1, 3001)] + [f"b:{n}" for n in range(1, 600, 2)]
    assert read_as_documented("x_text_document") == [(origin, "{}") for origin in origins]
    assert origins_of("x_text_document") == origins
    shuffled = [origin for origin, _ in read_as_documented("y")]
    assert origins_of("y") == shuffled != origins and sorted(shuffled) == sorted(origins)
    sizes = {name: len(content) for name, content in tag_files(".").items()}
    assert sizes["x_text_document.tags"] < 100 + 3 * 300 and sizes["y.tags"] < 12 * len(origins)


def test_damage_is_found_and_never_gives_another_origin(tool):
    tokenize_some(tool, count=3)
    path, sound = Path("a/.lmprep/x_text_document.tags"), rows_of("a/x_text_document")
    content = path.read_bytes()
    refused = 0
    for at in range(len(content)):
        path.write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
        try:
            assert rows_of("a/x_text_document") == sound
        except lmprep.Error:
            refused += 1
    assert refused >= len(content) - 8  # the guide of a single block may be wrong without harm
    for command in "verify a", "merge a/x_text_document --output m", "select a/x_text_document --output s":
        path.write_bytes(b"\0" + content[1:])
        tool.fails(command, str(path), "damaged")
        path.unlink()
        tool.fails(command, str(path), "missing")
    data = lmprep.Dataset("a/x_text_document")
    assert data[0].tolist()[:-1] == sound[0][2]
    with pytest.raises(lmprep.Error, match="missing"):
        data.origin(0)


def test_a_rewritten_dataset_never_gets_the_old_tags(tool):
    tokenize_some(tool)
    for seed in 1, 2:
        tool(f"select a/x_text_document --shuffle --seed {seed} --format nanogpt --output {seed}/x_train")
    opened, rows = lmprep.Dataset("1/x_train"), rows_of("1/x_train")
    shutil.copytree("1", "copy")
    shutil.copy("2/x_train.bin", "copy")
    with pytest.raises(lmprep.Error, match="another tool has rewritten"):
        lmprep.Dataset("copy/x_train").origin(0)

    tool("select a/x_text_document --shuffle --seed 2 --format nanogpt --output 1/x_train --overwrite")
    assert [opened.origin(n) for n in range(len(rows))] == [row[0] for row in rows] != origins_of("1/x_train")

    stale = tag_files("a")
    with lmprep.Writer("a/x_text_document", layout="megatron", vocab_size=1000, overwrite=True) as writer:
        writer.add([1, 2])
    assert not tag_files("a")
    tool.write(
        {f"a/.lmprep/{name}": content for name, content in stale.items()}
    )  # as release 0.2 would leave it
    assert origins_of("a/x_text_document") == [f"{Path.cwd()}/a/x_text_document:1"]


def test_a_large_file_that_was_replaced_by_an_older_one_is_noticed(tool):
    """A file of over 4 MiB is digested only if something speaks against it."""
    with lmprep.Writer("w", layout="megatron", vocab_size=1000) as writer:
        for token in 1, 2:
            writer.add([token] * 1_100_000)
    tool("merge w --output x")
    assert lmprep.Dataset("x").origin(1) == "w:2"
    sound = Path("x.bin").read_bytes()
    for content, time in (sound[2_200_000:] + sound[:2_200_000], 0), (sound[:-2] + b"\1\0", 2**32):
        Path("x.bin").write_bytes(content)
        os.utime("x.bin", (time, time))
        with pytest.raises(lmprep.Error, match="another tool has rewritten"):
            lmprep.Dataset("x").origin(1)


def test_shards_that_go_take_their_tags_along(tool):
    tokenize_some(tool, flags="--shard-tokens 100")
    assert len(tag_files("a")) > 3
    tokenize_some(tool, flags="--overwrite")
    assert list(tag_files("a")) == ["x_text_document.tags"]
