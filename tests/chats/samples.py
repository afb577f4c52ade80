"""Model-written chats, and templates in the manner of published ones."""

import hashlib
import json
import random
import subprocess
from pathlib import Path

MODELS = Path(__file__).parent.parent / "subwords/models"
SMALL_MODELS = ["gpt2", "llama3", "neox", "qwen", "roberta", "mistral", "gemma"]

CHATML = """{% for message in messages %}
<|im_start|>{{ message.role }}
{{ message.content }}<|im_end|>
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %}
"""
# What the template above must train on, said with blocks.
MARKED_CHATML = """{% for message in messages %}
<|im_start|>{{ message.role }}
{% if message.role == 'assistant' %}
{% generation %}{{ message.content }}<|im_end|>{% endgeneration %}
{% else %}
{{ message.content }}<|im_end|>{% endif %}

{% endfor %}
"""
# Its blocks begin and end within words.
GLUED = (
    "{{ bos_token }}{% for m in messages %}{% if m.role == 'assistant' %}{% generation %}{{ m.content }}"
    "{% endgeneration %}{% else %}{{ m.content }}{% endif %}{% if loop.index is divisibleby 3 %}"
    "{{ eos_token }}{% endif %}{% endfor %}"
)

_BITS = [
    *("the", "th", "e", "ing", " ", " ", "  ", "\n", "\n\n", " blue", " is", "'s", ".", "?", "12", "345"),
    *("é", "e\u0301x", "ß", "日本", "語", "🙂", " Привет", '"', "\\", "{{ 1 }}", "\t", "⟦"),
]


def random_text(draw):
    return "".join(draw.choices(_BITS, k=draw.choice([0, 1, 2, 5, 12])))


def random_chats(seed, count):
    draw = random.Random(seed)
    openings = [[], [], ["system"]]
    return [
        [
            {"role": role, "content": random_text(draw)}
            for role in draw.choice(openings) + ["user", "assistant"] * draw.randint(1, 3)
        ]
        for _ in range(count)
    ]


def random_pairs(seed, count):
    draw = random.Random(seed)
    return [{"prompt": random_text(draw), "completion": random_text(draw)} for _ in range(count)]


def chat_of(*texts):
    return [{"role": ["user", "assistant"][i % 2], "content": text} for i, text in enumerate(texts)]


def write_records(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))


def write_tokenizer(folder, model="gpt2", specials=("<|im_start|>", "<|im_end|>"), **settings):
    """One of the small models as a folder, with a BOS, an EOS and further special tokens."""
    description = json.loads((MODELS / f"{model}.json").read_text())
    # With such a space, transformers misses a block of one character.
    if description["pre_tokenizer"] and "add_prefix_space" in description["pre_tokenizer"]:
        description["pre_tokenizer"]["add_prefix_space"] = False
    added, vocabulary = description["added_tokens"], description["model"]["vocab"]
    for content in dict.fromkeys(["<s>", "</s>", *specials]):
        if content not in [token["content"] for token in added]:
            number = max(len(vocabulary), *(token["id"] + 1 for token in added))
            flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
            added.append(
                {"id": vocabulary.get(content, number), "content": content, "special": True, **flags}
            )
    usual = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": "<s>", "eos_token": "</s>"}
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokenizer.json").write_text(json.dumps(description))
    (folder / "tokenizer_config.json").write_text(json.dumps(usual | settings))
    return folder


def ask_oracle(python, *questions):
    """Each is the name of a function in oracle.py, and its arguments."""
    Path("questions").write_text(json.dumps(questions, default=str))
    subprocess.run([python, Path(__file__).with_name("oracle.py"), "questions", "answers"], check=True)
    return json.loads(Path("answers").read_text())


def digest_of(rows):
    """Of a list of ids and masks."""
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16]
