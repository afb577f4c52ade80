"""Dataset, Dictionary and Writer."""

import gc
import os
import pickle
import shutil
import struct
from pathlib import Path

import lmprep
import numpy as np
import pytest
from subwords.layouts import megatron_files
from support import SAMPLES, read_ids, visible_files, write_files

SENTENCES = [[4, 5, 2], [], [2], [7, 6, 5, 4, 2]]


def write_by_hand(prefix, sentences, dtype="uint16", code=8):
    """fairseq's mmap format, without lmprep's help."""
    sizes = np.array([len(ids) for ids in sentences], "int32")
    offsets = (np.cumsum(sizes) - sizes) * np.dtype(dtype).itemsize
    header = b"MMIDIDX\0\0" + struct.pack("<QBQ", 1, code, len(sizes))
    Path(f"{prefix}.idx").write_bytes(header + sizes.tobytes() + offsets.astype("int64").tobytes())
    Path(f"{prefix}.bin").write_bytes(np.array(sum(sentences, []), dtype).tobytes())


def as_lists(dataset):
    return [ids.tolist() for ids in dataset]


@pytest.mark.parametrize(
    ("dtype", "code"),
    [("uint8", 1), ("int8", 2), ("int16", 3), ("int32", 4), ("int64", 5), ("uint16", 8), ("uint32", 9)],
)
def test_items_are_read_only_views_of_the_stored_type(dtype, code):
    write_by_hand("train", SENTENCES, dtype, code)
    data = lmprep.Dataset("train")
    assert (len(data), data.tokens, data.sizes.tolist(), as_lists(data)) == (4, 9, [3, 0, 1, 5], SENTENCES)
    assert data[-1].dtype == dtype
    assert np.shares_memory(data[0], data[np.int64(0)])
    for view in data[0], data.sizes:
        with pytest.raises(ValueError, match="WRITEABLE"):
            view.flags.writeable = True
    with pytest.raises(IndexError):
        data[4]


def test_views_outlive_their_dataset_and_its_files():
    os.mkdir("out")
    write_by_hand("out/train", SENTENCES)
    data = lmprep.Dataset("out/train")
    last, sizes = data[3], data.sizes
    del data
    shutil.rmtree("out")
    gc.collect()
    assert (last.tolist(), sizes.tolist()) == (SENTENCES[3], [3, 0, 1, 5])
    mapped = str(Path.cwd() / "out/train")
    assert mapped in Path("/proc/self/maps").read_text()
    del last, sizes
    assert mapped not in Path("/proc/self/maps").read_text()


def test_shards_read_as_one():
    for prefix, sentences in {"train": SENTENCES, "train1": [], "train2": [[9, 2]], "train4": [[2]]}.items():
        write_by_hand(prefix, sentences)
    assert as_lists(lmprep.Dataset("train")) == SENTENCES
    assert as_lists(lmprep.Dataset([Path("train4"), "train2"])) == [[2], [9, 2]]
    data = lmprep.Dataset("train", combine=True)
    assert (as_lists(data), data.sizes.tolist()) == ([*SENTENCES, [9, 2]], [3, 0, 1, 5, 2])
    os.remove("train2.idx")
    with pytest.raises(FileNotFoundError, match="train2: the .bin has no .idx"):
        lmprep.Dataset("train", combine=True)


def test_a_pickle_finds_its_dataset_from_anywhere_and_notices_a_change(monkeypatch, tmp_path):
    write_by_hand("train", SENTENCES)
    saved = pickle.dumps(lmprep.Dataset("train"))
    monkeypatch.chdir("/")
    assert as_lists(pickle.loads(saved)) == SENTENCES
    write_by_hand(tmp_path / "train", SENTENCES[1:])
    with pytest.raises(lmprep.DataError, match="changed"):
        pickle.loads(saved)


@pytest.mark.parametrize(
    ("name", "size"),
    [("train.bin", 16), ("train.bin", 19), ("train.bin", 20), ("train.idx", 40), ("train.idx", 0)],
)
def test_a_file_of_the_wrong_size_is_refused_at_once(name, size):
    write_by_hand("train", SENTENCES)
    os.truncate(name, size)
    with pytest.raises(lmprep.DataError, match="train"):
        lmprep.Dataset("train")


def test_a_wrong_offset_is_refused_though_it_lies_within_the_file():
    write_by_hand("train", [[4, 2], [5, 2], [6, 2]])
    with open("train.idx", "r+b") as index:
        index.seek(-16, os.SEEK_END)
        index.write(struct.pack("<q", 0))
    data = lmprep.Dataset("train")
    assert data[2].tolist() == [6, 2]
    with pytest.raises(lmprep.DataError, match="sentence 1 does not end where the next begins"):
        data[1]


def test_a_dictionary_encodes_and_decodes():
    write_files(Path(), {"dict.txt": "the 9\ncafé 2\nthe 1 #fairseq:overwrite\n"})
    words = lmprep.Dictionary.load(Path("dict.txt"))
    assert list(words) == ["<s>", "<pad>", "</s>", "<unk>", "the", "café", "the"]
    assert (words[5], words.count(5), words.index("the"), words.index("tea")) == ("café", 2, 6, 3)
    assert ("café" in words, "tea" in words) == (True, False)
    assert words.encode(" the\u3000tea\tcafé\n").tolist() == [6, 3, 5, 2]
    assert words.encode("", append_eos=False).tolist() == []
    assert words.decode(np.array([5, 2, 3, 2], "uint16")) == words.decode([5, 2, 3]) == "café </s> <unk>"
    with pytest.raises(ValueError, match="the id 7 is not among the dictionary's 7 symbols"):
        words.decode([7])
    masked = lmprep.Dictionary.load("dict.txt", task="cross_lingual_lm")
    os.remove("dict.txt")
    assert pickle.loads(pickle.dumps(masked)) == masked != words
    assert masked[4] == "<mask>"


