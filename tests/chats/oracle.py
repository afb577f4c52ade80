"""The ids and masks of transformers and TRL. It runs in the Python that has torch.

oracle.py QUESTIONS ANSWERS   answers a JSON list of [function, arguments...]
oracle.py                     rewrites recorded.json
"""

import json
import sys
import tempfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import datasets
import jinja2
import samples
import shapes
import trl
from accelerate import PartialState
from transformers import AutoTokenizer
from transformers.utils.chat_template_utils import render_jinja_template

load = cache(AutoTokenizer.from_pretrained)


def save(name, folder):
    load(name).save_pretrained(folder)


def templates():
    return {path.stem: path.read_text() for path in Path(trl.__file__).parent.glob("chat_templates/*.jinja")}


def chats(model, template, conversations, tools=None):
    """None if the template refuses them."""
    try:
        found = load(model).apply_chat_template(
            conversations,
            chat_template=template,
            tools=tools,
            return_dict=True,
            return_assistant_tokens_mask=True,
        )
    except (jinja2.TemplateError, TypeError):
        return None
    return list(zip(found["input_ids"], found["assistant_masks"], strict=True))


def _rendered(template, messages, tools, **settings):
    """The text and its blocks, or None. apply_chat_template may remove nulls that a template needs."""
    try:
        (text,), blocks = render_jinja_template(
            [messages], tools, chat_template=template, bos_token="<s>", eos_token="</s>", **settings
        )
    except Exception:
        return None
    return text, blocks[0] if blocks else []


def right_renderings(template):
    """For each shape, what transformers makes of those of its spellings that lose and garble nothing."""
    found = {}
    for name, shape in shapes.SHAPES.items():
        found[name] = {}
        for messages in shapes.spellings(shape.cleaned):
            text, blocks = _rendered(template, messages, shape.tools, return_assistant_tokens_mask=True) or (
                "",
                [],
            )
            if shapes.is_right(shape, text) and text not in found[name]:
                prompt = _rendered(template, messages[:-1], shape.tools, add_generation_prompt=True)
                found[name][text] = {"blocks": blocks, "prompt": prompt and prompt[0]}
    return found


def completions(model, records, template=None):
    """What SFTTrainer makes of them before it trains."""
    PartialState()
    tokenizer = load(model)
    trainer = SimpleNamespace(_tokenizer=tokenizer, chat_template=template, completion_only_loss=True)
    settings = trl.SFTConfig(max_length=None, use_cpu=True, bf16=False, report_to=[])
    rows = trl.SFTTrainer._prepare_dataset(
        trainer, datasets.Dataset.from_list(records), tokenizer, settings, False, None, "train"
    )
    return [(row["input_ids"], [int(label != -100) for label in row["labels"]]) for row in rows]


def record():
    recorded = {}
    for name in samples.SMALL_MODELS:
        with tempfile.TemporaryDirectory() as folder:
            samples.write_tokenizer(folder, name)
            recorded[name] = {
                "chatml": samples.digest_of(
                    chats(folder, samples.MARKED_CHATML, samples.random_chats(1, 200))
                ),
                "glued": samples.digest_of(chats(folder, samples.GLUED, samples.random_chats(1, 200))),
                "completions": samples.digest_of(completions(folder, samples.random_pairs(1, 200))),
            }
    Path(__file__).with_name("recorded.json").write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    if len(sys.argv) == 1:
        record()
    else:
        questions = json.loads(Path(sys.argv[1]).read_text())
        answers = [globals()[function](*arguments) for function, *arguments in questions]
        Path(sys.argv[2]).write_text(json.dumps(answers))
