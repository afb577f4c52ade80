"""The sides of a pair are compared file by file where their names correspond."""

import gzip

import pytest
from support import ROOT, read_words

PAIR = "preprocess -s de -t en --trainpref 'part*' --destdir out"
pytestmark = pytest.mark.parametrize(
    "launch", ["", "cluster --shards 3 --local", "cluster --shards 3 --local --keep-shards"]
)


def write_lines(tool, counts):
    texts = {name: "".join(f"w{n}\n" for n in range(count)).encode() for name, count in counts.items()}
    tool.write({name: gzip.compress(text) if name.endswith(".gz") else text for name, text in texts.items()})


def sentences_of(tool, side):
    stems = sorted(name.removesuffix(".idx") for name in tool.files() if name.endswith(f".{side}.idx"))
    return [line for stem in stems for line in read_words(tool.folder / "out", stem, f"dict.{side}.txt")]


@pytest.mark.parametrize("target", ["en", "en.gz"])
def test_equal_totals_do_not_hide_a_shift(lmprep, launch, target):
    write_lines(lmprep, {"part1.de": 100, f"part1.{target}": 99, "part2.de": 100, f"part2.{target}": 101})
    lmprep.fails(f"{launch} {PAIR}", f"part1.de has 100 lines but part1.{target} has 99")
    assert not lmprep.files()


def test_an_empty_file_does_not_hide_a_shift(lmprep, launch):
    write_lines(lmprep, {"part1.de": 0, "part1.en": 5, "part2.de": 10, "part2.en": 5})
    lmprep.fails(f"{launch} {PAIR}", "part1.de has 0 lines but part1.en has 5")


def test_validation_files_are_compared_too(lmprep, launch):
    write_lines(lmprep, {"part.de": 9, "part.en": 9, "v1.de": 2, "v1.en": 3, "v2.de": 3, "v2.en": 2})
    lmprep.fails(f"{launch} {PAIR} --validpref 'v*'", "v1.de has 2 lines but v1.en has 3")


def test_files_that_agree_pass_in_silence(lmprep, launch):
    counts = {"part1": 70, "part2": 0, "part3": 20, "part4": 1}
    write_lines(lmprep, {f"{name}.{side}": n for name, n in counts.items() for side in ("de", "en")})
    assert not lmprep(f"{launch} {PAIR}").stderr
    expected = [f"w{n}" for count in counts.values() for n in range(count)]
    assert sentences_of(lmprep, "de") == sentences_of(lmprep, "en") == expected


def test_sides_that_are_cut_otherwise_are_compared_by_their_totals(lmprep, launch):
    write_lines(lmprep, {"part1.de": 60, "part2.de": 40, "part-all.en": 100})
    assert not lmprep(f"{launch} {PAIR}").stderr
    assert len(sentences_of(lmprep, "en")) == 100


def test_a_file_without_a_partner_is_refused(lmprep, launch):
    write_lines(lmprep, {"part1.de": 30, "part1.en": 30, "part2.de": 20, "part3.en": 20})
    lmprep.fails(f"{launch} {PAIR}", "part2.de: error: no file of", "--exact-fairseq")


def test_sides_that_sort_differently_are_refused(lmprep, launch):
    write_lines(lmprep, dict.fromkeys(["part.de", "part.e.de", "part.e.en", "part.en"], 20))
    lmprep.fails(f"{launch} {PAIR}", "part.de: error: in name order", "part.e.en")


def test_exact_fairseq_compares_nothing(lmprep, launch):
    write_lines(lmprep, {"part1.de": 30, "part1.en": 29, "part2.de": 30, "part2.en": 31})
    lmprep(f"{launch} {PAIR} --exact-fairseq")
    assert sentences_of(lmprep, "en")[28:30] == ["w28", "w0"]


def test_equally_many_files_under_other_names_are_refused_if_their_lines_differ(lmprep, launch):
    write_lines(lmprep, {"part1.de": 3, "part2.de": 2, "partA.en": 2, "partB.en": 3})
    lmprep.fails(f"{launch} {PAIR}", "part1.de: error: this file has 3 lines, but partA.en")


def write_with_crs(tool, name, ended_by_cr, word="w"):
    tool.write({name: "".join(f"{word}{n}" + "\n\r"[n in ended_by_cr] for n in range(200))})


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--chunk-bytes 16 --workers 3 --oversubscribe",
        f"--subword {ROOT}/tests/subwords/models/gpt2.json",
        "--subword codes",
    ],
    ids=["plain", "chunks", "tokenizer", "codes"],
)
def test_stray_crs_that_make_up_for_each_other_are_refused(lmprep, launch, flags):
    lmprep.write({"codes": "#version: 0.2\nw 1\n"})
    write_with_crs(lmprep, "part.de", {3, 100, 150})
    write_with_crs(lmprep, "part.en", {3, 101, 149})
    lmprep.fails(f"{launch} {PAIR} {flags}", "part.de:4: error: a lone CR", "part.en", "--line-ends lf")
    assert not lmprep.files()


@pytest.mark.parametrize(
    ("source", "target"),
    [({3, 100, 150}, {3, 100, 150}), ({3, 100}, ()), (range(200), range(199)), (range(200), {7})],
    ids=["same lines", "one side", "all lines", "all of one side"],
)
def test_lone_crs_that_shift_nothing_end_lines(lmprep, launch, source, target):
    write_with_crs(lmprep, "part.de", source)
    write_with_crs(lmprep, "part.en", target, "longer")
    lmprep(f"{launch} {PAIR} --chunk-bytes 64")
    assert sentences_of(lmprep, "de") == [f"w{n}" for n in range(200)]
    assert sentences_of(lmprep, "en") == [f"longer{n}" for n in range(200)]


def test_a_side_that_is_made_alone_may_have_no_stray_cr(lmprep, launch):
    command = f"{launch.removesuffix('--keep-shards')} {PAIR} --only-source --overwrite"
    write_with_crs(lmprep, "part.de", range(200))
    lmprep(command)
    write_with_crs(lmprep, "part.de", {150})
    lmprep.fails(command, "part.de:151: error: a lone CR", "--line-ends lf")
