"""Small corpora for the tests of select, and what it wrote of them."""

import json
import random
import string
from pathlib import Path

from support import ROOT

MODELS = ROOT / "tests/subwords/models"
EOD = 999


def some_words(draw, count):
    return ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(3, 7))) for _ in range(count)]


def sentence(draw, count):
    return " ".join(some_words(draw, count))


def json_lines(texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts)


def tokenize(tool, name, texts, flags="--append-eod", model="gpt2.json"):
    """Returns the prefix that it has in Megatron's format."""
    tool.write({f"{name}.jsonl": json_lines(texts)})
    tool(f"tokenize --input {name}.jsonl --tokenizer-model {MODELS / model} --output-prefix {name} {flags}")
    return f"{name}_text_document"


def random_documents(seed, count):
    """As Megatron has them: some without sentences, some with several, and many of them twice."""
    draw = random.Random(seed)
    documents = []
    for _ in range(count):
        sizes = draw.choices([1, 2, 5, 40], k=draw.choice([0, 1, 1, 1, 3]))
        fresh = [[draw.randrange(1, 900) for _ in range(size)] for size in sizes]
        if fresh:
            fresh[-1].append(EOD)
        documents.append(draw.choice(documents) if documents and draw.random() < 0.3 else fresh)
    return documents


def flat(document):
    return [i for ids in document for i in ids]


def beginning(document, size):
    """Its first tokens, with their sentences and the delimiter."""
    if size == len(flat(document)):
        return document
    kept = []
    for ids in document:
        if room := size - 1 - len(flat(kept)):
            kept.append(ids[:room])
    return [*kept[:-1], [*kept[-1], EOD]]


def dropped_lines(tool, name="dropped.jsonl"):
    return [json.loads(line) for line in (tool.folder / name).read_bytes().splitlines()]


def dropped(tool, name="dropped.jsonl"):
    """Without what the lines show of the rows themselves."""
    shown = ("origin", "metadata", "excerpt")
    return [{key: line[key] for key in line if key not in shown} for line in dropped_lines(tool, name)]


def manifest(tool, prefix):
    path = tool.folder / prefix
    return json.loads((path.parent / ".lmprep" / f"{path.name}.json").read_text())


def tree(folder: Path):
    """All that was published, with the manifests."""
    paths = [path for path in folder.rglob("*") if path.is_file() and "cluster" not in path.parts]
    kept = [path for path in paths if path.parent.name != ".lmprep" or path.suffix in (".json", ".tags")]
    return {str(path.relative_to(folder)): path.read_bytes() for path in kept}


def write_pairs(tool, seed, count, folder="bin", flags="--align-suffix align"):
    """Returns each pair's source, target and alignment."""
    draw = random.Random(seed)
    known = some_words(random.Random(0), 30)
    pairs = []
    for _ in range(count):
        source, target = (" ".join(draw.choices(known, k=draw.choice([0, 1, 2, 3, 4, 6, 9]))) for _ in "st")
        if pairs and draw.random() < 0.3:
            source, target = draw.choice(pairs)[0], draw.choice([target, pairs[-1][1]])
        links = min(len(source.split()), len(target.split()), draw.randint(0, 3))
        pairs.append((source, target, " ".join(f"{i}-{i}" for i in range(links))))
        if draw.random() < 0.2:
            pairs.append((source, target, ""))
    sides = ["de", "en", "align"]
    tool.write({f"text.{side}": "".join(pair[i] + "\n" for pair in pairs) for i, side in enumerate(sides)})
    tool(f"preprocess -s de -t en --trainpref text --destdir {folder} {flags}")
    return pairs


def read_pairs(tool, split, tracks=3):
    names = [f"{split}.de-en.de", f"{split}.de-en.en", f"{split}.align.de-en"][:tracks]
    return list(zip(*(tool(f"decode {name}").stdout.split("\n")[:-1] for name in names), strict=True))
