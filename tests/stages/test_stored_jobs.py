"""A job that another release left half done starts again, and gives the same bytes."""

import json
import shutil

import pytest
from support import ROOT

STORED = ROOT / "tests/stored"
PAIR = "preprocess -s de -t en --trainpref train --destdir out"
STAGES = ["count", "match", "sum", "reduce", "encode", "join", "finish"]
NOTICE = "out: warning: another release of lmprep left this job half done"


@pytest.fixture
def ledger(lmprep):
    shutil.copytree(STORED / "version-1", lmprep.folder, dirs_exist_ok=True)
    shutil.copytree(STORED / "0.2/stage-files", lmprep.folder / "out")
    return lmprep.folder / "out/.lmprep/cluster/train.de-en.de"


def names_in(folder):
    return sorted(path.name for path in folder.glob("[!.]*"))


def credit_to_another_release(ledger):
    for path in ledger.rglob("*.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"release": "99.0.0"}))


@pytest.mark.parametrize("shards", [2, 3])
def test_the_same_command_starts_it_again(lmprep, ledger, shards):
    done = lmprep(f"cluster --shards {shards} --local {PAIR}")
    assert done.stderr.count(NOTICE) == 1 and done.stdout.startswith(f"count: {shards} of {shards}")
    assert lmprep.files() == lmprep.files("pair")
    assert names_in(ledger) == ["done.json", "inputs", "plan.json", "summary.json"]


def test_a_scripts_tasks_start_it_again_side_by_side(lmprep, ledger):
    lmprep.fails(f"cluster --shards 2 --stage finish {PAIR}", NOTICE, "is not done; run it first")
    lmprep(f"cluster --shards 2 --stage count {PAIR}")
    credit_to_another_release(ledger)
    for stage in STAGES:
        shards = [0] if stage == "finish" else [0, 1]
        tasks = [lmprep.start(f"cluster --shards 2 --stage {stage} --shard {k} {PAIR}") for k in shards]
        complaints = b"".join(task.communicate()[1] for task in tasks).decode()
        assert not any(task.returncode for task in tasks), complaints
        assert stage != "count" or NOTICE in complaints
    assert lmprep.files() == lmprep.files("pair")


def test_a_dry_run_discards_nothing(lmprep, ledger):
    before = names_in(ledger)
    assert "--stage count" in lmprep(f"cluster --shards 2 --dry-run {PAIR}").stdout
    assert names_in(ledger) == before


def test_a_job_that_another_release_finished_is_replaced_only_on_request(lmprep, ledger):
    lmprep(f"cluster --shards 2 --local {PAIR}")
    credit_to_another_release(ledger)
    lmprep.fails(f"cluster --shards 2 --local {PAIR}", "--overwrite")
    assert not lmprep(f"cluster --shards 2 --local {PAIR} --overwrite").stderr
    assert lmprep.files() == lmprep.files("pair")
