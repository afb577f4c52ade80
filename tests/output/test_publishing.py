"""Publishing: two runs at once, a kill or a fault at each of its calls, side files, and syncing."""

import os
import shutil
import signal

import pytest
from subwords.texts import PROSE, as_jsonl
from support import ROOT, wait_until

MODEL = f"--tokenizer-model {ROOT}/tests/subwords/models/gpt2.json"
SELECT = "select in_text_document --workers 1 --format olmo --output out/p"
OLD = f"{SELECT} --shard-tokens 250 --min-tokens 60"
NEW = f"{SELECT} --shard-tokens 400 --max-tokens 150 --shuffle"
LEARN = "learn-bpe --input in --workers 1 --output out --vocab-size"


@pytest.fixture(autouse=True)
def dataset(faulty):
    faulty.write({"in": as_jsonl(PROSE[:6])})
    faulty(f"tokenize --input in {MODEL} --append-eod --output-prefix in")


def calls_of(tool, command):
    trace = tool(command, env={"LMPREP_FAULT": "trace"}).stderr
    return [tuple(line.split(" ", 2)[1:]) for line in trace.splitlines() if line.startswith("call ")]


def state(tool):
    return tool.files() | {f"lists/{name}": data for name, data in tool.files("lists").items()}


def leftovers(tool):
    """What a run keeps only while it lives."""
    return [path for path in tool.folder.rglob("*") if "@" in path.name]


