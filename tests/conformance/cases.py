"""Small, model-written runs with the digests of what fairseq 0.12.3 wrote for them.

Each line of cases.jsonl is one `lmprep preprocess ARGS --destdir out`:

    files, stdin  the inputs: text, {"base64": ...}, or {"words": N} for N distinct words
    before        runs into the same destination that come first
    outputs       digests of all visible files but the log
    like          the fairseq run that gave `outputs`, if it differs: the clean form of the input
    instead       files that lmprep writes differently on purpose
    warns, error  words that stderr must hold; an error must also leave the destination as it was

Run this file with fairseq's Python to record `outputs` again.
"""

import base64
import hashlib
import json
import logging
import os
import shlex
import sys
import tempfile
from pathlib import Path

PATH = Path(__file__).absolute().with_name("cases.jsonl")


def load():
    return [json.loads(line) for line in PATH.read_text().splitlines()]


def content(spec):
    if isinstance(spec, str):
        return spec.encode()
    if "base64" in spec:
        return base64.b64decode(spec["base64"])
    return "".join(f"w{i}" + (" " if i % 50 else "\n") for i in range(spec["words"])).encode()


def digests(files):
    return {name: hashlib.sha256(data).hexdigest()[:16] for name, data in files.items()}


def record():
    sys.path.insert(0, str(PATH.parent.parent))
    from fairseq import options
    from fairseq_cli import preprocess
    from support import visible_files, write_files

    logging.disable()
    parser = options.get_preprocessing_parser()
    cases = load()
    for case in (case for case in cases if "error" not in case):
        reference = case | case.get("like", {})
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            write_files(Path(), {name: content(spec) for name, spec in reference["files"].items()})
            for args in [*reference.get("before", []), reference["args"]]:
                preprocess.main(parser.parse_args([*shlex.split(args), "--destdir", "out", "--workers", "1"]))
            instead = {name: content(spec) for name, spec in case.get("instead", {}).items()}
            case["outputs"] = digests(visible_files(Path("out")) | instead)
    PATH.write_text("".join(json.dumps(case) + "\n" for case in cases))


if __name__ == "__main__":
    record()
