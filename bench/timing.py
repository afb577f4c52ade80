"""What the benchmarks share: they time whole processes in turns, so a noisy minute falls on all alike."""

import argparse
import json
import resource
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import perf_counter

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    peak_mib: float  # of the largest process, where a command starts several
    output: str


def measure(command: Command, folder: Path) -> Usage:
    """Runs `command` in `folder`, and exits if it fails."""
    # A child's peak starts at its parent's size, so a small program does the measuring.
    peak_file = folder.absolute().with_name(f"{folder.name}.kib")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = perf_counter()
    done = subprocess.run(
        ["time", "-f", "%M", "-o", peak_file, *command], cwd=folder, capture_output=True, check=False
    )
    wall = perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = (done.stdout + done.stderr).decode(errors="replace")
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{output}")
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Usage(wall, cpu, int(peak_file.read_text()) / 1024, output)


@dataclass
class Contender:
    name: str
    command: Command
    most_runs: int = sys.maxsize  # a slow one runs only in the last turns
    runs: list[Usage] = field(default_factory=list)

    def run(self, folder: Path) -> None:
        """Runs in `folder`, which is emptied first."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        self.runs.append(measure(self.command, folder))

    @property
    def wall(self) -> float:
        return statistics.median(run.wall for run in self.runs)

    @property
    def cpu(self) -> float:
        return statistics.median(run.cpu for run in self.runs)

    @property
    def peak_mib(self) -> float:
        return max(run.peak_mib for run in self.runs)


class Peer(Contender):
    """A tool of peers.py, which times its own work and counts its result."""

    def __init__(self, name: str, file: Path, setting: str | Path, most_runs: int = sys.maxsize) -> None:
        script = Path(__file__).absolute().with_name("peers.py")
        super().__init__(name, [sys.executable, script, name, file, setting], most_runs)
        self.count = 0

    def run(self, folder: Path) -> None:
        super().run(folder)
        result = json.loads((folder / "peer.json").read_text())
        self.runs[-1] = replace(self.runs[-1], wall=result["wall"], cpu=result["cpu"])
        self.count = result["count"]


def run_in_turns(contenders: Sequence[Contender], scratch: Path, turns: int) -> None:
    """Leaves the last output of contender N in scratch/N. An uncounted run first warms the page cache."""
    Contender("warm-up", contenders[0].command).run(scratch / "0")
    for turn in range(turns):
        for number, contender in enumerate(contenders):
            if turn >= turns - contender.most_runs:
                contender.run(scratch / str(number))


def paired_ratio(
    a: Contender, b: Contender, figure: Callable[[Usage], float] = lambda run: run.wall
) -> float:
    """The median of a's figure over b's in the same turn."""
    pairs = zip(reversed(a.runs), reversed(b.runs), strict=False)
    return statistics.median(figure(x) / figure(y) for x, y in pairs)


def print_table(contenders: Sequence[Contender]) -> None:
    """With each one's times over the first's."""
    print("| Command | Runs | Wall s | Over the first | CPU s | Over the first | Peak MiB |")
    print("|---" * 7 + "|")
    for c in contenders:
        wall = f"{c.wall:.3f} | {paired_ratio(c, contenders[0]):.2f}"
        cpu = f"{c.cpu:.3f} | {paired_ratio(c, contenders[0], lambda run: run.cpu):.2f}"
        print(f"| {c.name} | {len(c.runs)} | {wall} | {cpu} | {c.peak_mib:.0f} |")
    print(flush=True)


def absolute_path(text: str) -> Path:
    return Path(text).absolute()


def new_parser(description: str | None, turns: int = 9) -> argparse.ArgumentParser:
    """With the flags that every benchmark has."""
    parser = argparse.ArgumentParser(description=description)
    built = Path(__file__).absolute().parent.parent / "build/release/bin/lmprep"
    parser.add_argument("--lmprep", type=absolute_path, default=built)
    parser.add_argument("--runs", type=int, default=turns, help=f"of the quick commands (default: {turns})")
    parser.add_argument(
        "--scratch", type=absolute_path, help="where outputs go (default: the temporary folder)"
    )
    return parser
