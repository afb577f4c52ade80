"""The module's names: those that the manual shows, and those that follow from the options' descriptions."""

import dataclasses
import inspect
import operator
import subprocess
import sys
import typing

import lmprep
import pytest
from lmprep import _keywords
from release.frozen import entries
from support import ROOT

NAMES = entries("python-names.txt")


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith("()")])
def test_a_released_function_keeps_its_parameters(name):
    parameters = inspect.signature(operator.attrgetter(name.removesuffix("()"))(lmprep)).parameters
    positional, _, keywords = " ".join(NAMES[name]).partition("*")
    now_positional = [p.name for p in parameters.values() if p.kind == p.POSITIONAL_OR_KEYWORD]
    assert now_positional[: len(positional.split())] == positional.split()
    assert set(keywords.split()) <= set(parameters)


@pytest.mark.parametrize("name", [name for name in NAMES if not name.endswith("()")])
def test_a_released_class_keeps_its_attributes(name):
    found = operator.attrgetter(name)(lmprep)
    if dataclasses.is_dataclass(found):
        assert set(NAMES[name]) <= {field.name for field in dataclasses.fields(found)}
    else:
        assert set(NAMES[name]) <= set(found.__annotations__ if typing.is_typeddict(found) else dir(found))


def test_the_signatures_and_the_reference_page_are_current(build):
    subprocess.run([sys.executable, ROOT / "tools/generate", "--check", build], check=True)


def test_a_signature_has_types_and_defaults():
    parameters = inspect.signature(lmprep.preprocess).parameters
    assert parameters["padding_factor"].default == 8
    assert parameters["destdir"].default == "data-bin"
    assert parameters["line_ends"].annotation == typing.Literal["any", "lf"]
    assert all(parameter.kind == parameter.KEYWORD_ONLY for parameter in parameters.values())


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("pass --overwrite to replace it", "pass overwrite=True to replace it"),
        ("use --errors replace, or --encoding latin1", "use errors='replace', or encoding='latin1'"),
        ("pass --trainpref or --srcdict", "pass trainpref or srcdict"),
        ("--workers 48 is a lot (--kernel)", "workers=48 is a lot (kernel)"),
        ("the tokenizer's file isn't --vocab-file's", "the tokenizer's file isn't vocab_file's"),
        ("the word ' --task' needs --task", "the word ' --task' needs task"),
        (
            "run 'lmprep verify --repair', srun --mem, a--sync",
            "run 'lmprep verify --repair', srun --mem, a--sync",
        ),
    ],
)
def test_messages_name_keywords(flags, keywords):
    assert _keywords.respell(flags.encode()) == keywords.encode()
