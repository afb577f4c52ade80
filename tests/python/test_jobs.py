"""The jobs as Python functions."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path

import lmprep
import pytest
from lmprep import reports
from support import ROOT, SAMPLES, read_words, visible_files, wait_until, write_files


@pytest.mark.filterwarnings("ignore:.*tokens are unknown")
def test_keywords_give_the_bytes_of_the_tools_flags(tool):
    tool.write({"t.de": "Ein Haus\nEin  Baum ein\n", "t.en": "a house\na tree\n"})
    tool("-s de -t en --trainpref t --testpref t --destdir out --thresholdsrc 2 --lowercase")
    report = lmprep.preprocess(
        source_lang="de",
        target_lang="en",
        trainpref=Path("t"),
        validpref=None,
        testpref="t",
        destdir="py",
        thresholdsrc=2,
        lowercase=True,
    )
    assert visible_files(Path("py")) == tool.files()
    assert report.datasets[0] == reports.DatasetReport(
        language="de",
        input="t.de",
        prefix="py/train.de-en.de",
        alignments=False,
        where=None,
        sentences=2,
        tokens=7,
        replaced=2,
    )
    padding = Path("py/dict.en.txt").read_text().count("madeupword")
    assert report.dictionaries[1] == reports.DictionaryReport(
        language="en", path="py/dict.en.txt", symbols=8, specials=4, padding=padding
    )
    assert pickle.loads(pickle.dumps(report)) == report


def test_subwords_give_the_bytes_of_the_tool(tool):
    model, text = ROOT / "tests/subwords/models/gpt2.json", SAMPLES / "wiki.train.tokens"
    flags = "--input-format lines --output-prefix out/p --valid-fraction .5"
    tool(f"tokenize --input {text} --tokenizer-model {model} {flags}")
    tool(f"--only-source --trainpref {text} --subword {model} --destdir out")
    report = lmprep.tokenize(
        input=text, input_format="lines", tokenizer_model=model, output_prefix="py/p", valid_fraction=0.5
    )
    lmprep.preprocess(only_source=True, trainpref=text, subword=model, destdir="py")
    assert visible_files(Path("py")) == tool.files()
    held_out = report.datasets[1]
    assert (held_out.held_out, held_out.prefixes) == (True, ["py/p_valid_text_document"])
    assert lmprep.verify(held_out.prefixes[0], tokenizer_model=model)[0].documents == held_out.documents


@pytest.mark.parametrize(
    ("job", "arguments"),
    [
        (lmprep.preprocess, []),
        (lmprep.tokenize, []),
        (lmprep.verify, ["missing"]),
        (lmprep.inspect, ["missing"]),
        (lmprep.merge, [["missing"], "out/train"]),
        (lmprep.merge_dictionaries, [["missing"], "out/dict.txt"]),
        (lmprep.convert_dictionary, ["missing", "out/dict.txt"]),
    ],
)
def test_each_annotated_keyword_reaches_the_job(job, arguments):
    with pytest.raises(lmprep.Error):  # for want of an input, and not a TypeError
        job(*arguments, **dict.fromkeys(job.__kwdefaults__))


def test_the_other_jobs():
    write_files(Path(), {"text": "b a b\n\n", "list": "x\ny\n"})
    lmprep.preprocess(trainpref="text", validpref="text", destdir="out", only_source=True)
    assert lmprep.merge(["out/train", Path("out/valid")], "both/train") == reports.MergeReport(
        sentences=4, tokens=10, mask_readers="", documents=None
    )
    assert read_words(Path("both")) == ["b a b", "", "b a b", ""]
    (profile,) = lmprep.inspect("both/train", top=3)
    assert (profile.dtype, profile.sentences, profile.tokens, profile.symbols) == ("uint16", 4, 10, 8)
    assert reports.Token(id=5, word="a", count=2) in profile.commonest
    assert lmprep.convert_dictionary("list", "listed.txt") == 6
    assert lmprep.merge_dictionaries(["listed.txt", "listed.txt"], "sum.txt", padding_factor=1) == 6
    assert Path("sum.txt").read_text() == "x 2\ny 2\n"
    os.truncate("out/valid.bin", 2)
    assert [verdict.fault is None for verdict in lmprep.verify("out")] == [True, False]


@pytest.mark.parametrize(
    ("flags", "raised", "words"),
    [
        ({"trainpref": "missing"}, FileNotFoundError, "missing"),
        ({"destdir": "taken"}, FileExistsError, "pass overwrite=True"),
        ({"destdir": "text/below"}, OSError, "cannot create"),
        ({"trainpref": "latin"}, ValueError, "latin:2: invalid UTF-8.* pass encoding='latin1'"),
        ({"normalize": "nfx"}, ValueError, "normalize takes one of 'none', 'nfc'"),
        ({"workers": 2**40}, ValueError, "workers takes an integer from"),
        ({"workers": 1.5}, TypeError, "workers takes an integer, not 1.5"),
        ({"memory": "much"}, ValueError, "^memory takes .* 128M or 2G, not 'much'"),
        ({"lowercase": "no"}, TypeError, "lowercase takes True or False"),
        ({"srcdict": 3}, TypeError, "srcdict takes a string or a path"),
        ({"train_pref": "text"}, TypeError, "unexpected keyword argument 'train_pref'"),
    ],
)
def test_errors_are_fitting_exceptions(flags, raised, words):
    write_files(Path(), {"text": "a\n", "latin": b"a\ncaf\xe9\n", "taken/dict.txt": "b 1\n"})
    with pytest.raises(raised, match=words):
        lmprep.preprocess(**{"trainpref": "text", "destdir": "out", "only_source": True} | flags)
    assert visible_files(Path("out")) == {}


def test_an_error_keeps_its_place_through_a_pickle():
    name = os.fsdecode(b"caf\xe9")
    write_files(Path(), {name: b"a\n\xff\n"})
    with pytest.raises(lmprep.DataError) as caught:
        lmprep.preprocess(trainpref=name, only_source=True)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), error.path, error.line) == (lmprep.DataError, name, 2)


def test_warnings_point_at_the_caller_and_progress_comes_on_its_thread():
    write_files(Path(), {"text": "a\rb\n"})
    threads = set()
    with pytest.warns(lmprep.DataWarning, match="text:1.* line_ends='lf'") as caught:
        report = lmprep.preprocess(
            trainpref="text", only_source=True, on_progress=lambda _: threads.add(threading.get_ident())
        )
    assert caught[0].filename == __file__
    assert (report.warnings[0].path, report.warnings[0].line) == ("text", 1)
    assert threads == {threading.get_ident()}


@pytest.mark.filterwarnings("error::lmprep.DataWarning")
def test_a_warning_that_is_an_error_stops_even_a_short_job():
    write_files(Path(), {"text": "a\rb\n"})
    with pytest.raises(lmprep.DataWarning):
        lmprep.preprocess(trainpref="text", destdir="out", only_source=True)
    assert visible_files(Path("out")) == {}


def test_an_exception_means_that_nothing_was_published(monkeypatch):
    write_files(Path(), {"text": "a b\n"})
    phases, too_late = {}, []
    monkeypatch.setattr(sys, "unraisablehook", too_late.append)
    job = {"trainpref": "text", "only_source": True}
    lmprep.preprocess(**job, on_progress=lambda progress: phases.setdefault(progress.phase))
    stopped = []
    for phase in phases:

        def fail(progress, phase=phase):
            if progress.phase == phase:
                raise KeyError(phase)

        try:
            lmprep.preprocess(**job, destdir=phase, on_progress=fail)
        except KeyError:
            stopped.append(phase)
        assert bool(visible_files(Path(phase))) == (phase not in stopped)
    assert stopped
    assert len(stopped) + len(too_late) == len(phases)


def test_other_threads_run_during_a_job():
    os.mkfifo("pipe")
    feeder = threading.Timer(0.1, Path("pipe").write_text, ["fed meanwhile\n"])
    feeder.start()
    lmprep.preprocess(trainpref="pipe", destdir="out", only_source=True)
    assert read_words(Path("out")) == ["fed meanwhile"]


def test_ctrl_c_stops_a_job_and_leaves_nothing():
    script = "import lmprep; lmprep.preprocess(trainpref='-', destdir='out', only_source=True)"
    with subprocess.Popen(
        [sys.executable, "-c", script],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        process.stdin.write(b"a line\n" * 100_000)
        process.stdin.flush()
        wait_until(Path("out/.lmprep").exists)
        process.send_signal(signal.SIGINT)
        process.wait(30)
        assert b"KeyboardInterrupt" in process.stderr.read()
    assert [path for path in Path("out").rglob("*") if path.is_file() and path.name != "lock"] == []


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_runs_a_job_after_its_parent_did():
    flags = {"trainpref": SAMPLES / "wiki.train.tokens", "only_source": True}
    lmprep.preprocess(destdir="parent", **flags)
    child = multiprocessing.get_context("fork").Process(
        target=lmprep.preprocess, kwargs=flags | {"destdir": "child"}, daemon=True
    )
    child.start()
    child.join(60)
    assert visible_files(Path("child")) == visible_files(Path("parent"))
