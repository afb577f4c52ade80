"""Running the tool, and reading what it wrote without its help."""

import os
import shlex
import struct
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "data-samples"


@dataclass
class Tool:
    """A command is a list, or a string that is split as a shell would."""

    path: Path
    folder: Path

    def write(self, files):
        write_files(self.folder, files)

    def start(self, command, env=None, **options):
        words = shlex.split(command) if isinstance(command, str) else command
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(
            [self.path, *words], cwd=self.folder, env=os.environ | (env or {}), **pipes | options
        )

    def run(self, command, stdin=b"", timeout=120, **options):
        with self.start(command, **options) as process:
            try:
                out, err = process.communicate(stdin, timeout)
            finally:
                process.kill()
        return subprocess.CompletedProcess(command, process.returncode, (out or b"").decode(), err.decode())

    def __call__(self, command, **options):
        """Runs a command that must succeed."""
        done = self.run(command, **options)
        assert done.returncode == 0, done.stderr
        return done

    def fails(self, command, *words, status=1, **options):
        """Runs a command that must fail and say each of `words`."""
        done = self.run(command, **options)
        assert done.returncode == status, done.stderr
        for word in words:
            assert word in done.stderr
        return done

    def files(self, name="out"):
        return visible_files(self.folder / name)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def visible_files(folder):
    """A destination's content by name, without the log."""
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return {p.name: p.read_bytes() for p in paths if p.name[0] != "." and p.name != "preprocess.log"}


def read_ids(prefix):
    """The sentences of a dataset in fairseq's mmap format."""
    index, data = Path(f"{prefix}.idx").read_bytes(), Path(f"{prefix}.bin").read_bytes()
    code, count = struct.unpack_from("<BQ", index, 17)
    sizes = struct.unpack_from(f"<{count}i", index, 26)
    offsets = struct.unpack_from(f"<{count}q", index, 26 + 4 * count)
    kind = {8: "H", 9: "I"}[code]
    return [list(struct.unpack_from(f"<{n}{kind}", data, at)) for n, at in zip(sizes, offsets, strict=True)]


def read_words(folder, stem="train", dictionary="dict.txt"):
    """The sentences as text, without their </s>."""
    rows = (folder / dictionary).read_bytes().decode().split("\n")[:-1]
    symbols = ["<s>", "<pad>", "</s>", "<unk>"] + [row.rsplit(" ", 1)[0] for row in rows]
    return [" ".join(symbols[i] for i in ids[:-1]) for ids in read_ids(folder / stem)]
