"""tokenize --format datatrove, olmo, parquet and nanogpt with DIR/, against references written here."""

import gzip
import json
import os
import shutil
from array import array
from itertools import accumulate, pairwise

import pyarrow.parquet
import pytest
from subwords.layouts import megatron_files
from subwords.texts import PROSE, as_jsonl
from support import ROOT

MODELS = ROOT / "tests/subwords/models"
RECORDED = json.loads((ROOT / "tests/subwords/recorded.json").read_text())
MODEL = MODELS / "gpt2.json"
EOD = 0
TEXTS = [*PROSE[:3], "", PROSE[6]] * 4
IDS = dict(zip(PROSE, RECORDED["gpt2.json"]["ids"], strict=True)) | {"": []}
DOCUMENTS = [[*IDS[text], EOD] for text in TEXTS]
RUN = f"tokenize --input in --tokenizer-model {MODEL} --append-eod"
SUFFIXES = {"datatrove": ".ds", "olmo": ".npy", "parquet": ".parquet"}


@pytest.fixture(autouse=True)
def texts(lmprep):
    lmprep.write({"in": as_jsonl(TEXTS)})


@pytest.fixture
def parquet(arrow_module):
    return pyarrow.parquet


@pytest.fixture(params=SUFFIXES)
def family(request):
    if request.param == "parquet":
        request.getfixturevalue("parquet")
    return request.param


def stored_documents(path):
    """Of one file with 16-bit ids, by its own list of documents."""
    if path.suffix == ".parquet":
        import pyarrow.parquet

        return pyarrow.parquet.read_table(path, page_checksum_verification=True)["input_ids"].to_pylist()
    ids = array("H", path.read_bytes()).tolist()
    if path.suffix == ".ds":
        bounds = pairwise([0, *array("Q", path.with_suffix(".ds.index").read_bytes())])
    else:
        rows = gzip.decompress(path.with_suffix(".csv.gz").read_bytes()).split()
        bounds = (map(int, row.split(b",")) for row in rows)
    return [ids[start:end] for start, end in bounds]


def shards_in(folder, family, pattern="*"):
    return [stored_documents(path) for path in sorted(folder.rglob(pattern + SUFFIXES[family]))]


def all_files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".lmprep" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def decoded(lmprep, arguments):
    return [json.loads(line)["text"] for line in lmprep(f"decode {arguments}").stdout.splitlines()]


def resized(lmprep, symbols):
    """The small GPT-2, with tokens that no text reaches."""
    model = json.loads(MODEL.read_text())
    vocabulary = model["model"]["vocab"]
    vocabulary |= {f"unused{i}": i for i in range(len(vocabulary), symbols)}
    lmprep.write({"wide/tokenizer.json": json.dumps(model)})
    return lmprep.folder / "wide"


@pytest.mark.parametrize(("symbols", "code"), [(65536, "H"), (65537, "I")])
def test_the_bytes_of_datatrove_and_olmo(lmprep, symbols, code):
    model = resized(lmprep, symbols)
    for family in ("datatrove", "olmo"):
        assert not lmprep(f"{RUN} --tokenizer-model {model} --format {family} --output-prefix out/p").stderr
    ids = array(code, [i for document in DOCUMENTS for i in document])
    ends = list(accumulate(map(len, DOCUMENTS)))
    files = lmprep.files()
    rows = gzip.decompress(files.pop("p_train-00000.csv.gz")).decode()
    assert rows == "".join(f"{start},{end}\n" for start, end in pairwise([0, *ends]))
    assert files == {
        "p_train-00000.npy": ids.tobytes(),
        "p_train_00000_unshuffled.ds": ids.tobytes(),
        "p_train_00000_unshuffled.ds.index": array("Q", ends).tobytes(),
        "p_train_00000_unshuffled.ds.metadata": f"{model}|{ids.itemsize}\n{len(ids)}\n1.58 kT".encode(),
    }
    lmprep("verify out")
    lmprep.fails("decode out/p_train", "two formats", status=2)


@pytest.mark.parametrize(
    ("tokens", "rounded"), [(0, "0.00 T"), (42, "42.0 T"), (1214, "1.21 kT"), (99_960, "100 kT")]
)
def test_many_short_documents(lmprep, tokens, rounded):
    lmprep.write({"in": '{"text": ""}\n' * tokens})
    for family in ("datatrove", "olmo"):
        lmprep(f"{RUN} --format {family} --output-prefix out/")
        assert shards_in(lmprep.folder / "out", family) == [[[EOD]] * tokens]
    assert lmprep.files()["train_00000_unshuffled.ds.metadata"].decode().endswith(f"\n{tokens}\n{rounded}")


