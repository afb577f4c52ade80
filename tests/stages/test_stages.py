"""Single stages of a sharded job: the ranges of `join`, the clean-up, and what is refused."""

import itertools
import json
import os
import random
import shutil
import signal
import struct
import tarfile
from io import BytesIO

import pytest
import xxhash
from support import ROOT, read_words

WORDS = "preprocess --only-source --trainpref train --destdir out"
PAIR = "preprocess -s de -t en --trainpref train --destdir out"
MODEL = ROOT / "tests/subwords/models/gpt2.json"
TOKENIZE = f"tokenize --input train --input-format lines --tokenizer-model {MODEL} --output-prefix out/p"
STAGES = ["count", "match", "sum", "reduce", "encode", "join", "finish"]
CUT = 64 << 10


def write_corpus(tool, lines):
    pick = random.Random(1)
    words = [f"w{i}" for i in range(300)]
    for name in ("train", "train.de", "train.en"):
        rows = (" ".join(pick.choices(words, k=pick.randint(1, 9))) + "\n" for _ in range(lines))
        tool.write({name: "".join(rows)})


def run_whole(tool, job):
    tool(job)
    (tool.folder / "out").rename(tool.folder / "whole")
    return tool.files("whole")


def run_until(tool, last, job, shards=5):
    for stage in STAGES[: STAGES.index(last) + 1]:
        tool(f"cluster --shards {shards} --stage {stage} {job}")
    (ledger,) = (tool.folder / "out/.lmprep/cluster").iterdir()
    return ledger


def content_of(path):
    return json.loads(path.read_text())["content"]


def partitions_in(path):
    """As lib/src/stages describes them."""
    data = path.read_bytes()
    entries = struct.iter_unpack("<3Q", data[: struct.unpack_from("<Q", data)[0]])
    partitions = []
    for offset, size, digest in entries:
        assert xxhash.xxh3_64_intdigest(data[offset : offset + size], len(partitions)) == digest
        partitions.append(data[offset : offset + size])
    return partitions


def flip_byte(path, at):
    with path.open("r+b") as file:
        byte = os.pread(file.fileno(), 1, at)[0]
        os.pwrite(file.fileno(), bytes([byte ^ 1]), at)


@pytest.mark.parametrize(
    "job",
    [WORDS, f"{WORDS} --dataset-impl lazy", PAIR, TOKENIZE, f"{TOKENIZE} --format llmc --shard-tokens 99K"],
)
def test_files_are_joined_in_several_ranges(lmprep, job):
    write_corpus(lmprep, 15_000)
    whole = run_whole(lmprep, job)
    ledger = run_until(lmprep, "encode", job)
    for task in (4, 1, 3, 0, 2):
        lmprep(f"cluster --shards 5 --stage join --shard {task} {job}")
    ranges = [r for task in range(5) for r in content_of(ledger / f"join-{task}/done.json")["ranges"]]
    assert any(r["begin"] for r in ranges) and all(r["begin"] % CUT == 0 for r in ranges)
    tags = sum(path.stat().st_size for path in lmprep.folder.glob("whole/.lmprep/*.tags"))
    assert sum(r["end"] - r["begin"] for r in ranges) == tags + sum(
        len(data) for name, data in whole.items() if not name.startswith("dict")
    )
    lmprep(f"cluster --shards 5 --stage finish {job}")
    assert lmprep.files() == whole
    assert "digests match" in lmprep("verify out").stdout


def rewrite_with_its_time(path):
    before = path.stat()
    flip_byte(path, before.st_size - 1)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: flip_byte(path, 1000),
        lambda path: os.truncate(path, CUT),
        os.remove,
        rewrite_with_its_time,
    ],
    ids=["flipped", "truncated", "removed", "flipped at a range's end"],
)
def test_a_damaged_joined_file_is_found_and_made_again(lmprep, damage):
    write_corpus(lmprep, 15_000)
    whole = run_whole(lmprep, WORDS)
    (joined,) = run_until(lmprep, "join", WORDS).glob("joined-*/0")
    damage(joined)
    lmprep.fails(f"cluster --shards 5 --stage finish {WORDS}", f"{joined.parent.name}/0", "damaged")
    assert not lmprep.files()
    assert lmprep(f"cluster --shards 5 --local {WORDS}").stdout.startswith("join: 5 of 5")
    assert lmprep.files() == whole


@pytest.mark.parametrize(
    ("job", "last", "victim"),
    [
        (f"{TOKENIZE} --format olmo --shard-tokens 500", "encode", "encode-1/*.idx"),
        (f"{TOKENIZE} --format datatrove", "encode", "encode-2/*.bin"),
        (f"--keep-shards {WORDS}", "join", "encode-1/train.bin"),
        (f"--keep-shards {PAIR}", "reduce", "match-0/inputs"),
    ],
)
def test_a_damaged_part_is_found_and_made_again(lmprep, job, last, victim):
    write_corpus(lmprep, 200)
    whole = run_whole(lmprep, f"cluster --shards 3 --local {job}")
    (path,) = run_until(lmprep, last, job, shards=3).glob(victim)
    flip_byte(path, 40)
    lmprep.fails(f"cluster --shards 3 --local {job}", victim.split("/")[0], "damaged")
    assert not lmprep.files()
    lmprep(f"cluster --shards 3 --local {job}")
    assert lmprep.files() == whole


