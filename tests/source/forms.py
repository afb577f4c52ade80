"""Packing a text, and reading it back through the tool."""

import io
import subprocess
import tarfile
import zipfile

from support import read_words

RUN = "--only-source --destdir out --overwrite --trainpref"
TINY_CHUNKS = "--chunk-bytes 16 --workers 3 --oversubscribe"


def zstd(data, *flags):
    return subprocess.run(["zstd", "-q", *flags], input=data, capture_output=True, check=True).stdout


def tar(members):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        for name, data in members:
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return out.getvalue()


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as archive:
        for name, data in members:
            archive.writestr(name, data)
    return out.getvalue()


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def read(lmprep, arguments, **options):
    lmprep(f"{RUN} {arguments}", **options)
    return read_words(lmprep.folder / "out")
