"""Damage is reported, and never printed, merged or repaired into a dataset that looks sound."""

import os
import shutil
import signal

import pytest
from subwords.texts import PROSE, as_jsonl
from support import ROOT

TEXT = "a b c\nd e\nf g h i\nj k\n"
RUN = "--only-source --trainpref text --destdir out"
TOKENIZE = f"tokenize --tokenizer-model {ROOT}/tests/subwords/models/gpt2.json --output-prefix out/p"
LINES = f"{TOKENIZE} --input text --input-format lines"
MAKERS = {
    "mmap": (RUN, "train"),
    "lazy": (f"{RUN} --dataset-impl lazy", "train"),
    "megatron": (f"{TOKENIZE} --input in", "p_text_document"),
}


@pytest.fixture(autouse=True)
def texts(lmprep):
    lmprep.write({"text": TEXT, "in": as_jsonl([PROSE[0], PROSE[1:3]])})


def set_bytes(lmprep, name, values):
    content = bytearray(lmprep.files()[name])
    for at, value in values.items():
        content[at] = value
    lmprep.write({f"out/{name}": bytes(content)})


@pytest.mark.parametrize(
    ("layout", "manifest"), [("mmap", True), ("mmap", False), ("lazy", False), ("megatron", True)]
)
def test_decode_of_a_damaged_index_fails_or_is_right(lmprep, layout, manifest):
    command, stem = MAKERS[layout]
    lmprep(command)
    if not manifest:
        shutil.rmtree(lmprep.folder / "out/.lmprep")
    index, right = lmprep.files()[f"{stem}.idx"], lmprep(f"decode out/{stem}").stdout
    for at in range(0, len(index), 2):
        lmprep.write({f"out/{stem}.idx": index[:at] + bytes([index[at] ^ 1 << at % 3]) + index[at + 1 :]})
        done = lmprep.run(f"decode out/{stem}")
        assert done.returncode == 1 or (done.returncode, done.stdout) == (0, right), at


def test_decode_checks_the_digest_of_what_it_prints_whole(lmprep):
    lmprep(RUN)
    set_bytes(lmprep, "train.bin", {0: 5})
    assert not lmprep.fails("decode out/train", "digest").stdout
    assert "digest" in lmprep("inspect out/train").stderr


def test_zeros_from_a_crash_are_found_without_a_manifest(lmprep):
    lmprep(RUN)
    shutil.rmtree(lmprep.folder / "out/.lmprep")
    for size in (14, 30):
        os.truncate(lmprep.folder / "out/train.bin", size)
    lmprep.fails("verify out", "2 sentences end in </s> and 2 in zeros")
    lmprep.fails("merge out/train --output merged/train", "in zeros")
    assert not lmprep.files("merged")


def test_alignments_need_no_end_of_sentence(lmprep):
    lmprep.write({"t.de": "a b c\nb\n", "t.en": "a b c\nb\n", "t.al": "2-2\n0-0\n"})
    lmprep("-s de -t en --trainpref t --align-suffix al --destdir out")
    shutil.rmtree(lmprep.folder / "out/.lmprep")
    assert not lmprep("verify out").stderr


@pytest.mark.parametrize("manifest", [True, False])
def test_repair_leaves_good_offsets_alone_when_sizes_are_swapped(lmprep, manifest):
    lmprep(RUN)
    if not manifest:
        shutil.rmtree(lmprep.folder / "out/.lmprep")
    set_bytes(lmprep, "train.idx", {26: 3, 30: 4})
    before = lmprep.files()
    lmprep.fails("verify out --repair", "not repaired")
    assert lmprep.files() == before


@pytest.mark.parametrize("manifest", [True, False])
def test_repair_restores_a_damaged_offset(lmprep, manifest):
    lmprep(RUN)
    if not manifest:
        shutil.rmtree(lmprep.folder / "out/.lmprep")
    sound = lmprep.files()["train.idx"]
    set_bytes(lmprep, "train.idx", {50: 10})
    assert "repaired" in lmprep("verify out --repair").stdout
    assert lmprep.files()["train.idx"] == sound


def test_a_dataset_without_tokens_gets_a_warning(lmprep):
    lmprep.write({"text": ""})
    lmprep(RUN)
    assert "no tokens" in lmprep("verify out").stderr


@pytest.mark.parametrize(
    ("job", "name"),
    [
        (RUN, "train"),
        (f"{LINES} --format datatrove", "p_train"),
        (f"{LINES} --format olmo --shard-tokens 9", "p_train"),
        (f"cluster --shards 2 --local --keep-shards {LINES}", "p_text_document"),
    ],
    ids=["mmap", "side files", "cut", "kept"],
)
def test_decode_during_an_overwrite_gives_one_version_or_fails(faulty, job, name):
    command = f"decode out/{name}"
    versions = {}
    for version, text in {"new": TEXT.replace("a", "c").replace("j", "h"), "old": TEXT}.items():
        faulty.write({"text": text})
        faulty(job)
        versions[version] = faulty(command).stdout
        (faulty.folder / "out").rename(faulty.folder / version)

    def publish(version):
        for path in (faulty.folder / version).rglob("*"):
            target = faulty.folder / "out" / path.relative_to(faulty.folder / version)
            target.parent.mkdir(parents=True, exist_ok=True)
            if path.is_file():
                target.unlink(missing_ok=True)
                os.link(path, target)

    publish("old")
    calls = faulty(command, env={"LMPREP_FAULT": "trace"}).stderr.splitlines()
    for number in [n for n, call in enumerate(calls, 1) if call.startswith("call open out/")]:
        publish("old")
        with faulty.start(command, env={"LMPREP_FAULT": f"pause:{number}"}) as process:
            os.waitpid(process.pid, os.WUNTRACED)
            publish("new")
            process.send_signal(signal.SIGCONT)
            printed = process.communicate()[0].decode()
        assert process.returncode == 1 or (process.returncode == 0 and printed in versions.values()), number
