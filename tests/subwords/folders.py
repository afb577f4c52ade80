"""Tokenizers' folders with side files. Run with transformers 4 and with 5, it records what they make of them.

With the path of an earlier release's lmprep, it records that one's ids and digests instead.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
RECORD = HERE / "recorded_folders.json"
TEXTS = ["The Café!! 猫 1984 with the other", "a <|endoftext|> b<x> <y>[PAD] <mask> <s>c [MASK]"]
END = "<|endoftext|>"


def model(name: str, **changes: Any) -> dict[str, Any]:
    return {"tokenizer.json": json.loads((HERE / "models" / f"{name}.json").read_text()) | changes}


def bare(name: str) -> dict[str, Any]:
    content = model(name)["tokenizer.json"]["model"]
    if name == "bert":
        return {"vocab.txt": "".join(f"{t}\n" for t in sorted(content["vocab"], key=content["vocab"].get))}
    merges = "".join(f"{left} {right}\n" for left, right in content["merges"])
    return {"vocab.json": content["vocab"], "merges.txt": "#version: 0.2\n" + merges}


def config(name: str, **keys: Any) -> dict[str, Any]:
    return {"tokenizer_config.json": {"tokenizer_class": name} | keys}


def token(content: str, **flags: bool) -> dict[str, Any]:
    plain = dict.fromkeys(["lstrip", "rstrip", "normalized", "single_word"], False)
    return {"content": content, "special": True} | plain | flags


def gpt2(**keys: Any) -> dict[str, Any]:
    return model("gpt2") | config("GPT2Tokenizer", **keys)


def listing(*tokens: dict[str, Any]) -> dict[str, Any]:
    return {"0": token(END)} | {str(700 + 2 * n): entry for n, entry in enumerate(tokens)}


def lone_llama(**keys: Any) -> dict[str, Any]:
    return {"tokenizer.model": (HERE / "models/fallback.model").read_bytes()} | config(
        "LlamaTokenizer", **keys
    )


def llama(scheme: str | None, **keys: Any) -> dict[str, Any]:
    """converted.json is what transformers 4 made of fallback.model. Older files have no scheme."""
    content = json.loads((HERE / "converted.json").read_text())
    content["pre_tokenizer"]["prepend_scheme"] = scheme
    if scheme is None:
        content |= {"normalizer": model("llama2")["tokenizer.json"]["normalizer"], "pre_tokenizer": None}
    return lone_llama(**keys) | {"tokenizer.json": content}


def old_mistral(model_type: str = "mistral3", version: str = "4.50.0", **keys: Any) -> dict[str, Any]:
    """With Llama 3's pattern. transformers looks only at a vocabulary of over 100,000 tokens."""
    content = model("llama3")["tokenizer.json"]["model"]
    content["vocab"] |= {f"filler{number}": number for number in range(len(content["vocab"]), 100_010)}
    content["vocab"]["198"] = 100_010  # a piece only by the wrong pattern
    files = model("llama3", model=content, added_tokens=[], post_processor=None)
    saved = {"model_type": model_type, "transformers_version": version}
    return files | config(GENERIC, eos_token=END, **keys) | {"config.json": saved}


