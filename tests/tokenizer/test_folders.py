"""A folder means what AutoTokenizer takes it to mean, as subwords/folders.py recorded it."""

import json

import pytest
from subwords.folders import (
    FOLDERS,
    RECORD,
    TEXTS,
    bare,
    config,
    gpt2,
    lone_llama,
    old_mistral,
    token,
    write_folder,
)
from subwords.layouts import read_texts
from subwords.texts import as_jsonl
from support import ROOT

RECORDED = json.loads(RECORD.read_text())
RUN = "tokenize --input in --output-prefix out/p --tokenizer-model"


def as_files(contents, folder="m"):
    return {f"{folder}/{k}": v if isinstance(v, str | bytes) else json.dumps(v) for k, v in contents.items()}


@pytest.mark.parametrize("name", FOLDERS)
def test_ids_delimiter_and_digest(lmprep, name):
    v4, v5, release = (RECORDED[name][reader] for reader in ("v4", "v5", "release"))
    write_folder(name, lmprep.folder / "m")
    lmprep.write({"in": as_jsonl(TEXTS)})
    appends = v5["eos"] is not None
    warnings = "warning" in lmprep(f"{RUN} m {'--append-eod' * appends}").stderr
    sequences = read_texts(lmprep.folder / "out/p_text_document")
    ours = {
        "ids": [ids[: len(ids) - appends] for ids in sequences],
        "eos": sequences[0][-1] if appends else None,
    }

    if v4 == v5:
        assert (ours, warnings) == (v5, False)
    elif release:
        assert (ours["ids"], warnings) == (release["ids"], True)
    else:
        assert ours in (v4, v5)
    if release:
        manifest = json.loads(next(lmprep.folder.rglob("p_text_document*.json")).read_text())
        is_unchanged = ours == {"ids": release["ids"], "eos": release["eos"]}
        assert (manifest["tokenizer"]["xxh3"] == release["xxh3"]) == is_unchanged


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (config("CLIPTokenizer"), ["CLIPTokenizer", "save_pretrained"]),
        ({"tokenizer_config.json": '{"eos_token": 5}'}, ["tokenizer_config.json", "eos_token"]),
        ({"added_tokens.json": "[]"}, ["added_tokens.json"]),
        ({"merges.txt": "#version: 0.2\na b c\n"}, ["merges.txt:2"]),
        ({"tokenizer.json": "{"}, ["tokenizer.json", "invalid JSON"]),
        ({"tokenizer.json": "noise"}, ["neither"]),
        ({"tokenizer.json": "version https://git-lfs.github.com/spec/v1\n"}, ["git lfs pull"]),
    ],
)
def test_a_folder_that_cannot_be_understood_is_refused(lmprep, files, words):
    lmprep.write({"in": as_jsonl(["a"]), **as_files(bare("gpt2") | files)})
    lmprep.fails(f"{RUN} m", *words)


def test_a_class_with_another_kind_of_vocabulary_is_refused_by_name(lmprep):
    lmprep.write({"in": as_jsonl(["a"]), **as_files({"vocab.json": {"a": 0}} | config("MarianTokenizer"))})
    lmprep.fails(f"{RUN} m", "does not implement", "MarianTokenizer")


def ids_with(lmprep, flags):
    lmprep(f"{RUN} {flags} --overwrite")
    return read_texts(lmprep.folder / "out/p_text_document")


@pytest.mark.parametrize("file", ["tokenizer.model", "tokenizer.model.v3"])
def test_a_sentencepiece_file_keeps_its_own_ids_and_says_so(lmprep, file):
    model = (ROOT / "tests/subwords/models/fallback.model").read_bytes()
    lmprep.write({"in": as_jsonl(TEXTS), f"m/{file}": model})
    assert "warning" not in lmprep(f"{RUN} m").stderr
    alone = lmprep.files()
    lmprep.write(as_files({"added_tokens.json": {"<x>": 400}}))
    assert "added_tokens.json" in lmprep(f"{RUN} m/{file} --overwrite").stderr
    lmprep.write(as_files(config("LlamaTokenizer", add_bos_token=True)))
    assert "LlamaTokenizer" in lmprep(f"{RUN} m/{file} --overwrite").stderr
    assert lmprep.files() == alone
    lmprep.write(as_files(gpt2()))
    assert "name the folder" in lmprep(f"{RUN} m/{file} --overwrite").stderr


@pytest.mark.parametrize("name", ["llama without a prefix space", "llama as it was saved"])
def test_a_sentencepiece_folder_has_the_ids_of_its_conversion(lmprep, name):
    settings = FOLDERS[name]["tokenizer_config.json"] | {"add_bos_token": True, "add_eos_token": True}
    lmprep.write({"in": as_jsonl(TEXTS), **as_files(lone_llama() | {"tokenizer_config.json": settings})})
    assert ids_with(lmprep, "m") == [[*ids, 2] for ids in RECORDED[name]["v4"]["ids"]]