def test_damaged_lists_of_inputs_are_refused_with_a_remedy_that_works(lmprep):
    write_corpus(lmprep, 50)
    whole = run_whole(lmprep, WORDS)
    inputs = run_until(lmprep, "reduce", WORDS) / "inputs"
    flip_byte(inputs, inputs.stat().st_size - 9)
    lmprep.fails(f"cluster --shards 5 --local {WORDS}", "inputs", "damaged; remove it")
    inputs.unlink()
    lmprep(f"cluster --shards 5 --local {WORDS}")
    assert lmprep.files() == whole


@pytest.mark.parametrize("job", [PAIR, f"--keep-shards {PAIR}"])
def test_a_script_that_leaves_out_a_stage_is_told_which(lmprep, job):
    write_corpus(lmprep, 60)
    for stage, following in itertools.pairwise(STAGES):
        lmprep.fails(f"cluster --shards 3 --stage {following} {job}", f"the stage '{stage}' is not done")
        lmprep(f"cluster --shards 3 --stage {stage} --shard 0-2 {job}")
    assert not lmprep.files()


def test_the_stage_files_are_as_documented(lmprep):
    lmprep.write({"train": "a b\nb c\nc c\n"})
    ledger = run_until(lmprep, "sum", WORDS, shards=3)
    summary = content_of(ledger / "summary.json")
    assert summary["stages"] == ["count", "sum", "reduce", "encode", "join", "finish"]
    content = json.dumps(summary, sort_keys=True, separators=(",", ":"))
    assert json.loads((ledger / "summary.json").read_text())["xxh3"] == xxhash.xxh3_64_intdigest(content)
    assert summary["plan"] == content_of(ledger / "count-0/done.json")["plan"]
    inputs = [json.loads(partition) for partition in partitions_in(ledger / "inputs")]
    assert [texts[0]["files"][0]["portion"]["end"] for texts in inputs] == [4, 8, 12]
    for word, count in {"a": 1, "b": 2, "c": 3}.items():
        [sums] = partitions_in(ledger / f"sum-{xxhash.xxh3_64_intdigest(word) % 3}/counts.0")
        assert f"{word} {count}" in sums.decode().splitlines()


@pytest.mark.parametrize("rerun", ["--local", "--stage finish"])
@pytest.mark.parametrize("job", [WORDS, f"--keep-shards {TOKENIZE}"], ids=["joined", "kept"])
def test_a_kill_during_the_clean_up_is_completed_by_the_next_run(faulty, job, rerun):
    write_corpus(faulty, 9)
    ledger = run_until(faulty, "join", job, shards=2)
    out, before = faulty.folder / "out", faulty.folder / "before"
    finish = f"cluster --shards 2 --stage finish {job} --workers 1"

    def run_finish(fault):
        shutil.rmtree(out)
        shutil.copytree(before, out)
        return faulty.run(finish, env={"LMPREP_FAULT": fault})

    shutil.copytree(out, before)
    calls = [line for line in run_finish("trace").stderr.splitlines() if line.startswith("call ")]
    whole, left = faulty.files(), sorted(out.glob(".lmprep/**/*"))
    published = max(n for n, call in enumerate(calls, 1) if call.startswith("call rename"))
    removals = [n for n, call in enumerate(calls, 1) if n > published and call.startswith("call remove")]
    assert len(removals) > 20
    for number in removals[::4]:
        assert run_finish(f"kill:{number}").returncode == -signal.SIGKILL
        assert faulty.files() == whole and list(ledger.glob("*-*"))
        faulty(f"cluster --shards 2 {rerun} {job}")
        assert faulty.files() == whole
        assert sorted(out.glob(".lmprep/**/*")) == left, calls[number - 1]


def test_an_unknown_stage_is_refused(lmprep):
    write_corpus(lmprep, 9)
    lmprep.fails(f"cluster --shards 2 --stage polish {WORDS}", "polish", "encode", status=2)


def test_restart_discards_a_damaged_plan(lmprep):
    write_corpus(lmprep, 9)
    flip_byte(run_until(lmprep, "count", WORDS, shards=2) / "plan.json", 0)
    lmprep.fails(f"cluster --shards 2 --local {WORDS}", "plan.json", "damaged")
    lmprep(f"cluster --shards 2 --local --restart {WORDS}")


def test_many_shards_do_not_each_unpack_one_archive(lmprep):
    pick = random.Random(2)
    lines = [pick.randbytes(100).hex() for _ in range(3000)]
    for name, mode in {"c.tar.gz": "w:gz", "c.tar": "w"}.items():
        with tarfile.open(lmprep.folder / name, mode) as archive:
            for number in range(20):
                content = "\n".join(lines[150 * number : 150 * (number + 1)]).encode()
                member = tarfile.TarInfo(f"f{number:02}")
                member.size = len(content)
                archive.addfile(member, BytesIO(content))
    job = "--local preprocess --only-source --destdir out --overwrite --trainpref"
    lmprep.fails(f"cluster --shards 10 {job} 'c.tar.gz/f*'", "c.tar.gz: error", "plain .tar", status=2)
    assert not (lmprep.folder / "out").exists()
    for command in (f"--shards 4 {job} 'c.tar.gz/f*'", f"--shards 10 {job} 'c.tar/f*'"):
        lmprep(f"cluster {command}")
        assert read_words(lmprep.folder / "out") == lines
