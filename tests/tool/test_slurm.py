"""On a real Slurm with three virtual nodes. They share this host, so they test correctness and not scaling.

The corpus is synthetic, or WikiText-103's three files in the folder that $LMPREP_WIKITEXT names.
"""

import filecmp
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from pages import guide
from support import ROOT, Tool, wait_until

pytestmark = pytest.mark.slurm
CPUS = os.cpu_count()
OUTPUTS = ["dict.txt"] + [
    f"{split}.{kind}" for split in ["train", "valid", "test"] for kind in ["bin", "idx"]
]


@pytest.fixture(scope="module")
def cluster():
    """The environment for Slurm's commands."""
    subprocess.run([ROOT / "tools/install-dependencies", "slurm"], check=True)
    folder = Path(tempfile.mkdtemp(prefix="slurm", dir="/tmp"))
    folder.chmod(0o755)  # munge refuses a folder that others cannot enter
    subprocess.run([ROOT / "tests/mini-slurm", "start", folder], env=os.environ | {"NODES": "3"}, check=True)
    yield {"SLURM_CONF": f"{folder}/slurm.conf", "PATH": f"{folder}/bin:{os.environ['PATH']}"}
    subprocess.run([ROOT / "tests/mini-slurm", "stop", folder], check=True)
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def corpus(build, tmp_path_factory):
    """The main job's flags, and the folder that it writes without Slurm."""
    tool = Tool(build / "bin/lmprep", tmp_path_factory.mktemp("corpus"))
    folder = Path(os.environ.get("LMPREP_WIKITEXT", tool.folder))
    if folder == tool.folder:
        for split, megabytes in [("train", 8), ("valid", 1), ("test", 1)]:
            tool(f"bench --megabytes {megabytes} --write-corpus wiki.{split}.tokens")
    prefixes = {f"{split}pref": f"{folder}/wiki.{split}.tokens" for split in ["train", "valid", "test"]}
    flags = "preprocess --only-source " + " ".join(f"--{k} {shlex.quote(v)}" for k, v in prefixes.items())
    tool(f"{flags} --destdir whole")
    return flags, prefixes, tool.folder / "whole"


class Shell:
    """A login node's shell, with lmprep on its path."""

    def __init__(self, folder, env, corpus):
        self.folder, self.env = folder, env
        self.job, self.prefixes, self.whole = corpus

    def run(self, line):
        return Tool(Path("/bin/bash"), self.folder).run(["-c", line], env=self.env, timeout=300)

    def __call__(self, line):
        done = self.run(line)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def write_config(self):
        lines = ["only-source = true", 'destdir = "out"', *(f'{k} = "{v}"' for k, v in self.prefixes.items())]
        (self.folder / "lmprep.toml").write_text("\n".join(lines))

    def wait_for_empty_queue(self):
        wait_until(lambda: not self("squeue -h").stdout, 120)

    def assert_result(self, name="out"):
        assert filecmp.cmpfiles(self.folder / name, self.whole, OUTPUTS, shallow=False)[0] == OUTPUTS


@pytest.fixture
def shell(cluster, corpus, build, tmp_path):
    shell = Shell(tmp_path, cluster | {"PATH": f"{build}/bin:{cluster['PATH']}"}, corpus)
    yield shell
    shell("scancel -p main")
    shell.wait_for_empty_queue()
    shutil.rmtree(tmp_path)


def test_the_bare_command_takes_the_whole_node(shell):
    shell.write_config()
    done = shell("srun --exclusive -n 1 lmprep")
    assert f"widened from 1 to {CPUS} CPUs" in done.stderr
    assert f"({CPUS} workers" in done.stdout
    shell.assert_result()


def test_it_takes_the_node_where_slurm_counts_fewer_cpus_than_the_kernel(shell):
    shell.write_config()
    shell(f"cc -shared -fPIC -o more_cpus.so {ROOT}/tests/tool/more_cpus.c")
    task = "env LD_PRELOAD=./more_cpus.so lmprep --overwrite"
    assert f"({CPUS} workers" in shell(f"srun --exclusive -n 1 {task}").stdout
    # Here the job has as many CPUs, but nothing says that the others are not another job's.
    assert "(1 worker," in shell(f"salloc -Q -N 1 -n {CPUS} srun -n 1 --exact {task}").stdout
    unanswered = shell(f"srun --exclusive -n 1 env PATH=$(dirname $(which lmprep)) /usr/bin/{task}")
    assert f"srun -c {CPUS}" in unanswered.stderr


@pytest.mark.parametrize(
    "launch",
    [
        "srun --exclusive -n 1 lmprep {} --keep-affinity",
        "srun -n 1 lmprep {}",
        "salloc -Q --exclusive -N 1 sh -c 'srun true; srun --exclusive -n 1 \"$@\"' - lmprep {}",
    ],
)
def test_otherwise_it_stays_in_its_mask(shell, launch):
    done = shell(launch.format(f"{shell.job} --workers 48"))
    assert "srun -c 48" in done.stderr
    assert "(1 worker," in done.stdout


