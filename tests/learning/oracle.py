"""The real tools. `python -m learning.oracle FUNCTION`, in tests/, calls one with the JSON on its input.

`python -m learning.oracle record <<< '[]' > learning/recorded.json` renews the recorded digests.
"""

import io
import json
import sys
from dataclasses import astuple

from learning import cases
from subword_nmt import apply_bpe, learn_bpe
from tokenizers import Tokenizer, models, pre_tokenizers, trainers


def learn_byte_level(texts, vocab_size, special_tokens, min_frequency, like):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    if like:
        other = Tokenizer.from_file(str(cases.MODELS / like))
        tokenizer.normalizer, tokenizer.pre_tokenizer = other.normalizer, other.pre_tokenizer
        added = sorted(other.get_added_tokens_decoder().items())
        special_tokens = [token.content for _, token in added if token.special] + special_tokens
    trainer = trainers.BpeTrainer(
        vocab_size=vocab_size,
        special_tokens=special_tokens,
        min_frequency=min_frequency,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer.to_str()


def learn_codes(text, merges, min_frequency):
    codes = io.StringIO()
    learn_bpe.learn_bpe(io.StringIO(text), codes, merges, min_frequency=min_frequency)
    return codes.getvalue()


def apply_codes(codes, text):
    return "".join(map(apply_bpe.BPE(io.StringIO(codes)).process_line, io.StringIO(text)))


def each(function, calls):
    return [globals()[function](*arguments) for arguments in calls]


def load_with_transformers(folder, texts):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder)
    plain = tokenizer(texts, add_special_tokens=False)["input_ids"]
    return {
        "size": len(tokenizer),
        "roles": tokenizer.special_tokens_map,
        "ids": tokenizer(texts)["input_ids"],
        "decoded": tokenizer.batch_decode(plain),
    }


def record():
    codes = {name: learn_codes(*astuple(case)) for name, case in cases.CODES.items()}
    forms = cases.other_forms(codes["wiki"])
    return {
        "byte-level": {
            name: cases.model_digest(learn_byte_level(*astuple(case)))
            for name, case in cases.BYTE_LEVEL.items()
        },
        "codes": {name: cases.digest(text) for name, text in codes.items()},
        "applied": {
            name: cases.digest(apply_codes(form, cases.APPLIED_TEXT)) for name, form in forms.items()
        },
    }


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.load(sys.stdin)), indent=1))
