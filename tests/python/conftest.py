"""Fixtures for the tests of the Python module."""

import os
import subprocess

import pytest
from support import ROOT


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, build, monkeypatch):
    """Each test works in its folder, and the Pythons that it starts find the module."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(build / "python"))


@pytest.fixture
def tool(lmprep):
    """Here, `lmprep` is the module."""
    return lmprep


@pytest.fixture(scope="session")
def torch_environment(torch_python):
    """That in which torch's Python finds a module that was built for it, at -O0 to save time."""
    folder = ROOT / "build/torch-module"
    subprocess.run([torch_python, "-m", "pip", "install", "-q", "nanobind"], check=True)
    settings = ["-DLMPREP_BUILD_PYTHON=ON", f"-DPython_EXECUTABLE={torch_python}", "-DCMAKE_BUILD_TYPE=None"]
    subprocess.run(["cmake", "--preset", "release", "-B", folder, *settings], cwd=ROOT, check=True)
    subprocess.run(["cmake", "--build", folder, "--target", "lmprep_python"], check=True)
    paths = os.pathsep.join([f"{folder}/python", f"{ROOT}/examples"])
    return os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
