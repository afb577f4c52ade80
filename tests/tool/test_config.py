import pytest
from support import read_words

CONFIG = """
only-source = true
trainpref = "a#b"  # a comment
validpref = ["v", "v"]
nwordssrc = 5
destdir = "out"
"""


@pytest.fixture(autouse=True)
def corpus(lmprep):
    lmprep.write({"a#b": "x y y\n", "v": "y\n"})


def test_a_bare_command_reads_lmprep_toml(lmprep):
    assert "Usage:" in lmprep("").stdout
    lmprep.write({"lmprep.toml": CONFIG})
    lmprep("")
    assert read_words(lmprep.folder / "out") == ["<unk> y y"]
    assert "valid1.idx" in lmprep.files()
    lmprep.fails("", "pass --overwrite")
    lmprep("--overwrite --nwordssrc 9")
    assert read_words(lmprep.folder / "out") == ["x y y"]
    assert "lmprep.toml" in lmprep("--help").stdout
    assert "lmprep.toml" in lmprep("tokenize --help").stdout


def test_lmprep_toml_is_read_only_if_no_input_is_named(lmprep):
    lmprep.write({"lmprep.toml": CONFIG, "other.toml": "only-source = true"})
    lmprep("--only-source --trainpref v")
    assert read_words(lmprep.folder / "data-bin") == ["y"]
    lmprep("verify data-bin")
    lmprep.fails("--config other.toml", "--trainpref", status=2)
    lmprep("cluster --shards 2 --local preprocess")
    assert read_words(lmprep.folder / "out") == ["<unk> y y"]


def test_the_command_line_wins(lmprep):
    lmprep.write({"c.toml": CONFIG})
    lmprep("--nwordssrc 9 --config c.toml")
    assert read_words(lmprep.folder / "out") == ["x y y"]


def test_every_command_takes_one(lmprep):
    lmprep.write({"c.toml": CONFIG, "cluster.toml": "shards = 2\nlocal = true\nkeep-shards = false\n"})
    lmprep("cluster --config cluster.toml preprocess --config c.toml")
    assert read_words(lmprep.folder / "out") == ["<unk> y y"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("colour = 1", "unknown key 'colour'"),
        ("only_source = true", "write 'only-source'"),
        ('only-source = "yes"', "true or false"),
        ("trainpref = true", "takes PREFIX"),
        ('workers = "many"', "a whole number"),
        ("trainpref = wiki.train", "not valid TOML"),
        ("[preprocess]", "unknown key"),
    ],
)
def test_a_wrong_line_is_named(lmprep, line, cause):
    lmprep.write({"c.toml": f"quiet = true\n{line}\n"})
    lmprep.fails("--config c.toml", "c.toml:2: error:", cause, status=2)


def test_a_missing_file_is_named(lmprep):
    lmprep.fails("--config c.toml", "c.toml: error: cannot read", status=2)


def test_a_misplaced_or_misspelled_flag_gets_a_hint(lmprep):
    lmprep.fails("--only_source", "write '--only-source'", status=2)
    lmprep.fails("cluster --shards 2 preprocess --local", "--local goes before 'preprocess'", status=2)
    lmprep.fails("-s de -t en --trainpref v.de", "leave it out")
