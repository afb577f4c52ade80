"""A glob or a folder gives every file that was meant, or says which it did not."""

import glob
import gzip
import os
import random

import pytest
from source.forms import RUN, read, tar, zip_of

TREE = ["a.txt", "b/b.txt", "b/c/d/c.txt", "b/c/e.md", "b.txt", "z/.hidden.txt", "z/.git/x.txt", "z/z.txt"]


def write_tree(lmprep, names=TREE):
    lmprep.write({f"corpus/{name}": name for name in names})


def without_privileges():
    """Root reads any folder, so it gives that up for the tool."""
    if os.geteuid() == 0:
        import ctypes

        drop_from_bounding_set, overriding_capabilities = 24, (1, 2)
        for capability in overriding_capabilities:
            ctypes.CDLL(None).prctl(drop_from_bounding_set, capability)


@pytest.mark.parametrize(
    "pattern", ["**/*.txt", "**", "b/**/*.txt", "**/c/**/*", "*/**/?.txt", "**/**/c.txt"]
)
def test_two_stars_match_as_in_python(lmprep, pattern):
    write_tree(lmprep)
    root = lmprep.folder / "corpus"
    matches = set(glob.glob(pattern, root_dir=root, recursive=True))
    expected = sorted(name for name in matches if (root / name).is_file())
    assert expected
    assert read(lmprep, f"corpus/{pattern}") == expected
    lmprep.write({"c.zip": zip_of([(name, name) for name in TREE])})
    assert read(lmprep, f"c.zip/{pattern}") == expected


def test_links_in_a_circle_give_each_file_once(lmprep):
    write_tree(lmprep, ["a/1", "b/2"])
    lmprep.write({"elsewhere/3": "far"})
    (lmprep.folder / "corpus/a/up").symlink_to("..")
    (lmprep.folder / "corpus/0").symlink_to("b")
    (lmprep.folder / "corpus/c").symlink_to("../elsewhere")
    assert read(lmprep, "corpus/**") == read(lmprep, "corpus") == ["a/1", "b/2", "far"]


def test_a_dangling_link_is_named(lmprep):
    write_tree(lmprep, ["january/part"])
    (lmprep.folder / "corpus/february").symlink_to("../unmounted")
    for pattern in ("corpus/*/part", "corpus/**/part"):
        lmprep.fails(f"{RUN} {pattern}", "corpus/february: error: the link leads nowhere", "may miss files")
    for certain in ("corpus", "corpus/f*", "corpus/february"):
        lmprep.fails(f"{RUN} {certain}", "corpus/february: error: the link leads nowhere")


def test_a_dangling_link_to_a_file_that_is_not_wanted_stops_nothing(lmprep):
    write_tree(lmprep, ["january/part"])
    (lmprep.folder / "corpus/README.md").symlink_to("../absent")
    assert "README.md: warning: the link leads nowhere" in lmprep(f"{RUN} corpus/**/part").stderr


def test_a_closed_folder_is_named(lmprep):
    write_tree(lmprep, ["january/part", "february/part"])
    (lmprep.folder / "corpus/february").chmod(0)
    try:
        for listing in ("corpus", "corpus/*/part", "corpus/*/p*", "corpus/**/part"):
            lmprep.fails(f"{RUN} {listing}", "corpus/february", "denied", preexec_fn=without_privileges)
    finally:
        (lmprep.folder / "corpus/february").chmod(0o700)


def test_a_folder_is_its_visible_files_in_name_order(lmprep):
    names = [name for name in TREE if name.endswith(".txt")]
    write_tree(lmprep, names)
    lmprep.write({"corpus/y.txt.gz": gzip.compress(b"packed")})
    expected = ["a.txt", "b.txt", "b/b.txt", "b/c/d/c.txt", "packed", "z/z.txt"]
    assert read(lmprep, "corpus") == read(lmprep, "corpus/") == expected
    lmprep.write({"c.tar": tar([(f"top/{name}", name.encode()) for name in names])})
    assert read(lmprep, "c.tar/top/b") == ["b/b.txt", "b/c/d/c.txt"]


def test_a_folder_of_mixed_kinds_is_refused_with_a_glob_that_works(lmprep):
    lmprep.write({"c[1]/README.md": "no", "c[1]/1.txt": "one one", "c[1]/d/2.txt.gz": gzip.compress(b"two")})
    message = lmprep.fails(f"{RUN} c[1]", "2 kinds", "README.md").stderr
    assert read(lmprep, message[message.index("such as '") + 8 :]) == ["one one", "two"]


def test_a_folder_without_files_or_with_a_packed_copy_is_refused(lmprep):
    lmprep.write({"empty/.hidden": "a", "twice/a.txt": "a", "twice/a.txt.gz": gzip.compress(b"a")})
    lmprep.fails(f"{RUN} empty", "empty, or all of its files are hidden")
    lmprep.fails(f"{RUN} twice", "both twice/a.txt and twice/a.txt.gz")


def test_a_folder_of_pairs(lmprep):
    lmprep.write({"p/1.de": "a", "p/1.en": "b", "p/x/2.de.gz": gzip.compress(b"c"), "p/x/2.en": "d"})
    lmprep.write({"all.de": "a\nc\n", "all.en": "b\nd\n"})
    lmprep("-s de -t en --trainpref p --destdir folder")
    lmprep("-s de -t en --trainpref all --destdir out")
    assert lmprep.files("folder") == lmprep.files()


@pytest.mark.parametrize(
    ("url", "recipe"),
    [
        ("s3://bucket/train.gz", "aws s3 cp s3://bucket/train.gz - | lmprep"),
        ("s3:/bucket/*.gz", "aws s3 cp 's3://bucket/*.gz' - | lmprep"),
        ("gs://bucket/a", "gcloud storage cat gs://bucket/a | lmprep"),
        ("https://example.org/it's", "curl -fL 'https://example.org/it'\\''s' | lmprep"),
        ("file:///a", "leave out file://"),
    ],
)
def test_a_url_gets_the_pipe_recipe(lmprep, url, recipe):
    lmprep.fails(["--only-source", "--trainpref", url], recipe)


@pytest.mark.parametrize("flags", ["--workers 1", "--workers 5 --oversubscribe --chunk-bytes 64"])
def test_a_packed_tar_in_any_order_gives_its_members_by_name(lmprep, flags):
    members = [(f"d/{i:03}", b"w%d\n" % i * (i % 7 * 40)) for i in range(200)]
    expected = b"".join(data for _, data in members).decode().split()
    random.Random(1).shuffle(members)
    lmprep.write({"c.tgz": gzip.compress(tar(members))})
    assert read(lmprep, f"c.tgz/d/* {flags}") == expected
    assert [path.name for path in (lmprep.folder / "out/.lmprep").iterdir() if path.is_dir()] == []


def test_a_glob_leaves_out_no_folder_of_an_archive(lmprep):
    lmprep.write({"c.zip": zip_of([("d/a.txt", "a"), ("d/sub/b.txt", "b")])})
    lmprep.fails(f"{RUN} c.zip/d/*", "c.zip/d/sub: error: the glob matches this directory")


def test_a_folder_that_spark_has_written(lmprep):
    lmprep.write({"corpus/part-0.txt": "a", "corpus/_SUCCESS": "", "corpus/.part-0.txt.crc": "x"})
    assert read(lmprep, "corpus") == ["a"]
