"""verify, inspect, decode, merge and dict."""

import json
import math
import os
import pty
import random
import shutil
import struct
from collections import Counter

import pytest
from support import SAMPLES

TEXT = (SAMPLES / "wiki.train.tokens").read_text()
LINES = [line.split() for line in TEXT.splitlines()]
RUN = "--only-source --trainpref text"


def forget_manifests(lmprep, folder="out"):
    """What is left is what fairseq writes."""
    shutil.rmtree(lmprep.folder / folder / ".lmprep")


def patch(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset, os.SEEK_SET if offset >= 0 else os.SEEK_END)
        file.write(data)


@pytest.fixture(params=["mmap", "lazy"])
def impl(request, lmprep):
    """Leaves the sample in out/train, in each layout."""
    lmprep.write({"text": TEXT})
    lmprep(f"{RUN} --destdir out --dataset-impl {request.param}")
    return request.param


def test_verify_finds_what_only_digests_show(lmprep, impl):
    assert "digests match" in lmprep("verify out").stdout
    patch(lmprep.folder / "out/train.bin", 8, b"\x05")
    lmprep.fails("verify out/train", "train.bin: error", "digest")
    lmprep(f"{RUN} --destdir out --overwrite")
    patch(lmprep.folder / "out/dict.txt", 0, b"X")
    for command in ("verify", "decode", "inspect"):
        lmprep.fails(f"{command} out/train", "dict.txt: error: this is not the dictionary")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda out: patch(out / "train.bin", 0, b"\xff\x7f"), "has only"),
        (lambda out: os.truncate(out / "train.bin", 400), "add up"),
        (lambda out: os.truncate(out / "train.idx", 100), "truncated"),
        (lambda out: patch(out / "train.idx", 0, b"X"), "not the index"),
        (lambda out: os.remove(out / "train.idx"), "index is missing"),
    ],
)
def test_verify_finds_damage_without_a_manifest(lmprep, impl, damage, words):
    forget_manifests(lmprep)
    assert "no manifest" in lmprep("verify out").stdout
    damage(lmprep.folder / "out")
    lmprep.fails("verify out", words)


def test_verify_compares_pairs_and_alignments(lmprep):
    lmprep.write({"t.de": "a\nb\n", "t.en": "a\nb\n", "t.al": "0-0\n"})
    lmprep("-s de -t en --trainpref t --align-suffix al --exact-fairseq --destdir out")
    lmprep("verify out/train.de-en")
    lmprep.fails("verify out", "train.align.de-en: error: 1 sentence,")
    assert lmprep("decode out/train.align.de-en").stdout == "0-0\n"
    lmprep.write({"t.en": "a\n"})
    lmprep("-s de -t en --trainpref t --exact-fairseq --destdir out --overwrite")
    lmprep.fails("verify out/train.de-en.de", "shifted")


def test_any_damage_to_an_index_is_reported_and_crashes_nothing(lmprep, impl):
    forget_manifests(lmprep)
    index, dice = lmprep.files()["train.idx"], random.Random(1)
    for _ in range(12):
        at = dice.randrange(dice.choice([48, len(index)]))
        lmprep.write(
            {"out/train.idx": index[:at] + bytes([index[at] ^ 1 << dice.randrange(8)]) + index[at + 1 :]}
        )
        lmprep.fails("verify out", "error")
        assert {lmprep.run(f"{command} out/train").returncode for command in ("decode", "inspect")} <= {0, 1}


def test_repair_rebuilds_overflowed_offsets(lmprep, sanitized):
    if sanitized:
        pytest.skip("reading 2 GiB takes minutes under a sanitizer")
    sizes = [2**28, 2**28, 5, 7]
    offsets = [0, 2**30, 2**31, 2**31 + 20]
    head = b"MMIDIDX\0\0" + struct.pack("<QBQ4i", 1, 9, 4, *sizes)
    wrapped = head + struct.pack("<4q", *((offset + 2**31) % 2**32 - 2**31 for offset in offsets))
    lmprep.write({"out/train.idx": wrapped, "out/train.bin": "", "out/dict.txt": "a 1\n"})
    os.truncate(lmprep.folder / "out/train.bin", 4 * sum(sizes))
    lmprep.fails("verify out", "sentence 2", "overflow past 2 GiB", "--repair")
    assert "repaired" in lmprep("verify out --repair").stdout
    assert (lmprep.folder / "out/train.idx").read_bytes() == head + struct.pack("<4q", *offsets)
    assert (lmprep.folder / "out/train.idx.orig").read_bytes() == wrapped


