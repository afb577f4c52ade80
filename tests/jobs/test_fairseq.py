"""Against the real fairseq."""

import json
import os
import subprocess

import pytest
from support import ROOT, SAMPLES

pytestmark = pytest.mark.fairseq


def test_random_runs_give_fairseqs_bytes(lmprep, fairseq_prefix):
    subprocess.run(
        [fairseq_prefix / "bin/python", ROOT / "tests/differential.py", lmprep.path, "2000"], check=True
    )


def test_fairseq_trains_to_the_same_loss(lmprep, fairseq_prefix):
    def fairseq(command):
        tool, *flags = command.split()
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        words = [fairseq_prefix / "bin" / tool, *flags]
        return subprocess.run(
            words, cwd=lmprep.folder, env=environment, check=True, capture_output=True, text=True
        ).stdout

    def losses(data):
        log = fairseq(
            f"""fairseq-train {data} --task language_modeling --arch transformer_lm --decoder-layers 1
            --decoder-embed-dim 32 --decoder-input-dim 32 --decoder-output-dim 32 --decoder-ffn-embed-dim 64
            --decoder-attention-heads 2 --optimizer adam --lr 0.01 --tokens-per-sample 64 --max-tokens 512
            --max-update 5 --cpu --num-workers 0 --no-save --log-format json --log-interval 1"""
        )
        return [
            float(json.loads(line.split(" | ")[-1])["loss"])
            for line in log.splitlines()
            if "train_inner" in line
        ]

    lmprep.write({split: (SAMPLES / f"wiki.{split}.tokens").read_bytes() for split in ("train", "valid")})
    lmprep("--only-source --trainpref train --validpref valid --destdir ours")
    fairseq("fairseq-preprocess --only-source --trainpref train --validpref valid --destdir theirs")
    ours = losses("ours")
    assert ours[-1] < ours[0]
    assert ours == losses("theirs")