class Rehearsal:
    """Runs a command once to learn its calls and its result, and can then start from the same files again."""

    def __init__(self, tool, command):
        self.tool, self.old = tool, state(tool)
        self.folders = [name for name in ("out", "lists") if (tool.folder / name).exists()]
        for name in self.folders:
            shutil.copytree(tool.folder / name, tool.folder / f"saved-{name}")
        self.calls = calls_of(tool, command)
        self.new = state(tool)
        assert self.old != self.new
        self.restore()

    def restore(self):
        for name in ("out", "lists"):
            shutil.rmtree(self.tool.folder / name, ignore_errors=True)
        for name in self.folders:
            shutil.copytree(self.tool.folder / f"saved-{name}", self.tool.folder / name)

    def renames(self):
        return [number for number, (call, _) in enumerate(self.calls, 1) if call == "rename"]

    def numbers(self):
        """Every rename, the last calls of all, and a sample of the others."""
        count = len(self.calls)
        return sorted({*self.renames(), *range(1, count, count // 12), count - 2, count - 1, count})


@pytest.mark.parametrize("mode", ["fail", "break", "kill"])
@pytest.mark.parametrize(
    ("earlier", "command"),
    [
        ("", f"{NEW} --dropped lists/dropped"),
        (f"{OLD} --dropped out/dropped", f"{NEW} --dropped out/dropped --overwrite"),
        ("", f"{LEARN} 270"),
        (f"{LEARN} 260", f"{LEARN} 270 --overwrite --special-tokens '<end>'"),
    ],
    ids=["select", "select-again", "learn", "learn-again"],
)
def test_the_same_command_ends_an_interrupted_job(faulty, mode, earlier, command):
    if earlier:
        faulty(earlier)
    run = Rehearsal(faulty, command)
    for number in run.numbers():
        done = faulty.run(command, env={"LMPREP_FAULT": f"{mode}:{number}"})
        assert done.returncode in ((-signal.SIGKILL,) if mode == "kill" else (0, 1)), (number, done.stderr)
        if done.returncode == 1 and mode == "fail":
            assert state(faulty) == run.old and "error: " in done.stderr, number
        elif done.returncode != 0:
            # Without a file that the trainer opens, the others mean nothing.
            found = faulty.files()
            is_loadable = any(name.endswith((".npy", "tokenizer.json")) for name in found)
            versions = [{k: v for k, v in files.items() if "/" not in k} for files in (run.old, run.new)]
            assert found in versions or not is_loadable, number
            faulty(command)
            assert state(faulty) == run.new and not leftovers(faulty), number
        else:
            assert state(faulty) == run.new, number
        run.restore()


def test_in_a_shared_folder_only_the_renames_show_a_part(faulty):
    faulty(f"{OLD} --dropped lists/dropped")
    faulty.write({"out/README": "mine"})
    command = f"{NEW} --dropped lists/dropped --overwrite"
    run = Rehearsal(faulty, command)
    renames = run.renames()
    assert "write" not in {call for call, _ in run.calls[renames[-1] - 20 : renames[-1]]}
    for number in renames:
        faulty.run(command, env={"LMPREP_FAULT": f"kill:{number}"})
        found = faulty.files()
        shards = {name: data for name, data in found.items() if name.endswith(".npy")}
        assert found["README"] == b"mine"
        assert shards.items() <= run.old.items() or shards.items() <= run.new.items()
        # Any run that writes there puts the old files back, with their list.
        faulty.fails(NEW, "--overwrite")
        assert state(faulty) == run.old, number
        run.restore()


def test_a_killed_run_gives_no_leave_to_replace_its_result_by_another(faulty):
    run = Rehearsal(faulty, NEW)
    faulty.run(NEW, env={"LMPREP_FAULT": f"kill:{len(run.calls)}"})
    assert state(faulty) == run.new and leftovers(faulty)
    faulty.fails(f"{NEW} --seed 5", "--overwrite")
    assert state(faulty) == run.new


def test_files_that_were_written_since_a_kill_are_not_taken_back(faulty):
    faulty(OLD)
    faulty.write({"out/README": "mine"})
    run = Rehearsal(faulty, f"{NEW} --overwrite")
    last = run.renames()[-1]
    faulty.run(f"{NEW} --overwrite", env={"LMPREP_FAULT": f"kill:{last}"})
    mine = faulty.folder / "out/p-00001.npy"
    mine.write_bytes(b"mine")
    os.utime(mine, (mine.stat().st_mtime + 5,) * 2)
    faulty("select in_text_document --output out/other")
    assert mine.read_bytes() == b"mine"


@pytest.mark.parametrize("host", ["this", "another"])
def test_a_merge_into_its_own_part_survives_a_kill(faulty, host):
    faulty("select in_text_document --output out/all")
    command = "merge out/all in_text_document --output out/all --overwrite --workers 1"
    run = Rehearsal(faulty, command)
    renames = run.renames()
    for number in renames if host == "this" else renames[-1:]:
        faulty.run(command, env={"LMPREP_FAULT": f"kill:{number}"})
        if host == "another":
            own = f"@{os.uname().nodename}@"
            for path in leftovers(faulty):
                if path.is_file():
                    path.write_bytes(path.read_bytes().replace(own.encode(), b"@elsewhere@"))
                path.rename(path.with_name(path.name.replace(own, "@elsewhere@")))
        faulty(command)
        assert state(faulty) == run.new and not leftovers(faulty), number
        run.restore()


def test_a_file_from_a_clock_that_is_ahead_is_not_taken_for_a_later_write(faulty):
    faulty("select in_text_document --output out/all")
    ids = faulty.folder / "out/all.bin"
    os.utime(ids, (ids.stat().st_mtime + 3600,) * 2)
    command = "merge out/all in_text_document --output out/all --overwrite --workers 1"
    run = Rehearsal(faulty, command)
    for number in run.renames():
        faulty.run(command, env={"LMPREP_FAULT": f"kill:{number}"})
        faulty(command)
        assert state(faulty) == run.new and not leftovers(faulty), number
        run.restore()


@pytest.mark.parametrize("name", ["out", "out/all"])
def test_a_repair_survives_a_kill(faulty, name):
    faulty("select in_text_document --output out/all")
    index = faulty.folder / "out/all.idx"
    sound = index.read_bytes()
    second_offset = 34 + 4 * 6 + 8
    index.write_bytes(sound[:second_offset] + b"\1" + sound[second_offset + 1 :])
    command = f"verify {name} --repair --workers 1"
    run = Rehearsal(faulty, command)
    for number in run.renames():
        faulty.run(command, env={"LMPREP_FAULT": f"kill:{number}"})
        faulty(command)
        assert index.read_bytes() == sound and not leftovers(faulty), number
        run.restore()


def test_a_folder_that_a_kill_left_hidden_is_explained(faulty):
    faulty(OLD)
    command = f"{NEW} --overwrite"
    run = Rehearsal(faulty, command)
    faulty.run(command, env={"LMPREP_FAULT": f"kill:{run.renames()[-2]}"})
    for name in "out", "out/p":
        faulty.fails(f"decode {name}", "run its command again")

    (hidden,) = faulty.folder.glob(".lmprep@*")
    shutil.rmtree(hidden)
    faulty.fails(command, "out/.lmprep: error", "remove the link")
    (faulty.folder / "out/.lmprep").unlink()
    faulty(command)
    assert state(faulty) == run.new


def test_a_journal_cannot_move_files_from_outside_its_folder(faulty):
    outside = ["3", "", "../in", ".lmprep/staging@x@1@0/0", "1", "1", "1"]
    inside = ["3", "", "p", ".lmprep/staging@x@1@0/1", "1", "1", "1"]
    fields = outside + inside
    faulty.write(
        {"out/.lmprep/staging@x@1@0/1": "", "out/.lmprep/renames@x@1@0": "\0".join([*fields, "end"])}
    )
    faulty(NEW)
    assert (faulty.folder / "in").exists()


@pytest.mark.parametrize("form", ["megatron", "olmo", "parquet"])
def test_two_runs_at_once_leave_the_later_ones_result(faulty, form):
    early = f"{OLD} --format {form} --overwrite --dropped lists/dropped"
    late = f"{NEW} --format {form} --overwrite --dropped lists/dropped"
    run = Rehearsal(faulty, late)
    locking = max(number for number, call in enumerate(run.calls, 1) if call == ("open", "out/.lmprep/lock"))
    with faulty.start(late, env={"LMPREP_FAULT": f"pause:{locking}"}) as waiting:
        os.waitpid(waiting.pid, os.WUNTRACED)
        faulty(early)
        assert len(state(faulty)) > len(run.new)
        waiting.send_signal(signal.SIGCONT)
        wait_until(lambda: waiting.poll() is not None)
    assert waiting.returncode == 0 and state(faulty) == run.new


def test_a_merge_takes_no_part_of_a_dataset_that_replaced_its_input(faulty):
    cut = "select in_text_document --output parts/p --overwrite --shard-tokens"
    faulty(f"{cut} 400")
    command = "merge parts/p --output out/all --workers 1"
    calls = Rehearsal(faulty, command).calls
    openings = [number for number, call in enumerate(calls, 1) if call == ("open", "parts/p_000000.bin")]
    # By the second opening, the merge has listed the shards.
    with faulty.start(command, env={"LMPREP_FAULT": f"pause:{openings[1] - 1}"}) as waiting:
        os.waitpid(waiting.pid, os.WUNTRACED)
        faulty(f"{cut} 150")
        waiting.send_signal(signal.SIGCONT)
        wait_until(lambda: waiting.poll() is not None)
    assert waiting.returncode == 1 and not faulty.files()


@pytest.mark.parametrize("flags", ["", "--shard-tokens 400"])
def test_only_a_run_that_takes_data_away_syncs_by_default(faulty, flags):
    command = "select in_text_document --workers 1 --output out/p --overwrite"
    assert "sync" not in {call for call, _ in calls_of(faulty, command)}
    calls = calls_of(faulty, f"{command} {flags} --shuffle")
    renames = [i for i, (call, _) in enumerate(calls) if call == "rename"]
    synced = [path for call, path in calls[: renames[0]] if call == "sync"]
    assert len(synced) > len(faulty.files())
    assert {name for name in faulty.files() if name.endswith(".idx")} <= set(map(os.path.basename, synced))
    first_removal = next(i for i, (call, path) in enumerate(calls) if call == "remove" and "staging@" in path)
    assert any(call == "sync" for call, _ in calls[renames[-1] : first_removal])


def test_a_folder_stays_the_same_folder(faulty):
    faulty(OLD)
    (faulty.folder / "out").rename(faulty.folder / "real")
    (faulty.folder / "out").symlink_to("real")
    (faulty.folder / "real").chmod(0o2750)
    before = (faulty.folder / "real").stat()
    assert any(".lmprep@" in path for _, path in calls_of(faulty, f"{NEW} --overwrite"))
    after = (faulty.folder / "real").stat()
    assert (after.st_ino, after.st_mode) == (before.st_ino, before.st_mode)
    assert (faulty.folder / "out").is_symlink() and not leftovers(faulty)
    faulty("verify out")
