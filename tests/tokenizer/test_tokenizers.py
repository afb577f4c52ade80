"""Tokenizers' ids against those that subwords/record.py recorded, and the files that are refused."""

import hashlib
import json
import struct

import pytest
from subwords import pipelines
from subwords.layouts import read_texts
from subwords.texts import PROSE, as_jsonl, long_pieces, ordinary_texts
from support import ROOT, SAMPLES

MODELS = ROOT / "tests/subwords/models"
RECORDED = json.loads((ROOT / "tests/subwords/recorded.json").read_text())
DIGESTS_OF_0_2 = ["3a4e088ff6a3acd9", "ead6e470f6838fee", "d8c23214c9ef0541", "453ec452cffbfdbb"]
RUN = "tokenize --input in --output-prefix out/p --overwrite"


def ids_of(lmprep, flags):
    lmprep(f"{RUN} {flags}")
    return read_texts(lmprep.folder / "out/p_text_document")


def model_json(name="gpt2.json"):
    return json.loads((MODELS / name).read_text())


def vocabulary_and_merges(vocabulary="m/vocab.json", merges="m/merges.txt"):
    model = model_json()["model"]
    pairs = "".join(f"{left} {right}\n" for left, right in model["merges"])
    return {vocabulary: json.dumps(model["vocab"]), merges: "#version: 0.2\n" + pairs}


@pytest.fixture(scope="module")
def corpus():
    return as_jsonl(ordinary_texts())


@pytest.mark.parametrize("name", RECORDED)
def test_ids_are_the_recorded_ones(lmprep, corpus, name):
    lmprep.write({"in": corpus})
    pattern = "--tiktoken-pattern o200k" if name.endswith(".tiktoken") else ""
    for flags in ("", "--kernel portable --chunk-bytes 4000"):
        ids = ids_of(lmprep, f"--tokenizer-model {MODELS / name} {pattern} {flags}")
        assert ids[: len(PROSE)] == RECORDED[name]["ids"]
        assert hashlib.sha256(json.dumps(ids).encode()).hexdigest() == RECORDED[name]["sha256"]


def test_pieces_of_a_megabyte_come_back_whole(lmprep):
    """Merging in quadratic time would not end within the tool's time limit."""
    pieces = long_pieces(1 << 20)[1:3]
    lmprep.write({"in": as_jsonl(pieces)})
    assert len(ids_of(lmprep, f"--tokenizer-model {MODELS}/gpt2.json")[0]) < 1 << 20
    assert lmprep("decode out").stdout == as_jsonl(pieces)


@pytest.mark.parametrize(
    ("names", "flags"),
    [
        (("m/vocab.json", "m/merges.txt"), "--tokenizer-model m"),
        (("m/encoder.json", "m/vocab.bpe"), "--tokenizer-model m"),
        (("v", "m"), "--tokenizer-type GPT2BPETokenizer --vocab-file v --merge-file m"),
    ],
)
def test_a_vocabulary_with_merges(lmprep, names, flags):
    lmprep.write({"in": as_jsonl(PROSE, ascii_only=True), **vocabulary_and_merges(*names)})
    assert ids_of(lmprep, flags) == RECORDED["gpt2.json"]["ids"]


def test_the_delimiter_comes_from_the_configuration_or_the_flag(lmprep):
    model = model_json("llama3.json")
    ids = {token["content"]: token["id"] for token in model["added_tokens"]}
    lmprep.write({"in": as_jsonl(["a"]), "m/tokenizer.json": json.dumps(model)})
    flags = "--tokenizer-model m --append-eod"
    lmprep.fails(f"{RUN} {flags}", "--eod-token", status=2)
    lmprep.fails(f"{RUN} {flags} --eod-token nonsense", "'nonsense'", status=2)
    lmprep.write({"m/tokenizer_config.json": '{"eos_token": {"content": "<|end|>"}}'})
    letter = model["model"]["vocab"]["a"]
    assert ids_of(lmprep, flags) == [[ids["<|begin|>"], letter, ids["<|end|>"]]]
    flags += " --tokenizer-hf-no-include-special-tokens --eod-token <|endoftext|>"
    assert ids_of(lmprep, flags) == [[letter, ids["<|endoftext|>"]]]


