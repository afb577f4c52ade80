"""Fine-tuning data against transformers and TRL themselves."""

import lmprep
import pytest
from chats.samples import (
    CHATML,
    GLUED,
    MARKED_CHATML,
    ask_oracle,
    random_chats,
    random_pairs,
    write_records,
)

pytestmark = [pytest.mark.torch, pytest.mark.filterwarnings("ignore::lmprep.DataWarning")]

PUBLISHED = {
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "gpt2": "openai-community/gpt2",
    "roberta": "FacebookAI/roberta-base",
    "t5": "google-t5/t5-small",
}


def rows_of(job, records, **options):
    write_records("in.jsonl", records)
    report = job(input="in.jsonl", output_prefix="out/x", overwrite=True, **options)
    dataset = lmprep.Dataset(report.datasets[0].prefixes)
    return [[dataset[i].tolist(), dataset.mask(i).tolist()] for i in range(len(dataset))]


def chat_rows(chats, **options):
    return rows_of(lmprep.tokenize_chats, [{"messages": chat} for chat in chats], **options)


def test_published_tokenizers(torch_python):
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
    answers = iter(ask_oracle(torch_python, *questions))
    keys = {"prompt_key": "prompt", "completion_key": "completion"}
    for folder in PUBLISHED:
        _, glued, chatml, completed, talked = (next(answers) for _ in range(5))
        model = {"tokenizer_model": folder}
        assert chat_rows(chats, chat_template=GLUED, **model) == glued, folder
        assert chat_rows(chats, chat_template=CHATML, **model) == chatml, folder
        assert rows_of(lmprep.tokenize, pairs, **keys, **model) == completed, folder
        assert rows_of(lmprep.tokenize_chats, talks, chat_template=CHATML, **keys, **model) == talked, folder
