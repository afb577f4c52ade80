"""Trains a small tokenizer of each family beyond byte-level BPE, for record.py."""

import base64
import io
import json
import tempfile
from pathlib import Path
from typing import Any

import sentencepiece
from oracle import CONTRACTION, O200K
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from texts import PROSE, ordinary_texts
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

LINES = (Path(__file__).parent.parent.parent / "data-samples/wiki.train.tokens").read_text().splitlines()
TEXTS = LINES * 2 + PROSE[:5] + [text[:30] for text in ordinary_texts()[:400]]
SPECIALS = ["<unk>", "<s>", "</s>"]
DEEPSEEK = [
    r"\p{N}{1,3}",
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+|"""
    r" ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
]
# Rules of one character and of several, that shrink, grow, vanish and give spaces.
RULES = {"ﬁ": "fi", "e\u0301": "é", "ſ": "s", "²": "2", "\n": " ", "\u3000": " ", "\x1c": "", "ß": "s s"}


def train_sentencepiece(rules: dict[str, str] | None = None, **options: object) -> bytes:
    model = io.BytesIO()
    with tempfile.NamedTemporaryFile("w", prefix="rules", dir=".") as table:
        for pair in (rules or {}).items():
            print(*(" ".join(f"{ord(c):X}" for c in side) for side in pair), sep="\t", file=table, flush=True)
        mapping = {"normalization_rule_tsv": Path(table.name).name} if rules else {}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(LINES),
            model_writer=model,
            minloglevel=2,
            **(mapping or {"normalization_rule_name": "identity"}) | options,
        )
    return model.getvalue()


def trained(model: object, trainer: Any, size: int = 500, **parts: Any) -> Tokenizer:
    tokenizer = Tokenizer(model)
    options = parts.pop("options", {})
    for name, part in parts.items():
        setattr(tokenizer, name, part)
    options = {"special_tokens": SPECIALS} | options
    tokenizer.train_from_iterator(TEXTS, trainer(vocab_size=size, show_progress=False, **options))
    return tokenizer


def character_bpe(byte_fallback: bool = True, **parts: Any) -> Tokenizer:
    """Its merges are learnt across spaces, so that a cut in the wrong place changes the ids."""
    options = {"limit_alphabet": 90, "max_token_length": 12}
    learnt = trained(
        models.BPE(), trainers.BpeTrainer, 300, normalizer=norm.Replace(" ", "▁"), options=options
    )
    model = json.loads(learnt.to_str())["model"]
    tokens = [*model["vocab"], *(f"<0x{byte:02X}>" for byte in range(256) if byte_fallback)]
    vocabulary, merges = {token: n for n, token in enumerate(tokens)}, list(map(tuple, model["merges"]))
    tokenizer = Tokenizer(
        models.BPE(vocabulary, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=byte_fallback)
    )
    tokenizer.add_special_tokens(SPECIALS)
    tokenizer.add_tokens([AddedToken("ing", single_word=True), AddedToken("<mask>", normalized=True)])
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    )
    for name, part in parts.items():
        setattr(tokenizer, name, part)
    return tokenizer


def json_models(mapped: bytes) -> dict[str, Tokenizer]:
    char_map = ModelProto.FromString(mapped).normalizer_spec.precompiled_charsmap
    marks = norm.Replace(" ", "▁")
    bytes_alone = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    all_bytes = {"initial_alphabet": pre.ByteLevel.alphabet(), "max_token_length": 20}
    deepseek = trained(models.BPE(), trainers.BpeTrainer, 600, pre_tokenizer=bytes_alone, options=all_bytes)
    deepseek.pre_tokenizer = pre.Sequence([*(pre.Split(Regex(p), "isolated") for p in DEEPSEEK), bytes_alone])
    deepseek.decoder = decoders.ByteLevel()
    return {
        "llama2": character_bpe(normalizer=norm.Sequence([norm.Prepend("▁"), marks])),
        "mistral": character_bpe(pre_tokenizer=pre.Metaspace(prepend_scheme="first", split=False)),
        "gemma": character_bpe(normalizer=marks, pre_tokenizer=pre.Split(" ", "merged_with_previous")),
        "fused": character_bpe(False, pre_tokenizer=pre.Metaspace(), decoder=decoders.Metaspace()),
        "deepseek": deepseek,
        "t5": trained(
            models.Unigram(),
            trainers.UnigramTrainer,
            450,
            normalizer=norm.Sequence([norm.Precompiled(char_map), norm.Replace(Regex(" {2,}"), " ")]),
            pre_tokenizer=pre.Sequence([pre.WhitespaceSplit(), pre.Metaspace()]),
            post_processor=processors.TemplateProcessing(single="$A </s>", special_tokens=[("</s>", 2)]),
            decoder=decoders.Metaspace(),
            options={"unk_token": "<unk>"},
        ),
        "bert": trained(
            models.WordPiece(),
            trainers.WordPieceTrainer,
            normalizer=norm.BertNormalizer(),
            pre_tokenizer=pre.BertPreTokenizer(),
            post_processor=processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2)),
            decoder=decoders.WordPiece(),
            options={"special_tokens": ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"], "limit_alphabet": 120},
        ),
        "clip": trained(
            models.BPE(unk_token="<unk>", end_of_word_suffix="</w>"),
            trainers.BpeTrainer,
            normalizer=norm.Sequence([norm.NFC(), norm.Replace(Regex(r"\s+"), " "), norm.Lowercase()]),
            pre_tokenizer=pre.Sequence(
                [
                    pre.Split(Regex(r"'s|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"), "removed", invert=True),
                    bytes_alone,
                ]
            ),
            decoder=decoders.ByteLevel(),
            options={"end_of_word_suffix": "</w>"},
        ),
        "affixes": trained(
            models.BPE(unk_token="<unk>", continuing_subword_prefix="##", end_of_word_suffix="</w>"),
            trainers.BpeTrainer,
            normalizer=norm.Sequence([norm.Nmt(), norm.NFKD(), norm.StripAccents(), norm.Strip()]),
            pre_tokenizer=pre.Sequence([pre.Punctuation("contiguous"), pre.CharDelimiterSplit(" ")]),
            decoder=decoders.BPEDecoder(),
            options={"continuing_subword_prefix": "##", "end_of_word_suffix": "</w>", "limit_alphabet": 90},
        ),
        "words": trained(
            models.WordLevel(unk_token="<unk>"),
            trainers.WordLevelTrainer,
            300,
            pre_tokenizer=pre.Whitespace(),
        ),
    }


def rank_files(byte_level: Tokenizer) -> dict[str, bytes]:
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    others = [byte for byte in range(256) if byte not in printable]
    byte_of = {chr(byte): byte for byte in printable} | {chr(256 + n): byte for n, byte in enumerate(others)}
    spellings = map(byte_level.id_to_token, range(len(SPECIALS) + 256, byte_level.get_vocab_size()))
    longer = [bytes(map(byte_of.__getitem__, spelling)) for spelling in spellings]
    del longer[20::5]  # so that merging cannot reach some others
    tokens = [base64.b64encode(token).decode() for token in [bytes([b]) for b in range(256)] + longer]
    tekken = {
        "config": {
            "pattern": O200K.replace(CONTRACTION, "").replace("{1,3}", ""),
            "num_vocab_tokens": len(tokens),
            "default_vocab_size": len(tokens),
            "default_num_special_tokens": 30,
            "version": "v3",
        },
        "vocab": [{"rank": n, "token_bytes": token, "token_str": None} for n, token in enumerate(tokens)],
    }
    return {
        "o200k.tiktoken": "".join(f"{token} {rank}\n" for rank, token in enumerate(tokens)).encode(),
        "tekken.json": json.dumps(tekken, separators=(",", ":")).encode() + b"\n",
    }


def other_families() -> dict[str, bytes]:
    symbols = {"user_defined_symbols": ["<mask>", "ing"], "control_symbols": ["<|end|>"]}
    files = {
        "unigram.model": train_sentencepiece(vocab_size=120),
        "fallback.model": train_sentencepiece(vocab_size=400, model_type="bpe", byte_fallback=True),
        "mapped.model": train_sentencepiece(RULES, vocab_size=150, **symbols),
        "mapped_bpe.model": train_sentencepiece(
            RULES, vocab_size=200, model_type="bpe", split_by_whitespace=False, **symbols
        ),
        "chars.model": train_sentencepiece(vocab_size=50, model_type="char"),
    }
    made = json_models(files["mapped.model"])
    files |= {f"{name}.json": (tokenizer.to_str() + "\n").encode() for name, tokenizer in made.items()}
    return files | rank_files(made["deepseek"])