GENERIC = "PreTrainedTokenizerFast"
TRUNCATION = {"direction": "Right", "max_length": 3, "strategy": "LongestFirst", "stride": 0}
FOLDERS = {
    "plain": gpt2(),
    "saved": gpt2(model_max_length=int(1e30), eos_token=END, added_tokens_decoder=listing()),
    "model type": model("gpt2") | {"config.json": {"model_type": "gpt2"}},
    "truncation": gpt2() | model("gpt2", truncation=TRUNCATION),
    "prefix space": gpt2(add_prefix_space=True),
    "generic prefix space": model("gpt2") | config(GENERIC, add_prefix_space=True, eos_token=END),
    "listed tokens": gpt2(added_tokens_decoder=listing(token("<y>"), token("<x>", rstrip=True))),
    "listed flags": gpt2(added_tokens_decoder={"0": token(END, lstrip=True, rstrip=True)}),
    "added tokens": gpt2() | {"added_tokens.json": {"<x>": 601, "<y>": 600}},
    "list beats added tokens": gpt2(added_tokens_decoder=listing()) | {"added_tokens.json": {"<x>": 600}},
    "new pad": gpt2(pad_token="[PAD]"),
    "pad in the vocabulary": gpt2(pad_token="h"),
    "order of roles": gpt2(additional_special_tokens=["<x>"], pad_token="[PAD]", eos_token="<y>"),
    "extra tokens": gpt2(extra_special_tokens={"image_token": "<x>"}),
    "extra tokens as a list": gpt2(extra_special_tokens=["<x>"]),
    "own role": gpt2(image_token="<x>"),
    "map beats config": gpt2(eos_token=END) | {"special_tokens_map.json": {"eos_token": "<x>"}},
    "list beats map": gpt2(eos_token=END, added_tokens_decoder=listing())
    | {"special_tokens_map.json": {"eos_token": "<x>"}},
    "map with flags": gpt2() | {"special_tokens_map.json": {"mask_token": token("<mask>", lstrip=True)}},
    "split special tokens": gpt2(split_special_tokens=True),
    "eos key": model("gpt2") | config("GPTNeoXTokenizer", add_eos_token=True, pad_token=None),
    "bos key": model("gpt2") | config("GPTNeoXTokenizer", add_bos_token=True, pad_token=None),
    "generic bos key": model("gpt2") | config(GENERIC, add_bos_token=True, bos_token=END, eos_token=END),
    "bare": bare("gpt2") | config("GPT2Tokenizer"),
    "bare with bos": bare("gpt2") | config("GPT2Tokenizer", add_bos_token=True),
    "bare with added tokens": bare("gpt2") | config("GPT2Tokenizer") | {"added_tokens.json": {"<x>": 600}},
    "bare roberta": bare("roberta") | {"config.json": {"model_type": "roberta"}},
    "bare roberta with GPT-2's token": bare("gpt2") | config("RobertaTokenizer", mask_token=None),
    "bare bart": bare("roberta") | config("BartTokenizer", add_prefix_space=True),
    "bare qwen2": bare("qwen") | config("Qwen2Tokenizer"),
    "bare bert": bare("bert") | {"config.json": {"model_type": "bert"}},
    "cased bare bert": bare("bert") | config("BertTokenizer", do_lower_case=False),
    "cased bert": model("bert") | config("BertTokenizer", do_lower_case=False, tokenize_chinese_chars=False),
    "roberta": model("roberta") | config("RobertaTokenizer"),
    "generic llama2": model("llama2") | config(GENERIC, bos_token="<s>", eos_token="</s>"),
    "llama without a prefix space": llama("first", add_prefix_space=False),
    "legacy llama without a prefix space": llama(None, add_prefix_space=False, legacy=True),
    "llama with a prefix space": llama("never", add_prefix_space=True, legacy=False),
    "legacy llama with a prefix space": llama("first", add_prefix_space=True, legacy=True),
    "llama as it was saved": llama("first", add_prefix_space=True, legacy=False),
    "llama that is no longer legacy": llama(None, add_prefix_space=True, legacy=False),
    "fixed mistral": old_mistral(fix_mistral_regex=True),
    "mistral as it is": old_mistral(fix_mistral_regex=False),
    "mistral of version 5": old_mistral(version="5.0.0", fix_mistral_regex=True),
    "no mistral": old_mistral("llama", fix_mistral_regex=True),
}


def write_folder(name: str, folder: Path) -> Path:
    folder.mkdir()
    for file, content in FOLDERS[name].items():
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (folder / file).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def by_transformers(folder: Path) -> dict[str, Any]:
    from transformers import AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(folder)
    except (AttributeError, TypeError):  # version 4 cannot read some of version 5's keys
        return {}
    return {"ids": tokenizer(TEXTS)["input_ids"], "eos": tokenizer.eos_token_id}


def by_release(tool: str, folder: Path) -> dict[str, Any]:
    from layouts import read_texts

    lines = "".join(json.dumps({"text": text}) + "\n" for text in TEXTS)
    command = [tool, "tokenize", "--input", "-", "--tokenizer-model", ".", "--output-prefix", "../p"]
    if subprocess.run(
        [*command, "--append-eod"], cwd=folder, input=lines.encode(), capture_output=True
    ).returncode:
        return {}
    manifest = json.loads(next(folder.parent.rglob("p_text_document*.json")).read_text())["tokenizer"]
    ids = [sequence[:-1] for sequence in read_texts(folder.parent / "p_text_document")]
    return {"ids": ids, "eos": manifest["delimiter"], "xxh3": manifest["xxh3"]}


def main(release: str | None = None) -> None:
    reader = "release" if release else "v" + __import__("transformers").__version__[0]
    records = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    for name in FOLDERS:
        if release and "release" in records.get(name, {}):
            continue  # each has that of the last release before the folder was added
        with tempfile.TemporaryDirectory() as scratch:
            folder = write_folder(name, Path(scratch) / "m")
            records.setdefault(name, {})[reader] = (
                by_release(release, folder) if release else by_transformers(folder)
            )
    rows = [f'"{name}": {json.dumps(records[name], separators=(",", ":"))}' for name in FOLDERS]
    RECORD.write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
