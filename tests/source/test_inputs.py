"""Every form of a text gives the clean file's dataset, or an error."""

import bz2
import gzip
import io
import lzma
import os
import resource
import struct
import subprocess
import tarfile
import unicodedata
import zipfile

import pytest
from source.forms import RUN, TINY_CHUNKS, flip, read, tar, zip_of, zstd
from support import SAMPLES, read_words

TEXT = (SAMPLES / "wiki.train.tokens").read_bytes()


def named_gzip(data):
    with gzip.GzipFile("a-name", "wb", fileobj=(out := io.BytesIO())) as file:
        file.write(data)
    return out.getvalue()


CODECS = {"gz": named_gzip, "zst": zstd, "xz": lzma.compress, "bz2": bz2.compress}


def lines_of(text):
    return [" ".join(line.split()) for line in io.StringIO(text, newline=None)]


CLEAN = lines_of(TEXT.decode())


@pytest.mark.parametrize("codec", CODECS)
def test_members_of_any_size_from_a_file_or_a_pipe(lmprep, codec):
    data = b"".join(CODECS[codec](part) for part in (TEXT[:1], b"", TEXT[1:999], TEXT[999:]))
    lmprep.write({"no-suffix": data})
    assert read(lmprep, f"no-suffix {TINY_CHUNKS}") == CLEAN
    assert read(lmprep, "-", stdin=data) == CLEAN


def test_gzip_headers_and_trailers_may_straddle_reads(lmprep):
    member = named_gzip(b"a b\n")
    assert len(member) % 2 == 1  # so that 64 KiB reads end at every position in a member
    count = 65536 + 100
    lmprep.write({"many.gz": member * count + bytes(512)})
    assert f" {count} sents" in lmprep(f"{RUN} many.gz").stdout


def test_zstd_long_windows_and_skippable_frames(lmprep):
    skippable = struct.pack("<II", 0x184D2A53, 3) + b"abc"
    lmprep.write({"a.zst": skippable + zstd(TEXT, "--long=28") + skippable})
    assert read(lmprep, "a.zst") == CLEAN


@pytest.mark.parametrize("codec", CODECS)
def test_a_cut_at_any_byte_is_an_error(lmprep, sanitized, codec):
    first, second = CODECS[codec](b"a b\n"), CODECS[codec](b"c\n")
    name = f"text.{codec}"
    for size in set(range(0, len(first + second), 5 if sanitized else 1)) - {len(first)}:
        lmprep.write({name: (first + second)[:size]})
        lmprep.fails(f"{RUN} {name}", f"{name}: error")
    assert lmprep.files() == {}


