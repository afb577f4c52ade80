"""zstd with several frames and BGZF are decoded in pieces, which must give the text of the whole."""

import bz2
import gzip
import itertools
import random
import struct
import zlib

import pytest
from source.forms import RUN, flip, read, zstd
from support import read_words

# With such chunks, pieces are a few hundred bytes.
IN_PIECES = "--chunk-bytes 32 --workers 3 --oversubscribe"


def bgzf(data):
    deflated = zlib.compress(data)[2:-4]
    header = b"\x1f\x8b\x08\x04" + bytes(6) + struct.pack("<H2sHH", 6, b"BC", 2, len(deflated) + 25)
    return header + deflated + struct.pack("<II", zlib.crc32(data), len(data))


def as_pzstd_does(data):
    frame = zstd(data, f"--stream-size={len(data)}", "--no-check")
    return struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame


def frames_of(data, pack, seed=1):
    pick = random.Random(seed)
    cuts = [0, *sorted(pick.choices(range(len(data)), k=40)), len(data)]
    return [pack(data[begin:end]) for begin, end in itertools.pairwise(cuts)] + [pack(b"")]


def lines(seed, count=400):
    """Some are blank, and some run through several frames."""
    pick = random.Random(seed)
    lengths = pick.choices([0, 3, 9, 500], weights=[20, 40, 40, 1], k=count)
    return [" ".join(f"é{pick.randrange(9999)}" for _ in range(length)) for length in lengths] + ["end"]


@pytest.mark.parametrize("pack", [bgzf, zstd, as_pzstd_does])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_frames_that_are_cut_anywhere(lmprep, pack, end):
    expected = lines(len(end))
    lmprep.write({"a": b"".join(frames_of(("\ufeff" + end.join(expected)).encode(), pack))})
    assert read(lmprep, f"a {IN_PIECES}") == expected


@pytest.mark.parametrize("pack", [bgzf, zstd])
def test_a_frame_for_each_line(lmprep, pack):
    expected = lines(3, 60)
    lmprep.write({"a": b"".join(pack(f"{line}\n".encode()) for line in expected) + pack(b"")})
    assert read(lmprep, f"a {IN_PIECES}") == expected


@pytest.mark.parametrize(
    "wrap", [lambda text: text.encode("utf-16"), lambda text: gzip.compress(text.encode())]
)
def test_frames_whose_bytes_are_no_lines(lmprep, wrap):
    expected = lines(4)
    lmprep.write({"a": b"".join(frames_of(wrap("\n".join(expected)), bgzf))})
    assert read(lmprep, f"a {IN_PIECES}") == expected


@pytest.mark.parametrize("pack", [bgzf, zstd])
def test_messages_count_the_lines_of_earlier_pieces(lmprep, pack):
    rows = [line.encode() for line in lines(5)]
    rows[350] = b"\xff"
    lmprep.write({"a": b"".join(frames_of(b"\n".join(rows), pack))})
    lmprep.fails(f"{RUN} a {IN_PIECES}", "a:351: error: invalid UTF-8")
    assert "a:351: warning: replaced 1" in lmprep(f"{RUN} a {IN_PIECES} --errors replace").stderr


@pytest.mark.parametrize("pack", [bgzf, zstd])
def test_damage_in_any_frame_is_an_error(lmprep, pack):
    frames = frames_of("\n".join(lines(6)).encode(), pack)
    for i in range(1, 40, 3):
        for damaged in flip(frames[i], 1), flip(frames[i], len(frames[i]) - 2), bytes(len(frames[i])):
            lmprep.write({"a": b"".join([*frames[:i], damaged, *frames[i + 1 :]])})
            lmprep.fails(f"{RUN} a {IN_PIECES}", "error")
    lmprep.write({"a": b"".join(frames[:30])[:-1]})
    lmprep.fails(f"{RUN} a {IN_PIECES}", "truncated")


def test_a_stream_that_holds_the_run_back_is_named_once(lmprep, sanitized):
    """bzip2 takes many times as long as all else, once there are workers to share that."""
    if sanitized:
        pytest.skip("the sanitizers slow down all but bzip2")
    block = bz2.compress("".join(f"{'word' * (i % 50 + 30)}{i % 7919}\n" for i in range(4000)).encode())
    lmprep.write({"a.bz2": block * 100})
    message = lmprep(f"{RUN} a.bz2 --validpref a.bz2 --workers 16 --oversubscribe").stderr
    assert message.count("a.bz2: warning: only one worker can decode this file") == 1
    assert "pzstd or bgzip" in message
    assert "only one worker" not in lmprep(f"{RUN} a.bz2 --workers 1").stderr


@pytest.mark.parametrize("tail", [b"", bytes(100)], ids=["cut", "preallocated"])
def test_bgzf_without_its_last_block_is_refused(lmprep, tail):
    cut = bgzf(b"a\n") + bgzf(b"b\n") + tail
    lmprep.write({"cut": cut, "whole": bgzf(b"a\n") + bgzf(b"") + tail})
    for source in "cut", "-":
        lmprep.fails(f"{RUN} {source}", "BGZF", stdin=cut)
    assert not lmprep(f"{RUN} whole").stderr


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lambda data: bgzf(data) + bgzf(b"")])
@pytest.mark.parametrize("zeros", [1, 512, 200_000])
def test_padded_files_may_be_joined_with_cat(lmprep, pack, zeros):
    expected = lines(7, 30)
    lmprep.write({"a": b"".join(pack(f"{line}\n".encode()) + bytes(zeros) for line in expected)})
    assert read(lmprep, "a") == read(lmprep, f"a {IN_PIECES}") == expected


def kept_shards(tool, suffix="", dictionary="dict.txt"):
    stems = [name.removesuffix(".idx") for name in tool.files() if name.endswith(f"{suffix}.idx")]
    return [read_words(tool.folder / "out", stem, dictionary) for stem in sorted(stems, key=len)]


@pytest.mark.parametrize("pack", [bgzf, zstd, as_pzstd_does])
@pytest.mark.parametrize("shards", [2, 5, 60])
def test_shards_divide_a_file_between_its_frames(lmprep, pack, shards):
    expected = lines(shards)
    lmprep.write({"a": b"".join(frames_of(("\ufeff" + "\n".join(expected)).encode(), pack))})
    lmprep(f"cluster --local --shards {shards} --keep-shards preprocess {RUN} a {IN_PIECES}")
    kept = kept_shards(lmprep)
    assert len(kept) >= min(shards, 15) and sum(kept, []) == expected


def test_kept_shards_of_a_pair_in_frames_stay_aligned(lmprep):
    sides = {"de": lines(8), "en": lines(9)}
    for seed, (side, text) in enumerate(sides.items()):
        lmprep.write({f"a.{side}.zst": b"".join(frames_of("\n".join(text).encode(), zstd, seed))})
    lmprep("cluster --local --shards 4 --keep-shards preprocess -s de -t en --trainpref a --destdir out")
    de, en = (kept_shards(lmprep, side, f"dict.{side}.txt") for side in sides)
    assert len(de) == 4 and list(map(len, de)) == list(map(len, en))
    assert [sum(de, []), sum(en, [])] == list(sides.values())


def test_a_shards_error_has_its_line_in_the_whole_file(lmprep):
    rows = [line.encode() for line in lines(5)]
    rows[350] = b"\xff"
    lmprep.write({"a": b"".join(frames_of(b"\n".join(rows), zstd))})
    lmprep.fails(f"cluster --local --shards 4 preprocess {RUN} a", "a:351: error: invalid UTF-8")
