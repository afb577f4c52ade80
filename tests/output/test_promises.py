"""The promises of docs/reference/safety.md."""

import json
import os
import resource
import shutil
import signal
import subprocess

import pytest
import xxhash
from support import wait_until

FLAGS = "--only-source --workers 1 --destdir out"
OLD = f"{FLAGS} --trainpref old --validpref old"
NEW = f"{FLAGS} --trainpref new --validpref new --overwrite"
TEXTS = {"old": "a b b\nc\n", "new": "c c c b\nb\na\n"}
PUBLISHED = ["lock", "train.json", "train.tags", "valid.json", "valid.tags"]


def hidden(tool):
    return sorted(path.name for path in (tool.folder / "out/.lmprep").iterdir())


def calls_of(faulty, command):
    trace = faulty(command, env={"LMPREP_FAULT": "trace"}).stderr
    return [line.split(" ", 2)[1:] for line in trace.splitlines() if line.startswith("call ")]


def restore(tool):
    shutil.rmtree(tool.folder / "out")
    shutil.copytree(tool.folder / "before", tool.folder / "out")


def prepare(faulty, command):
    """Leaves the old run in `out`. Returns the old files, the new files and the command's calls."""
    faulty.write(TEXTS)
    faulty(OLD)
    faulty("--only-source --trainpref new --srcdict out/dict.txt --destdir part")
    shutil.copytree(faulty.folder / "out", faulty.folder / "before")
    calls = calls_of(faulty, command)
    new = faulty.files()
    restore(faulty)
    return faulty.files(), new, calls


def assert_no_mixture(files, versions):
    for stem in ("train", "valid"):
        names = [f"{stem}.idx", f"{stem}.bin", "dict.txt"]
        if names[0] in files:
            assert any(all(files.get(name) == version[name] for name in names) for version in versions)


@pytest.mark.parametrize("mode", ["fail", "break", "kill"])
@pytest.mark.parametrize(
    "command", [f"{NEW} --sync", "merge part/train part/train --output out/train --overwrite --workers 1"]
)
def test_a_fault_at_every_call(faulty, sanitized, mode, command):
    old, new, calls = prepare(faulty, command)
    assert len(calls) > 50 and old != new
    for number in range(1, len(calls) + 1, 5 if sanitized else 1):
        done = faulty.run(command, env={"LMPREP_FAULT": f"{mode}:{number}"})
        assert done.returncode in ((-signal.SIGKILL,) if mode == "kill" else (0, 1)), (number, done.stderr)
        assert_no_mixture(faulty.files(), [old, new])
        if done.returncode == 0:
            assert faulty.files() == new, number
        elif mode == "fail":
            assert faulty.files() == old and "error: " in done.stderr, number
        else:
            faulty(command)
            assert faulty.files() == new, number
            assert hidden(faulty) == PUBLISHED, number
        restore(faulty)


def test_sync_orders_the_disk(faulty):
    *_, calls = prepare(faulty, f"{NEW} --sync")
    renames = [i for i, (call, _) in enumerate(calls) if call == "rename"]
    assert {path for call, path in calls[: renames[0]] if call == "sync"} >= {
        f"out/{name}" for name in faulty.files()
    }
    last_content = max(i for i in renames if calls[i][1].endswith((".bin", ".txt", ".json")))
    first_index = min(i for i in renames if calls[i][1].endswith(".idx"))
    assert ["sync", "out"] in calls[last_content:first_index]
    assert ["sync", "out"] in calls[renames[-1] :]


def test_a_file_size_limit_is_an_error_not_a_signal(lmprep):
    lmprep.write({"new": "a b c\n" * 10_000})
    lmprep.fails(
        NEW,
        "File too large",
        "ulimit -f",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
    )
    assert lmprep.files() == {} and hidden(lmprep) == ["lock"]


def test_a_really_full_disk(lmprep):
    lmprep.write({"old": TEXTS["old"], "new": "a b c\n" * 100_000, "out/.keep": ""})
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=256k none out"
    if subprocess.run([*unshare, mount], cwd=lmprep.folder, capture_output=True).returncode:
        pytest.skip("this machine does not allow a private mount")
    script = f'{mount} && "$0" {OLD} && cp -r out before; "$0" {NEW}; echo "status $?"; cp -r out after'
    done = subprocess.run([*unshare, script, lmprep.path], cwd=lmprep.folder, capture_output=True, text=True)
    assert "status 1" in done.stdout and "No space left" in done.stderr
    assert lmprep.files("after") == lmprep.files("before") != {}


def test_a_lack_of_memory_is_an_error(lmprep, sanitized):
    if sanitized:
        pytest.skip("a sanitizer needs terabytes of addresses")
    lmprep.write({"new": " ".join(map(str, range(2_000_000)))})
    outcomes = set()
    for megabytes in range(100, 500, 40):
        limit = (megabytes << 20,) * 2
        done = lmprep.run(
            f"{NEW} --workers 48 --oversubscribe",
            preexec_fn=lambda to=limit: resource.setrlimit(resource.RLIMIT_AS, to),
        )
        assert done.returncode == 0 or (done.returncode == 1 and "memory" in done.stderr), done.stderr
        assert hidden(lmprep) in (["lock"], PUBLISHED)
        outcomes.add(done.returncode)
    assert outcomes == {0, 1}