def test_subwords_are_sentencepieces_whatever_the_folder_says(lmprep):
    lmprep.write({"text": " the other\n", **as_files(lone_llama(add_prefix_space=False))})
    for name, destination in ("m", "out"), ("m/tokenizer.model", "expected"):
        lmprep(f"--only-source --trainpref text --subword {name} --destdir {destination}")
    assert lmprep.files() == lmprep.files("expected")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (lone_llama() | config("XLMRobertaTokenizer"), ["XLMRobertaTokenizer", "name that .model file"]),
        (lone_llama() | {"added_tokens.json": {"<x>": 400}}, ["'<x>'", "name that .model file"]),
        (bare("gpt2") | {"config.json": {"model_type": "deberta"}}, ["deberta", "GPT2Tokenizer"]),
        (bare("bert") | {"config.json": {"model_type": "roformer"}}, ["roformer", "BertTokenizer"]),
    ],
)
def test_a_folder_whose_model_has_other_ids_is_refused(lmprep, files, words):
    lmprep.write({"in": as_jsonl(["a"]), **as_files(files)})
    lmprep.fails(f"{RUN} m", "save_pretrained", *words)


def test_a_rank_file_takes_its_special_tokens_from_its_folder(lmprep):
    ranks = (ROOT / "tests/subwords/models/o200k.tiktoken").read_text()
    lmprep.write({"in": as_jsonl(["a<x>"]), "m/tiktoken.model": ranks})
    flags = "m --tiktoken-pattern . --append-eod"
    lmprep.fails(f"{RUN} {flags}", "--tiktoken-special-tokens", status=2)
    listed = {"900": token("[BOS]"), "901": token("[EOS]"), "905": token("<x>")}
    roles = {"bos_token": "[BOS]", "eos_token": "[EOS]"}
    lmprep.write(as_files(config("TikTokenTokenizer", added_tokens_decoder=listed, **roles)))
    assert ids_with(lmprep, f"{flags} --add-bos") == [[900, ord("a"), 905, 901]]
    assert ids_with(lmprep, f"{flags} --tiktoken-special-tokens [EOS]=700") == [[*b"a<x>", 700]]
    lmprep.write(as_files(config("TikTokenTokenizer", added_tokens_decoder={"5": token("<x>")})))
    lmprep.fails(f"{RUN} {flags} --overwrite", "not free", "--tiktoken-special-tokens")


def test_mistrals_wrong_pattern_is_pointed_out_and_its_fix_is_learned_from(lmprep):
    lmprep.write({"in": as_jsonl(["1984"] * 3), **as_files(old_mistral())})
    assert "fix_mistral_regex" in lmprep(f"{RUN} m").stderr
    lmprep.write(as_files(old_mistral(fix_mistral_regex=True)))
    lmprep("learn-bpe --input in --like m --merges 1 --output new")
    assert json.loads(lmprep.files("new")["tokenizer.json"])["model"]["merges"] == []  # digits stand alone


def test_a_dataset_with_the_uncorrected_digest_still_decodes(lmprep):
    name = "fixed mistral"
    write_folder(name, lmprep.folder / "m")
    lmprep.write({"in": as_jsonl(TEXTS[:1])})
    lmprep(f"{RUN} m")
    path = next(lmprep.folder.rglob("p_text_document*.json"))
    manifest = json.loads(path.read_text())
    manifest["tokenizer"]["xxh3"] = RECORDED[name]["release"]["xxh3"]
    path.write_text(json.dumps(manifest))
    assert json.loads(lmprep("decode out").stdout) == {"text": TEXTS[0]}


def cached(cache, commit="0123abcd"):
    model = f"{cache}/models--maker--small"
    return as_files(gpt2(), f"{model}/snapshots/{commit}") | {f"{model}/refs/main": commit}


NO_CACHE = dict.fromkeys(
    ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HOME", "XDG_CACHE_HOME", "TRANSFORMERS_CACHE"], ""
)


@pytest.mark.parametrize(
    ("variable", "cache"),
    [
        ("HF_HUB_CACHE", "c"),
        ("HF_HOME", "c/hub"),
        ("XDG_CACHE_HOME", "c/huggingface/hub"),
        ("HOME", "c/.cache/huggingface/hub"),
    ],
)
def test_a_hub_name_is_sought_in_the_cache(lmprep, variable, cache):
    env = NO_CACHE | {variable: str(lmprep.folder / "c")}
    lmprep.write({"in": as_jsonl(TEXTS)})
    lmprep.fails(f"{RUN} maker/small", "hf download maker/small", env=env)
    lmprep.write(cached(cache))
    for name in "maker/small", "maker/small@0123abcd":
        lmprep(f"{RUN} {name} --overwrite", env=env)
        assert read_texts(lmprep.folder / "out/p_text_document") == RECORDED["plain"]["v5"]["ids"]
    assert json.loads(lmprep("decode out --range 0:1").stdout) == {"text": TEXTS[0]}


def test_a_path_beats_a_hub_name(lmprep):
    lmprep.write({"in": as_jsonl(TEXTS), **cached("c"), **as_files(FOLDERS["new pad"], "maker/small")})
    lmprep(f"{RUN} maker/small", env={"HF_HUB_CACHE": "c"})
    assert read_texts(lmprep.folder / "out/p_text_document") == RECORDED["new pad"]["v5"]["ids"]


def test_a_hub_name_holds_on_another_machine(lmprep):
    lmprep.write({"in": as_jsonl(TEXTS), **cached("c")})
    lmprep(f"{RUN} maker/small --format datatrove", env=NO_CACHE | {"HF_HUB_CACHE": "c"})
    (metadata,) = (content for name, content in lmprep.files().items() if name.endswith(".metadata"))
    assert metadata.startswith(b"maker/small|2\n")
    (lmprep.folder / "c").rename(lmprep.folder / "moved")
    printed = lmprep("decode out --range 0:1", env=NO_CACHE | {"HF_HUB_CACHE": "moved"}).stdout
    assert json.loads(printed) == {"text": TEXTS[0]}