def test_olmo_stores_a_tiny_vocabulary_in_bytes(lmprep):
    lmprep.write(
        {"vocab.json": '{"<|endoftext|>": 0, "a": 1, "b": 2}', "merges.txt": "", "in": as_jsonl(["ab"])}
    )
    model = "--vocab-file vocab.json --merge-file merges.txt"
    lmprep(f"tokenize --input in {model} --format olmo --output-prefix out/")
    assert lmprep.files()["train-00000.npy"] == b"\1\2\0"
    assert lmprep("decode out/train --ids").stdout == "1 2 0\n"


def test_a_delimiter_in_a_text_never_divides_a_document(lmprep, family):
    lmprep.write({"in": as_jsonl(["a<|endoftext|>b"])})
    lmprep(f"{RUN} --format {family} --output-prefix out/p")
    [[document]] = shards_in(lmprep.folder / "out", family)
    assert document.count(EOD) == (1 if family == "olmo" else 2)
    assert decoded(lmprep, "out/p_train") == ["a<|endoftext|>b"]


@pytest.mark.parametrize("limit", [1, 250, 100_000_000])
def test_shards_take_as_many_whole_documents_as_fit(lmprep, family, limit):
    expected = [[]]
    for document in DOCUMENTS:
        if expected[-1] and sum(map(len, expected[-1])) + len(document) > limit:
            expected.append([])
        expected[-1].append(document)
    job = f"{RUN} --format {family} --shard-tokens {limit} --output-prefix"
    lmprep(f"{job} out/p")
    assert shards_in(lmprep.folder / "out", family) == expected
    lmprep(f"cluster --shards 3 --local {job} joined/p")
    assert lmprep.files("joined") == lmprep.files()

    done = lmprep("verify joined")
    assert done.stdout.count("digests match") == len(expected) and not done.stderr
    assert decoded(lmprep, "out/p_train") == decoded(lmprep, "out") == TEXTS
    assert decoded(lmprep, "out/p_train --range 7:9") == TEXTS[7:9]
    found = json.loads(lmprep("inspect out --json").stdout)["datasets"]
    assert [(shard["layout"], shard["documents"]) for shard in found] == [(family, len(s)) for s in expected]


def test_a_job_is_not_resumed_with_shard_tokens_newly_given(lmprep):
    job = f"{RUN} --format olmo --output-prefix out/p"
    lmprep(f"cluster --shards 2 --stage encode --shard 0 {job}")
    assert (
        "--shard-tokens" in lmprep.run(f"cluster --shards 2 --stage encode {job} --shard-tokens 100M").stderr
    )


def test_overwriting_leaves_nothing_of_the_earlier_run(lmprep, family):
    job = f"{RUN} --format {family} --output-prefix"
    for number, flags in enumerate(["--shard-tokens 250", "--valid-fraction 0.4 --shard-tokens 400", ""]):
        if number:
            lmprep.fails(f"{job} out/p {flags}", "--overwrite")
        lmprep(f"{job} out/p {flags} --overwrite --sync")
        lmprep(f"cluster --shards 2 --local {job} fresh{number}/p {flags}")
        assert all_files(lmprep.folder / "out") == all_files(lmprep.folder / f"fresh{number}")
        assert not lmprep("verify out").stderr


def test_nanotron_cannot_meet_held_out_documents(lmprep):
    lmprep(f"{RUN} --format datatrove --valid-fraction 0.4 --output-prefix out/")
    [train], [held] = (shards_in(lmprep.folder / "out" / name, "datatrove") for name in ("train", "val"))
    assert held and sorted(train + held) == sorted(DOCUMENTS)
    assert lmprep("verify out").stdout.count("digests match") == 2
    assert len(decoded(lmprep, "out/val")) == len(held)


def test_damage_to_any_file_is_found(lmprep, family):
    lmprep(f"{RUN} --format {family} --output-prefix out/p")
    for name, sound in lmprep.files().items():
        middle = len(sound) // 2
        for damaged in (sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1 :], sound[:middle]):
            lmprep.write({f"out/{name}": damaged})
            lmprep.fails("verify out", "error")
            assert not lmprep.fails("decode out/p_train", "error").stdout
        lmprep.write({f"out/{name}": sound})


def test_a_missing_shard_is_found(lmprep, family):
    lmprep(f"{RUN} --format {family} --shard-tokens 250 --output-prefix out/p")
    sorted((lmprep.folder / "out").glob("*" + SUFFIXES[family]))[-1].unlink()
    for command in ("verify out", "decode out/p_train"):
        lmprep.fails(command, "shard is missing")


def test_files_without_a_manifest_are_read(lmprep, family):
    lmprep(f"{RUN} --format {family} --output-prefix out/p")
    shutil.rmtree(lmprep.folder / "out/.lmprep")
    assert not lmprep(f"verify out --tokenizer-model {MODEL}").stderr
    assert decoded(lmprep, f"out --tokenizer-model {MODEL}") == TEXTS
    [path] = (lmprep.folder / "out").glob("*" + SUFFIXES[family])
    os.truncate(path, path.stat().st_size - 2)
    lmprep.fails(f"verify {path}", "error")


