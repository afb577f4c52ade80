"""Data that is not compatible, as merge and verify meet it."""

import json
import shutil

import pytest
from subwords.texts import PROSE, as_jsonl
from support import ROOT

MODELS = ROOT / "tests/subwords/models"
TOKENIZE = f"tokenize --input in --tokenizer-model {MODELS}"
UNFRAMED = "--tokenizer-hf-no-include-special-tokens"


@pytest.fixture(autouse=True)
def texts(lmprep):
    lmprep.write({"in": as_jsonl(PROSE[:6]), "text": "a b\nb c\nc d\nd e\n", "other": "x y\ny z\nz x\nx x\n"})


@pytest.mark.parametrize(
    ("one", "other", "cause"),
    [
        ("roberta.json", f"roberta.json {UNFRAMED}", "BOS"),
        ("gpt2.json", "gpt2.json --append-eod", "delimiter"),
        ("gpt2.json", "neox.json", "tokenizer differs"),
    ],
)
def test_merge_tells_of_parts_that_were_made_otherwise(lmprep, one, other, cause):
    for prefix, flags in {"a": one, "b": one, "c": other}.items():
        lmprep(f"{TOKENIZE}/{flags} --output-prefix {prefix}")
    assert not lmprep("merge a_text_document b_text_document --output same").stderr
    assert cause in lmprep.run("merge a_text_document c_text_document --output mixed").stderr
    assert cause in lmprep.run("merge same c_text_document --output mixed_later").stderr


def test_merge_knows_every_part_of_an_earlier_merge(lmprep):
    lmprep("--only-source --trainpref text --destdir one")
    names = [f"parts/p{number}" for number in range(130)]
    for name in names:
        lmprep.write({f"{name}.{end}": lmprep.files("one")[f"train.{end}"] for end in ("bin", "idx")})
    shutil.copy(lmprep.folder / "one/dict.txt", lmprep.folder / "parts")
    lmprep(["merge", *names, "--output", "out/all"])
    lmprep.fails(f"merge out/all {names[-1]} --output out/all --overwrite", "holds parts/p129 already")


def test_merge_writes_again_beside_megatrons_cache(lmprep):
    lmprep(f"{TOKENIZE}/gpt2.json --output-prefix a")
    lmprep("merge a_text_document --output out/all")
    lmprep.write({"out/all/cache/GPTDataset_indices/old.npy": "old"})
    lmprep("merge a_text_document --output out/all --overwrite")
    assert not (lmprep.folder / "out/all/cache/GPTDataset_indices/old.npy").exists()


def test_the_run_and_verify_warn_of_a_split_without_the_others_subwords(lmprep):
    lmprep(f"--only-source --trainpref text --subword {MODELS}/gpt2.json --destdir out")
    assert not lmprep("verify out").stderr
    for command in ("--only-source --testpref text --srcdict out/dict.txt --destdir out", "verify out"):
        assert "only one was made with --subword" in lmprep(command).stderr


def test_verify_warns_of_a_split_with_another_tokenizer(lmprep):
    lmprep(f"{TOKENIZE}/gpt2.json --output-prefix out/web_train")
    lmprep(f"{TOKENIZE}/neox.json --output-prefix out/code_train")
    assert not lmprep("verify out").stderr
    lmprep(f"{TOKENIZE}/neox.json --output-prefix out/web_valid")
    assert "tokenizer differs" in lmprep("verify out").stderr


def test_verify_refuses_a_shard_of_another_run(lmprep):
    for name, folder in {"gpt2": "out", "neox": "stray"}.items():
        lmprep(f"cluster --shards 2 --local --keep-shards {TOKENIZE}/{name}.json --output-prefix {folder}/p")
    lmprep("verify out")
    for name in ("{}.bin", "{}.idx", ".lmprep/{}.json"):
        path = name.format("p_text_document_000001")
        shutil.copy(lmprep.folder / "stray" / path, lmprep.folder / "out" / path)
    lmprep.fails("verify out", "tokenizer differs")


def test_kept_shards_are_one_dataset_to_decode_and_merge(lmprep):
    lmprep(f"{TOKENIZE}/gpt2.json --output-prefix whole/p")
    lmprep(f"cluster --shards 3 --local --keep-shards {TOKENIZE}/gpt2.json --output-prefix kept/p")
    printed = lmprep("decode kept/p_text_document --range 1:5").stdout
    assert [json.loads(line)["text"] for line in printed.splitlines()] == PROSE[1:5]
    lmprep("merge kept/p_text_document --output out/p_text_document")
    assert lmprep.files() == lmprep.files("whole")
    for end in ("bin", "idx"):
        (lmprep.folder / f"kept/p_text_document_000001.{end}").unlink()
    for command in ("verify kept", "decode kept/p_text_document", "merge kept/p_text_document --output x"):
        lmprep.fails(command, "p_text_document_000001", "missing")