def test_inspect(lmprep, impl):
    forget_manifests(lmprep)
    [found] = json.loads(lmprep("inspect out --json --top 3").stdout)["datasets"]
    counts = Counter(word for line in LINES for word in [*line, "</s>"])
    lengths = sorted(len(line) + 1 for line in LINES)
    assert (found["layout"], found["dtype"]) == (impl, "uint16" if impl == "mmap" else "int32")
    assert (found["sentences"], found["tokens"], found["unknown"]) == (len(LINES), counts.total(), 1)
    assert [(token["word"], token["count"]) for token in found["commonest"]] == counts.most_common(3)
    for percent, length in found["length_percentiles"].items():
        assert length == lengths[max(math.ceil(float(percent) / 100 * len(lengths)) - 1, 0)]
    for row in found["length_histogram"]:
        assert row["sentences"] == sum(row["shortest"] <= length <= row["longest"] for length in lengths)
    assert "####" in lmprep("inspect out/train").stdout


def test_coverage_predicts_what_nwordssrc_replaces(lmprep):
    lmprep.write({"text": " ".join(map(str, range(2999))) + "\n"})
    lmprep(f"{RUN} --destdir out")
    coverage = json.loads(lmprep("inspect out --json").stdout)["datasets"][0]["coverage"]
    assert coverage[0] == {"symbols": 1000, "known_tokens": 996 + 1, "share": (996 + 1) / 3000}


def test_control_characters_stay_text(lmprep):
    lmprep.write({"text": "\x1b[2J \x9b\x7f\n"})
    lmprep(f"{RUN} --destdir out")
    for flags in ("", "--json"):
        assert lmprep(f"inspect out {flags}").stdout.replace("\n", "").isprintable()
    reader, terminal = pty.openpty()
    lmprep("decode out/train", stdout=terminal)
    assert os.read(reader, 100) == b"\\x1B[2J \\u009B\\x7F\r\n"
    os.close(reader)
    os.close(terminal)


def test_decode(lmprep, impl):
    assert lmprep("decode out/train").stdout.splitlines() == [" ".join(line) for line in LINES]
    assert lmprep("decode out/train.idx --range 1:3").stdout == "= Tide mill =\n\n"
    assert lmprep("decode out/train --range :1 --ids").stdout == "2\n"
    lmprep.fails("decode out/train --range 999:", "range", status=2)
    os.rename(lmprep.folder / "out/dict.txt", lmprep.folder / "moved")
    lmprep.fails("decode out/train", "--dict")
    assert "Tide" in lmprep("decode out/train --dict moved").stdout


@pytest.mark.parametrize("flags", ["", "--task legacy_masked_lm"])
def test_decoded_text_encodes_to_the_same_bytes(lmprep, flags):
    rows = "<unk> 0 #fairseq:overwrite\n</s> 0 #fairseq:overwrite\na 1\n\ufeffb 1\n"
    lmprep.write({"text": " \ufeffb <unk> new </s> <mask>\n\n" + "a <s> " * 40_000 + "\n", "dict": rows})
    lmprep(f"{RUN} --srcdict dict --destdir out {flags}")
    lmprep.write({"text": lmprep("decode out/train").stdout})
    lmprep(f"{RUN} --srcdict dict --destdir again {flags}")
    assert lmprep.files("again") == lmprep.files()


def test_merging_parts_gives_the_whole(lmprep, impl):
    lines = TEXT.splitlines(keepends=True)
    lmprep.write({"a": "".join(lines[:9]), "b": "", "c": "".join(lines[9:])})
    lmprep(f"--only-source --validpref a,b,c --srcdict out/dict.txt --destdir parts --dataset-impl {impl}")
    command = "merge parts/valid parts/valid1 parts/valid2 --output new/folder/train"
    lmprep(command)
    assert lmprep.files("new/folder") == lmprep.files()
    lmprep("verify new/folder")
    lmprep.fails(command, "--overwrite")


