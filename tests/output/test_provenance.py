"""lmprep removes only what it can show that it wrote for this dataset."""

import os
import shutil

import pytest
from subwords.texts import PROSE, as_jsonl
from support import ROOT

TOKENIZE = f"tokenize --input in --tokenizer-model {ROOT}/tests/subwords/models/gpt2.json --output-prefix"
WORDS = "preprocess --only-source --trainpref text --destdir out"
KEEP = "cluster --shards 3 --local --keep-shards"
LAUNCHES = pytest.mark.parametrize("launch", ["", "cluster --shards 2 --local"])


@pytest.fixture(autouse=True)
def texts(lmprep):
    lmprep.write({"in": as_jsonl(PROSE[:6]), "text": "a b\nb c\nc d\n" * 3})


def copy_dataset(tool, source, target):
    for name in ("{}.bin", "{}.idx", ".lmprep/{}.json"):
        shutil.copy(tool.folder / "out" / name.format(source), tool.folder / "out" / name.format(target))


def flip_a_bit(path):
    content = path.read_bytes()
    path.write_bytes(bytes([content[0] ^ 1]) + content[1:])
    return path.read_bytes()


@LAUNCHES
@pytest.mark.parametrize(
    ("form", "name"),
    [
        ("megatron --shard-tokens 1M", "p_text_document.bin"),
        ("megatron --shard-tokens 1M", "p_text_document_000001.bin"),
        ("llmc", "p_train_000007.bin"),
        ("llmc", "p_train_20250101.bin"),
        ("datatrove", "p_train_00001_unshuffled.ds"),
        ("olmo", "p_train-00001.npy"),
        ("parquet", "p_train-00000-of-00002.parquet"),
    ],
)
def test_a_look_alike_that_would_be_trained_on_stops_the_run(lmprep, launch, form, name):
    job = f"{TOKENIZE} out/p --format {form}"
    lmprep(job)
    lmprep.write({f"out/{name}": "mine"})
    before = lmprep.files()
    lmprep.fails(f"{launch} {job} --overwrite --append-eod", f"out/{name}: error: ", "move it away")
    assert lmprep.files() == before


@LAUNCHES
@pytest.mark.parametrize("name", ["p_text_document_20250101.bin", "p_text_document_000001.bin"])
def test_a_look_alike_of_a_dataset_that_is_named_by_its_prefix_stays_with_a_warning(lmprep, launch, name):
    lmprep(f"{TOKENIZE} out/p")
    lmprep.write({f"out/{name}": "mine"})
    before = lmprep.files()
    done = lmprep(f"{launch} {TOKENIZE} out/p --overwrite")
    assert done.stderr.count(f"out/{name}: warning: ") == 1 and "it stays" in done.stderr
    assert lmprep.files() == before


def test_other_files_of_a_users_stay_without_a_word(lmprep):
    lmprep(f"{TOKENIZE} out/p")
    names = ["p_text_document.bin.bak", "p_text_document_old.bin", "p_valid_text_document.bin", "q.bin"]
    lmprep.write({f"out/{name}": "mine" for name in names})
    before = lmprep.files()
    assert not lmprep(f"{TOKENIZE} out/p --overwrite").stderr
    assert lmprep.files() == before


@pytest.mark.parametrize(
    ("launch", "source"), [("", "p_text_document"), (KEEP, "p_text_document_000001")], ids=["whole", "shard"]
)
def test_a_copy_stays_even_with_its_manifest(lmprep, launch, source):
    lmprep(f"{launch} {TOKENIZE} out/p")
    copy_dataset(lmprep, source, "p_text_document_000009")
    assert "p_text_document_000009.bin: warning" in lmprep(f"{TOKENIZE} out/p --overwrite").stderr
    assert {name.split(".")[0] for name in lmprep.files()} == {"p_text_document", "p_text_document_000009"}


def test_a_shard_that_someone_has_changed_stays(lmprep):
    lmprep(f"{KEEP} {TOKENIZE} out/p")
    changed = flip_a_bit(lmprep.folder / "out/p_text_document_000001.bin")
    assert "p_text_document_000001.bin: warning" in lmprep(f"{TOKENIZE} out/p --overwrite").stderr
    assert {name.split(".")[0] for name in lmprep.files()} == {"p_text_document", "p_text_document_000001"}
    assert lmprep.files()["p_text_document_000001.bin"] == changed


@pytest.mark.parametrize("launch", ["", "cluster --shards 3 --local"])
def test_a_file_in_a_new_shards_place_needs_overwrite(lmprep, launch):
    lmprep.write({"out/p_train_000001.bin": "mine"})
    job = f"{launch} {TOKENIZE} out/p --format llmc --shard-tokens 50"
    lmprep.fails(job, "p_train_000001.bin", "--overwrite")
    assert lmprep.files() == {"p_train_000001.bin": b"mine"}


def test_a_users_train1_stays(lmprep):
    lmprep(WORDS)
    copy_dataset(lmprep, "train", "train1")
    assert "out/train1: warning: training reads this" in lmprep(f"{WORDS} --overwrite").stderr
    assert "train1.bin" in lmprep.files()
    os.remove(lmprep.folder / "out/.lmprep/train1.json")
    lmprep(f"{WORDS} --destdir part")
    for job in (WORDS, "merge part/train --output out/train"):
        lmprep.fails(f"{job} --overwrite", "out/train1: error", "move it away")
    assert "out/train1: warning" in lmprep(f"{WORDS} --overwrite --exact-fairseq").stderr
    lmprep.fails(
        f"cluster --shards 1 --local --keep-shards {WORDS} --overwrite", "out/train1", "move it away"
    )
    assert "train1.bin" in lmprep.files()


def test_a_kept_fairseq_shard_that_someone_has_changed_stays(lmprep):
    lmprep(f"{KEEP} {WORDS}")
    changed = flip_a_bit(lmprep.folder / "out/train2.bin")
    assert "out/train2: warning" in lmprep(f"{WORDS} --overwrite").stderr
    assert "train1.bin" not in lmprep.files() and lmprep.files()["train2.bin"] == changed


@LAUNCHES
@pytest.mark.parametrize(
    "cached",
    [
        "p_text_document/cache/GPTDataset_indices/1-sample_index.npy",
        "p_text_document_train_0_indexmap_100ns_2048sl_1234s_doc_idx.npy",
    ],
)
def test_megatrons_cache_goes_with_its_dataset(lmprep, launch, cached):
    others = ["p_text_document/cache/notes", "p_text_document_old_train_indexmap_1ns_8sl_1s_doc_idx.npy"]
    lmprep.write({f"out/{name}": "old" for name in (cached, *others)})
    lmprep.fails(f"{launch} {TOKENIZE} out/p", "this cache", "--overwrite")
    assert not lmprep(f"{TOKENIZE} out/other").stderr
    assert (lmprep.folder / "out" / cached).exists()
    assert not lmprep(f"{launch} {TOKENIZE} out/p --overwrite").stderr
    assert not (lmprep.folder / "out" / cached).exists()
    assert all((lmprep.folder / "out" / name).exists() for name in others)


def test_merge_takes_the_place_of_earlier_shards(lmprep):
    lmprep(f"{KEEP} {TOKENIZE} out/p")
    lmprep(f"{TOKENIZE} whole/p")
    merge = "merge out/p_text_document --output out/p_text_document"
    lmprep.fails(merge, "--overwrite")
    lmprep(f"{merge} --overwrite")
    assert lmprep.files() == lmprep.files("whole")