@pytest.mark.parametrize(("codec", "checksum_at"), [("gz", -6), ("zst", -2), ("xz", -28), ("bz2", 11)])
def test_damage_is_an_error(lmprep, codec, checksum_at):
    data = CODECS[codec](TEXT)
    for damaged in (
        flip(data, checksum_at % len(data)),
        flip(data, len(data) // 2),
        data + b"some trailing bytes",
    ):
        lmprep.write({"text": damaged})
        lmprep.fails(f"{RUN} text", "text:")


@pytest.mark.parametrize("start", ["BZh", "BZh9 is", "PK", "PAR1 4", "ustar"])
def test_text_that_begins_like_a_magic_is_text(lmprep, start):
    lmprep.write({"text": f"{start} and more words\n"})
    assert read(lmprep, "text") == [f"{start} and more words"]


@pytest.mark.parametrize("kind", ["zip", "tar", *CODECS])
def test_archive_members_by_name_and_by_glob(lmprep, kind):
    members = [
        ("./d/é.2", TEXT[999:]),
        ("d/other", b"x\n"),
        ("d/é.1", gzip.compress(b"first")),
        ("d/all", TEXT),
    ]
    lmprep.write({"a": zip_of(members) if kind == "zip" else CODECS.get(kind, bytes)(tar(members))})
    assert read(lmprep, f"a/d/all {TINY_CHUNKS}") == CLEAN
    assert read(lmprep, "a/d/é.*", env={"LC_ALL": "C"}) == ["first", *lines_of(TEXT[999:].decode())]
    lmprep.fails(f"{RUN} a/al", "no member 'al'", "nearest are d/all")
    lmprep.fails(f"{RUN} a", "this is an archive", "d/other")


def test_a_damaged_archive_is_an_error(lmprep):
    members = [("one", TEXT), ("two", TEXT)]
    stored, packed = zip_of(members, zipfile.ZIP_STORED), gzip.compress(tar(members))
    for data in (
        flip(stored, 100),
        stored[:-30],
        tar(members)[:2000],
        packed[:-3],
        flip(packed, len(packed) - 6),
    ):
        lmprep.write({"a": data})
        lmprep.fails(f"{RUN} a/one", "error")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_glob_never_reads_part_of_a_tar(lmprep, pack):
    whole = tar([(name, b"text\n") for name in ("p1", "p2", "p3")])
    for data, cause in [
        (whole[:2048], "cut short"),
        (whole[:2048] + bytes(9 << 20), "cut short"),
        (whole[:1024] + bytes(512) + whole[1536:], "data follows"),
        (whole + whole, "data follows"),
    ]:
        lmprep.write({"a": pack(data)})
        lmprep.fails(f"{RUN} a/p*", cause)
    lmprep.write({"a": pack(whole.ljust(1 << 20, b"\0"))})
    assert read(lmprep, "a/p*") == ["text"] * 3


@pytest.mark.parametrize(("kind", "target"), [(tarfile.SYMTYPE, "p1"), (tarfile.LNKTYPE, "absent")])
def test_a_glob_does_not_pass_over_a_link(lmprep, kind, target):
    link = tarfile.TarInfo("p2")
    link.type, link.linkname = kind, target
    lmprep.write({"a": link.tobuf() + tar([("p1", b"text\n")])})
    lmprep.fails(f"{RUN} a/p*", "a/p2: error", "link")
    assert read(lmprep, "a/p1") == ["text"]


def test_a_glob_does_not_pass_over_a_linked_folder(lmprep):
    for name, target in {"to-file": "a/x", "to-folder": "../elsewhere"}.items():
        link = tarfile.TarInfo("b")
        link.type, link.linkname = tarfile.SYMTYPE, target
        lmprep.write({name: link.tobuf() + tar([("a/x", b"text\n")])})
    assert read(lmprep, "to-file/*/x") == ["text"]
    lmprep.fails(f"{RUN} to-folder/*/x", "to-folder/b: error", "link")


@pytest.mark.parametrize("flag", ["--format=v7", "--label=name"])
def test_a_tar_without_a_magic_is_no_text(lmprep, flag):
    lmprep.write({"text": TEXT})
    subprocess.run(["tar", flag, "-cf", "a", "text"], cwd=lmprep.folder, check=True)
    lmprep.fails(f"{RUN} a", "this is an archive")
    assert read(lmprep, "a/t*") == CLEAN


def test_what_other_packers_write(lmprep):
    padded = bz2.compress(tar([("text", TEXT)])).ljust(10240, b"\0")
    lmprep.write({"a": padded, "b": zip_of([("empty", b""), ("text", TEXT)], zipfile.ZIP_LZMA)})
    assert read(lmprep, "a/*") == read(lmprep, "b/*") == CLEAN


def test_a_glob_does_not_pass_over_a_zip_members_odd_name(lmprep):
    lmprep.write({"twice": zip_of([("p\u00e9", b"a"), ("pe\u0301", b"b")])})
    lmprep.fails(f"{RUN} twice/p*", "two members")
    lmprep.write({"bad": zip_of([("p1", b"a"), ("pé", b"b")]).replace("pé".encode(), b"p\xff\xff")})
    lmprep.fails(f"{RUN} bad/p*", "cannot be decoded")


def test_pipes(lmprep):
    os.mkfifo(lmprep.folder / "fifo")
    with lmprep.start(f"{RUN} fifo") as process:
        (lmprep.folder / "fifo").write_bytes(TEXT)
        process.communicate()
    assert read_words(lmprep.folder / "out") == CLEAN
    lmprep.fails(f"{RUN} - --validpref /dev/stdin", "only once", status=2)


def test_an_error_does_not_wait_for_the_end_of_a_pipe(lmprep):
    with lmprep.start(f"{RUN} - --chunk-bytes 2000") as process:
        process.stdin.write(b"\xff\n" + b"a\n" * 2000)
        process.stdin.flush()
        assert process.wait(60) == 1


def test_ten_thousand_files_under_a_low_limit(lmprep):
    lmprep.write(
        {f"parts/{i:05}": gzip.compress(b"%d" % i) if i % 100 == 0 else b"%d" % i for i in range(10_000)}
    )
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))}
    assert read(lmprep, "parts/* --workers 8 --oversubscribe", **limited) == [str(i) for i in range(10_000)]


