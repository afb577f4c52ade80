"""Sharded jobs without Slurm. The whole job, which other tests hold to fairseq, is the reference."""

import gzip
import json
import os
import random
import shutil
import subprocess

import pytest
from support import ROOT, read_ids, read_words

WORDS = ["the", "of", "é", "語", "<unk>", "madeupword0000", "#fairseq:overwrite", "\ufeffa", "\0"]
LM = "preprocess --only-source --trainpref train --validpref valid"
PAIR = "preprocess -s de -t en --trainpref train --validpref valid"


def text(seed, lines, ends=("\n",), longest=12):
    pick = random.Random(seed)
    words = WORDS + [f"w{i}" for i in range(60)]
    return "x " + "".join(
        " ".join(pick.choices(words, k=pick.randint(1, longest))) + pick.choice(ends) for _ in range(lines)
    )


@pytest.fixture
def corpus(lmprep):
    mixed = ("\n", "\n", "\r\n", "\r")
    lmprep.write(
        {
            "train": "\ufeff" + text(1, 200, mixed) + "no end",
            "valid": text(2, 10),
            "train.de": text(3, 150, ("\n", "\r\n")),
            "train.en": text(4, 75, longest=2) + text(5, 75, mixed, longest=30),
            "valid.de": text(6, 9),
            "valid.en": text(7, 9),
            "train.align": "0-0\n" * 150,
            "dict": "the 1\nof 1\nw1 1\n",
            "parts/a": text(8, 60) + "open",
            "parts/b.gz": gzip.compress(text(9, 90).encode()),
            "parts/c": "",
            "parts/d": text(10, 50, mixed).encode("utf-16"),
            "parts/e": text(11, 1, longest=400),
        }
    )
    return lmprep


FINISHED_LEDGER = ["done.json", "inputs", "plan.json", "summary.json"]


def ledger_files(tool):
    return sorted(path.name for path in stage_folder(tool).glob("[!.]*"))


def stage_folder(tool):
    (folder,) = (tool.folder / "out/.lmprep/cluster").iterdir()
    return folder


@pytest.mark.parametrize(
    "job",
    [
        LM,
        LM + " --thresholdsrc 20 --nwordssrc 30 --task cross_lingual_lm --line-ends lf",
        LM + " --srcdict dict --dataset-impl lazy",
        LM + " --dataset-impl raw",
        LM + " --dict-only --exact-fairseq",
        "preprocess --only-source --trainpref 'parts/*' --lowercase",
        LM + f" --subword {ROOT}/tests/subwords/models/gpt2.json",
        PAIR,
        PAIR + " --joined-dictionary --align-suffix align --alignfile train.align",
        PAIR + " --srcdict dict --tgtdict dict",
    ],
)
def test_any_number_of_shards_gives_the_whole_job(corpus, job):
    whole = corpus(f"{job} --destdir whole")
    for shards in [1, 2, 7]:
        done = corpus(f"cluster --shards {shards} --local {job} --destdir out{shards}")
        assert corpus.files(f"out{shards}") == corpus.files("whole")
        counts = [line for line in whole.stdout.splitlines() if line.startswith("[")]
        assert [line for line in done.stdout.splitlines() if line.startswith("[")] == counts


def test_more_shards_than_bytes(lmprep):
    lmprep.write({"train": "a\nb a\n", "valid": ""})
    lmprep(f"cluster --shards 9 --local {LM} --destdir out")
    assert read_words(lmprep.folder / "out") == ["a", "b a"]
    lmprep("verify out")


@pytest.mark.parametrize(
    "target", [str.encode, lambda s: gzip.compress(s.encode()), lambda s: s.encode("utf-16")]
)
def test_kept_shards_stay_aligned(corpus, target):
    corpus.write({"train.en": target((corpus.folder / "train.en").read_bytes().decode())})
    corpus(f"{PAIR} --destdir whole")
    corpus(f"cluster --shards 4 --keep-shards --local {PAIR} --destdir out")
    sides = {}
    for side in ["de", "en"]:
        sides[side] = [read_ids(corpus.folder / f"out/train{k}.de-en.{side}") for k in ["", 1, 2, 3]]
        assert sum(sides[side], []) == read_ids(corpus.folder / f"whole/train.de-en.{side}")
    assert [len(shard) for shard in sides["de"]] == [len(shard) for shard in sides["en"]]
    corpus("verify out")


def test_a_later_run_removes_shards_that_fairseq_would_still_read(corpus):
    def datasets():
        return [name for name in corpus.files() if name.startswith("train") and name.endswith(".idx")]

    corpus(f"cluster --shards 4 --keep-shards --local {LM} --destdir out")
    corpus(f"cluster --shards 2 --keep-shards --local {LM} --destdir out --overwrite")
    assert datasets() == ["train.idx", "train1.idx"]
    corpus(f"{LM} --destdir out --overwrite --nwordssrc 16")
    assert datasets() == ["train.idx"]


