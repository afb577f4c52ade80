"""Seeded tokenizers whose steps act on each other. Run with `tokenizers`, it records their ids.

Each has the scheme `first` behind normalizers that remove, add or replace a text's first characters, and
added tokens of white space that take the spaces around them.
"""

import hashlib
import json
import random
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
RECORD = HERE / "recorded_pipelines.json"
COUNT = 40
ATOMS = [*"   \n\n\tabe1.▁\x01\u200b\u0301½ﬁ¨éİ猫Ａ…", "the", "ing", "<s>"]


def small_model(name: str) -> dict[str, Any]:
    return json.loads((HERE / "models" / f"{name}.json").read_text())


def replace(kind: str, pattern: str, content: str) -> dict[str, Any]:
    return {"type": "Replace", "pattern": {kind: pattern}, "content": content}


NORMALIZERS = [
    *({"type": name} for name in ("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt")),
    *({"type": "Strip", "strip_left": left, "strip_right": True} for left in (True, True, False)),
    *({"type": "Prepend", "prepend": text} for text in ("▁", "x ")),
    {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True, "lowercase": True},
    *[small_model("t5")["normalizer"]["normalizers"][0]] * 3,
    replace("String", "th", "e"),
    replace("String", "a", ""),
    replace("String", "b", "1 1"),
    replace("Regex", " {2,}", " "),
    replace("Regex", r"\s+", "e"),
]
EARLIER_STEPS = [
    *[[]] * 3,
    [{"type": "WhitespaceSplit"}],
    [{"type": "Digits", "individual_digits": True}],
    [{"type": "BertPreTokenizer"}],
]


def pipeline(seed: int) -> dict[str, Any]:
    draw = random.Random(seed)
    tokenizer = small_model("mistral")
    metaspace = tokenizer["pre_tokenizer"] | {"split": draw.random() < 0.5}
    normalizers = draw.choices(NORMALIZERS, k=draw.randint(1, 3))
    tokenizer["normalizer"] = {"type": "Sequence", "normalizers": normalizers}
    tokenizer["pre_tokenizer"] = {
        "type": "Sequence",
        "pretokenizers": [*draw.choice(EARLIER_STEPS), metaspace],
    }
    tokenizer["added_tokens"] = added = tokenizer["added_tokens"][:3]
    vocabulary = tokenizer["model"]["vocab"]
    for content in draw.sample(["\n", "\t", "1", "."], draw.randint(0, 2)):
        takes_spaces = draw.random() < 0.7
        added.append(
            {
                "id": vocabulary.get(content, max(len(vocabulary), *(token["id"] + 1 for token in added))),
                "content": content,
                "normalized": not content.isspace(),
                "lstrip": takes_spaces,
                "rstrip": takes_spaces,
                "single_word": False,
                "special": False,
            }
        )
    return tokenizer


def texts() -> list[str]:
    draw = random.Random(0)
    return ["a\n\nb", *("".join(draw.choices(ATOMS, k=draw.randint(1, 5))) for _ in range(400))]


def digest(ids: list[list[int]]) -> str:
    return hashlib.sha256(json.dumps(ids).encode()).hexdigest()[:16]


def by_tokenizers(seed: int) -> list[list[int]]:
    from tokenizers import Tokenizer

    return [found.ids for found in Tokenizer.from_str(json.dumps(pipeline(seed))).encode_batch(texts())]


if __name__ == "__main__":
    RECORD.write_text(json.dumps([digest(by_tokenizers(seed)) for seed in range(COUNT)], indent=0) + "\n")