def test_globs(lmprep):
    lmprep.write({"p/B": "1", "p/a": "", "p/b": "2\n3\r", "p/c": "\n4"})
    assert read(lmprep, "p/*") == ["1", "2", "3", "", "4"]
    lmprep(f"{RUN} p/* --dataset-impl raw --destdir raw")
    assert lmprep.files("raw")["train.None-None"] == b"1\n2\n3\r\n\n4"
    lmprep.write({"p/d": b"ok\n" * 5000 + b"\xff", "p/e": b"\xff"})
    lmprep.fails(f"{RUN} p/* {TINY_CHUNKS}", "p/d:5001: error")
    lmprep.write({"p/*": "the very name"})
    assert read(lmprep, "p/*") == ["the very name"]


def test_a_language_file_is_found_with_one_codec_only(lmprep):
    lmprep.write({"t.de.gz": gzip.compress(b"a\n"), "t.de.zst": zstd(b"b\n"), "t.xz": "c\n"})
    lmprep.fails(f"{RUN} t -s de", "t.de.gz", "t.de.zst")
    lmprep(f"{RUN} t -s xz")


@pytest.mark.parametrize("name", [b"a,b", b"sp ace\n", b"\xff\xfe", b"-x", b"[", b"n" * 255])
def test_any_name_is_a_path(lmprep, name):
    lmprep.write({os.fsdecode(name): "a\n"})
    lmprep(["--only-source", b"--trainpref=" + name, b"--validpref=" + name, b"--destdir=d/" + name])
    lmprep(["verify", b"d/" + name])


@pytest.mark.parametrize(
    ("codec", "flag"),
    [
        ("utf-8-sig", ""),
        ("utf-16", ""),
        ("utf-32", ""),
        ("utf-16-be", "utf-16"),
        ("utf-16-le", "utf-16"),
        ("utf-32-be", "utf-32be"),
    ]
    + [
        ("shift_jis", "shift_jis"),
        ("gb18030", "gb18030"),
        ("iso2022_jp", "iso-2022-jp"),
        ("utf-7", "utf-7"),
        ("cp037", "ibm-37"),
    ],
)
def test_encodings(lmprep, codec, flag):
    text = "The fox sat .\r\nそろばん 表示 \u0a20\u200a\u2020 \U0001f600 é\n" * 9
    text = "x" * 600 + " " + text.encode(codec, "ignore").decode(codec)
    lmprep.write({"text": text.encode(codec)})
    assert read(lmprep, f"text --encoding={flag} {TINY_CHUNKS}") == lines_of(text)


@pytest.mark.parametrize(
    ("name", "codec", "text"),
    [
        ("CP949", "cp949", "똠방각하"),
        ("euc_kr", "cp949", "똠방각하"),
        ("cp950", "cp950", "碁€"),
        ("cp874", "cp874", "ไทย…"),
    ],
)
def test_code_pages_mean_what_they_do_in_python(lmprep, name, codec, text):
    lmprep.write({"text": text.encode(codec)})
    assert read(lmprep, f"text --encoding {name}") == [text]