def test_parquet_keeps_the_frame_and_names_its_splits(lmprep, parquet):
    lmprep.write({"in": as_jsonl(PROSE[:3])})
    job = f"tokenize --input in --tokenizer-model {MODELS}/roberta.json --format parquet --output-prefix"
    lmprep(f"{job} out/")
    table = parquet.read_table(lmprep.folder / "out/train-00000-of-00001.parquet")
    assert str(table.schema.field("input_ids").type.value_type) == "int32"
    assert table["input_ids"].to_pylist() == RECORDED["roberta.json"]["ids"][:3]
    assert decoded(lmprep, "out") == [f" {text}" for text in PROSE[:3]]  # this model adds a space
    lmprep(f"{job} split/ --valid-fraction 0.5")
    assert set(lmprep.files("split")) == {
        f"{name}-00000-of-00001.parquet" for name in ("train", "validation")
    }
    lmprep.fails(f"{job} x/train --valid-fraction 0.5", "would train on the held-out", status=2)
    lmprep.fails(f"{job} x/test1", "both train and evaluate", status=2)


def test_parquet_row_groups_that_are_encoded_at_once_keep_their_order(lmprep, parquet):
    documents = [[[number, *range(500)] * 1400] for number in range(11)]
    lmprep.write(megatron_files("a", documents))
    for workers in 1, 3:
        lmprep(f"select a --format parquet --workers {workers} --oversubscribe --output {workers}/train")
    assert lmprep.files("1") == lmprep.files("3")
    file = parquet.ParquetFile(
        lmprep.folder / "3/train-00000-of-00001.parquet", page_checksum_verification=True
    )
    assert file.metadata.num_row_groups == 6
    assert file.read()["input_ids"].to_pylist() == [document[0] for document in documents]


def test_other_tools_parquet_is_read_and_texts_are_passed_over(lmprep, parquet):
    import pyarrow

    (lmprep.folder / "out").mkdir()
    rows = [[], *DOCUMENTS, []]
    ids = pyarrow.array(rows, pyarrow.large_list(pyarrow.int64()))
    table = pyarrow.table({"id": range(len(rows)), "input_ids": ids})
    parquet.write_table(table, lmprep.folder / "out/ids.parquet", row_group_size=3)
    parquet.write_table(pyarrow.table({"text": TEXTS}), lmprep.folder / "out/train.parquet")
    assert decoded(lmprep, f"out --tokenizer-model {MODEL}") == ["", *TEXTS, ""]
    lmprep.fails("verify out/train.parquet", "no column input_ids")
    for rows, cause in [
        ([[1], None], "null"),
        ([[1, None]], "null"),
        ([[-1]], "negative"),
        (["a"], "integers"),
    ]:
        parquet.write_table(pyarrow.table({"input_ids": rows}), lmprep.folder / "bad.parquet")
        lmprep.fails("verify bad.parquet", cause)


def test_an_output_never_replaces_its_input(lmprep):
    lmprep.write({"out/train.bin": as_jsonl(TEXTS)})
    job = f"tokenize --input out/train.bin --tokenizer-model {MODEL} --format nanogpt --output-prefix out/"
    lmprep.fails(f"{job} --overwrite", "would replace this input")


def test_nanogpt_gets_its_own_names_in_a_folder(lmprep):
    for prefix in ("named/p", "out/"):
        assert not lmprep(f"{RUN} --format nanogpt --valid-fraction 0.4 --output-prefix {prefix}").stderr
    assert lmprep.files() == {name.removeprefix("p_"): data for name, data in lmprep.files("named").items()}
    assert sorted(decoded(lmprep, "out/train") + decoded(lmprep, "out/val")) == sorted(TEXTS)
    done = lmprep(f"cluster --shards 2 --local {RUN} --format nanogpt --output-prefix out/ --overwrite")
    assert done.stderr.count("needs a val.bin") == 1
    assert lmprep.files() == {"train.bin": array("H", [i for ids in DOCUMENTS for i in ids]).tobytes()}

    lmprep("--only-source --trainpref in --destdir words --exact-fairseq")
    lmprep.fails(f"{RUN} --format nanogpt --output-prefix words/ --overwrite", "another format")
    lmprep.fails(f"{RUN} --output-prefix out/", "takes a prefix", status=2)


@pytest.mark.parametrize("name", [*SUFFIXES, "nanogpt"])
def test_the_stored_samples_open(lmprep, request, name):
    if name == "parquet":
        request.getfixturevalue("parquet")
    folder = ROOT / "tests/stored/0.2/trainers" / name
    assert "digests match" in lmprep(f"verify {folder}").stdout
    lines = (ROOT / "tests/stored/version-1/train.en").read_text().splitlines()
    assert decoded(lmprep, f"{folder} --tokenizer-model {MODEL}") == lines
