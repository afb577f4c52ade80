#!/usr/bin/env python3
"""Builds a corpus of real text from Debian 12's packages, which it downloads and does not install.

It writes tune.jsonl and report.jsonl, and each again as snappy Parquet. No package is in both, so what
was tuned on one can be judged on the other. report.txt has the same text for tools that read no records.
english.jsonl and chinese.jsonl hold prose of both parts.
"""

import argparse
import gzip
import html
import json
import random
import re
import subprocess
import tarfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from timing import absolute_path

PACKAGE_BYTES = 40_000_000  # so that no package dominates its part
ENGLISH_BYTES = 50_000_000
DOCUMENT_CHARACTERS = 32_000  # a longer file, such as a dictionary, is cut at line ends
GROUP_ROWS = 1000  # as datatrove writes them

MANUAL = r"/man/.*\.gz$"
HTML = r"\.html$"
DICTIONARY = r"\.dict\.dz$"
FORTUNES = r"/fortunes/[^.]*$"

# For each part and kind of text: the packages, and which of their files are read.
PARTS = {
    "tune": {
        "code": {
            "golang-1.19-src": r"\.go$",
            "libboost1.74-dev": r"\.hpp$",
            "python3-sympy": r"\.py$",
            "perl-modules-5.36": r"\.pm$",
        },
        "english": {"dict-gcide": DICTIONARY, "python3.11-doc": r"\.rst\.txt$", "postgresql-doc-15": HTML},
        "other": {
            "dict-freedict-jpn-eng": DICTIONARY,
            "manpages-de": MANUAL,
            "manpages-ru": MANUAL,
            "manpages-ja": MANUAL,
            "manpages-zh": MANUAL,
            "libreoffice-help-fr": HTML,
            "libreoffice-help-ko": HTML,
            "libreoffice-help-zh-tw": HTML,
            "debian-reference-zh-cn": HTML,
            "fortunes-ru": FORTUNES,
        },
    },
    "report": {
        "code": {
            "rust-src": r"\.rs$",
            "llvm-14-dev": r"\.h$",
            "python3-pandas": r"\.py$",
            "libruby3.1": r"\.rb$",
            "emacs-el": r"\.el\.gz$",
        },
        "english": {"dict-wn": DICTIONARY, "linux-doc-6.1": r"\.rst\.txt$", "perl-doc": r"\.pod$"},
        "other": {
            "dict-freedict-deu-eng": DICTIONARY,
            "debian-handbook": HTML,
            "manpages-fr": MANUAL,
            "manpages-uk": MANUAL,
            "libreoffice-help-es": HTML,
            "libreoffice-help-ja": HTML,
            "libreoffice-help-ru": HTML,
            "libreoffice-help-zh-cn": HTML,
            "fortunes-zh": FORTUNES,
        },
    },
}

MARKUP = re.compile(r"<(script|style)\b.*?</\1>|<[^>]*>|\x1b\[[\d;]*m", re.DOTALL)
BLANK_LINES = re.compile(r"\n\s*\n")
HAN = re.compile("[\u4e00-\u9fff]+")
KANA = re.compile("[\u3041-\u30ff]")


@dataclass(frozen=True)
class Document:
    text: str
    package: str
    kind: str


def download(package: str, folder: Path) -> Path:
    if not any(folder.glob(f"{package}_*.deb")):
        subprocess.run(["apt-get", "-qq", "download", package], cwd=folder, check=True)
    return max(folder.glob(f"{package}_*.deb"))


def read_texts(archive: Path, pattern: str) -> Iterator[str]:
    """The files that match and are UTF-8, without the markup of a page or the colours of a terminal."""
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", archive], stdout=subprocess.PIPE) as unpacker:
        files = tarfile.open(fileobj=unpacker.stdout, mode="r|")  # noqa: SIM115, it owns no file
        for member in files:
            if not member.isfile() or not re.search(pattern, member.name):
                continue
            file = files.extractfile(member)
            assert file
            data = gzip.decompress(file.read()) if member.name.endswith((".gz", ".dz")) else file.read()
            errors = "ignore" if pattern == DICTIONARY else "strict"  # one stray byte must not cost a book
            try:
                text = data.decode(errors=errors)
            except UnicodeDecodeError:
                continue
            if pattern in (HTML, FORTUNES):
                text = BLANK_LINES.sub("\n\n", html.unescape(MARKUP.sub("", text))).strip()
            yield text


def cut_into_documents(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + DOCUMENT_CHARACTERS) + 1 or len(text)
        yield text[start:end]
        start = end


def sample(documents: Iterable[Document], size: int | None = None) -> list[Document]:
    """The documents in a random order, as a training corpus has them, up to `size` bytes."""
    shuffled = list(documents)
    random.Random(0).shuffle(shuffled)
    total = 0
    for count, document in enumerate(shuffled):
        total += len(document.text.encode())
        if size and total > size:
            return shuffled[:count]
    return shuffled


def read_part(part: str, downloads: Path) -> list[Document]:
    documents = []
    for kind, packages in PARTS[part].items():
        for package, pattern in packages.items():
            files = read_texts(download(package, downloads), pattern)
            distinct = dict.fromkeys(text for file in files for text in cut_into_documents(file))
            documents += sample((Document(text, package, kind) for text in distinct), PACKAGE_BYTES)
    return sample(documents)


def is_chinese(text: str) -> bool:
    """Whether Han takes over two fifths of the bytes, without the kana that Japanese has beside it."""
    if text.isascii() or KANA.search(text):
        return False
    return 3 * sum(map(len, HAN.findall(text))) > 0.4 * len(text.encode())


def write(documents: list[Document], stem: Path) -> None:
    records = [{"text": document.text, "package": document.package} for document in documents]
    with stem.with_suffix(".jsonl").open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    table = import_module("pyarrow").Table.from_pylist(records)
    parquet = import_module("pyarrow.parquet")
    parquet.write_table(table, stem.with_suffix(".parquet"), GROUP_ROWS, compression="snappy")
    print(f"{stem.name}: {len(documents)} documents, {table['text'].nbytes / 1e6:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=absolute_path, help="for the corpus, and the packages in debs/")
    folder = parser.parse_args().folder
    (folder / "debs").mkdir(parents=True, exist_ok=True)
    english, chinese = [], []
    for part in PARTS:
        documents = read_part(part, folder / "debs")
        write(documents, folder / part)
        if part == "report":
            (folder / "report.txt").write_text("\n".join(d.text for d in documents), encoding="utf-8")
        chinese += [document for document in documents if is_chinese(document.text)]
        english += [d for d in documents if d.kind == "english" and d.text.isascii()]
    write(sample(english, ENGLISH_BYTES), folder / "english")
    write(sample(chinese), folder / "chinese")


if __name__ == "__main__":
    main()
