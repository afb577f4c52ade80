"""differential.py LMPREP CASES [SEED]: random runs beside the real fairseq, in fairseq's Python."""

import contextlib
import logging
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from fairseq import options, tasks
from fairseq_cli import preprocess
from support import visible_files, write_files

SPACES = [chr(c) for c in range(0x3001) if chr(c).isspace() and chr(c) not in "\r\n"]
SPECIALS = [
    "<s>",
    "<pad>",
    "</s>",
    "<unk>",
    "<mask>",
    "<cls>",
    "madeupword0000",
    "madeupword0001",
    "#fairseq:overwrite",
]
ID_TASKS = ["cross_lingual_lm", "legacy_masked_lm", "translation_from_pretrained_xlm", "sentence_prediction"]


def letter(dice):
    point = dice.choice(
        [dice.randrange(0x80), dice.randrange(0xD800), dice.randrange(0xE000, 0x110000), 0xFEFF, 97, 98]
    )
    return "x" if chr(point).isspace() else chr(point)


def make_words(dice):
    words = [
        "p" * dice.choice([0, 0, 7, 14, 30]) + "".join(letter(dice) for _ in range(dice.randint(1, 3)))
        for _ in range(20)
    ]
    return words + dice.sample(SPECIALS, 2)


def join_lines(dice, lines):
    text = "".join(line + dice.choice(["\n", "\n", "\n", "\r\n", " \r"]) for line in lines)
    return text.rstrip("\r\n") if dice.random() < 0.2 else text


def make_text(dice, words, lengths):
    def sentence(length):
        return "".join(
            dice.choice(words[: dice.randint(1, len(words))]) + dice.choice([" ", dice.choice(SPACES)])
            for _ in range(length)
        )

    return join_lines(dice, [sentence(length) or " " for length in lengths])


def make_dictionary(dice, words):
    rows, seen = [], set(SPECIALS[:6])
    for word in dice.choices([*words, "two words", "space ", ""], k=dice.randrange(20)):
        flagged = word in seen - {"<mask>"} or dice.random() < 0.05
        rows.append(
            f"{word} {dice.randint(-2, 99)}"
            + " #fairseq:overwrite" * flagged
            + dice.choice(["", "", "\t", "\u3000"])
        )
        seen.add(word)
    return join_lines(dice, rows)


def make_case(dice):
    def sometimes(chance, *flag):
        return list(map(str, flag)) if dice.random() < chance else []

    source, target = dice.choice(
        [("de", "en")] * 4 + [("de", "de"), ("de", None), (None, "en"), (None, None), ("a-b", "c.d")]
    )
    words, files = make_words(dice), {}
    for prefix in ("train", "v0", "v1"):
        count = dice.randrange(12)
        for language in dict.fromkeys([source, target]):
            lengths = [
                dice.choice([0, 3, 4, 9]) if dice.random() < 0.1 else 3
                for _ in range(count + (dice.random() < 0.05))
            ]
            files[prefix + (f".{language}" if language else "")] = make_text(
                dice, dice.sample(words, 15), lengths
            )
        links = [
            " ".join(f"{dice.randrange(3)}-{dice.randrange(3)}" for _ in range(dice.randrange(3))) or " "
            for _ in range(count)
        ]
        files[f"{prefix}.al"] = join_lines(dice, links)
    files |= {name: make_dictionary(dice, words) for name in ("src.dict", "tgt.dict")}

    flags = (["-s", source] if source else []) + (["-t", target] if target else [])
    flags += sometimes(0.95, "--trainpref", "train")
    for name in ("--validpref", "--testpref"):
        flags += sometimes(0.5, name, dice.choice(["v0", "v1", "v0,v1", "v1,v1,v0"]))
    for side in ("src", "tgt"):
        flags += sometimes(0.3, f"--{side}dict", f"{side}.dict")
        flags += sometimes(0.3, f"--threshold{side}", dice.randint(-1, 4))
        flags += sometimes(0.3, f"--nwords{side}", dice.randint(-1, 16))
    flags += (
        sometimes(0.3, "--only-source")
        + sometimes(0.3, "--joined-dictionary")
        + sometimes(0.07, "--dict-only")
    )
    flags += sometimes(0.4, "--padding-factor", dice.randint(-1, 12))
    flags += sometimes(0.5, "--dataset-impl", dice.choice(["mmap", "lazy", "cached", "raw"]))
    flags += sometimes(0.4, "--task", dice.choice(dice.choice([ID_TASKS, sorted(tasks.TASK_REGISTRY)])))
    flags += sometimes(0.25, "--align-suffix", "al")
    # Without a target dictionary, fairseq survives --alignfile only on an empty text.
    if "--only-source" not in flags or "--joined-dictionary" in flags:
        flags += sometimes(0.2, "--alignfile", "train.al")
    return files, flags


def run_fairseq(parser, flags):
    """Whether it succeeded."""
    try:
        preprocess.main(parser.parse_args([*flags, "--destdir", "theirs", "--workers", "1"]))
        return True
    except Exception:
        return False
    finally:
        for handler in preprocess.logger.handlers[:]:
            preprocess.logger.removeHandler(handler)
            handler.close()


def check_flags_are_accepted(lmprep, parser):
    write_files(Path(), {"train": "a\n"})
    flags = []
    for action in parser._actions:
        if (
            action.option_strings[0] not in ("-h", "--user-dir")
            and action not in parser._action_groups[-1]._group_actions
        ):
            value = action.default or next(iter(action.choices or ["1"]))
            flags += [action.option_strings[0]] + ([] if action.nargs == 0 else [str(value)])
    assert len(flags) > 60
    subprocess.run([lmprep, "--only-source", "--trainpref", "train", *flags], check=True, capture_output=True)


@contextlib.contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        yield
        os.chdir("/")


def main(lmprep, wanted, seed=0):
    logging.disable()
    parser = options.get_preprocessing_parser()
    with scratch_folder():
        check_flags_are_accepted(lmprep, parser)
    compared = refused = 0
    differences = []
    while compared < wanted:
        dice = random.Random(seed := seed + 1)
        files, flags = make_case(dice)
        with scratch_folder():
            write_files(Path(), files)
            if not run_fairseq(parser, flags):
                refused += 1
                continue
            own = [
                "--exact-fairseq",
                "--oversubscribe",
                f"--workers={dice.randint(1, 4)}",
                f"--chunk-bytes={dice.choice([0, 4, 32])}",
            ]
            done = subprocess.run([lmprep, *flags, *own, "--destdir", "ours"], capture_output=True, text=True)
            ours, theirs = visible_files(Path("ours")), visible_files(Path("theirs"))
            different = sorted(name for name in ours | theirs if ours.get(name) != theirs.get(name))
            if different:
                differences.append(f"seed {seed}: {' '.join(flags)}: {different} differ\n{done.stderr}")
            compared += 1
    assert not differences, "\n".join(differences)
    print(f"{compared} cases without a difference; fairseq itself failed on {refused} more")


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]), *map(int, sys.argv[2:]))
