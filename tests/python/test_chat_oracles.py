"""Fine-tuning data against transformers and TRL themselves."""

import json
import re
import subprocess
from itertools import groupby
from pathlib import Path

import lmprep
import pytest
from chats.samples import (
    CHATML,
    GLUED,
    MARKED_CHATML,
    chat_of,
    random_chats,
    random_pairs,
    write_records,
    write_tokenizer,
)
from support import ROOT

pytestmark = [pytest.mark.torch, pytest.mark.filterwarnings("ignore::lmprep.DataWarning")]

PUBLISHED = {
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "gpt2": "openai-community/gpt2",
    "roberta": "FacebookAI/roberta-base",
    "t5": "google-t5/t5-small",
}
CHAT = chat_of("Which colour?", "It is blue.", "And now?", "Still blue,\nI think.")
CALL = {"type": "function", "function": {"name": "find_colour", "arguments": {"thing": "sky"}}}
TOOL_CHAT = [
    {"role": "user", "content": "Which colour?"},
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "name": "find_colour", "content": "azure"},
    {"role": "assistant", "content": "It is blue."},
]


@pytest.fixture
def ask(torch_python):
    def run(*questions):
        Path("questions").write_text(json.dumps(questions, default=str))
        subprocess.run([torch_python, ROOT / "tests/chats/oracle.py", "questions", "answers"], check=True)
        return json.loads(Path("answers").read_text())

    return run


def rows_of(job, records, **options):
    write_records("in.jsonl", records)
    report = job(input="in.jsonl", output_prefix="out/x", overwrite=True, **options)
    dataset = lmprep.Dataset(report.datasets[0].prefixes)
    return [[dataset[i].tolist(), dataset.mask(i).tolist()] for i in range(len(dataset))]


def chat_rows(chats, **options):
    return rows_of(lmprep.tokenize_chats, [{"messages": chat} for chat in chats], **options)


def test_published_tokenizers(ask):
    chats, pairs = random_chats(2, 1000), random_pairs(2, 1000)
    talks = [{"prompt": chat[:-1], "completion": chat[-1:]} for chat in chats[:200]]
    questions = []
    for folder, name in PUBLISHED.items():
        questions += [
            ["save", name, folder],
            ["chats", folder, GLUED, chats],
            ["chats", folder, MARKED_CHATML, chats],
            ["completions", folder, pairs],
            ["completions", folder, talks, CHATML],
        ]
    answers = iter(ask(*questions))
    keys = {"prompt_key": "prompt", "completion_key": "completion"}
    for folder in PUBLISHED:
        _, glued, chatml, completed, talked = (next(answers) for _ in range(5))
        model = {"tokenizer_model": folder}
        assert chat_rows(chats, chat_template=GLUED, **model) == glued, folder
        assert chat_rows(chats, chat_template=CHATML, **model) == chatml, folder
        assert rows_of(lmprep.tokenize, pairs, **keys, **model) == completed, folder
        assert rows_of(lmprep.tokenize_chats, talks, chat_template=CHATML, **keys, **model) == talked, folder


def trained_texts(model, ids, mask):
    runs = groupby(zip(ids, mask, strict=True), key=lambda pair: pair[1])
    return [model.decode([token for token, _ in run]) for is_trained, run in runs if is_trained]


def as_parts(chat):
    return [message | {"content": [{"type": "text", "text": message["content"]}]} for message in chat]


def test_the_templates_of_trl(ask):
    """Run with -s for the counts. Each template gets a small tokenizer in which its tags are special."""
    (templates,) = ask(["templates"])
    questions = []
    for name, template in templates.items():
        tags = re.findall(r"<[|｜][^<>\s'\"]+>|<[a-z_/]+\|?>|\[/?[A-Z_]+\]", template)
        write_tokenizer(name, specials=tags)
        questions += [["chats", name, template, [chat]] for chat in (CHAT, as_parts(CHAT), TOOL_CHAT)]
    answers = iter(ask(*questions))

    marked, found, refused, with_calls = [], [], [], []
    for name, template in templates.items():
        plain, in_parts, with_call = (next(answers) for _ in range(3))
        model = lmprep.Tokenizer(name)
        takes_strings = plain and CHAT[1]["content"] in model.decode(plain[0][0])
        chat, expected = (CHAT, plain) if takes_strings else (as_parts(CHAT), in_parts)
        options = {"tokenizer_model": name, "chat_template": template}
        if re.search(r"{%-?\s*generation", template):
            assert chat_rows([chat], **options) == expected, name
            marked.append(name)
            continue
        try:
            [(ids, mask)] = chat_rows([chat], **options)
        except lmprep.UsageError as error:
            assert "{% generation %}" in str(error)
            refused.append(name)
            continue
        assert ids == expected[0][0], name
        for text, message in zip(trained_texts(model, ids, mask), CHAT[1::2], strict=True):
            assert re.fullmatch(rf" ?{re.escape(message['content'])}\s*(<[^<>]+>)+", text), name
        found.append(name)

        try:
            [(ids, mask)] = chat_rows([TOOL_CHAT], **options)
        except lmprep.DataError:
            continue
        assert ids == with_call[0][0], name
        call, answer = trained_texts(model, ids, mask)
        assert "find_colour" in call and "sky" in call and "azure" not in call and "?" not in call, name
        assert answer.lstrip().startswith("It is blue."), name
        with_calls.append(name)

    print(
        f"{len(marked)} marked, {len(found)} found ({len(with_calls)} with calls); refused: {sorted(refused)}"
    )
    assert len(marked) >= 100 and len(found) >= 75
