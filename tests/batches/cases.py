"""Seeded corpora and loader settings. `python -m batches.cases FAIRSEQ_PYTHON` records fairseq's batches."""

import json
import random
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import lmprep

from .summary import summarize

RECORDING = Path(__file__).with_name("recorded.jsonl")
RECORDED_SEEDS = range(60)
WORDS = [f"w{i}" for i in range(40)] + ["<pad>", "</s>", "<unk>"]


def write_text(rng, path, lines, longest):
    lengths = [0 if rng.random() < 0.15 else int(rng.random() ** 2 * longest) + 1 for _ in range(lines)]
    lengths[0] = 2  # fairseq fails where no sample is left
    path.write_text("".join(" ".join(rng.choices(WORDS, k=n)) + "\n" for n in lengths))


def write_directory(rng, folder, split, languages, only_source, dictionary):
    """The split and up to two more shards, in any layout."""
    folder.mkdir()
    impl = rng.choice(["mmap", "mmap", "mmap", "lazy"])
    for shard in ["", "1", "2"][: rng.choice([1, 1, 2, 3])]:
        lines, longest = rng.choice([1, 7, 60, 300]), rng.choice([4, 30, 90])
        source, target = languages if only_source or rng.random() < 0.7 else languages[::-1]
        for language in languages[: 1 if only_source else 2]:
            stem = f"{split}{shard}.{source}-{target}.{language}" if language else split + shard
            write_text(rng, folder / "text", lines, longest)
            with lmprep.Writer(folder / stem, dictionary=dictionary, layout=impl) as writer:
                writer.extend(map(dictionary.encode, (folder / "text").read_text().splitlines()))
    for language in filter(None, languages):
        (folder / f"dict.{language}.txt").write_text("".join(f"{word} 1\n" for word in list(dictionary)[4:]))


def make_case(seed, folder):
    rng = random.Random(seed)
    translation = seed % 3 == 2
    max_tokens = rng.choice([None, 24, 64, 200, 1000, 8192])
    world_size = rng.choice([1, 1, 2, 3, 8])
    flags = {
        "split": rng.choice(["train", "train", "train", "valid", "test"]),
        "max_tokens": max_tokens,
        "max_sentences": rng.choice([1, 5, 16, 50] + ([None] * 6 if max_tokens else [])),
        "required_batch_size_multiple": rng.choice([1, 3, 8, 8]),
        "seed": rng.choice([0, 1, rng.randrange(2**32 - 100)]),
        "shuffle": rng.random() < 0.8,
        "world_size": world_size,
        "rank": rng.randrange(world_size),
    }
    if translation:
        flags |= {
            "source_lang": "de",
            "target_lang": "en",
            "max_source_positions": rng.choice([20, 1024]),
            "max_target_positions": rng.choice([15, 1024]),
            "left_pad_source": rng.random() < 0.5,
            "left_pad_target": rng.random() < 0.5,
            "upsample_primary": rng.choice([1, 1, 3]),
        }
    else:
        mode = rng.choice(["none", "complete", "complete_doc", "eos"])
        sizes = [1, 5, 24] if mode == "none" else [3, 16, 24, 50, 512]
        flags |= {"sample_break_mode": mode, "tokens_per_sample": rng.choice(sizes)}

    dictionary = lmprep.Dictionary.parse("".join(f"{word} 1\n" for word in WORDS[:35]))
    languages = ("de", "en") if translation else (None, None)
    only_source = not translation or rng.random() < 0.15
    directories = [folder / f"{seed}-{i}" for i in range(rng.choice([1, 1, 2, 3]))]
    for directory in directories:
        write_directory(rng, directory, flags["split"], languages, only_source, dictionary)
    return {
        "loader": "TranslationLoader" if translation else "LanguageModelLoader",
        "flags": flags | {"data": ":".join(map(str, directories))},
        "epochs": [1, rng.randrange(2, 50)],
    }


def ask_lmprep(case):
    loader = getattr(lmprep, case["loader"])(**case["flags"], skip_overlong=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lmprep.DataWarning)
        return [summarize(epoch, epoch.skipped) for epoch in map(loader.epoch, case["epochs"])]


def ask_fairseq(python, cases):
    command = [python, Path(__file__).with_name("oracle.py")]
    done = subprocess.run(command, input=json.dumps(cases), stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def read_recording():
    return [json.loads(line) for line in RECORDING.read_text().splitlines()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        answers = ask_fairseq(sys.argv[1], [make_case(seed, Path(scratch)) for seed in RECORDED_SEEDS])
    RECORDING.write_text("".join(json.dumps(answer) + "\n" for answer in answers))