def test_workers_fit_the_memory(shell):
    assert "(1 worker," in shell(f"srun -c 2 --mem 30M lmprep {shell.job}").stdout


def test_identical_tasks_stop_with_one_message(shell):
    done = shell.run(f"srun -n 4 lmprep {shell.job} --destdir out")
    assert done.returncode != 0
    assert done.stderr.count("lmprep cluster") == 1
    assert not (shell.folder / "out/dict.txt").exists()


def test_other_uses_of_many_tasks_run(shell):
    shell(f"srun -n 2 sh -c 'exec \"$@\" --destdir out$SLURM_PROCID' - lmprep {shell.job}")
    local = f"lmprep cluster --shards 2 --local {shell.job}"
    shell(f"srun -n 2 sh -c 'exec \"$@\" --destdir local$SLURM_PROCID' - {local}")
    shell(f"sbatch -W -n 4 --wrap {shlex.quote(f'lmprep {shell.job} --destdir out')}")
    for name in ["out", "out0", "out1", "local0", "local1"]:
        shell.assert_result(name)


@pytest.mark.parametrize("launch", ["salloc -N 3 --exclusive", "srun -N 3 -n 3 --exclusive"])
def test_steps_in_an_allocation(shell, launch):
    shell(f"{launch} lmprep cluster --shards 5 {shell.job} --destdir out")
    shell.assert_result()


@pytest.mark.parametrize(("script", "launch"), [(0, "sbatch -W"), (1, "srun -c 2 bash")])
def test_the_manuals_scripts(shell, script, launch):
    shell.write_config()
    scripts = re.findall(r"```bash\n(.*?)```", (ROOT / "docs/reference/slurm.md").read_text(), re.DOTALL)
    (shell.folder / "job.sh").write_text(scripts[script])
    shell(f"{launch} job.sh")
    shell.assert_result()


@pytest.mark.parametrize("name", ["wikitext", "pretraining"])
def test_the_guides(shell, build, name):
    page, _ = guide(name, shell.folder)
    page.check_output(page.paste(build, ["slurm"], shell.env))


def test_job_arrays_with_an_awkward_destination(shell):
    name = "o u't %j $(touch owned)"
    job = f"{shell.job} --destdir {shlex.quote(name)}"
    done = shell(f"lmprep cluster --shards 4 --wait --sbatch '--time=10 -Qc 1' {job}")
    tasks = {"count": 4, "sum": 4, "reduce": 1, "encode": 4, "join": 4, "finish": 1}
    assert [line.split(":")[0] for line in done.stdout.splitlines()[: len(tasks)]] == list(tasks)
    shell.assert_result(name)
    logs = (shell.folder / name).glob(".lmprep/cluster/train/*.log")
    assert Counter(log.name.split("-")[0] for log in logs) == tasks
    assert [path.name for path in shell.folder.iterdir()] == [name]


@pytest.mark.parametrize("stage", ["count", "sum", "reduce", "encode", "join", "finish"])
def test_scancel_and_rerun(shell, stage):
    command = f"cluster --shards 3 {shell.job} --destdir out"
    # The stage's first task hangs once it has started, so that scancel surely finds it at work.
    shell(f"LMPREP_FAULT=hang-after:{stage}-0/attempt.json lmprep_faulty {command}")
    wait_until(lambda: (shell.folder / f"out/.lmprep/cluster/train/{stage}-0/attempt.json").exists(), 120)
    assert "still queued or running" in shell.run(f"SQUEUE_PARTITION=other lmprep {command}").stderr
    shell("scancel $(squeue -h -t R -o %F)")
    shell.wait_for_empty_queue()
    assert not (shell.folder / "out/train.idx").exists()
    assert shell(f"lmprep cluster --wait {command.removeprefix('cluster')}").stdout.startswith(stage)
    shell.assert_result()


@pytest.mark.parametrize("requeue", ["requeue", "requeuehold State=SpecialExit"])
def test_a_requeued_job_is_not_submitted_again(shell, requeue):
    command = f"cluster --shards 1 {shell.job} --destdir out"
    shell(f"LMPREP_FAULT=hang-after:count-0/attempt.json lmprep_faulty {command}")
    wait_until((shell.folder / "out/.lmprep/cluster/train/count-0/attempt.json").exists, 120)
    again = shell.run(f"scontrol {requeue} $(squeue -h -t R -o %i); lmprep {command}")
    assert "still queued or running" in again.stderr


def test_a_failed_stage_leaves_no_job_pending(shell):
    (shell.folder / "bad").write_bytes(b"a\n" * 9 + b"\xff\n")
    done = shell.run("lmprep cluster --shards 2 --wait preprocess --only-source --trainpref bad")
    assert done.returncode == 1
    assert "bad:10: invalid UTF-8" in done.stderr
    shell.wait_for_empty_queue()


def test_a_refused_submission_is_an_error(shell):
    done = shell.run(f"lmprep cluster --shards 2 --sbatch --partition=none {shell.job}")
    assert done.returncode == 1
    assert "sbatch refused" in done.stderr