def test_empty_shards_are_not_kept(lmprep):
    lmprep.write({"train": "a " * 100 + "\nb\n", "valid": "a\n"})
    lmprep(f"cluster --shards 50 --keep-shards --local {LM} --destdir out")
    assert all(lmprep.files().values())


def test_resume_redoes_only_what_is_missing(corpus):
    job = f"{LM} --destdir out"
    corpus.fails(f"cluster --shards 3 --stage sum {job}", "shard 0 of the stage 'count' is not done")
    corpus(f"cluster --shards 3 --stage count --shard 0,2 {job}")
    assert "count   2/3 done\n    shard 1: not started" in corpus("cluster status out").stdout
    assert corpus.files() == {}
    assert "count: 1 of 3 tasks to run" in corpus(f"cluster --shards 3 --local {job}").stdout
    corpus(f"{LM} --destdir whole")
    assert corpus.files() == corpus.files("whole")
    assert ledger_files(corpus) == FINISHED_LEDGER

    assert "finished already" in corpus(f"cluster --shards 3 --local {job}").stdout
    (corpus.folder / "out/train.bin").unlink()
    corpus(f"cluster --shards 3 --local {job}")
    assert corpus.files() == corpus.files("whole")


def test_changes_are_refused(corpus):
    job = f"{LM} --destdir out"
    corpus(f"cluster --shards 3 --stage count {job}")
    corpus.fails(f"cluster --shards 4 --local {job}", "--shards was 3 and is now 4", "--restart")
    corpus.fails(
        f"cluster --shards 3 --local {job} --overwrite --nwordssrc 9", "--nwordssrc was absent and is now 9"
    )
    for name in ["valid", "train"]:
        os.utime(corpus.folder / name, (1, 1))
        corpus.fails(f"cluster --shards 3 --local {job}", f"the input '{name}' was")
        corpus.fails(f"cluster --shards 3 --stage finish {job}", f"the input '{name}' was")
    assert "count: 4 of 4" in corpus(f"cluster --shards 4 --local --restart {job}").stdout


def test_mending_the_validation_text_keeps_the_shards(corpus):
    corpus.write({"valid": b"a\n\xff\n"})
    corpus.fails(f"cluster --shards 3 --local {LM} --destdir out", "valid:2: error")
    corpus.write({"valid": "a\n"})
    assert corpus(f"cluster --shards 3 --local {LM} --destdir out").stdout.startswith("finish: 1 of 1")


@pytest.mark.parametrize(
    "victim", ["count-1/counts.0", "sum-2/counts.0", "reduce-0/dict.0.txt", "encode-1/train.bin"]
)
def test_a_damaged_stage_file_is_found_and_made_again(corpus, victim):
    job = f"{LM} --destdir out"
    for stage in ["count", "sum", "reduce", "encode"]:
        corpus(f"cluster --shards 3 --stage {stage} {job}")
        if victim.startswith(stage):
            break
    path = stage_folder(corpus) / victim
    path.write_bytes(bytes([path.read_bytes()[0] ^ 1]) + path.read_bytes()[1:])
    corpus.fails(f"cluster --shards 3 --local {job}", victim, "damaged")
    corpus(f"cluster --shards 3 --local {job}")
    corpus(f"{LM} --destdir whole")
    assert corpus.files() == corpus.files("whole")


def test_records_have_a_checksum(corpus):
    corpus(f"cluster --shards 2 --stage count {LM} --destdir out")
    path = stage_folder(corpus) / "count-0/done.json"
    record = json.loads(path.read_text())
    record["content"]["texts"]["train"]["lines"] += 1
    path.write_text(json.dumps(record))
    corpus.fails(f"cluster --shards 2 --local {LM} --destdir out", "done.json", "damaged")


def test_errors_have_their_line_in_the_whole_file(lmprep):
    lmprep.write({"train": b"a b\r\nc\r" * 100 + b"\xff\n" + b"a\n" * 9, "valid": "a\n"})
    lmprep.fails(f"cluster --shards 5 --local {LM} --destdir out", "train:201: error: invalid UTF-8")
    status = lmprep("cluster status out").stdout
    assert "count   4/5 done" in status
    assert "shard 4: failed in process" in status
    assert "train:201: invalid UTF-8" in status


@pytest.mark.parametrize("dictionaries", ["", "--srcdict dict --tgtdict dict"])
def test_unequal_pairs_are_refused_before_encoding(corpus, dictionaries):
    corpus.write({"train.en": "a\n" * 149})
    corpus.fails(f"cluster --shards 3 --local {PAIR} {dictionaries} --destdir out", "150 lines", "149")
    assert not list(corpus.folder.glob("out/**/*.bin"))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"--shards 0 --local {LM}", "from 1 to"),
        ("--shards 2 --local", "the job is missing"),
        (f"--local {LM}", "--shards is required"),
        ("--shards 2 --local preprocess --only-source --trainpref -", "pipe"),
        (f"--shards 2 --stage count --shard 2 {LM}", "counted from 0"),
        (f"--shards 2 --keep-shards --local {PAIR} --only-source", "both sides"),
        (f"--shards 2 --keep-shards --local {PAIR} --align-suffix align", "alignments"),
        (f"--shards 2 --sbatch --array=0-9 {LM}", "sets --array itself"),
    ],
)
def test_wrong_usage(corpus, command, cause):
    corpus.fails(f"cluster {command}", cause, status=2)


