"""Runs chats through a template, and shows their text with ⟦ and ⟧ around what is trained on."""

import re
import warnings
from itertools import groupby

import lmprep
import pytest

from .samples import write_tokenizer

SPECIALS = ["<|im_start|>", "<|im_end|>", "<|call|>", "<|channel|>", "<|user|>", "<|assistant|>", "<|tool|>"]
PROMPT = "{{ '<|im_start|>assistant\\n' if add_generation_prompt }}"
CALLS = "{% for c in m.tool_calls or [] %}"
CALLS += "CALL {{ c.function.name }} {{ c.function.arguments | tojson }}{% endfor %}"


def chatml(body="{{ m.content }}", only="true", blocks=False, prompt=PROMPT):
    """It prints `body` for each message `m` for which `only` holds."""
    turn = body + "<|im_end|>"
    if blocks:
        block = "{% generation %}" + turn + "{% endgeneration %}"
        turn = "{% if m.role == 'assistant' %}" + block + "{% else %}" + turn + "{% endif %}"
    return (
        "{% for m in messages if " + only + " %}<|im_start|>{{ m.role }}\n" + turn + "{% endfor %}" + prompt
    )


WITH_CALLS = chatml("{{ m.content }}" + CALLS)


def run(template, *records, model=None, **options):
    """Returns the report. It has the warnings, which are not issued."""
    model = model or write_tokenizer("model", specials=SPECIALS, eos_token="<|im_end|>")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lmprep.DataWarning)
        return lmprep.tokenize_chats(
            texts=records,
            tokenizer_model=model,
            chat_template=template,
            output_prefix="x",
            overwrite=True,
            **options,
        )


def show(template, record, model=None, **options):
    """ChatML's tokens are shortened: a turn is `[role: text]`."""
    dataset = lmprep.Dataset(run(template, record, model=model, **options).datasets[0].prefixes)
    tokenizer = lmprep.Tokenizer(model or "model")
    text = ""
    for is_trained, tokens in groupby(
        zip(dataset[0], dataset.mask(0), strict=True), key=lambda pair: pair[1]
    ):
        piece = tokenizer.decode([int(id_) for id_, _ in tokens])
        text += f"⟦{piece}⟧" if is_trained else piece
    return re.sub(r"<\|im_start\|>(\w+)\n", r"[\1: ", text).replace("<|im_end|>", "]")


def refuses(pattern, template, record, **options):
    with pytest.raises(lmprep.DataError, match=f"<texts>:1: .*{pattern}"):
        run(template, record, **options)