@pytest.mark.parametrize("impl", ["mmap", "lazy"])
@pytest.mark.parametrize("symbols", [100, 65500])
def test_a_writer_gives_the_bytes_of_preprocess(tool, impl, symbols):
    lines = (SAMPLES / "wiki.train.tokens").read_text().split("\n") * 120
    known = sorted(set(" ".join(lines).split()) - {"<unk>"})[:96]
    padding = [f"filler{i}" for i in range(symbols - 100)]
    tool.write({"text": "\n".join(lines) + "\n", "dict": "".join(f"{word} 1\n" for word in padding + known)})
    tool(f"--only-source --trainpref text --srcdict dict --destdir out --dataset-impl {impl}")
    words = lmprep.Dictionary.load("dict")
    with lmprep.Writer("py/train", dictionary="dict", layout=impl) as writer:
        writer.extend(words.encode(line) for line in lines)
        assert visible_files(Path("py")) == {}
    assert visible_files(Path("py")) == tool.files()
    assert writer.finish().tokens == sum(len(line.split()) + 1 for line in lines)
    assert [(verdict.digests_checked, verdict.fault) for verdict in lmprep.verify("py")] == [(True, None)]
    assert lmprep.Dataset("py/train")[1].tolist() == words.encode(lines[1]).tolist()


@pytest.mark.parametrize("symbols", [65499, 65500])
def test_documents_are_written_and_read_in_megatrons_layout(symbols):
    documents = [[[1, 2]], [], [[3], [4, symbols - 1]], [[5]]]
    with lmprep.Writer("out/d", layout="megatron", vocab_size=symbols) as writer:
        writer.add(documents[0][0])
        for document in documents[1:]:
            writer.add_document(document)
    assert visible_files(Path("out")) == megatron_files("d", documents, wide=symbols == 65500)
    data = lmprep.Dataset(["out/d", "out/d"])
    assert (data.layout, len(data), data.documents) == ("megatron", 8, 8)
    assert [[data[i].tolist() for i in data.document(n)] for n in range(8)] == documents * 2


def test_fairseqs_layouts_have_no_documents():
    with pytest.raises(lmprep.UsageError, match="Megatron"):
        lmprep.Writer("train").add_document([[4]])
    with lmprep.Writer("train") as writer:
        writer.extend([[4], [5]])
    assert lmprep.Dataset("train").document(1) == range(1, 2)
    lmprep.Writer("d", layout="megatron").finish()
    with pytest.raises(lmprep.DataError, match="format"):
        lmprep.Dataset(["train", "d"])


def test_a_writer_takes_any_sequences_of_integers():
    sentences = [
        (1, 2**32 - 2),
        range(2),
        np.arange(6)[::2],
        np.array([7], ">u2"),
        np.array([8], "int8"),
        iter([9]),
        [],
    ]
    with lmprep.Writer("train") as writer:
        writer.extend(sentences)
    assert read_ids("train") == [[1, 2**32 - 2], [0, 1], [0, 2, 4], [7], [8], [9], []]


@pytest.mark.parametrize(
    ("ids", "raised"),
    [
        ([100], lmprep.DataError),
        ([-1], lmprep.DataError),
        ([2**64 + 1], lmprep.DataError),
        (np.array([2**16 + 1]), lmprep.DataError),
        (np.array([2**63], "uint64"), lmprep.DataError),
        (np.array([1.0]), TypeError),
        (np.ones((2, 2), "int64"), TypeError),
        ([1.0], TypeError),
        ("12", TypeError),
        (None, TypeError),
    ],
)
def test_a_refused_sentence_abandons_the_dataset(ids, raised):
    writer = lmprep.Writer("out/train", vocab_size=100)
    writer.add([99])
    with pytest.raises(raised):
        writer.add(ids)
    with pytest.raises(lmprep.UsageError, match="abandoned"):
        writer.finish()
    assert visible_files(Path("out")) == {}


def test_a_writer_respects_what_is_there(tool):
    tool.write({"text": "a b\n"})
    tool("--only-source --trainpref text --validpref text --destdir out")
    before = tool.files()
    with pytest.raises(FileExistsError):
        lmprep.Writer("out/train")
    with pytest.raises(FileExistsError, match="valid"):
        lmprep.Writer("out/train", dictionary=lmprep.Dictionary.parse("c 1"), overwrite=True)
    with pytest.raises(lmprep.DataError, match="sentence 0 has the id 8, but ids run from 0 to 7"):
        lmprep.Writer("out/test").add([8])
    with pytest.raises(ZeroDivisionError), lmprep.Writer("out/train", overwrite=True) as writer:
        writer.add([1 // 0])
    assert tool.files() == before

    old = lmprep.Dataset("out/train")
    with lmprep.Writer("out/train", overwrite=True) as writer:
        writer.add([5, 2])
    assert (as_lists(old), read_ids("out/train")) == ([[4, 5, 2]], [[5, 2]])
