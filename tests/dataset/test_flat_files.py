"""verify, inspect and decode on files without an index."""

import json
import os
import struct
from array import array

import pytest
from subwords.texts import PROSE, as_jsonl
from support import ROOT

MODEL = ROOT / "tests/subwords/models/gpt2.json"
IDS = json.loads((ROOT / "tests/subwords/recorded.json").read_text())["gpt2.json"]["ids"][:3]
TEXTS = PROSE[:3]
EOD = 0
RUN = f"tokenize --input in --tokenizer-model {MODEL} --output-prefix out/p"


def texts_of(done):
    return [json.loads(line)["text"] for line in done.stdout.splitlines()]


def foreign_file(family):
    """As nanoGPT's and llm.c's own scripts write them."""
    if family == "nanogpt":
        return array("H", [i for ids in IDS for i in [*ids, EOD]]).tobytes()
    ids = array("H", [i for ids in IDS for i in [EOD, *ids]])
    return struct.pack("<3i", 20240520, 1, len(ids)).ljust(1024, b"\0") + ids.tobytes()


@pytest.mark.parametrize("flags", ["nanogpt", "llmc", "llmc --shard-tokens 7"])
def test_what_tokenize_wrote_is_read_back(lmprep, flags):
    lmprep.write({"in": as_jsonl(TEXTS)})
    lmprep(f"{RUN} --format {flags}")
    done = lmprep("verify out")
    assert "digests match" in done.stdout and not done.stderr
    assert texts_of(lmprep("decode out/p_train")) == TEXTS
    assert texts_of(lmprep("decode out/p_train --range 1:2")) == TEXTS[1:2]
    found = json.loads(lmprep("inspect out --json").stdout)["datasets"]
    assert {shard["layout"] for shard in found} == {flags.split()[0]}
    assert sum(shard["documents"] for shard in found) == 3
    assert sum(shard["tokens"] for shard in found) == sum(map(len, IDS)) + 3


@pytest.mark.parametrize(("family", "name"), [("nanogpt", "val.bin"), ("llmc", "fineweb_train_000001.bin")])
def test_the_trainers_own_files_are_read(lmprep, family, name):
    lmprep.write({f"data/{name}": foreign_file(family)})
    assert not lmprep(f"verify data --tokenizer-model {MODEL}").stderr
    assert texts_of(lmprep(f"decode data/{name} --tokenizer-model {MODEL}")) == TEXTS
    done = lmprep("inspect data --json")
    assert json.loads(done.stdout)["datasets"][0]["layout"] == family
    assert "as one document" in done.stderr


@pytest.mark.parametrize(("family", "name"), [("nanogpt", "p_train.bin"), ("llmc", "p_train_000000.bin")])
def test_a_truncated_file_is_refused(lmprep, family, name):
    lmprep.write({"in": as_jsonl(TEXTS)})
    lmprep(f"{RUN} --format {family}")
    path = lmprep.folder / "out" / name
    os.truncate(path, path.stat().st_size - 2)
    for command in ("verify", "inspect", "decode"):
        lmprep.fails(f"{command} out/p_train", "truncated")


def test_llmcs_header_shows_a_truncation_without_a_manifest(lmprep):
    lmprep.write({"x_train_000000.bin": foreign_file("llmc")[:-2]})
    lmprep.fails("verify x_train_000000.bin", "truncated")


def test_fairseqs_bin_without_its_index_is_not_taken_for_nanogpts(lmprep):
    lmprep.write({"out/train.bin": array("H", [4, 2]).tobytes(), "out/dict.txt": "a 1\n"})
    lmprep.fails("decode out/train --ids", "has no .idx")
