"""A job that a release left half done is finished by every later one, without doing its work again."""

import os
import shutil

import pytest
from learning.reference import learn_codes
from support import ROOT, read_ids

STORED = ROOT / "tests/stored"
PAIR = "preprocess -s de -t en --trainpref train --destdir out"
DOCUMENTS = (
    "tokenize --input train.en --input-format lines --tokenizer-model gpt2.json --append-eod"
    " --output-prefix out/p"
)
FIRST_STAGES = ["count", "reduce", "encode"]
ALL_STAGES = ["count", "match", "sum", "reduce", "encode", "join"]


@pytest.fixture(autouse=True)
def samples(lmprep):
    shutil.copytree(STORED / "version-1", lmprep.folder, dirs_exist_ok=True)
    shutil.copy(ROOT / "tests/subwords/models/gpt2.json", lmprep.folder)
    for path in lmprep.folder.glob("train.*"):
        os.utime(path, (10**9, 10**9))  # a plan holds its inputs' times, which git does not keep


def finish_from_each_task(tool, sample, stages, job):
    """Takes the stored job back by one task after the other, and yields whenever it has been finished."""
    tasks = [folder.name for stage in stages for folder in sorted(STORED.glob(f"{sample}/*/*/*/{stage}-?"))]
    assert len(tasks) >= 2
    for done in range(len(tasks) + 1):
        shutil.copytree(STORED / sample, tool.folder / "out", ignore=shutil.ignore_patterns(*tasks[done:]))
        told = tool(f"cluster --shards 2 --local {job}").stdout
        for stage in stages:
            left = sum(task.startswith(stage) for task in tasks[done:])
            assert f"{stage}: {left} of" in told if left else f"{stage}: " not in told, told
        if not job.startswith("learn-bpe"):
            assert "digests match" in tool("verify out").stdout
        yield
        shutil.rmtree(tool.folder / "out")


@pytest.mark.parametrize(
    ("sample", "stages", "job", "whole"),
    [
        ("0.1/pair-encoded", FIRST_STAGES, PAIR, "pair"),
        ("0.1/megatron-encoded", FIRST_STAGES, DOCUMENTS, "megatron"),
        ("0.2/stage-files", ALL_STAGES, PAIR, "pair"),
    ],
)
def test_a_stored_job_is_finished_from_any_task(lmprep, sample, stages, job, whole):
    for _ in finish_from_each_task(lmprep, sample, stages, job):
        assert lmprep.files() == lmprep.files(whole)


def test_a_stored_job_keeps_its_pair_aligned(lmprep):
    for _ in finish_from_each_task(lmprep, "0.1/kept-encoded", FIRST_STAGES, f"--keep-shards {PAIR}"):
        for side in ("de", "en"):
            whole = read_ids(lmprep.folder / f"pair/train.de-en.{side}")
            kept = [read_ids(lmprep.folder / f"out/{split}.de-en.{side}") for split in ("train", "train1")]
            assert kept == [whole[:4], whole[4:]]


def test_stored_counts_are_learned_from(lmprep):
    job = "learn-bpe --type codes --input train.en --input-format lines --merges 10 --output out/codes"
    for _ in finish_from_each_task(lmprep, "0.2/codes-counted", ["count", "sum"], job):
        assert lmprep.files()["codes"].decode() == learn_codes((lmprep.folder / "train.en").read_text(), 10)