def test_merge_never_repeats_a_part_by_accident(lmprep):
    lmprep.write({"text": TEXT})
    lmprep(f"{RUN} --destdir whole")
    lmprep(f"cluster --shards 2 --local --keep-shards preprocess {RUN} --destdir kept")
    globbed = "kept/train.bin kept/train1.bin kept/train1.idx kept/train.idx"
    lmprep(f"merge {globbed} --output out/train")
    assert lmprep.files() == lmprep.files("whole")
    lmprep.fails(f"merge {globbed} --output kept/train --overwrite", "kept/train1: error", "twice")
    lmprep.fails(f"merge {globbed} --output kept/train2", "kept/train: error", "twice")
    lmprep.fails(f"merge {globbed} out/train --output out/train --overwrite", "holds kept/train already")
    lmprep("merge out/train whole/train --output out/train --overwrite")
    lmprep("merge out/train --output kept/train --overwrite")
    assert lmprep.files("kept") == lmprep.files()
    lmprep.fails(f"merge {globbed} --output out", "takes a prefix", status=2)


def test_what_would_mislead_is_pointed_out(lmprep):
    lmprep.write({"text": "a b\n"})
    assert not lmprep(f"{RUN} --validpref text --destdir out").stderr
    for suffix in ("bin", "idx"):
        (lmprep.folder / f"out/valid.{suffix}").rename(lmprep.folder / f"out/train1.{suffix}")
    assert "valid.json: warning" in lmprep("verify out").stderr
    lmprep.fails(f"{RUN} --destdir out --overwrite", "out/train1: error")


def test_merging_both_sides_of_a_pair_gets_a_warning(lmprep):
    lmprep.write({"text.de": "a\n", "text.en": "b\n"})
    lmprep("-s de -t en --trainpref text --joined-dictionary --destdir out")
    assert "mix languages" in lmprep("merge out/train.de-en.de out/train.de-en.en --output all/train").stderr


def test_a_tokenizers_json_is_no_word_list(lmprep):
    lmprep.write({"vocab.json": '{"a":0,"b":1}'})
    lmprep.fails("dict convert vocab.json --output dict.txt", "this is JSON")


def test_merge_refuses_what_does_not_fit(lmprep):
    lmprep.write({"text": "a b\n", "other": "b c\n"})
    lmprep(f"{RUN} --destdir one")
    lmprep(f"{RUN} --destdir lazy --dataset-impl lazy")
    lmprep("--only-source --trainpref other --destdir two")
    lmprep.fails("merge one/train lazy/train --output out/train", "format")
    lmprep.fails("merge one/train two/train --output out/train", "dictionary differs")
    lmprep.fails("merge one/train --output two/valid --overwrite", "(train)")
    os.remove(lmprep.folder / "two/dict.txt")
    lmprep.fails("merge one/train two/train --output out/train", "dictionary differs")
    assert lmprep.files() == {}


def test_dict_merge(lmprep):
    lmprep.write({"one": "b 3\na 1\nmadeupword0000 0\nz 0\n", "two": "a 2\nc 5\nd 1\n"})
    lmprep("dict merge one two --output d/all.txt --padding-factor 1")
    lmprep("dict merge one two --output d/cut.txt --thresholdsrc 2")
    assert lmprep.files("d") == {
        "all.txt": b"c 5\na 3\nb 3\nd 1\nz 0\n",
        "cut.txt": b"c 5\na 3\nb 3\nmadeupword0000 0\n",
    }
    lmprep.fails("dict merge one --output d/all.txt", "--overwrite")


def test_dict_convert(lmprep):
    lmprep.write(
        {
            "m.vocab": "<unk>\t0\n<s>\t0\n</s>\t0\n▁z\t-1.5\n▁a\t-2\n",
            "list": "▁z\r\n\r\n▁a\r\n",
            "twice": "a\nb\na\n",
        }
    )
    for name in ("m.vocab", "list"):
        lmprep(f"dict convert {name} --output d/dict.txt --overwrite")
        assert lmprep.files("d")["dict.txt"].decode() == "▁z 1\n▁a 1\n"
    lmprep.fails("dict convert twice --output x", "twice:3: error")
