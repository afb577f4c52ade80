"""The include directions of docs/architecture.md."""

import re

import pytest
from support import ROOT

MAY_INCLUDE = {
    "lib/include/lmprep": "",
    "lib/src/base": "base",
    "lib/src/io": "base io",
    "lib/src/text": "base text",
    "lib/src/vocab": "base io text vocab",
    "lib/src/tokenize": "base io text vocab tokenize",
    "lib/src/dataset": "base io dataset",
    "lib/src/batch": "base io dataset batch",
    "lib/src/pipeline": "base io text vocab tokenize dataset pipeline",
    "lib/python/native": "",
    "tools/lmprep": "",
}
JOB_HEADERS = {f"lmprep/{job}.hpp" for job in ["preprocess", "tokenize", "examine", "merge", "shards"]}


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


def test_only_the_pipeline_knows_the_jobs():
    assert not [
        path for path, name in includes("lib/src") if name in JOB_HEADERS and "/pipeline/" not in path
    ]


def test_public_headers_need_only_the_standard_library():
    assert not [name for _, name in includes("lib/include", "<") if not name.isidentifier()]


def test_one_file_uses_tbb():
    users = {path for top in ["lib", "tools"] for path, name in includes(top, "<") if "tbb" in name}
    assert users == {"lib/src/pipeline/workers.cpp"}
