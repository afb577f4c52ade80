"""The loss mask follows its ids through every command."""

import json
import random
import shutil
from pathlib import Path

import lmprep
import numpy as np
import pytest


def random_rows(seed, count=50):
    draw = random.Random(seed)
    sizes = [draw.choice([0, 1, 7, 300]) for _ in range(count)]
    return [([draw.randrange(1, 99) for _ in range(n)], [draw.randrange(2) for _ in range(n)]) for n in sizes]


def write(prefix, rows, layout="megatron", **options):
    with lmprep.Writer(prefix, vocab_size=100, layout=layout, **options) as writer:
        for ids, mask in rows:
            writer.add(ids, mask=mask)


def without_masks(rows):
    return [(ids, None) for ids, _ in rows]


def read(prefixes):
    dataset = lmprep.Dataset(prefixes)
    return [(dataset[i].tolist(), dataset.mask(i).tolist()) for i in range(len(dataset))]


@pytest.mark.parametrize("layout", ["megatron", "mmap", "lazy"])
def test_a_mask_is_a_byte_for_each_token_beside_unchanged_ids(layout):
    rows = random_rows(1, 5000)
    write("a/x", rows, layout)
    write("b/x", without_masks(rows), layout)
    assert Path("a/x.mask").read_bytes() == bytes(value for _, mask in rows for value in mask)
    for name in "x.bin", "x.idx":
        assert Path("a", name).read_bytes() == Path("b", name).read_bytes()
    assert read("a/x") == rows
    assert not lmprep.Dataset("b/x").has_mask
    with pytest.raises(lmprep.UsageError, match="no loss mask"):
        lmprep.Dataset("b/x").mask(0)


def test_the_first_release_finds_only_its_own_files_in_the_manifest():
    write("x", random_rows(2))
    manifest = json.loads(Path(".lmprep/x.json").read_text())
    assert [file["suffix"] for file in manifest["files"]] == [".bin", ".idx"]
    assert [file["suffix"] for file in manifest["columns"]] == [".mask"]


def test_masks_come_as_arrays_booleans_and_documents():
    with lmprep.Writer("x", layout="megatron") as writer:
        writer.add([1, 2], np.array([False, True]))
        writer.extend([[3], [4]], masks=[[True], np.array([0])])
        writer.add_document([[5], [6, 7]], masks=[[0], [1, 1]])
    assert read("x") == [([1, 2], [0, 1]), ([3], [1]), ([4], [0]), ([5], [0]), ([6, 7], [1, 1])]


@pytest.mark.parametrize(
    ("first", "second", "complaint"),
    [
        ([1], [1, 1], "has 1 ids, but a loss mask of 2"),
        ([1], [256], "outside 0 to 1"),
        ([1], [-100], "outside 0 to 1"),
        ([1], None, "has no loss mask"),
        (None, [1], "has a loss mask"),
    ],
)
def test_the_writer_refuses_a_mask_that_does_not_fit(first, second, complaint):
    with pytest.raises(lmprep.DataError, match=f"sentence 1 .*{complaint}"):
        write("x", [([5], first), ([6], second)])
    assert not list(Path().glob("x.*"))


@pytest.mark.filterwarnings("ignore::lmprep.DataWarning")
def test_merging_and_joining_keep_each_mask_with_its_ids():
    first, second = random_rows(3), random_rows(4)
    write("a", first)
    write("b", second)
    write("plain", without_masks(second))
    lmprep.merge(["a", "b"], output="both")
    assert read("both") == read(["a", "b"]) == first + second
    assert lmprep.verify("both")[0].fault is None
    assert lmprep.inspect("both")[0].trained_tokens == sum(sum(mask) for _, mask in first + second)
    assert lmprep.inspect("plain")[0].trained_tokens is None
    with pytest.raises(lmprep.DataError, match="only one has a loss mask"):
        lmprep.merge(["a", "plain"], output="mixed")
    with pytest.raises(lmprep.DataError, match="only one has a loss mask"):
        lmprep.Dataset(["plain", "a"])


@pytest.mark.parametrize(
    ("damaged", "complaint"),
    [
        (b"\1\1\1", "digest differs"),
        (b"\0\2\1", "token 1 has the value 2"),
        (b"\0\1", "2 bytes for 3 tokens"),
    ],
)
def test_verify_finds_a_damaged_mask(tool, damaged, complaint):
    write("x", [([5, 6, 7], [0, 1, 1])])
    Path("x.mask").write_bytes(damaged)
    tool.fails("verify x", "x.mask", complaint)


def test_a_lost_mask_is_never_taken_for_no_mask():
    write("x", random_rows(5))
    Path("x.mask").unlink()
    with pytest.raises(lmprep.NotFoundError, match="loss mask is missing"):
        lmprep.Dataset("x")


def test_a_copy_without_the_manifest_keeps_its_mask():
    rows = random_rows(6)
    write("a/x", rows)
    shutil.copytree("a", "b", ignore=shutil.ignore_patterns(".*"))
    assert read("b/x") == rows


def test_an_old_mask_does_not_outlive_its_ids():
    write("x", [([5, 6], [0, 1])])
    write("x", [([7, 8], None)], overwrite=True)
    assert not Path("x.mask").exists()
    Path("x.mask").write_bytes(b"\0\1")  # as the first release would leave it
    assert not lmprep.Dataset("x").has_mask


def test_decode_marks_the_trained_words(tool):
    Path("dict.txt").write_text("a 3\nb 2\nc 1\n")
    with lmprep.Writer("out/train", dictionary=lmprep.Dictionary.load("dict.txt")) as writer:
        writer.add([4, 5, 6, 4, 2], [0, 1, 1, 0, 1])
    assert tool("decode out/train").stdout == "a ⟦b c⟧ a ⟦</s>⟧\n"
    assert tool("decode out/train --no-marks").stdout == "a b c a\n"
    assert tool("decode out/train --ids").stdout == "4 5 6 4 2\n"


def test_a_writer_follows_the_rules_of_the_other_jobs(tmp_path):
    def write(**keywords):
        with lmprep.Writer(tmp_path / "p", layout="megatron", vocab_size=10, **keywords) as writer:
            writer.add([1, 2, 3], [0, 1, 1])

    cache = tmp_path / "p/cache/GPTDataset_indices"
    cache.mkdir(parents=True)
    with pytest.raises(FileExistsError, match="cache"):
        write()
    write(overwrite=True)
    assert not cache.exists()