def test_invalid_text_in_another_encoding_has_its_line(lmprep):
    lmprep.write({"text": "a\nb \ud800 c\n".encode("utf-16", "surrogatepass")})
    lmprep.fails(f"{RUN} text", "text:2: error: invalid UTF-16")
    assert read(lmprep, "text --errors replace") == ["a", "b \ufffd c"]


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD"])
def test_normalizing_and_lowering(lmprep, form):
    text = "Cafe\u0301 ÉLAN ﬁn ΟΔΟΣ İ ½ ¨a \u0301b 한글\n" * 5
    lmprep.write({"text": text})
    expected = lines_of(unicodedata.normalize(form, text).lower())
    assert read(lmprep, f"text --normalize {form.lower()} --lowercase {TINY_CHUNKS}") == expected


def test_segmenting(lmprep):
    lmprep.write({"text": "Hello, it's 3.5km!\n我喜欢北京。\n私は学生です\nภาษาไทย\n"})
    expected = ["Hello , it's 3.5km !", "我 喜欢 北京 。", "私 は 学生 です", "ภาษา ไทย"]
    assert read(lmprep, f"text --segment words {TINY_CHUNKS}") == expected


def test_segmenting_does_not_depend_on_earlier_text(lmprep):
    lmprep.write({"alone": "ーコンピューター\n", "later": "日本\nーコンピューター\n"})
    assert read(lmprep, "alone --segment words") == read(lmprep, "later --segment words")[1:]


def test_replacing_and_skipping(lmprep):
    data = b"good one\r\xff\n\nbad \xe2\x82 two \xf0\x28 \xed\xa0\x80\ngood two\nlast \xc3"
    lmprep.write({"text": data, "p.de": data, "p.en": "x\n" * 6})
    for chunks in ("", TINY_CHUNKS):
        assert read(lmprep, f"text --errors replace {chunks}") == lines_of(data.decode(errors="replace"))
        assert read(lmprep, f"text --errors skip {chunks}") == ["good one", "", "good two"]
    assert "text:2: warning: skipped 3 line" in lmprep(f"{RUN} text --errors skip").stderr
    lmprep.fails("-s de -t en --trainpref p --errors skip", "p.de:2: error", "shift")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("d", b"PAR1\x15\x04\x15\x00", "Parquet"),
        ("d", b"\x04\x22\x4d\x18\x64\x40\xa7", "LZ4"),
        ("d.bin", b"\x04\x00\x05\x00\x02\x00", "binary dataset"),
        ("d.gz", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 3\n", "Git LFS"),
        ("d.gz", "<html>Not found</html>", "not gzip"),
    ],
)
def test_what_is_not_text_is_named(lmprep, name, content, words):
    lmprep.write({name: content, "train": "a\n"})
    lmprep.fails(f"{RUN} train --testpref {name}", words)
    assert not (lmprep.folder / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_dictionary_from_a_spreadsheet_loads_as_the_clean_one(lmprep, encoding):
    lmprep.write({"text": "fox red\n", "dict": "red\t2\r\n\r\nfox\t1\r\n".encode(encoding)})
    lmprep(f"{RUN} text --srcdict dict")
    assert lmprep.files()["dict.txt"] == b"red 2\nfox 1\n"


def test_an_unknown_byte_order_is_not_guessed(lmprep):
    data = "привет мир\nмир\n".encode("utf-16-le")
    lmprep.write({"text": data})
    for source in "text", "-":
        lmprep.fails(f"{RUN} {source} --encoding utf-16", "utf-16le", stdin=data)
        lmprep.fails(f"{RUN} {source}", "utf-16le", stdin=data)
    assert read(lmprep, "text --encoding utf-16le") == ["привет мир", "мир"]
