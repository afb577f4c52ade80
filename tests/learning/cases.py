"""What is learned and applied, by lmprep and by the real tools."""

import hashlib
import json
import random
from dataclasses import dataclass, field
from pathlib import Path

from subwords.texts import PROSE, long_pieces, random_strings

ROOT = Path(__file__).parent.parent.parent
MODELS = ROOT / "tests/subwords/models"
WIKI = (ROOT / "data-samples/wiki.train.tokens").read_text(encoding="utf-8")
MIXED = [*PROSE, *PROSE, *random_strings(300)]


@dataclass
class ByteLevelCase:
    texts: list[str]
    vocab_size: int
    special_tokens: list[str] = field(default_factory=list)
    min_frequency: int = 0
    like: str = ""

    def flags(self) -> list[str]:
        flags = ["--vocab-size", str(self.vocab_size), "--min-frequency", str(self.min_frequency)]
        flags += ["--special-tokens", *self.special_tokens] if self.special_tokens else []
        return flags + (["--like", str(MODELS / self.like)] if self.like else [])


@dataclass
class CodesCase:
    text: str
    merges: int
    min_frequency: int = 2

    def flags(self) -> list[str]:
        return ["--merges", str(self.merges), "--min-frequency", str(self.min_frequency)]


def random_lines(seed: int, letters: str | list[str], lines: int = 40) -> str:
    """Few letters make many ties and overlaps."""
    pick = random.Random(seed)
    some = pick.sample(letters, pick.randint(1, len(letters)))

    def word() -> str:
        return "".join(pick.choices(some, k=pick.choice([0, 1, 2, 3, 5, 8, 8, 90])))

    return "".join(" ".join(word() for _ in range(pick.randrange(6))) + "\n" for _ in range(lines))


BYTE_LEVEL = {
    "wiki": ByteLevelCase(WIKI.splitlines(keepends=True), 3000, ["<|endoftext|>"]),
    "mixed-until-no-pair-is-left": ByteLevelCase(MIXED, 100000, ["<|endoftext|>", "<s>", "<|endoftext|>"]),
    "specials-that-are-learned": ByteLevelCase(MIXED, 900, ["ing", "!", "Ġthe", 'a"\\\n']),
    "min-frequency": ByteLevelCase(MIXED, 100000, min_frequency=5),
    "long-pieces": ByteLevelCase(long_pieces(3000), 1500),
    "too-small": ByteLevelCase(PROSE, 100, ["<s>"]),
    **{
        f"like-{name}": ByteLevelCase(MIXED, 1000, ["<new>"], like=f"{name}.json")
        for name in ("gpt2", "llama3", "neox", "qwen", "regex", "roberta", "smol")
    },
}

CODES = {
    "wiki": CodesCase(WIKI, 2000),
    "languages": CodesCase("\n".join(PROSE[:4] * 3).replace("\u3000", " ") + "\n", 1000),
    "min-frequency": CodesCase(WIKI[:20000], 100000, 7),
    **{f"random-{seed}": CodesCase(random_lines(seed, "abcé猫𝒜@<"), 60) for seed in range(6)},
}


def other_forms(codes: str) -> dict[str, str]:
    """Version 0.2 as it is, and files that mean something else."""
    rows = codes.split("\n")[1:-1]
    first_version = ["e </w>", "s </w>", *(row.removesuffix("</w>") for row in rows), "the </w>"]
    shuffled = random.Random(1).sample(rows * 2, 2 * len(rows))
    forms = {
        "0.2": ["#version: 0.2", *rows],
        "0.1": first_version,
        "0.1-with-header": ["#version: 0.1", *first_version],
        "shuffled-with-repeats": ["#version: 0.2", *shuffled],
    }
    return {name: "\n".join(lines) + "\n" for name, lines in forms.items()}


APPLIED_TEXT = (
    WIKI[:20000]
    + "\n".join(PROSE).replace("\r", "")
    + "\n  two  spaces  \n \n\nthe\tthe\u00a0the\t \t the</w> </w> @@ the@@ e\n"
    + "the" * 100
    + " no end"
)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def model_digest(tokenizer_json: str) -> str:
    model = json.loads(tokenizer_json)["model"]
    return digest([sorted(model["vocab"].items()), model["merges"]])
