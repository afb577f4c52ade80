"""select on every family, whole and in shards. What tokenize and preprocess write is the reference."""

import json
import random
import shutil

import pytest
from selection import reference
from selection.corpora import (
    MODELS,
    flat,
    random_documents,
    read_pairs,
    sentence,
    tokenize,
    tree,
    write_pairs,
)
from subwords.layouts import megatron_files, read_documents
from support import ROOT, read_ids, visible_files

FAMILIES = ["megatron", "nanogpt", "llmc", "datatrove", "olmo", "parquet"]
TEXTS = [sentence(random.Random(seed % 50), seed % 50 % 7 * 6 + 1) for seed in range(70)]


@pytest.fixture(params=FAMILIES)
def family(request):
    if request.param == "parquet":
        request.getfixturevalue("arrow_module")
    return request.param


def tokenize_as(tool, family, folder, texts=TEXTS):
    """In several shards, where the family has them. Returns the prefix and the flags for that."""
    flags = f"--format {family}" + ("" if family in ("megatron", "nanogpt") else " --shard-tokens 101")
    tokenize(tool, f"{folder}/x", texts, f"--append-eod {flags}")
    (tool.folder / folder / "x.jsonl").unlink()
    return f"{folder}/x_text_document" if family == "megatron" else f"{folder}/x_train", flags


def test_converting_gives_what_tokenize_gives(lmprep, family):
    megatron, _ = tokenize_as(lmprep, "megatron", "m")
    prefix, flags = tokenize_as(lmprep, family, "f")
    lmprep(f"select {megatron} --output to/{prefix[2:]} {flags}")
    assert lmprep.files("to") == lmprep.files("f")
    lmprep("verify to")
    lmprep(f"select {prefix} --output back/x_text_document --format megatron --chunk-bytes 37")
    assert lmprep.files("back") == lmprep.files("m")


def test_steps_work_within_a_family(lmprep, family):
    prefix, flags = tokenize_as(lmprep, family, "f")
    tokenize_as(lmprep, family, "expected", reference.shuffled(list(dict.fromkeys(TEXTS)), 5))
    lmprep(f"select {prefix} --output out/{prefix[2:]} --dedup near --shuffle --seed 5 {flags}")
    assert lmprep.files() == lmprep.files("expected")


def test_a_familys_own_files_need_no_manifest(lmprep, family):
    tokenize_as(lmprep, "megatron", "m")
    prefix, _ = tokenize_as(lmprep, family, "f")
    shutil.rmtree(lmprep.folder / "f/.lmprep")
    command = f"select {prefix} --output out/x_text_document --format megatron"
    if family in ("nanogpt", "llmc", "olmo"):
        lmprep.fails(command, "--tokenizer-model", status=2)
    lmprep(f"{command} --tokenizer-model {MODELS / 'gpt2.json'}")
    assert lmprep.files() == lmprep.files("m")


def test_families_can_be_mixed_and_held_out(lmprep, family):
    megatron, _ = tokenize_as(lmprep, "megatron", "m")
    prefix, _ = tokenize_as(lmprep, family, "f")
    lmprep(f"select {prefix} {megatron} --dedup exact --valid-fraction 0.3 --output out/x_train")
    held_out = {"megatron": "x_valid", "parquet": "x_validation"}.get(family, "x_val")
    training, held = (lmprep(f"decode out/{name}").stdout.splitlines() for name in ["x_train", held_out])
    assert held and sorted(json.loads(line)["text"] for line in training + held) == sorted(set(TEXTS))


@pytest.mark.parametrize("cluster", ["", "cluster --local --shards 3"])
def test_megatrons_layout_is_cut_between_documents(lmprep, cluster):
    documents = random_documents(1, 200)
    lmprep.write(megatron_files("a", documents))
    lmprep("select a --output out/x --shard-tokens 100")
    lmprep(f"{cluster} select a --output out/x --shard-tokens 500 --overwrite")
    shards = [read_documents(path.with_suffix("")) for path in sorted(lmprep.folder.glob("out/*.idx"))]
    assert [document for shard in shards for document in shard] == documents
    sizes = [sum(len(flat(document)) for document in shard) for shard in shards]
    assert all(
        size <= 500 < size + len(flat(after[0])) for size, after in zip(sizes, shards[1:], strict=False)
    )
    assert lmprep.files()["x_000001.idx"] == megatron_files("x", shards[1])["x.idx"]


