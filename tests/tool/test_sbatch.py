"""What the tool asks of Slurm's commands, with stand-ins that record it. They need no cluster."""

import os

import pytest

JOB = "preprocess --only-source --trainpref train --destdir out"
# As Slurm 22.05 answers: --parsable names the cluster if one was asked for, and --quiet prints nothing.
SBATCH = """
cat >>scripts
case " $* " in *" -Q "* | *" --quiet "*) exit ;; esac
[ "$(grep -c sbatch calls)" != "$REFUSED_CALL" ] || exit 1
case " $* " in *" -M"* | *" --cluster"*) cluster=";west" ;; esac
echo "10$(grep -c sbatch calls)$cluster"
"""


@pytest.fixture
def submit(lmprep):
    """Runs `cluster` with squeue answering `queue`, and returns the run and the calls of Slurm's commands."""
    for name, body in {"sbatch": SBATCH, "squeue": 'printf "$QUEUE"', "scancel": ""}.items():
        lmprep.write({f"bin/{name}": f'#!/bin/sh\necho "{name} $*" >>calls\n{body}'})
        (lmprep.folder / "bin" / name).chmod(0o755)
    lmprep.write({"train": "a\nb\n", "calls": ""})

    def run(flags, queue="", **env):
        env |= {"PATH": f"{lmprep.folder}/bin:{os.environ['PATH']}", "QUEUE": queue}
        done = lmprep.run(f"cluster --shards 2 --sbatch='{flags}' {JOB}", env=env)
        return done, (lmprep.folder / "calls").read_text().splitlines()

    return run


@pytest.mark.parametrize(
    "flags", ["-M east,west", "-Meast,west", "--clusters=east,west", "--cluster east,west"]
)
def test_the_chain_stays_on_the_cluster_of_its_first_job(submit, flags):
    done, (squeue, first, second, *_) = submit(flags, queue="CLUSTER: east\n\nCLUSTER: west\n")
    assert done.returncode == 0, done.stderr
    assert squeue.endswith("--clusters=east,west")
    assert first.endswith(flags)
    assert second.endswith("--dependency=afterok:101 --clusters=west")


def test_jobs_are_cancelled_on_their_own_cluster(submit):
    done, calls = submit(
        "-M west", queue="CLUSTER: west\n7 PENDING DependencyNeverSatisfied\n", REFUSED_CALL="2"
    )
    assert "sbatch refused" in done.stderr
    cancels = [call for call in calls if call.startswith("scancel")]
    assert cancels == ["scancel --quiet --clusters=west 7", "scancel --quiet --clusters=west 101"]


@pytest.mark.parametrize("flags", ["-Q", "--quiet", "--qui", "-HQ"])
def test_quiet_does_not_hide_the_ids(submit, flags):
    assert submit(flags)[0].stdout.startswith("count: job 101")


@pytest.mark.parametrize(
    ("flags", "whole_nodes"),
    [("-s", False), ("-Hs", False), ("--overs", False), ("-c4", False), ("--comment=-s --exclude=n1", True)],
)
def test_a_task_gets_a_whole_node_unless_the_flags_choose(submit, lmprep, flags, whole_nodes):
    submit(flags)
    assert ("--exclusive" in (lmprep.folder / "scripts").read_text()) == whole_nodes


@pytest.mark.parametrize("flags", ["-HJ name", "--dep=afterok:1", "--test-only"])
def test_flags_that_would_break_the_chain_are_refused(submit, flags):
    done, calls = submit(flags)
    assert (done.returncode, calls) == (2, [])


@pytest.mark.parametrize(
    ("state", "is_live"),
    [
        ("REQUEUE_HOLD", True),
        ("SPECIAL_EXIT", True),
        ("STOPPED", True),
        ("FAILED", False),
        ("TIMEOUT", False),
    ],
)
def test_a_job_is_live_until_it_has_ended(submit, state, is_live):
    done, _ = submit("", queue=f"7 {state} None\n8 PENDING Dependency\n")
    assert done.returncode == is_live
    assert ("end it with: scancel 7 8" in done.stderr) == is_live
