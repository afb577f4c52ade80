"""Each way to install lmprep, tried outside the checkout by running the main job; and the examples."""

import csv
import os
import re
import shutil
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import ROOT, SAMPLES, Tool, read_words

TEXT = SAMPLES / "wiki.train.tokens"
SYSTEM_LIBRARIES = re.compile(r"(linux-vdso|ld-linux[-\w]*|lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|z))\.so")


def run(*command, **options):
    done = subprocess.run(command, text=True, capture_output=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_output(folder):
    assert read_words(folder) == [" ".join(line.split()) for line in TEXT.read_text().splitlines()]


def as_parquet(text, folder):
    pq.write_table(pa.table({"text": text.splitlines()}), folder / "table")
    return folder / "table"


def as_csv(text, folder):
    with open(folder / "cells.csv", "w", newline="") as file:
        csv.writer(file).writerows([cell] for cell in ["text", *text.splitlines()])
    return folder / "cells.csv"


def check_tool(path, folder):
    for source in TEXT, as_parquet(TEXT.read_text(), folder), as_csv(TEXT.read_text(), folder):
        Tool(path, folder)(["--only-source", "--trainpref", source, "--destdir", f"from-{source.name}"])
        check_output(folder / f"from-{source.name}")


def check_consumer(path, folder):
    table = as_parquet("one two\n" + "three four five\n" * 100, folder)
    # 403 tokens are 13 blocks of 32, of which 8 fit a batch.
    assert (
        run(path, table, "out", cwd=folder)
        == "101 sentences; the first is: one two\n403 tokens in 2 batches\n"
    )


def check_arrow_is_carried(root):
    """A library that is found in the checkout would pass here, and be missing elsewhere."""
    (module,) = root.rglob("liblmprep_arrow.so")
    found = re.findall(r"lib(?:arrow|parquet)\S* => (\S+)", run("ldd", module))
    assert len(found) == 2 and all(path.startswith(str(root)) for path in found)
    assert {path.name for path in module.parent.glob("apache-arrow/*")} == {"LICENSE.txt", "NOTICE.txt"}


def build_consumer(folder, *definitions):
    shutil.copytree(ROOT / "examples/consumer", folder / "source")
    run("cmake", "-G", "Ninja", "-S", folder / "source", "-B", folder / "build", *definitions)
    run("cmake", "--build", folder / "build")
    return folder / "build/consumer"


def pip_install(source, folder):
    """Into a new environment, and then runs the job through the module and through the command."""
    run(sys.executable, "-m", "venv", folder / "env")
    run(folder / "env/bin/pip", "install", source, cwd=ROOT)
    table = as_parquet(TEXT.read_text(), folder)
    job = "import lmprep, sys; lmprep.preprocess(trainpref=sys.argv[1], destdir='out', only_source=True)"
    load = "print(lmprep.LanguageModelLoader('out').epoch(1)[0]['target'].dtype)"
    assert run(folder / "env/bin/python", "-c", f"{job}; {load}", table, cwd=folder) == "int64\n"
    check_output(folder / "out")
    check_tool(folder / "env/bin/lmprep", folder)
    return folder / "env"


def check_beside_pyarrow(environment, folder):
    """An older one than the wheel's own Arrow, loaded before it and after it."""
    run(environment / "bin/pip", "install", "--no-compile", "pyarrow==21.0.0")
    job = "import lmprep; lmprep.preprocess(trainpref='table', only_source=True, overwrite=True)"
    use = "import pyarrow.parquet as pq; assert pq.ParquetFile('table').read().num_rows"
    for steps in [job, use], [use, job, use]:
        run(environment / "bin/python", "-c", "\n".join(steps), cwd=folder)
        check_output(folder / "data-bin")


def test_the_cpp_example(build, arrow_module, tmp_path):
    check_consumer(build / "bin/consumer", tmp_path)


def test_the_demos_sample_needs_no_warning(lmprep):
    inputs = [f"--{split}pref={SAMPLES}/wiki.{split}.tokens" for split in ["train", "valid", "test"]]
    assert lmprep(["--only-source", *inputs]).stderr == ""


def test_the_man_page_has_each_command_and_flag_of_the_help(lmprep):
    page = re.sub(r"\\&|\\f.|\\", "", lmprep("manual").stdout)
    commands = re.findall(r"^  ([-\w]+(?: \w+)?)  ", lmprep("--help").stdout.split("\n\n")[0], re.MULTILINE)
    sections = dict(re.findall(r'\.SH "lmprep ([^"]+)"(.*?)(?=\.SH)', page, re.DOTALL))
    assert "dict merge" in commands
    assert list(sections) == commands
    for command, section in sections.items():
        flags = re.findall(r"^  (-[-\w,]+)", lmprep(f"{command} --help").stdout, re.MULTILINE)
        assert re.findall(r"^\.TP\n(-[-\w,]+)", section, re.MULTILINE) == flags


@pytest.mark.parametrize(
    ("typed", "offers"),
    [
        ("ver", "verify"),
        ("dict ", "convert merge"),
        ("--only-s", "--only-source"),
        ("--only-source --line-ends ", "any lf"),
        ("verify --rep", "--repair"),
        ("verify --only-s", ""),
        ("dict merge --nw", "--nwordssrc"),
        ("preprocess --trainpref ", ""),
        ("cluster st", "status"),
        ("cluster --shards 2 pre", "preprocess"),
        ("cluster --shards 2 preprocess --only-s", "--only-source"),
    ],
)
def test_completion(lmprep, typed, offers):
    ask = 'COMP_WORDS=(lmprep "$@"); COMP_CWORD=$#; _lmprep; echo "${COMPREPLY[*]}"'
    assert run("bash", "-c", lmprep("completion").stdout + ask, "bash", *typed.split(" ")) == offers + "\n"


@pytest.mark.packaging
def test_cmake_install_and_find_package(build, tmp_path):
    run("cmake", "--install", build, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    check_tool(prefix / "bin/lmprep", tmp_path)
    check_consumer(build_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}"), tmp_path)
    assert (prefix / "share/man/man1/lmprep.1").read_text().startswith(".TH LMPREP 1")
    assert "complete -o default" in (prefix / "share/bash-completion/completions/lmprep").read_text()


@pytest.mark.packaging
@pytest.mark.rebuilds
def test_cmake_install_after_the_demo_alone(tmp_path):
    run("git", "clone", ROOT, tmp_path / "checkout")
    run("tools/demo", cwd=tmp_path / "checkout")
    run("cmake", "--install", tmp_path / "checkout/build/release", "--prefix", tmp_path / "prefix")
    check_tool(tmp_path / "prefix/bin/lmprep", tmp_path)


@pytest.mark.packaging
def test_the_demo_with_conda_forges_libraries(tmp_path):
    """A user without root gets these, and they are years newer than Debian's."""
    run("git", "clone", ROOT, tmp_path / "checkout")
    run("tools/demo", cwd=tmp_path / "checkout", env=os.environ | {"LMPREP_CONDA": "1"})
    check_tool(tmp_path / "checkout/build/release/bin/lmprep", tmp_path)


@pytest.mark.packaging
@pytest.mark.rebuilds
def test_plain_cmake(tmp_path):
    run("cmake", "-S", ROOT, "-B", tmp_path / "build")
    run("cmake", "--build", tmp_path / "build", "--parallel", str(len(os.sched_getaffinity(0))))
    check_tool(tmp_path / "build/bin/lmprep", tmp_path)


@pytest.mark.packaging
@pytest.mark.rebuilds
def test_add_subdirectory(tmp_path):
    check_consumer(build_consumer(tmp_path, f"-DLMPREP_SOURCE={ROOT}", "-DCMAKE_UNITY_BUILD=ON"), tmp_path)


@pytest.mark.packaging
def test_the_debian_package(build, tmp_path):
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    (package,) = tmp_path.glob("lmprep_*.deb")
    assert "libtbb12" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    check_tool(tmp_path / "root/usr/bin/lmprep", tmp_path)
    check_arrow_is_carried(tmp_path / "root")


@pytest.mark.packaging
@pytest.mark.rebuilds
@pytest.mark.parametrize("source", [".", f"git+file://{ROOT}"], ids=["folder", "git"])
def test_pip_install(source, tmp_path):
    environment = pip_install(source, tmp_path)
    assert (environment / "share/man/man1/lmprep.1").exists()


@pytest.mark.packaging
def test_the_wheel_carries_its_libraries_and_its_types(tmp_path):
    """It is built file by file, since a unity build hides a missing include, and at -O0 to save time."""
    settings = ["cmake.define.CMAKE_UNITY_BUILD=OFF", "cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0"]
    flags = [f"--config-settings={setting}" for setting in settings]
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, *flags, ROOT)
    environment = pip_install(next(tmp_path.glob("lmprep-*.whl")), tmp_path)
    (package,) = environment.glob("lib/*/site-packages/lmprep")
    for binary in package / "bin/lmprep", *package.glob("_native*.so"):
        needed = run("ldd", binary).splitlines()
        assert [
            line for line in needed if "lmprep.libs" not in line and not SYSTEM_LIBRARIES.search(line)
        ] == []
    assert (package / "py.typed").exists() and (package / "_native.pyi").exists()
    check_arrow_is_carried(environment)
    check_beside_pyarrow(environment, tmp_path)