@pytest.mark.parametrize("layout", ["mmap", "lazy"])
def test_fairseqs_layouts_are_converted_and_cut(lmprep, layout):
    pairs = write_pairs(lmprep, 1, 100, flags=f"--dataset-impl {'lazy' if layout == 'mmap' else 'mmap'}")
    write_pairs(lmprep, 1, 100, "expected", f"--dataset-impl {layout}")
    lmprep(f"select bin/train --output cut/train --format {layout} --shard-tokens 400")
    in_second_shard = len(lmprep("decode cut/train1.de-en.de").stdout.splitlines())
    assert 0 < in_second_shard < len(pairs)
    assert read_pairs(lmprep, "cut/train", tracks=2) == [pair[:2] for pair in pairs]
    lmprep("select cut/train --output out/train")
    assert lmprep.files() == lmprep.files("expected")
    lmprep("select bin/train --output cut/train --overwrite")
    assert lmprep.files("cut") == lmprep.files("bin")


def test_sentences_can_become_documents_but_pairs_cannot(lmprep):
    write_pairs(lmprep, 1, 20)
    lmprep.fails("select bin/train --output out/x --format megatron", "cannot hold pairs", status=2)
    assert "one side" in lmprep("select bin/train.de-en.en --output out/x --format megatron").stderr
    assert read_documents(lmprep.folder / "out/x") == [
        [ids] for ids in read_ids(lmprep.folder / "bin/train.de-en.en")
    ]


def test_inputs_must_belong_together(lmprep):
    usual = tokenize(lmprep, "a", TEXTS)
    write_pairs(lmprep, 1, 20, "one")
    write_pairs(lmprep, 2, 20, "two")
    lmprep.write(megatron_files("foreign", [[[1, 2]], [[3, 4]]]))
    for inputs, complaint in [
        (f"{usual} {tokenize(lmprep, 'b', TEXTS, model='neox.json')}", "tokenizer differs"),
        (f"{usual} {tokenize(lmprep, 'c', TEXTS, '')}", "delimiter"),
        (f"{usual} foreign", "delimiter"),
        (f"{usual} one/train.de-en.de", "format differs"),
        ("one/train two/train", "dictionary differs"),
        (f"one/train {usual}", "same languages"),
    ]:
        lmprep.fails(f"select {inputs} --output out/train", complaint)
    lmprep.fails("select c_text_document --format nanogpt --output out/x", "--append-eod", status=2)
    assert not lmprep.files()


def test_sides_must_have_equal_lengths(lmprep):
    write_pairs(lmprep, 1, 20)
    lmprep("select bin/train.de-en.en --min-tokens 2 --output shorter/train.de-en.en")
    shutil.copytree(lmprep.folder / "shorter", lmprep.folder / "bin", dirs_exist_ok=True)
    lmprep.fails("select bin/train --output out/train", "not from one run")


STEPS = "--min-tokens 4 --exclude t.txt --dedup near --valid-fraction 0.2 --weights 1 3 --tokens 9K --seed 2"


def check_cluster(tool, flags, shards):
    said = {}
    for name, way in [("whole", ""), ("out", f"cluster --local --shards {shards}")]:
        said[name] = tool(f"{way} select {flags} --output {name}/train --dropped {name}/dropped.jsonl").stdout
    assert tree(tool.folder / "out") == tree(tool.folder / "whole")
    assert said["whole"].split("\nOut")[0] in said["out"]


@pytest.mark.parametrize("shuffle", ["", "--shuffle"])
def test_shards_give_the_bytes_of_the_whole_job(lmprep, family, shuffle):
    one, flags = tokenize_as(lmprep, family, "a", TEXTS[:30])
    other, _ = tokenize_as(lmprep, family, "b", TEXTS[20:])
    lmprep.write({"t.txt": TEXTS[4]})
    check_cluster(lmprep, f"{one} {other} {STEPS} {shuffle} {flags.replace('101', '2K')}", 3)