def start_waiting(tool, **options):
    """A run that has staged files, and waits for more of its input."""
    known = set(tool.folder.glob("out/.lmprep/staging*/1"))
    process = tool.start(f"{FLAGS} --trainpref - --overwrite", **options)
    wait_until(lambda: set(tool.folder.glob("out/.lmprep/staging*/1")) - known)
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_and_cleans_up(lmprep, number):
    with start_waiting(lmprep, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        process.send_signal(number)
        assert process.wait(60) == -number
    assert lmprep.files() == {} and hidden(lmprep) == ["lock"]


@pytest.mark.parametrize("fault", ["", "nolocks"])
def test_only_this_hosts_dead_runs_are_swept(faulty, fault):
    environment = {"env": {"LMPREP_FAULT": fault}}
    faulty.write(TEXTS | {"out/.lmprep/staging@elsewhere@1@0/0": "another host's"})
    with start_waiting(faulty, **environment) as alive, start_waiting(faulty, **environment) as dead:
        dead.kill()
        dead.wait()
        faulty(f"{FLAGS} --trainpref old", **environment)
        owners = {name.split("@")[2] for name in hidden(faulty) if "@" in name}
        assert owners == {"1", str(alive.pid)}
        alive.communicate(b"x\n")
    assert alive.returncode == 0


def test_a_run_checks_the_dictionary_again_when_it_publishes(faulty):
    faulty.write(TEXTS | {"one": "a 1\n", "two": "b 1\n"})
    first, second = f"{FLAGS} --trainpref old --srcdict one", f"{FLAGS} --testpref - --srcdict two"
    with faulty.start(second) as late:
        wait_until(lambda: list(faulty.folder.glob("out/.lmprep/staging*/2")))
        faulty(first)
        _, complaint = late.communicate(b"b\n")
    assert late.returncode == 1 and b"(train)" in complaint
    assert faulty.files()["dict.txt"] == b"a 1\n" and "test.idx" not in faulty.files()


def test_a_run_waits_while_another_publishes(faulty):
    _, new, calls = prepare(faulty, NEW)
    midway = 1 + calls.index(["rename", "out/train.bin"])
    with faulty.start(NEW, env={"LMPREP_FAULT": f"pause:{midway}"}) as first:
        os.waitpid(first.pid, os.WUNTRACED)
        with faulty.start(f"{OLD} --overwrite", env={"LMPREP_FAULT": "trace"}) as second:
            while second.stderr.readline().split()[1] != b"lock":
                pass
            assert second.stderr.readline().split()[1] == b"lock"  # it tries again
            first.send_signal(signal.SIGCONT)
            second.communicate()
        first.communicate()
    assert (first.returncode, second.returncode) == (0, 0)
    assert faulty.files() == faulty.files("before") != new


def test_many_runs_into_one_destination(lmprep):
    lmprep.write(TEXTS)
    versions = []
    for command in (OLD, NEW):
        lmprep(command)
        versions.append(lmprep.files())
    processes = [lmprep.start(f"{command} --overwrite") for command in [OLD, NEW] * 8]
    assert [(process.communicate()[1], process.returncode) for process in processes] == [(b"", 0)] * 16
    assert lmprep.files() in versions
    lmprep("verify out")


def test_a_deleted_dictionary_is_still_guarded_by_the_manifests(lmprep):
    lmprep.write(TEXTS)
    lmprep(OLD)
    os.remove(lmprep.folder / "out/dict.txt")
    lmprep.fails(f"{FLAGS} --trainpref new", "(valid)")
    lmprep(f"{FLAGS} --trainpref old")


def test_an_identical_dictionary_is_left_untouched(lmprep):
    lmprep.write(TEXTS)
    lmprep(OLD)
    inode = (lmprep.folder / "out/dict.txt").stat().st_ino
    lmprep(f"{FLAGS} --testpref new --srcdict out/dict.txt")
    assert (lmprep.folder / "out/dict.txt").stat().st_ino == inode


def test_the_manifest_has_the_documented_digests(lmprep):
    def digest(data):
        blocks = [data[at : at + 16384] for at in range(0, len(data), 16384)]
        total = sum(xxhash.xxh3_64_intdigest(block, seed=number) for number, block in enumerate(blocks))
        return {"bytes": len(data), "xxh3": f"{total % 2**64:016x}"}

    lmprep.write({"new": "a b c\n" * 9000})
    lmprep(f"{NEW} --chunk-bytes 1000 --workers 2")
    manifest, files = json.loads((lmprep.folder / "out/.lmprep/train.json").read_text()), lmprep.files()
    assert manifest["files"] == [
        {"suffix": suffix} | digest(files[f"train{suffix}"]) for suffix in (".bin", ".idx")
    ]
    assert manifest["dictionary"] == digest(files["dict.txt"]) | {"symbols": 8, "extra_specials": []}
    assert (manifest["version"], manifest["sentences"], manifest["tokens"]) == (1, 9000, 36000)
    assert manifest["inputs"] == [{"name": "new", "bytes": 54000}]
