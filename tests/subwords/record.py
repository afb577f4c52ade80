"""Trains the small tokenizers in models/, and records in recorded.json the ids that the oracles give.

Run it with the packages of requirements.txt after a change to texts.py. Models that exist are kept.
"""

import hashlib
import json
from pathlib import Path

from families import LINES, other_families
from oracle import decode, encode
from texts import PROSE, ordinary_texts, with_halves
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, processors, trainers
from tokenizers.pre_tokenizers import ByteLevel, Digits, Sequence, Split

HERE = Path(__file__).parent

CL100K = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|"
    r"\s*[\r\n]+|\s+(?!\S)|\s+"
)
BY_CASE = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'ll)?|[\p{Lu}\p{Lt}]+|\d{1,2}|"
    r" ?[\p{P}\p{S}]+[\r\n/]*|\s+$|\s+(?!\S)|\P{L}"
)
# With what Cohere's and Kimi's patterns have beyond the common ones, and a repeated interval.
BY_SCRIPT = (
    r"[\p{Han}]+|\p{Hiragana}+|\p{Katakana}|\p{Hangul}{1,2}|\d{1,3}(?=(?:\d{3})*\b)|(?:e|[st]){2}+|é{2}+|"
    r" ?[\p{Lu}\p{Lo}\p{M}&&[^\p{Han}я]]*[\p{Ll}&&[^a-e]]+|'\w|[\w!]{2}|\W\W"
)
END = [AddedToken("<|endoftext|>", special=True, normalized=False)]


def then_bytes(*steps: object) -> Sequence:
    return Sequence([*steps, ByteLevel(add_prefix_space=False, use_regex=False)])


def train(
    pre_tokenizer: object, specials: list[AddedToken], all_bytes: bool = True, **bpe: object
) -> Tokenizer:
    """The merges are learnt across pieces, so that a piece which ends in the wrong place changes the ids."""
    tokenizer = Tokenizer(models.BPE(**bpe))
    tokenizer.pre_tokenizer = then_bytes()
    alphabet = ByteLevel.alphabet() if all_bytes else []
    trainer = trainers.BpeTrainer(
        vocab_size=600,
        special_tokens=specials,
        initial_alphabet=alphabet,
        max_token_length=20,
        show_progress=False,
    )
    short_strings = [text[:30] for text in ordinary_texts()[:400]] if all_bytes else []
    tokenizer.train_from_iterator(LINES * 2 + PROSE[:5] + short_strings, trainer)
    tokenizer.pre_tokenizer = pre_tokenizer
    return tokenizer


def byte_level_models() -> dict[str, Tokenizer]:
    gpt2 = ByteLevel(add_prefix_space=False)
    fairseq = [AddedToken(token, special=True) for token in ("<s>", "<pad>", "</s>", "<unk>")]
    made = {
        "gpt2": train(gpt2, END),
        "roberta": train(ByteLevel(add_prefix_space=True), fairseq),
        "neox": train(gpt2, END),
        "smol": train(Sequence([Digits(individual_digits=True), gpt2]), END, all_bytes=False),
        "llama3": train(then_bytes(Split(Regex(CL100K), "isolated")), END, ignore_merges=True),
        "qwen": train(then_bytes(Split(Regex(CL100K.replace("{1,3}", "")), "removed", invert=True)), END),
        "scripts": train(then_bytes(Split(Regex(BY_SCRIPT), "isolated")), END),
        "regex": train(
            then_bytes(Digits(), Split("!", "removed"), Split(Regex(BY_CASE), "isolated")),
            fairseq[3:],
            all_bytes=False,
            unk_token="<unk>",
            fuse_unk=True,
        ),
    }
    made["roberta"].add_special_tokens(
        [AddedToken("<mask>", lstrip=True), AddedToken("<|pad|>", rstrip=True)]
    )
    made["roberta"].post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    made["neox"].add_tokens([" " * count for count in range(24, 1, -1)] + ["cafe\u0301s", "é"])
    made["neox"].normalizer = made["qwen"].normalizer = normalizers.NFC()
    made["regex"].normalizer = normalizers.Sequence([normalizers.NFKD(), normalizers.NFC()])
    made["llama3"].add_special_tokens(["<|begin|>", "<|end|>"])
    begin = [("<|begin|>", made["llama3"].token_to_id("<|begin|>"))]
    template = processors.TemplateProcessing(single="<|begin|> $A", special_tokens=begin)
    made["llama3"].post_processor = processors.Sequence([processors.ByteLevel(), template])
    return made


def serialize(tokenizer: Tokenizer) -> bytes:
    """Without some merges, so that there are tokens which only `ignore_merges` can reach."""
    content = json.loads(tokenizer.to_str())
    del content["model"]["merges"][20::5]
    return (json.dumps(content, ensure_ascii=False, separators=(",", ":")) + "\n").encode()


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def main() -> None:
    files = {f"{name}.json": serialize(model) for name, model in byte_level_models().items()}
    files |= other_families()
    (HERE / "models").mkdir(exist_ok=True)
    records = []
    for name, content in files.items():
        path = HERE / "models" / name
        if not path.exists():
            path.write_bytes(content)
        ids = encode(path, ordinary_texts(), "ids")
        record: dict[str, object] = {"ids": ids[: len(PROSE)], "sha256": digest(ids)}
        if not name.endswith(".json") or json.loads(path.read_text()).get("decoder", True):
            record["decoded"] = digest(decode(path, with_halves(ids)))
        if name in ("gpt2.json", "llama3.json"):
            record["plain"] = encode(path, PROSE, "plain")
        if name in ("gpt2.json", "unigram.model", "mapped.model", "fallback.model"):
            lines = "\n".join(LINES[:6] + PROSE).replace("\r", "").split("\n")
            record["words"] = encode(path, lines, "words")
        records.append(f'"{name}": {json.dumps(record, separators=(",", ":"))}')
    (HERE / "recorded.json").write_text("{\n" + ",\n".join(records) + "\n}\n")


if __name__ == "__main__":
    main()