@pytest.mark.parametrize(("rows", "shards"), [(200, 4), (3, 7)])
def test_pairs_in_shards(lmprep, rows, shards):
    write_pairs(lmprep, 3, rows)
    check_cluster(lmprep, "bin/train --dedup exact --shuffle", shards)
    write_pairs(lmprep, 3, rows, "unaligned", flags="")
    job = "select unaligned/train --dedup exact --shuffle --output"
    lmprep(f"{job} one/train")
    lmprep(f"cluster --local --shards {shards} --keep-shards {job} kept/train")
    lmprep("select kept/train --output joined/train")
    assert lmprep.files("joined") == lmprep.files("one")


@pytest.mark.parametrize(
    "damaged",
    ["count-1/stats", "count-1/keys", "sum-0/links", "reduce-0/choice", "deal-2/buckets", "encode-0/x.bin"],
)
def test_a_job_resumes_and_redoes_what_is_damaged(lmprep, damaged):
    documents = random_documents(1, 300)
    lmprep.write(megatron_files("a", documents))
    job = "select a --dedup exact --shuffle --output out/x"
    stages = ["count", "sum", "reduce", "deal", "encode"]
    for stage in stages[: stages.index(damaged.split("-")[0]) + 1]:
        lmprep(f"cluster --shards 3 --stage {stage} {job}")
    path = lmprep.folder / "out/.lmprep/cluster/x" / damaged
    data = path.read_bytes()
    path.write_bytes(data[:-9] + bytes([data[-9] ^ 1]) + data[-8:])
    lmprep.fails(f"cluster --local --shards 3 {job}", "damaged")
    lmprep.fails(f"cluster --local --shards 3 {job} --seed 1", "--seed")
    firsts = [one for i, one in enumerate(documents) if flat(one) not in map(flat, documents[:i])]
    assert f"{damaged.split('-')[0]}: 1 of" in lmprep(f"cluster --local --shards 3 {job}").stdout
    assert read_documents(lmprep.folder / "out/x") == reference.shuffled(firsts, 0)


def test_a_task_notices_a_changed_input(lmprep):
    lmprep.write(megatron_files("a", random_documents(1, 50)))
    lmprep("cluster --shards 2 --stage count select a --output out/x")
    lmprep.write(megatron_files("a", random_documents(2, 50)))
    lmprep.fails("cluster --shards 2 --stage reduce select a --output out/x", "a.bin", "has changed")


def test_a_stored_job_gives_the_stored_bytes(lmprep):
    stored = ROOT / "tests/stored"
    shutil.copytree(stored / "version-1/pair", lmprep.folder / "pair")
    # It was asked for 100 tokens, and drew 104, which is now more than a share may be missed by.
    lmprep("select pair/train --output out/train --dedup near --tokens 104 --shuffle --seed 1")
    assert lmprep.files() == visible_files(stored / "0.2/select/whole")
    lmprep(f"verify {stored / '0.2/select/whole'}")


def test_one_side_is_not_written_beside_the_other(lmprep):
    write_pairs(lmprep, 1, 20, folder="out")
    before = lmprep.files()
    lmprep("preprocess -s de -t en --only-source --trainpref text --destdir lone")
    lmprep.fails("select lone/train --output out/train --shuffle --overwrite", "train.de-en.en", "not match")
    assert lmprep.files() == before


def test_alignments_are_not_cut_into_shards(lmprep):
    write_pairs(lmprep, 1, 20)
    for command in "select --shard-tokens 9", "cluster --local --shards 2 --keep-shards select":
        lmprep.fails(f"{command} bin/train --output out/train", "one file only", status=2)


@pytest.mark.parametrize("family", ["megatron", "datatrove", "olmo"])
def test_a_shells_glob_names_a_masked_dataset_once(lmprep, family):
    lmprep.write({"in": json.dumps({"p": "one", "c": " two"})})
    flags = f"--prompt-key p --completion-key c --tokenizer-model {MODELS}/gpt2.json --format {family}"
    lmprep(f"tokenize --input in {flags} --output-prefix a/x")
    names = " ".join(f"a/{name}" for name in lmprep.files("a"))
    assert "In: 1 row," in lmprep(f"select {names} --dry-run").stdout
