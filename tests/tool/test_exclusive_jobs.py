"""Whether a task that is bound to one CPU takes its job's others, by what a stand-in for squeue answers."""

import os
import subprocess

import pytest
from support import ROOT

CPUS = sorted(os.sched_getaffinity(0))
SQUEUE = """#!/bin/sh
case "$*" in
  *--format=%h*) echo "$OVERSUBSCRIBE" ;;
  *--Format=Exclusive*) eval "$EXCLUSIVE" ;;
  *) exit 1 ;;
esac
"""
UNKNOWN_FIELD = "echo 'squeue: error: Invalid job format specification: Exclusive' >&2"


@pytest.mark.parametrize(
    ("oversubscribe", "exclusive", "outcome"),
    [
        ("NO", f"{UNKNOWN_FIELD}; echo", "widened"),
        ("NO", f"{UNKNOWN_FIELD}; exit 1", "widened"),
        ("OK", UNKNOWN_FIELD, ""),
        ("NO", "echo 'NODE                '", "widened"),
        ("NO", "echo 'NO                  '", ""),
        ("NO", "echo 'USER                '", ""),
        ("NO", "echo 'squeue: error: Socket timed out' >&2; exit 1", "start it with srun -c"),
    ],
)
def test_only_an_exclusive_job_is_widened(lmprep, oversubscribe, exclusive, outcome):
    lmprep.write({"train": "a\n", "bin/squeue": SQUEUE})
    (lmprep.folder / "bin/squeue").chmod(0o755)
    compiler = ["cc", "-shared", "-fPIC", "-o", "more_cpus.so", ROOT / "tests/tool/more_cpus.c"]
    subprocess.run(compiler, cwd=lmprep.folder, check=True)
    env = {
        "PATH": f"{lmprep.folder}/bin:{os.environ['PATH']}",
        "LD_PRELOAD": "./more_cpus.so",
        "ASAN_OPTIONS": "verify_asan_link_order=0",
        "SLURM_JOB_ID": "7",
        "SLURM_STEP_ID": "0",
        "SLURM_JOB_CPUS_PER_NODE": str(len(CPUS)),
        "OVERSUBSCRIBE": oversubscribe,
        "EXCLUSIVE": exclusive,
    }
    told = lmprep(
        "preprocess --only-source --trainpref train --destdir out",
        env=env,
        preexec_fn=lambda: os.sched_setaffinity(0, CPUS[:1]),
    ).stderr
    assert outcome in told if outcome and len(CPUS) > 1 else told == ""
