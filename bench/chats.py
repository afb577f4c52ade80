#!/usr/bin/env python3
"""Times tokenize_chats against transformers' apply_chat_template with masks, on chats cut from a text.

Run it with a Python that has lmprep, Jinja2 and transformers. The tokenizer must know ChatML's two tokens.
Each time is that of the call alone. lmprep's covers loading the tokenizer, reading JSON Lines and writing the
files; transformers gets parsed chats and a loaded tokenizer, in batches of 1,000, and keeps nothing.
"""

import argparse
import importlib
import json
import os
import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import lmprep

Chat = list[dict[str, str]]

MARKED = (
    "{% for m in messages %}{{ '<|im_start|>' + m['role'] + '\\n' }}{% if m['role'] == 'assistant' %}"
    "{% generation %}{{ m['content'] + '<|im_end|>' }}{% endgeneration %}"
    "{% else %}{{ m['content'] + '<|im_end|>' }}{% endif %}{{ '\\n' }}{% endfor %}"
)
UNMARKED = MARKED.replace("{% generation %}", "").replace("{% endgeneration %}", "")


def make_chats(words: Iterator[str], count: int, answer_words: int) -> list[Chat]:
    draw = random.Random(0)

    def message(role: str, mean: int) -> dict[str, str]:
        return {"role": role, "content": " ".join(islice(words, draw.randint(1, 2 * mean)))}

    turn = [("user", answer_words // 4), ("assistant", answer_words)]
    return [[message(*kind) for kind in turn * draw.randint(1, 3)] for _ in range(count)]


def by_transformers(tokenizer: Any, chats: list[Chat]) -> Any:
    """Returns the last batch."""
    for start in range(0, len(chats), 1000):
        batch = tokenizer.apply_chat_template(
            chats[start : start + 1000],
            chat_template=MARKED,
            return_dict=True,
            return_assistant_tokens_mask=True,
        )
    return batch


def cpu_seconds() -> float:
    """With those of the processes that have rendered chats and ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def timed(call: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), cpu_seconds()
    call()
    return time.perf_counter() - wall, cpu_seconds() - cpu


def compare(chats: list[Chat], model: str, workers: int, turns: int, folder: Path) -> None:
    source = folder / "chats.jsonl"
    source.write_text("".join(json.dumps({"messages": chat}) + "\n" for chat in chats))
    # A model's own class may rebuild the pipeline of tokenizer.json, and give other ids.
    tokenizer = importlib.import_module("transformers").PreTrainedTokenizerFast.from_pretrained(model)
    ours = partial(lmprep.tokenize_chats, input=source, tokenizer_model=model, workers=workers)
    out = folder / "out"
    calls: dict[str, Callable[[], object]] = {
        "transformers": partial(by_transformers, tokenizer, chats),
        "lmprep, with blocks": partial(ours, chat_template=MARKED, output_prefix=out / "a"),
        "lmprep, without blocks": partial(ours, chat_template=UNMARKED, output_prefix=out / "b"),
    }
    times = []
    for _ in range(turns):
        shutil.rmtree(out, ignore_errors=True)  # a run that replaces files waits for the disk
        times.append([timed(call) for call in calls.values()])

    expected = by_transformers(tokenizer, chats[:1000])
    for name in "ab":
        dataset = lmprep.Dataset(out / f"{name}_messages_document")
        for row, (ids, mask) in enumerate(
            zip(expected["input_ids"], expected["assistant_masks"], strict=True)
        ):
            assert dataset[row].tolist() == ids and dataset.mask(row).tolist() == mask
    print(f"{len(chats)} chats of {dataset.tokens // len(chats)} tokens")
    for place, name in enumerate(calls):
        wall, cpu = (statistics.median(turn[place][kind] for turn in times) for kind in (0, 1))
        ratio = statistics.median(turn[0][0] / turn[place][0] for turn in times)
        print(f"| {name} | {wall:.2f} s | {cpu:.2f} s of CPU | {ratio:.1f} times |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("tokenizer")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--workers", type=int, default=2, help="lmprep's workers, and the threads of tokenizers"
    )
    arguments = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = str(arguments.workers)
    with arguments.text.open() as text:
        words = cycle(text.read(32 << 20).split())
    for count, answer_words in (5000, 160), (20000, 12):
        with tempfile.TemporaryDirectory() as folder:
            chats = make_chats(words, count, answer_words)
            compare(chats, arguments.tokenizer, arguments.workers, arguments.runs, Path(folder))


if __name__ == "__main__":
    main()
