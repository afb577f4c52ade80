"""Programs and commands that follow the manual of an earlier release keep working."""

import subprocess

import pytest
from release.frozen import entries
from support import ROOT

FLAGS = entries("flags.txt")


def test_a_program_that_uses_all_public_headers(build, tmp_path):
    model = ROOT / "tests/subwords/models/gpt2.json"
    subprocess.run([build / "bin/release_program", model], cwd=tmp_path, check=True)


@pytest.mark.parametrize("command", FLAGS)
def test_every_flag_and_choice_is_taken(lmprep, command):
    flags = [flag.partition("=")[::2] for flag in FLAGS[command]]
    for turn in range(max((values.count("|") + 1 for _, values in flags), default=1)):
        arguments = command.split()
        for name, values in flags:
            choices = values.split("|")
            arguments += [name, choices[turn % len(choices)]] if values else [name]
        # The config file is read after all else has been parsed.
        lmprep.fails([*arguments, "--config", "absent"], "absent: error: cannot read", status=2)