def split(pattern, behavior="Isolated"):
    steps = [{"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior, "invert": False}]
    return {"type": "Sequence", "pretokenizers": [*steps, model_json()["pre_tokenizer"]]}


@pytest.mark.parametrize(
    ("path", "value", "named"),
    [
        ("model.type", "Novelty", "the model 'Novelty'"),
        ("model.dropout", 0.1, "dropout"),
        ("model.novelty", 1, "novelty"),
        ("model.merges", ["a nonsense"], "'nonsense'"),
        ("model.vocab.a", 1 << 40, "limit"),
        ("model.vocab.a", 0, "twice"),
        ("normalizer", {"type": "Novelty"}, "the normalizer 'Novelty'"),
        ("normalizer", {"type": "Precompiled", "precompiled_charsmap": "AAAAAAAA"}, "damaged"),
        ("pre_tokenizer", {"type": "UnicodeScripts"}, "UnicodeScripts"),
        ("pre_tokenizer", split("a", "Novelty"), "the behavior 'Novelty'"),
        ("pre_tokenizer", split(r"\p{Greek}+"), r"\p{Greek}"),
        ("pre_tokenizer", split(r"[\w&&\d]"), "&&"),
        ("pre_tokenizer", split(r"\d{3}?"), "{3}?"),
        ("pre_tokenizer", split("(a"), "invalid"),
        ("post_processor", {"type": "Novelty"}, "Novelty"),
        (
            "post_processor",
            {"type": "BertProcessing", "cls": ["a", 9999], "sep": ["b", 1]},
            "not in the vocabulary",
        ),
        ("added_tokens", [{"id": 600, "content": "xyz"}] * 2, "twice"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(lmprep, path, value, named):
    member = model = model_json()
    *outer, key = path.split(".")
    for name in outer:
        member = member[name]
    member[key] = value
    lmprep.write({"in": as_jsonl(["a"]), "m.json": json.dumps(model)})
    lmprep.fails(f"{RUN} --tokenizer-model m.json", "m.json: error", named)
    assert not (lmprep.folder / "out").exists()


@pytest.mark.parametrize("seed", range(pipelines.COUNT))
def test_steps_that_act_on_each_other_give_the_recorded_ids(lmprep, seed):
    lmprep.write({"in": as_jsonl(pipelines.texts()), "m.json": json.dumps(pipelines.pipeline(seed))})
    ids = ids_of(lmprep, "--tokenizer-model m.json")
    assert pipelines.digest(ids) == json.loads(pipelines.RECORD.read_text())[seed]


def spaces_token(**flags):
    plain = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    return {"added_tokens": [{"id": 556, "content": "\n\n\n"} | plain | flags]}


@pytest.mark.parametrize(
    ("changes", "is_corrected"),
    [
        ({"added_tokens": [], "normalizer": {"type": "Strip", "strip_left": True}}, True),
        ({"added_tokens": [], "normalizer": {"type": "NFC"}}, False),
        (spaces_token(lstrip=True, rstrip=True), True),
        (spaces_token(rstrip=True), False),
    ],
)
def test_the_digest_leaves_that_of_the_file_only_where_a_rule_was_corrected(lmprep, changes, is_corrected):
    text = json.dumps(model_json("mistral.json") | changes)
    lmprep.write({"in": as_jsonl(["a"]), "m.json": text})
    lmprep(f"{RUN} --tokenizer-model m.json")
    digest = json.loads(next(lmprep.folder.rglob("p_text_document*.json")).read_text())["tokenizer"]["xxh3"]
    assert (digest not in DIGESTS_OF_0_2) == is_corrected


def test_an_unknown_rank_file_needs_its_pattern_and_special_tokens(lmprep):
    ranks = (MODELS / "o200k.tiktoken").read_text()
    lmprep.write({"in": as_jsonl(["a<e>"]), "ranks": ranks, "bad": ranks + "? 1\n"})
    run = f"{RUN} --tokenizer-model ranks"
    lmprep.fails(run, "--tiktoken-pattern", "--tiktoken-special-tokens", status=2)
    lmprep.fails(f"{run} --tiktoken-pattern o100k", "cl100k", status=2)
    lmprep.fails(f"{run} --tiktoken-pattern gpt2 --tiktoken-special-tokens <e>=5", "not free", status=2)
    lmprep.fails(f"{RUN} --tokenizer-model bad", "bad:", "Base64")
    flags = "--tokenizer-model ranks --tiktoken-pattern . --tiktoken-special-tokens <e>=900 <|endoftext|>"
    assert ids_of(lmprep, f"{flags} --append-eod") == [[*b"a<e>", 901]]
    assert ids_of(lmprep, f"{flags} --special-strings ids") == [[ord("a"), 900]]
    assert lmprep("decode out").stdout == as_jsonl(["a<e>"])


def flat_ids(lmprep, name, header=0):
    data = (lmprep.folder / "out" / name).read_bytes()[header:]
    return list(struct.unpack(f"<{len(data) // 2}H", data))


def test_special_strings_overrule_each_formats_default(lmprep):
    lmprep.write({"in": as_jsonl(PROSE[7:8])})
    as_ids, as_text = (RECORDED["gpt2.json"][kind][7] for kind in ("ids", "plain"))
    flags = f"--tokenizer-model {MODELS}/gpt2.json"
    assert ids_of(lmprep, flags) == [as_ids]
    assert ids_of(lmprep, f"{flags} --special-strings text") == [as_text]
    for choice, expected in ("", as_text), ("--special-strings ids", as_ids):
        lmprep(f"{RUN} {flags} --format nanogpt {choice}")
        assert flat_ids(lmprep, "p_train.bin") == [*expected, 0]


@pytest.mark.parametrize(
    ("name", "added"),
    [("fallback.model", [1]), ("tekken.json", [1]), ("gpt2.json", [0]), ("llama2.json", [])],
)
def test_add_bos_gives_each_text_one(lmprep, name, added):
    lmprep.write({"in": as_jsonl(PROSE)})
    ids = ids_of(lmprep, f"--tokenizer-model {MODELS / name} --add-bos")
    assert ids == [own if own[:1] == added else added + own for own in RECORDED[name]["ids"]]


def test_a_text_that_begins_with_the_bos_has_one_with_add_bos(lmprep):
    lmprep.write({"in": as_jsonl(["<s>a", "a"])})
    flags = f"--tokenizer-model {MODELS}/mistral.json"
    assert "1 text begins with the BOS" in lmprep(f"{RUN} {flags}").stderr
    assert [ids.count(1) for ids in ids_of(lmprep, flags)] == [2, 1]
    assert [ids.count(1) for ids in ids_of(lmprep, f"{flags} --add-bos")] == [1, 1]


def test_texts_that_were_given_their_bos_need_add_bos(lmprep):
    lmprep.write({"in": as_jsonl(["<s>a", "<s>b", "c"])})
    flags = f"--tokenizer-model {MODELS}/mistral.json"
    refused = lmprep.run(f"{RUN} {flags}")
    assert refused.returncode == 1
    assert "pass --add-bos" in refused.stderr
    assert [ids.count(1) for ids in ids_of(lmprep, f"{flags} --add-bos")] == [1, 1, 1]


def test_llmc_takes_the_bos_of_llamas_tokenizer_json_too(lmprep):
    text = (MODELS / "llama3.json").read_text().replace("<|begin|>", "<|begin_of_text|>")
    ids = {token["content"]: token["id"] for token in json.loads(text)["added_tokens"]}
    lmprep.write({"in": as_jsonl(["a"]), "m.json": text})
    lmprep(f"{RUN} --tokenizer-model m.json --format llmc")
    letter = json.loads(text)["model"]["vocab"]["a"]
    assert flat_ids(lmprep, "p_train_000000.bin", 1024) == [ids["<|begin_of_text|>"], letter]


def test_add_bos_needs_a_bos(lmprep):
    lmprep.write({"in": as_jsonl(["a"])})
    lmprep.write({"m.json": json.dumps(model_json() | {"added_tokens": []})})
    lmprep.fails(f"{RUN} --tokenizer-model m.json --add-bos", "no BOS", status=2)


def test_llmc_starts_llamas_documents_with_the_bos(lmprep):
    lmprep.write({"in": as_jsonl(["a", "b"])})
    flags = f"--tokenizer-model {MODELS}/o200k.tiktoken --tiktoken-pattern o200k --format llmc"
    for bos in "", "--add-bos":
        lmprep(f"{RUN} {flags} {bos} --tiktoken-special-tokens <|begin_of_text|>=900 <|end_of_text|>")
        assert flat_ids(lmprep, "p_train_000000.bin", 1024) == [900, ord("a"), 900, ord("b")]


def test_a_piece_that_the_memory_cannot_hold_is_refused(lmprep):
    lmprep.write({"in": as_jsonl(["a", "er" * (3 << 20)])})
    lmprep.fails(f"{RUN} --tokenizer-model {MODELS}/gpt2.json --memory 128M", "in:2", "cannot split")


@pytest.mark.parametrize("flags", ["", "--dataset-impl raw", "--srcdict two/dict.txt --chunk-bytes 64"])
@pytest.mark.parametrize("name", ["gpt2.json", "unigram.model", "mapped.model", "fallback.model"])
def test_subword_gives_the_bytes_of_two_steps(lmprep, name, flags):
    lines = (SAMPLES / "wiki.train.tokens").read_text().splitlines()[:6]
    words = "".join(line + "\n" for line in RECORDED[name]["words"])
    lmprep.write({"text": "\n".join(lines + PROSE).replace("\r", ""), "words": words})
    lmprep("--only-source --trainpref words --destdir two")
    lmprep(f"--only-source --trainpref words --validpref words --destdir expected {flags}")
    lmprep(f"--only-source --trainpref text --validpref text --destdir out {flags} --subword {MODELS / name}")
    assert lmprep.files() == lmprep.files("expected")


def test_subword_refuses_ids_that_are_a_dictionarys_and_names_bad_lines(lmprep):
    lmprep.write({"text": b"a\n\nb \xff\n", "dict.txt": "5 1\n"})
    flags = f"--only-source --trainpref text --srcdict dict.txt --subword {MODELS}"
    lmprep.fails(f"{flags}/roberta.json", "a second time", status=2)
    lmprep.fails(f"{flags}/gpt2.json", "text:3", "invalid UTF-8")
