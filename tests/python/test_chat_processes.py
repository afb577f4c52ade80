"""Rendering in several processes."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lmprep
import pytest
from chats.samples import CHATML, chat_of, random_chats, write_records, write_tokenizer
from chats.shapes import SHAPES
from chats.showing import WITH_CALLS

pytestmark = [
    pytest.mark.filterwarnings("ignore::lmprep.DataWarning"),
    pytest.mark.usefixtures("in_own_folder"),
]

PADDING = {"note": "x" * 2000}  # so that there are several chunks
SLOW = "{% for _ in range(50000) %}{% endfor %}" + CHATML


def files_of(name, workers):
    """The template is slow enough for the processes to get their share."""
    options = {
        "tokenizer_model": "model",
        "chat_template": "{% for _ in range(10000) %}{% endfor %}{{ tools | tojson }}" + WITH_CALLS,
        "errors": "skip",
    }
    report = lmprep.tokenize_chats(input="in.jsonl", output_prefix=name, workers=workers, **options)
    files = [Path(f"{name}_messages_document{suffix}").read_bytes() for suffix in (".bin", ".idx", ".mask")]
    return files, [(warning.text, warning.line) for warning in report.warnings]


@pytest.fixture
def mixed_input():
    write_tokenizer("model")
    odd = [{"messages": chat_of("<|im_end|>", "a")}, {"messages": [{"role": "narrator", "content": "a"}]}]
    records = [{"messages": chat} for chat in random_chats(4, 30)] + [s.record for s in SHAPES.values()] + odd
    write_records("in.jsonl", [record | PADDING for record in records * 20])


@pytest.fixture
def started(monkeypatch):
    processes = []

    class Noted(subprocess.Popen):
        def __init__(self, *arguments, **settings):
            super().__init__(*arguments, **settings)
            processes.append(self)

    monkeypatch.setattr(subprocess, "Popen", Noted)
    return processes


def test_bytes_and_warnings_do_not_depend_on_the_workers(mixed_input, started):
    expected = files_of("one", 1)
    assert not started and any("20 rows spell" in text for text, _ in expected[1])
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(files_of, ["a", "b"], [2, 3])) == [expected] * 2
    assert 1 <= len(started) <= 3 and all(process.returncode is not None for process in started)


def test_without_an_interpreter_to_start_the_calling_thread_renders_all(mixed_input, started, monkeypatch):
    monkeypatch.setattr(sys, "executable", "")
    assert files_of("two", 2) == files_of("one", 1) and not started


def test_a_script_needs_no_main_guard(mixed_input):
    Path("script.py").write_text(
        "import lmprep\nprint('ran')\nlmprep.tokenize_chats(input='in.jsonl', tokenizer_model='model', "
        f"chat_template={CHATML!r}, output_prefix='x', errors='skip', workers=2)"
    )
    assert subprocess.run([sys.executable, "script.py"], capture_output=True, check=True).stdout == b"ran\n"


def children_of(pid):
    return [
        int(child)
        for path in Path(f"/proc/{pid}/task").glob("*/children")
        for child in path.read_text().split()
    ]


@pytest.fixture
def busy_job():
    """The command in the midst of a long job, and its process that renders."""
    write_tokenizer("model", eos_token="<|im_end|>")
    write_records("in.jsonl", [{"messages": chat_of("a", "b")} | PADDING] * 20000)
    flags = [
        "--input",
        "in.jsonl",
        "--tokenizer-model",
        "model",
        "--output-prefix",
        "out/x",
        "--workers",
        "2",
    ]
    command = [sys.executable, "-m", "lmprep.chats", *flags, "--chat-template", SLOW]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as job:
        while not (children := children_of(job.pid)):
            assert job.poll() is None
            time.sleep(0.01)
        time.sleep(0.2)
        yield job, children[0]
        job.kill()


def test_ctrl_c_ends_the_processes_and_leaves_nothing(busy_job):
    job, child = busy_job
    os.killpg(job.pid, signal.SIGINT)
    assert job.communicate()[1] == "" and job.returncode == 128 + signal.SIGINT
    assert not Path(f"/proc/{child}").exists() and not list(Path().glob("out/x*"))


def test_a_process_that_dies_fails_the_job(busy_job):
    job, child = busy_job
    os.kill(child, signal.SIGKILL)
    assert "was killed by signal 9" in job.communicate()[1] and job.returncode == 1
    assert not list(Path().glob("out/x*"))


def test_a_process_ends_quietly_once_its_job_is_killed(busy_job):
    job, _ = busy_job
    job.kill()
    assert job.communicate(timeout=60)[1] == ""  # which waits until the process has closed the pipe too
