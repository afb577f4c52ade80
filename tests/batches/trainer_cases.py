"""Seeded datasets and settings for TokenLoader and PackedLoader, and digests of what they give.

`python -m batches.trainer_cases TORCH_PYTHON` records the answers of megatron-core and TRL.
"""

import hashlib
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from subwords.layouts import megatron_files
from support import write_files

RECORDING = Path(__file__).with_name("trainers.json")
RECORDED_SEEDS = {"megatron": range(120), "trl": range(40)}
EOD = 0


def random_sequence(rng, longest):
    if rng.random() < 0.1:
        return []
    return rng.choices(range(40), k=int(rng.random() ** 2 * longest)) + [EOD]


def megatron_case(seed, folder):
    rng = random.Random(seed)
    length = rng.choice([1, 3, 8, 16, 33])
    prefixes = []
    for number in range(rng.choice([1, 1, 1, 2, 2, 3, 3, 9, 17])):
        longest = length * rng.choice([1, 2, 6])
        documents = [
            [random_sequence(rng, longest) for _ in range(rng.choice([1, 1, 1, 3]))]
            for _ in range(rng.choice([25, 40]))
        ]
        write_files(folder, megatron_files(f"m{seed}-{number}", documents, wide=rng.random() < 0.2))
        prefixes.append(str(folder / f"m{seed}-{number}"))
    weights = [rng.choice([1, 0.3, 0.1 + rng.random()]) for _ in prefixes] if rng.random() < 0.5 else None
    split, part = rng.choice(
        [(None, "train"), ("969,30,1", "train"), ("6,2,2", "valid"), ("50/25/25", "test"), (".7,.3", "valid")]
    )
    world_size = rng.choice([1, 1, 2, 5])
    flags = {
        "sequence_length": length,
        "batch_size": rng.choice([1, 2, 7]),
        "num_samples": rng.choice([1, 30, rng.randrange(1, 400), *([] if weights else [None, None])]),
        "split": split,
        "part": part,
        "seed": rng.choice([0, 1234, rng.randrange(2**32)]),
        "rank": rng.randrange(world_size),
        "world_size": world_size,
        "eod": EOD,
        "eod_mask_loss": rng.random() < 0.5,
        "reset_position_ids": rng.random() < 0.5,
        "cu_seqlens": rng.random() < 0.3,
        "pad": rng.choice([None, None, 7, EOD]),
        "mid_level_dataset_surplus": rng.choice([0.005, 0.005, 0.5]),
    }
    return {"prefixes": prefixes, "weights": weights, "flags": flags}


def trl_case(seed, _folder):
    rng = random.Random(seed)
    length = rng.choice([4, 16, 50, 128])
    longest = rng.choice([length // 2, length, 3 * length])
    documents = [[1]] + [random_sequence(rng, longest) for _ in range(rng.choice([3, 50, 400]))]
    return {
        "documents": documents,
        "masks": [[int(rng.random() < 0.6) for _ in ids] for ids in documents],
        "flags": {"sequence_length": length, "overlong": rng.choice(["truncate", "split"])},
    }


CASES = {"megatron": megatron_case, "trl": trl_case}


def digest(items):
    """Of dictionaries of arrays, with their keys, types and shapes."""
    hasher = hashlib.sha256()
    count = 0
    for item in items:
        count += 1
        for key, value in sorted(item.items()):
            array = np.asarray(value)
            hasher.update(f"{key} {array.dtype} {array.shape}".encode() + array.tobytes())
    return f"{count} {hasher.hexdigest()[:16]}"


def ask_oracle(python, name, cases):
    done = subprocess.run(
        [python, "-W", "ignore", "-m", "batches.trainer_oracles", name],
        input=json.dumps(cases),
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent), "OMP_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])


def read_recording(name):
    return json.loads(RECORDING.read_text())[name]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        answers = {
            name: ask_oracle(sys.argv[1], name, [CASES[name](seed, Path(scratch)) for seed in seeds])
            for name, seeds in RECORDED_SEEDS.items()
        }
    RECORDING.write_text(json.dumps(answers, indent=0) + "\n")
