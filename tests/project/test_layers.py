"""The include directions of docs/architecture.md."""

import re
from collections import Counter

import pytest
from support import ROOT

MAY_INCLUDE = {
    "lib/include/lmprep": "",
    "lib/src/base": "base",
    "lib/src/options": "base dataset options",
    "lib/src/io": "base io",
    "lib/src/text": "base text",
    "lib/src/vocab": "base io text vocab",
    "lib/src/tokenizer": "base io text tokenizer",
    "lib/src/dataset": "base io text vocab tokenizer dataset",
    "lib/src/batch": "base options io dataset batch",
    "lib/src/run": "base io run",
    "lib/src/source": "base io text run source",
    "lib/src/scan": "base io text vocab tokenizer dataset run source scan",
    "lib/src/rows": "base io text vocab tokenizer dataset run scan rows",
    "lib/src/output": "base io text vocab tokenizer dataset run scan rows output",
    "lib/src/stages": "base options io vocab dataset run source output stages",
    "lib/src/jobs": "base options io text vocab tokenizer dataset run source scan rows output stages jobs",
    "lib/python/native": "",
    "tools/lmprep": "cli commands console slurm",
    "tools/lmprep/console": "console",
    "tools/lmprep/slurm": "console slurm",
    "tools/lmprep/cli": "console slurm cli",
}


def includes(folder, opening='"'):
    found = {
        (str(path.relative_to(ROOT)), name)
        for path in (ROOT / folder).rglob("*.?pp")
        for name in re.findall(rf'^#include {opening}([^">]+)', path.read_text(), re.MULTILINE)
    }
    assert found
    return found


def test_every_layer_is_listed():
    assert {f"lib/src/{folder.name}" for folder in (ROOT / "lib/src").iterdir()} <= set(MAY_INCLUDE)


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_a_layer_includes_only_those_below_it(folder):
    allowed = {"lmprep", *MAY_INCLUDE[folder].split()}
    assert not [
        (path, name) for path, name in includes(folder) if "/" in name and name.split("/")[0] not in allowed
    ]


def test_no_job_includes_another():
    assert not [
        (path, name)
        for path, name in includes("lib/src/jobs")
        if name.startswith("jobs/") and name.split("/")[1] != path.split("/")[3]
    ]


def test_no_folder_holds_more_than_25_files():
    files = [path for top in ["lib", "tools"] for path in (ROOT / top).rglob("*") if path.is_file()]
    sizes = Counter(str(path.parent.relative_to(ROOT)) for path in files if path.suffix != ".pyc")
    assert not [folder for folder, size in sizes.items() if size > 25]


def test_public_headers_need_only_the_standard_library():
    assert not [name for _, name in includes("lib/include", "<") if not name.isidentifier()]


def test_one_file_uses_tbb():
    users = {path for top in ["lib", "tools"] for path, name in includes(top, "<") if "tbb" in name}
    assert users == {"lib/src/run/workers.cpp"}


def test_every_options_struct_is_checked_for_undescribed_members():
    headers = "".join(path.read_text() for path in (ROOT / "lib/include/lmprep").iterdir())
    checked = (ROOT / "tests/unit/options/options_test.cpp").read_text()
    structs = set(re.findall(r"^struct (\w+Options) \{", headers, re.MULTILINE))
    members_of_others = set(re.findall(r"^  (\w+Options) \w+( = \{\})?;", headers, re.MULTILINE))
    assert {name for name in structs if name not in checked} <= {name for name, _ in members_of_others}