@pytest.mark.parametrize("keep", ["", "--keep-shards"])
def test_a_kill_at_any_point_is_resumed(faulty, sanitized, keep):
    faulty.write({"train": "a b\nb c\nc c\n", "valid": "a\n"})
    command = f"cluster --shards 2 --local {keep} {LM} --workers 1 --destdir"
    calls = len(faulty(f"{command} whole", env={"LMPREP_FAULT": "trace"}).stderr.splitlines())
    for nth in range(1, calls, 97 if sanitized else 13):
        faulty.run(f"{command} out", env={"LMPREP_FAULT": f"kill:{nth}"})
        if "train.idx" in faulty.files():
            assert all(
                faulty.files().get(name) == data
                for name, data in faulty.files("whole").items()
                if "train" in name
            )
        faulty(f"{command} out")
        assert faulty.files() == faulty.files("whole"), nth
        assert ledger_files(faulty) == FINISHED_LEDGER, nth
        shutil.rmtree(faulty.folder / "out")


def test_the_printed_scripts_keep_names_as_text(lmprep):
    name = "a 'b' \"c\" %j $(touch owned) \\ \r\nEND\n\x1b"
    lmprep.write({name + ".txt": "a b\nb\n"})
    job = ["preprocess", "--only-source", "--trainpref", name + ".txt", "--destdir", name]
    scripts = lmprep(["cluster", "--shards", "2", "--dry-run", "--sbatch", "--comment='x y'", *job]).stdout
    assert not (lmprep.folder / name).exists()
    assert "\x1b" not in scripts
    assert scripts.count("'--comment=x y'") == 6
    assert "--dependency=afterok:ID_OF_count" in scripts
    sbatch = 'sbatch() { s=$(cat); for i in 0 1; do SLURM_ARRAY_TASK_ID=$i bash -c "$s" || exit; done; }\n'
    subprocess.run(["bash", "-c", sbatch + scripts], cwd=lmprep.folder, check=True)
    assert read_words(lmprep.folder / name) == ["a b", "b"]
    assert not list(lmprep.folder.rglob("owned"))


@pytest.mark.parametrize("flags", ["--append-eod", "--format olmo --shard-tokens 5"])
def test_tokenize_is_resumed_after_a_kill_while_it_publishes(faulty, flags):
    faulty.write({"in": "one two\nthree four\nfive\n"})
    job = f"tokenize --input in --input-format lines --tokenizer-model {ROOT}/tests/subwords/models/gpt2.json"
    job += f" {flags} --workers 1 --output-prefix"
    faulty(f"{job} whole/p")
    for stage in "encode", "join":
        for shard in 0, 1:
            faulty(f"cluster --shards 2 --stage {stage} --shard {shard} {job} ready/p")
    finish = f"cluster --shards 2 --stage finish {job} out/p"

    def attempt(fault):
        shutil.rmtree(faulty.folder / "out", ignore_errors=True)
        shutil.copytree(faulty.folder / "ready", faulty.folder / "out")
        return faulty.run(finish, env={"LMPREP_FAULT": fault})

    calls = attempt("trace").stderr.splitlines()
    renames = [nth for nth, call in enumerate(calls, 1) if "rename" in call]
    partly_published = 0
    for nth in renames[-8:]:
        attempt(f"kill:{nth}")
        partly_published += len(faulty.files()) > 0
        faulty(finish)
        assert faulty.files() == faulty.files("whole"), nth
    assert partly_published


def test_parts_that_are_lost_together_cost_one_more_run(corpus):
    corpus(f"{LM} --destdir whole")
    for stage, tasks in ("count", 4), ("sum", 4), ("reduce", 1), ("encode", 4):
        for shard in range(tasks):
            corpus(f"cluster --shards 4 --stage {stage} --shard {shard} {LM} --destdir out")
    for part in stage_folder(corpus).glob("encode-*/train.bin"):
        part.unlink()
    corpus.fails(f"cluster --shards 4 --local {LM} --destdir out", "missing or damaged")
    corpus(f"cluster --shards 4 --local {LM} --destdir out")
    assert corpus.files() == corpus.files("whole")


def test_a_large_output_that_was_damaged_is_made_again(lmprep):
    lmprep.write({"train": "a b c d e f g\n" * 300_000})
    job = "cluster --shards 2 --local preprocess --only-source --trainpref train --destdir out --overwrite"
    lmprep(job)
    whole = lmprep.files()
    lmprep.write({"out/train.bin": b"\5" + whole["train.bin"][1:]})
    lmprep(job)
    assert lmprep.files() == whole
