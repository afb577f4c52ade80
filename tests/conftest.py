"""Options and fixtures for the tests that run the tool."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from needs import lacks
from support import ROOT, Tool

OPT_IN = {
    "fairseq": "installs fairseq from conda-forge",
    "slurm": "installs and starts Slurm, as root",
    "large": "writes many gigabytes",
    "oracles": "installs tokenizers from PyPI and downloads models",
    "torch": "installs torch from conda-forge, and the trainers' libraries from PyPI",
    "packaging": "builds and installs the packages",
}


def pytest_addoption(parser):
    parser.addoption("--build", default=ROOT / "build/release", help="the CMake build folder to test")
    for name, cost in OPT_IN.items():
        parser.addoption(f"--{name}", action="store_true", help=f"also run the tests marked {name}: {cost}")


def pytest_configure(config):
    for name, cost in OPT_IN.items():
        config.addinivalue_line("markers", f"{name}: opt-in, {cost}")
    config.addinivalue_line("markers", "rebuilds: compiles the library once more, for which CI has no time")
    sys.path.insert(0, str(python_folder(config)))
    # A shell's background jobs ignore Ctrl-C, and the programs under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def is_sanitized(build):
    return "-fsanitize" in (build / "CMakeCache.txt").read_text()


def python_folder(config):
    return Path(config.getoption("build")).absolute() / "python"


def pytest_collect_file(file_path, parent):
    if file_path.parent != ROOT / "tests/python" or python_folder(parent.config).exists():
        return
    if is_sanitized(python_folder(parent.config).parent):
        pytest.skip("a sanitizer's build has no Python module", allow_module_level=True)
    lacks("the Python module")


def pytest_collection_modifyitems(config, items):
    for item in items:
        for name, cost in OPT_IN.items():
            if item.get_closest_marker(name) and not config.getoption(name):
                item.add_marker(pytest.mark.skip(reason=f"opt-in with --{name}: {cost}"))


@pytest.fixture(scope="session")
def build(request):
    return Path(request.config.getoption("build")).absolute()


@pytest.fixture(scope="session")
def sanitized(build):
    return is_sanitized(build)


@pytest.fixture
def lmprep(build, tmp_path):
    """The tool, run in the test's own folder."""
    return Tool(build / "bin/lmprep", tmp_path)


@pytest.fixture
def faulty(build, tmp_path):
    """The tool with tests/faulty.cpp linked in."""
    return Tool(build / "bin/lmprep_faulty", tmp_path)


def create_environment(prefix, *packages):
    conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    assert conda, f"installing {packages[0]} needs micromamba, mamba or conda"
    subprocess.run([conda, "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", *packages], check=True)


@pytest.fixture(scope="session")
def torch_python():
    """A Python with torch and torch-requirements.txt: in $LMPREP_TORCH, or installed under build/."""
    given = os.environ.get("LMPREP_TORCH")
    python = Path(given or ROOT / "build/torch") / "bin/python"
    if not python.exists():
        create_environment(python.parent.parent, "pytorch-cpu=2.13", "python=3.12", "pip")
    elif given:
        return python
    requirements = ROOT / "tests/torch-requirements.txt"
    subprocess.run([python, "-m", "pip", "install", "-q", "-r", requirements], check=True)
    return python


@pytest.fixture(scope="session")
def fairseq_prefix():
    """A conda environment with fairseq 0.12.3: $LMPREP_FAIRSEQ, or one installed under build/."""
    prefix = Path(os.environ.get("LMPREP_FAIRSEQ", ROOT / "build/fairseq"))
    if not (prefix / "bin/fairseq-preprocess").exists():
        create_environment(prefix, "fairseq=0.12.3", "pytorch=*=cpu*")
    return prefix


@pytest.fixture(scope="session")
def arrow_module(build):
    path = build / "lib/lmprep/liblmprep_arrow.so"
    if not path.exists():
        lacks("the Arrow module")
    return path
