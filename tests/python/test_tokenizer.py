"""lmprep.Tokenizer, against the ids and texts that subwords/record.py recorded."""

import hashlib
import json
import multiprocessing
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lmprep
import numpy as np
import pytest
from subwords.folders import bare
from subwords.texts import PROSE, as_jsonl, ordinary_texts, with_halves
from support import ROOT, write_files

MODELS = ROOT / "tests/subwords/models"
RECORDED = json.loads((ROOT / "tests/subwords/recorded.json").read_text())
TEXTS = ordinary_texts()


def load(name, **keywords):
    pattern = {"tiktoken_pattern": "o200k"} if name.endswith(".tiktoken") else {}
    return lmprep.Tokenizer(MODELS / name, **pattern, **keywords)


def digest(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def lists(arrays):
    return [ids.tolist() for ids in arrays]


@pytest.mark.parametrize("name", RECORDED)
def test_ids_and_texts_are_the_recorded_ones(name):
    tokenizer, recorded = load(name), RECORDED[name]
    assert lists(map(tokenizer.encode, PROSE)) == recorded["ids"]
    ids = lists(tokenizer.encode_batch(TEXTS))
    assert digest(ids) == recorded["sha256"]
    if "decoded" in recorded:
        assert digest(list(map(tokenizer.decode, with_halves(ids)))) == recorded["decoded"]
        assert digest(tokenizer.decode_batch(with_halves(ids))) == recorded["decoded"]


def test_decode_batch_takes_any_rows():
    tokenizer = load("llama3.json")
    texts = [f"{n} 猫 " * 300 for n in range(600)] + [""]
    batch = tokenizer.encode_batch(texts)
    assert len(batch.ids) > 2**20  # more than one round
    assert tokenizer.decode_batch(batch, skip_special_tokens=True, workers=2) == texts
    matrix = np.stack([tokenizer.encode(text, add_special_tokens=False) for text in "ab"])
    assert tokenizer.decode_batch(matrix) == ["a", "b"]
    assert tokenizer.decode_batch([]) == []
    for wrong in (-100, len(tokenizer), 2**32):
        with pytest.raises(lmprep.DataError, match=f"there is no id {wrong}"):
            tokenizer.decode_batch([[1], [1, wrong]])


def test_special_tokens():
    tokenizer = load("llama3.json", special_strings="text")
    assert lists(tokenizer.encode_batch(PROSE, add_special_tokens=False)) == RECORDED["llama3.json"]["plain"]
    ids = tokenizer.encode("a")
    assert ids.tolist() == [tokenizer.bos, *tokenizer.encode("a", add_special_tokens=False)]
    assert [tokenizer.id_to_token(i) for i in ids] == ["<|begin|>", "a"]
    assert [tokenizer.is_special(i) for i in ids] == [True, False]
    assert (tokenizer.decode(ids), tokenizer.decode(ids, skip_special_tokens=True)) == ("<|begin|>a", "a")
    assert load("tekken.json", add_bos=True, special_strings="ids").encode("</s>").tolist() == [1, 2]
    assert (tokenizer.token_to_id("<|begin|>"), tokenizer.token_to_id("nonsense")) == (ids[0], None)


def test_a_batch_is_views_of_one_array():
    batch = load("gpt2.json").encode_batch(iter(PROSE))
    expected = RECORDED["gpt2.json"]["ids"]
    assert (len(batch), batch[-1].tolist(), lists(batch[1:3])) == (len(PROSE), expected[-1], expected[1:3])
    assert np.shares_memory(batch[0], batch.ids)
    assert lists(pickle.loads(pickle.dumps(batch))) == expected
    first = batch[0]
    del batch
    assert first.tolist() == expected[0]
    assert not list(load("gpt2.json").encode_batch([]))


def test_a_text_so_long_that_it_is_encoded_on_another_thread():
    tokenizer, word = load("gpt2.json"), load("gpt2.json").encode(" the").tolist()
    assert tokenizer.encode(" the" * 300_000).tolist() == word * 300_000


def test_wrong_arguments():
    tokenizer = load("gpt2.json")
    for wrong in b"a", None, ["a"]:
        with pytest.raises(TypeError, match="must be a str"):
            tokenizer.encode(wrong)
    with pytest.raises(TypeError, match="several"):
        tokenizer.encode_batch("abc")
    with pytest.raises(UnicodeEncodeError):
        tokenizer.encode_batch(["a", "\ud83d"])
    for wrong in -100, len(tokenizer), 1 << 40:
        with pytest.raises(lmprep.DataError, match=f"no id {wrong}"):
            tokenizer.decode([0, wrong])
    with pytest.raises(lmprep.UsageError, match="tiktoken_pattern"):
        lmprep.Tokenizer(MODELS / "o200k.tiktoken")
    with pytest.raises(lmprep.NotFoundError, match="hf download nobody/nothing"):
        lmprep.Tokenizer("nobody/nothing")


def encode_both_ways(tokenizer, results):
    results.put((lists(map(tokenizer.encode, PROSE)), digest(lists(tokenizer.encode_batch(TEXTS)))))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_share_it_while_the_process_forks():
    tokenizer, recorded = load("llama2.json"), RECORDED["llama2.json"]
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    with ThreadPoolExecutor(4) as pool:
        ids = pool.map(tokenizer.encode, TEXTS)
        children = [context.Process(target=encode_both_ways, args=(tokenizer, results)) for _ in range(2)]
        for child in children:
            child.start()
        assert digest(lists(ids)) == recorded["sha256"]
    assert [results.get(timeout=60) for _ in children] == [(recorded["ids"], recorded["sha256"])] * 2
    for child in children:
        child.join()


def test_a_pickle_holds_the_path_and_the_options(monkeypatch):
    shutil.copy(MODELS / "o200k.tiktoken", "ranks")
    keywords = {"tiktoken_pattern": "o200k", "tiktoken_special_tokens": ["<s>=900", "</s>"]}
    pickled = pickle.dumps(lmprep.Tokenizer("ranks", add_bos=True, special_strings="ids", **keywords))
    ranks = Path("ranks").absolute()
    monkeypatch.chdir("/")
    assert pickle.loads(pickled).encode("a</s>").tolist() == [900, ord("a"), 901]
    ranks.write_text(ranks.read_text() + "enp6eg== 800\n")
    with pytest.raises(lmprep.DataError, match="changed"):
        pickle.loads(pickled)


def test_a_writer_records_it_and_a_dataset_gives_it(tool):
    shutil.copy(MODELS / "tekken.json", ".")
    tokenizer = lmprep.Tokenizer("tekken.json")
    with lmprep.Writer("ended", tokenizer=tokenizer) as writer:
        writer.extend([*ids, tokenizer.eos] for ids in tokenizer.encode_batch(PROSE))
    with lmprep.Writer("open", tokenizer="tekken.json") as writer:
        writer.extend(tokenizer.encode_batch(PROSE))
    assert (lmprep.Dataset("ended").delimiter, lmprep.Dataset("open").delimiter) == (2, None)
    assert lists(lmprep.Dataset("open").tokenizer.encode_batch(PROSE)) == RECORDED["tekken.json"]["ids"]
    assert [json.loads(line)["text"] for line in tool("decode ended").stdout.split("\n")[:-1]] == PROSE
    with pytest.raises(lmprep.DataError, match="ids run from 0"):
        lmprep.Writer("wide", tokenizer=tokenizer).add([len(tokenizer)])
    with pytest.raises(lmprep.UsageError, match="megatron"):
        lmprep.Writer("words", tokenizer=tokenizer, layout="mmap")

    shutil.copy(MODELS / "gpt2.json", "tekken.json")
    with pytest.raises(lmprep.DataError, match="not the tokenizer"):
        _ = lmprep.Dataset("open").tokenizer
    with lmprep.Writer("without") as writer:
        writer.add([1])
    assert lmprep.Dataset("without").tokenizer is None


def test_a_jobs_dataset_gives_the_tokenizer_with_its_options():
    files = bare("gpt2")
    Path("v").write_text(json.dumps(files["vocab.json"]))
    Path("m").write_text(files["merges.txt"])
    Path("in").write_text(as_jsonl(PROSE))
    lmprep.tokenize(
        input="in", vocab_file="v", merge_file="m", add_bos=True, special_strings="text", output_prefix="p"
    )
    dataset = lmprep.Dataset("p_text_document")
    expected = [[0, *ids] for ids in RECORDED["gpt2.json"]["plain"]]
    assert lists(dataset) == lists(dataset.tokenizer.encode_batch(PROSE)) == expected


def test_a_stored_manifest_gives_its_rank_file_with_the_pattern_and_special_tokens():
    shutil.copy(MODELS / "o200k.tiktoken", ".")
    dataset = lmprep.Dataset(ROOT / "tests/stored/0.2/rank-file/p_text_document")
    tokenizer = dataset.tokenizer
    assert list(map(tokenizer.decode, dataset)) == ["<s>the<e></s>", "<s>one</s>"]
    assert tokenizer.encode("<e>").tolist() == [900, 902]


def test_add_bos_gives_no_second_one():
    tokenizer = lmprep.Tokenizer(MODELS / "mistral.json", add_bos=True)
    assert [ids.tolist().count(tokenizer.bos) for ids in tokenizer.encode_batch(["<s>a", "a"])] == [1, 1]


def test_a_folder_whose_model_has_other_ids_decodes_but_does_not_encode():
    model = (MODELS / "fallback.model").read_bytes()
    write_files(Path("m"), {"sentencepiece.bpe.model": model, "config.json": '{"model_type": "xlm-roberta"}'})
    with pytest.warns(lmprep.DataWarning, match="xlm-roberta"):
        tokenizer = lmprep.Tokenizer("m")
    assert tokenizer.decode(lmprep.Tokenizer(MODELS / "fallback.model").encode("the")) == "the"
    with pytest.raises(lmprep.DataError, match="save_pretrained"):
        tokenizer.encode("the")
