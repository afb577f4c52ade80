#!/usr/bin/env python3
"""Times the whole process of lmprep tokenize beside other tokenizers, which only encode into memory."""

import argparse
import json
import statistics
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from compare import Contender, describe_hardware
from subword_peers import PEERS

HERE = Path(__file__).absolute().parent


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "corpus", type=Path, help="JSON Lines (.jsonl), or a text to cut into documents of 4 KB"
    )
    parser.add_argument("tokenizer", type=Path, help="GPT-2's tokenizer.json")
    parser.add_argument("--lmprep", type=Path, default=HERE.parent / "build/release/bin/lmprep")
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS), help="default: all")
    parser.add_argument("--runs", type=int, default=7, help="of lmprep and gigatoken (default: 7)")
    parser.add_argument(
        "--slow-megabytes", type=int, default=32, help="that the other peers get (default: 32)"
    )
    parser.add_argument("--scratch", type=Path, help="where outputs go (default: the temporary folder)")
    return parser.parse_args()


def write_documents(text: Path, jsonl: Path) -> Path:
    with open(text, encoding="utf-8") as lines, open(jsonl, "w", encoding="utf-8") as out:
        while document := lines.readlines(4000):
            out.write(json.dumps({"text": "".join(document)}, ensure_ascii=False) + "\n")
    return jsonl


def write_start(jsonl: Path, start: Path, size: int) -> Path:
    with open(jsonl, "rb") as lines:
        start.write_bytes(b"".join(lines.readlines(size)))
    return start


def lmprep_on(options: argparse.Namespace, corpus: Path) -> Contender:
    flags = ["--input", corpus, "--tokenizer-model", options.tokenizer.absolute(), "--output-prefix", "p"]
    return Contender(
        "lmprep", [str(word) for word in (options.lmprep.absolute(), "tokenize", *flags)], options.runs
    )


def format_row(name: str, size: int, seconds: list[float], peak_mib: float) -> str:
    best, median = min(seconds), statistics.median(seconds)
    speeds = f"{size / 1e6 / best:.1f} | {size / 1e6 / median:.1f}"
    times = f"{len(seconds)} | {best:.3f} | {median:.3f}"
    return f"| {name} | {size / 1e6:.0f} | {times} | {speeds} | {peak_mib:.0f} |"


def race(options: argparse.Namespace, names: list[str], corpus: Path, runs: int, output: Path) -> list[str]:
    """The rows of lmprep and of the peers. Each run is a new process, so that no cache is warm."""
    ours = lmprep_on(options, corpus)
    script, model = str(HERE / "subword_peers.py"), str(options.tokenizer.absolute())
    peers = [Contender(name, [sys.executable, script, name, model, str(corpus)], runs) for name in names]
    encoding_seconds: dict[str, list[float]] = {name: [] for name in names}
    lmprep_on(options, corpus).run(output)  # brings the file into memory
    for _ in range(runs):
        ours.run(output)
        tokens = (output / "p_text_document.bin").stat().st_size // 2
        for peer in peers:
            peer.run(output)
            result = json.loads((output / "peer.json").read_text())
            if result["tokens"] != tokens:
                sys.exit(f"{peer.name} gave {result['tokens']} tokens, and lmprep {tokens}")
            encoding_seconds[peer.name].append(result["seconds"])
    size = corpus.stat().st_size
    rows = [format_row("lmprep, whole process", size, ours.seconds, ours.peak_mib)]
    for peer in peers:
        name = f"{peer.name} {metadata.version(peer.name)}"
        rows.append(format_row(f"{name}, encoding alone", size, encoding_seconds[peer.name], peer.peak_mib))
        rows.append(format_row(f"{name}, whole process", size, peer.seconds, peer.peak_mib))
    return rows


def main() -> None:
    options = parse_arguments()
    fast = [name for name in options.peers if name == "gigatoken"]
    slow = [name for name in options.peers if name != "gigatoken"]
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        scratch = Path(folder).absolute()
        corpus = options.corpus.absolute()
        if corpus.suffix != ".jsonl":
            corpus = write_documents(corpus, scratch / "corpus.jsonl")
        rows = race(options, fast, corpus, options.runs, scratch / "out")
        if slow:
            start = write_start(corpus, scratch / "start.jsonl", options.slow_megabytes * 10**6)
            rows += race(options, slow, start, 1, scratch / "out")[1:]
    print(f"{options.corpus.name}; {describe_hardware()}\n")
    print(
        "| tokenizer | MB | runs | best s | median s | best MB/s | median MB/s | peak MiB |\n"
        + "|---" * 8
        + "|"
    )
    print("\n".join(rows))


if __name__ == "__main__":
    main()
