"""Every shape of chat in every template of TRL's. Run it with -s for the counts.

A template can print a cell if transformers renders some spelling of that chat with nothing lost or garbled.
lmprep must then give one of those texts, with the right mask. It must refuse any other cell, and say why.
"""

import json
import re
from collections import Counter
from itertools import groupby

import lmprep
import pytest
from chats.samples import ask_oracle, write_tokenizer
from chats.shapes import SHAPES
from lmprep.chats.renderer import Renderer

pytestmark = [pytest.mark.torch, pytest.mark.filterwarnings("ignore::lmprep.DataWarning")]

TAG = r"<[|｜][^<>\s'\"]+>|<[a-z_/]+\|?>|\[/?[A-Z_]+\]"
CALL_ID = re.compile(r"tidecall\d|call_\d+_\d+|(?<=id\": \")\w{9}")
# What a chat has that a template may be unable to print.
CAUSES = {
    "system": ["system"],
    "developer": ["system"],
    "reasoning": ["reasoning"],
    "think tags": ["reasoning"],
    **{name: ["call", "result", "tools"] for name, shape in SHAPES.items() if shape.tools},
    "two calls": ["call", "result", "tools", "the template's own"],
    "text and call": ["call", "result", "tools", "preamble", "the template's own"],
}


def refusals_of(template):
    """By shape. A job for each would compile the template each time."""
    renderer = Renderer(template, "messages", None, [], mends=False, keeps_literals=True)
    renderer.begin("model", dict(enumerate(re.findall(TAG, template))), "<s>", "</s>")
    replies = {name: renderer.render(json.dumps(s.record).encode() + b"\xff") for name, s in SHAPES.items()}
    return {name: reply[:-2].decode() for name, reply in replies.items() if reply.endswith(b"\xfa\xff")}


def cause_of(refusal):
    if kind := re.search(r"--ignore (\w+)", refusal):
        return kind[1]
    return "the template's own" if "the chat template refuses" in refusal else refusal


def pieces_of(tokenizer, dataset, row):
    """By turns not trained on and trained on."""
    tokens = zip(dataset[row].tolist(), dataset.mask(row).tolist(), strict=True)
    return [tokenizer.decode([id_ for id_, _ in run]) for _, run in groupby(tokens, key=lambda pair: pair[1])]


def faults_of(shape, pieces, renderings):
    text, trained = "".join(pieces), pieces[1::2]
    # A record without ids gets some, and a last turn that no token ends gets the one that would follow it.
    unclosed = re.sub(f"({TAG})$", "", text)
    known = {CALL_ID.sub("ID", right): right for right in renderings}
    right = known.get(CALL_ID.sub("ID", text)) or known.get(CALL_ID.sub("ID", unclosed))
    if right is None:
        yield "the text is not transformers'"
        return
    yield from (f"{own!r} is not trained" for own in shape.trained if not any(own in t for t in trained))
    yield from (f"{other!r} is trained" for other in shape.given if any(other in t for t in trained))
    # Some templates print the text beside a call after the result, and run on into the answer.
    ended = [piece for piece in trained if piece != "One moment."]
    yield from (f"no token ends {piece!r}" for piece in ended if not re.search(rf"({TAG})\s*$", piece))

    blocks, prompt = renderings[right]["blocks"], renderings[right]["prompt"]
    if blocks and text == right and "weight" not in json.dumps(shape.record):
        in_blocks = "".join(text[start:end] for start, end in blocks)
        if all(own in in_blocks for own in shape.trained) and "".join(trained).strip() != in_blocks.strip():
            yield "the mask is not that of the blocks"
    elif not blocks and prompt and text.startswith(prompt) and "One moment" not in text:
        # A token may span the seam.
        last_start = sum(map(len, pieces[: 2 * len(trained) - 1]))
        if text[min(last_start, len(prompt)) : max(last_start, len(prompt))].strip():
            yield "the last turn does not start after the generation prompt"


def test_the_templates_of_trl(torch_python):
    (templates,) = ask_oracle(torch_python, ["templates"])
    renderings = ask_oracle(torch_python, *(["right_renderings", text] for text in templates.values()))
    write_tokenizer("model", specials=sorted(set(re.findall(TAG, "".join(templates.values())))))
    tokenizer = lmprep.Tokenizer("model")
    records = [shape.record for shape in SHAPES.values()]

    counts, causes, faults = Counter(), Counter(), []
    for (template, source), rights in zip(templates.items(), renderings, strict=True):
        refusals = refusals_of(source)
        lmprep.tokenize_chats(
            texts=records,
            tokenizer_model="model",
            chat_template=source,
            output_prefix=template,
            errors="skip",
        )
        dataset = lmprep.Dataset(f"{template}_messages_document")
        assert len(dataset) == len(SHAPES) - len(refusals)
        rows = iter(range(len(dataset)))
        for name, shape in SHAPES.items():
            counts.update({"cells": 1, "printable": bool(rights[name])})
            if name not in refusals:
                pieces = pieces_of(tokenizer, dataset, next(rows))
                found = list(faults_of(shape, pieces, rights[name]))
                faults += [f"{template}, {name}: {fault}: {'|'.join(pieces)[-400:]!r}" for fault in found]
                counts["working"] += not found
            elif rights[name]:
                print(f"{template}, {name}: printable, but refused: {refusals[name]}")
            else:
                cause = cause_of(refusals[name])
                causes[cause] += 1
                if cause not in CAUSES.get(name, []):
                    faults.append(f"{template}, {name}: refused for a wrong cause: {refusals[name]}")

    print(f"{len(templates)} templates: {dict(counts)}; refused: {dict(causes)}", *faults, sep="\n")
    assert not faults
    assert len(templates) >= 200 and counts["working"] >= 0.99 * counts["printable"]
