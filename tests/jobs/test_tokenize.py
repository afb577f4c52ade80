"""lmprep tokenize: records, documents and formats, and the tools that read Megatron's format."""

import gzip
import json
import shutil
import struct
from array import array

import pytest
import xxhash
from subwords.layouts import megatron_files, read_documents
from subwords.texts import PROSE, as_jsonl
from support import ROOT, Tool

MODELS = ROOT / "tests/subwords/models"
RECORDED = json.loads((ROOT / "tests/subwords/recorded.json").read_text())
IDS = dict(zip(PROSE, RECORDED["gpt2.json"]["ids"], strict=True))
EOD = 0
A, B, C = PROSE[:3]
RUN = f"tokenize --tokenizer-model {MODELS}/gpt2.json --output-prefix out/p --input"
RECORDS = [A, "", [B, "", C], [], [""], PROSE[6]]
DOCUMENTS = [[IDS[A] + [EOD]], [], [IDS[B], IDS[C] + [EOD]], [], [], [IDS[PROSE[6]] + [EOD]]]


def widen(lmprep, symbols):
    """The small GPT-2, with tokens that no text reaches."""
    model = json.loads((MODELS / "gpt2.json").read_text())
    vocabulary = model["model"]["vocab"]
    vocabulary |= {f"unused{i}": i for i in range(len(vocabulary), symbols)}
    lmprep.write({"wide.json": json.dumps(model)})
    return "--tokenizer-model wide.json"


@pytest.fixture
def dataset(lmprep):
    lmprep.write({"in": as_jsonl(RECORDS)})
    lmprep(f"{RUN} in --append-eod")
    return lmprep.folder / "out/p_text_document"


@pytest.mark.parametrize("flags", ["", "--chunk-bytes 100 --workers 5 --oversubscribe"])
def test_documents_keep_their_order_over_any_inputs(lmprep, flags):
    text = as_jsonl(RECORDS * 20)
    lmprep.write(
        {
            "a": "\ufeff\n \n" + text.replace("\n", "\r\n"),
            "b1": text[:-1],
            "b2": "",
            "c.gz": gzip.compress(text.encode()),
        }
    )
    megatrons = (
        "--log-interval 10 --partitions 2 --keep-sequential-samples --tokenizer-type HuggingFaceTokenizer"
    )
    for inputs, copies in [("a 'b*'", 40), ("c.gz - a 'b*' c.gz", 100), ("b2", 0)]:
        lmprep(f"{RUN} {inputs} --append-eod --overwrite {megatrons} {flags}", stdin=text.encode())
        assert lmprep.files() == megatron_files("p_text_document", DOCUMENTS * copies)


def test_each_key_gets_a_dataset(lmprep):
    odd = '"text": "overruled"'
    nested, flat = (json.dumps(r)[1:] for r in ({"text": A, "a": {"b": B}}, {"text": C, "a.b": A}))
    lmprep.write({"in": f"{{{odd}, {nested}\n{{{flat}\n"})
    lmprep(f"{RUN} in --json-keys text a.b")
    texts = megatron_files("p_text_document", [[IDS[A]], [IDS[C]]])
    assert lmprep.files() == texts | megatron_files("p_a.b_document", [[IDS[B]], [IDS[A]]])


@pytest.mark.parametrize("number", ["NaN", "-Infinity", "1e999", str(2**100)])
def test_any_number_that_python_reads_may_stand_beside_the_text(lmprep, number):
    lmprep.write({"in": f'{{"n": {number}, "text": {json.dumps(A)}}}'})
    lmprep(f"{RUN} in")
    assert lmprep.files() == megatron_files("p_text_document", [[IDS[A]]])


def test_plain_lines(lmprep):
    lmprep.write({"in": f"{A}\r\n\n \t\n{B}", "bad": b"a\n\xff\n"})
    lmprep.fails(f"{RUN} in", "in:1", "--input-format lines")
    lmprep.fails(f"{RUN} in --errors skip", "every record")
    lmprep.fails(f"{RUN} bad --input-format lines", "bad:2", "invalid UTF-8")
    lmprep(f"{RUN} in --input-format lines")
    assert lmprep.files() == megatron_files("p_text_document", [[IDS[A]], [IDS[B]]])


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (b'{"text": "a"', "valid JSON"),
        (b'{"text": "a"} {}', "valid JSON"),
        (b'{"text": "a", "n": 01}', "valid JSON"),
        (b'["a"]', "not a JSON object"),
        (b'[{"text": "a"}]', "not a JSON object"),
        (b"{", "jq -c ."),
        (b'{"body": "a"}', "no key 'text'"),
        (b'{"text": null}', "null"),
        (b'{"text": ["a", 1]}', "must be a string"),
        (rb'{"text": "\ud800 a"}', "surrogate"),
        (rb'{"text": "a \udc00"}', "surrogate"),
        (b'{"text": "\xe9"}', "invalid UTF-8"),
    ],
)
def test_a_bad_record_is_named_or_skipped(lmprep, record, cause):
    lmprep.write({"in": ((as_jsonl([A] * 20) + "\n").encode() + record + b"\n") * 2})
    lmprep.fails(f"{RUN} in --chunk-bytes 500", "in:22: error", cause)
    assert lmprep.files() == {}
    done = lmprep(f"{RUN} in --chunk-bytes 500 --errors skip")
    assert "in:22: warning: skipped 2" in done.stderr and "Skipped 2" in done.stdout
    assert lmprep.files() == megatron_files("p_text_document", [[IDS[A]]] * 40)


@pytest.mark.parametrize("flags", ["", "--chunk-bytes 64"])
def test_a_record_past_the_limit_is_refused(lmprep, flags):
    lmprep.write({"in": as_jsonl(["a", "b" * 988, "c"])})
    lmprep.fails(f"{RUN} in --max-record-bytes 999 {flags}", "in:2", "--max-record-bytes")
    lmprep.fails(f"{RUN} in --max-record-bytes 100 {flags}", "in:2", "--max-record-bytes")
    lmprep(f"{RUN} in --max-record-bytes 1000 {flags}")


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--split-sentences", "--split-sentences"),
        ("--workers-to-check 1 2", "--workers-to-check"),
        ("--tokenizer-type BertWordPieceCase", "BertWordPieceCase"),
        ("--tokenizer-type Llama2Tokenizer", "Llama2Tokenizer"),
        ("--vocab-file v", "--merge-file"),
        ("--json-keys a a", "twice"),
        ("--valid-fraction 1", "--valid-fraction"),
        ("--eod-token a", "--append-eod"),
    ],
)
def test_wrong_flags_are_refused_by_name(lmprep, flags, named):
    lmprep.fails(f"{RUN} in {flags}", named, status=2)


def test_a_dictionary_may_come_and_change_beside_megatrons_datasets(lmprep, dataset):
    lmprep.write({"text": "A b\n"})
    for flags in ["", "--lowercase --overwrite"]:
        assert lmprep(f"--only-source --trainpref text --destdir out {flags}").stderr == ""


def test_existing_outputs_need_overwrite(lmprep, dataset):
    before = lmprep.files()
    lmprep.fails(f"{RUN} in", "--overwrite")
    assert lmprep.files() == before


@pytest.mark.parametrize("symbols", [65499, 65500])
def test_ids_widen_where_megatrons_do(lmprep, symbols):
    lmprep.write({"in": as_jsonl(RECORDS)})
    lmprep(f"{RUN} in --append-eod {widen(lmprep, symbols)}")
    assert lmprep.files() == megatron_files("p_text_document", DOCUMENTS, wide=symbols == 65500)


def test_held_out_documents_follow_from_the_seed_and_the_record(lmprep):
    texts = PROSE[:7] * 30
    records = [json.dumps({"n": n, "text": text}) for n, text in enumerate(texts)]
    lmprep.write({"in": "\n".join(records)})
    for seed, flags in [(1, "--workers 1"), (1, "--chunk-bytes 300"), (2, "")]:
        lmprep(f"{RUN} in --valid-fraction 0.25 --hold-out-by record --seed {seed} --overwrite {flags}")
        held = [xxhash.xxh3_64_intdigest(record, seed) < 2**62 for record in records]
        for name, side in [("p", False), ("p_valid", True)]:
            expected = [[IDS[text]] for text, out in zip(texts, held, strict=True) if out == side]
            assert read_documents(lmprep.folder / f"out/{name}_text_document") == expected


def test_nanogpt(lmprep):
    lmprep.write({"in": as_jsonl(PROSE)})
    lmprep(f"{RUN} in --format nanogpt")
    ids = [i for text in RECORDED["gpt2.json"]["plain"] for i in [*text, EOD]]
    assert lmprep.files() == {"p_train.bin": array("H", ids).tobytes()}
    assert "digests match" in lmprep("verify out").stdout
    lmprep.fails(f"{RUN} in --format nanogpt", "--overwrite")
    lmprep.fails(f"{RUN} in --format nanogpt {widen(lmprep, 65537)}", "16-bit", status=2)


def test_llmc_cuts_shards_and_removes_stale_ones(lmprep):
    lmprep.write({"in": as_jsonl(PROSE)})
    ids = [i for text in RECORDED["gpt2.json"]["plain"] for i in [EOD, *text]]
    for size, symbols, kind, magic in [(100, 65536, "H", (20240520, 1)), (400, 65537, "I", (20240801, 7))]:
        lmprep(f"{RUN} in --format llmc --shard-tokens {size} --overwrite {widen(lmprep, symbols)}")
        shards = [array(kind, ids[at : at + size]) for at in range(0, len(ids), size)]
        assert lmprep.files() == {
            f"p_train_{n:06}.bin": struct.pack("<3i1012x", *magic, len(shard)) + shard.tobytes()
            for n, shard in enumerate(shards)
        }


@pytest.mark.parametrize("name", ["gpt2.json", "llama3.json", "fallback.model"])
def test_decoding_gives_the_documents_again(lmprep, name):
    records = [A, [B, 'say "a\\b"\n\x01'], PROSE[3]]
    lmprep.write({"in": as_jsonl(records)})
    delimiter = "</s>" if "model" in name else "a"
    lmprep(f"{RUN} in --tokenizer-model {MODELS / name} --append-eod --eod-token {delimiter}")
    assert lmprep("decode out").stdout == as_jsonl(records)
    assert lmprep("decode out --range 1:2").stdout == as_jsonl(records[1:2])


@pytest.mark.parametrize("form", ["megatron", "nanogpt", "llmc"])
@pytest.mark.parametrize("launch", ["", "cluster --shards 2 --local"])
def test_a_held_out_set_does_not_outlive_its_run(lmprep, form, launch):
    lmprep.write({"in": as_jsonl(PROSE)})
    lmprep(f"{RUN} in --format {form} --output-prefix fresh/p")
    lmprep(f"{RUN} in --format {form} --valid-fraction 0.5")
    lmprep(f"{launch} {RUN} in --format {form} --overwrite")
    assert lmprep.files() == lmprep.files("fresh")


def test_merging_knows_what_is_held_out(lmprep):
    lmprep.write({"in": as_jsonl(PROSE)})
    lmprep(f"{RUN} in --valid-fraction 0.5")
    held_out = "out/p_valid_text_document"
    lmprep.fails(f"merge out/p_text_document {held_out} --output all/d", "one was held out")
    assert not lmprep(f"merge {held_out} --output {held_out} --overwrite").stderr
    lmprep(f"{RUN} in --overwrite")
    assert list(lmprep.files()) == ["p_text_document.bin", "p_text_document.idx"]


def test_a_validation_set_from_a_run_of_its_own_stays(lmprep):
    lmprep.write({"in": as_jsonl(PROSE)})
    lmprep(f"{RUN} in --output-prefix out/p_valid")
    lmprep(f"{RUN} in --overwrite")
    assert "p_valid_text_document.idx" in lmprep.files()
    assert lmprep("decode out/p").stdout == lmprep("decode out/p_text_document").stdout


def test_the_tokenizer_is_found_from_another_folder(lmprep):
    lmprep.write({"in": as_jsonl([A]), "m.json": (MODELS / "gpt2.json").read_bytes()})
    lmprep(f"{RUN} in --tokenizer-model m.json")
    assert Tool(lmprep.path, lmprep.folder / "out")("decode .").stdout == as_jsonl([A])
    (lmprep.folder / "m.json").unlink()
    lmprep.fails("decode out", "m.json is gone")


def test_the_tools_read_a_dataset_without_a_manifest(lmprep):
    lmprep.write(megatron_files("d", DOCUMENTS))
    tokenizer = f"--tokenizer-model {MODELS}/gpt2.json"
    assert "ok, 6 documents, " in lmprep(f"verify d {tokenizer}").stdout
    assert "not checked" in lmprep("verify d").stderr
    lmprep.fails(f"verify d --tokenizer-model {MODELS}/unigram.model", "only 120 tokens")
    lmprep.fails("decode d", "--tokenizer-model")
    assert lmprep(f"decode d {tokenizer} --range :2").stdout == as_jsonl([A, ""])
    lines = lmprep("decode d --ids --range 1:4").stdout.splitlines()
    assert [list(map(int, line.split())) for line in lines] == DOCUMENTS[2]
    profile = json.loads(lmprep(f"inspect d --json {tokenizer}").stdout)["datasets"][0]
    assert (profile["layout"], profile["documents"], profile["sentences"]) == ("megatron", 6, 4)


@pytest.mark.parametrize(("entry", "value"), [(0, 1), (2, 0), (3, 9), (6, 3)])
def test_verify_finds_a_damaged_document_index(lmprep, entry, value):
    files = megatron_files("d", DOCUMENTS)
    index = bytearray(files["d.idx"])
    struct.pack_into("<q", index, 34 + 12 * 4 + 8 * entry, value)
    lmprep.write(files | {"d.idx": index})
    lmprep.fails("verify d", "document index", f"entry {entry}")


def test_repair_keeps_the_documents(lmprep, dataset):
    index = dataset.with_suffix(".idx")
    good = index.read_bytes()
    index.write_bytes(good[:58] + b"\1" + good[59:])
    assert "repaired" in lmprep("verify out --repair").stdout
    assert index.read_bytes() == good


def test_merge(lmprep, dataset):
    lmprep("merge out out out --output all/d")
    assert lmprep.files("all") == megatron_files("d", DOCUMENTS * 3)
    assert "digests match" in lmprep("verify all").stdout
    for flags, cause in [
        (f"--append-eod --tokenizer-model {MODELS}/neox.json", "tokenizer differs"),
        ("", "do not end"),
    ]:
        lmprep(f"{RUN} in --output-prefix other/p --overwrite {flags}")
        lmprep.fails("merge out other --output mixed/d", cause)
    shutil.rmtree(lmprep.folder / "other")
    lmprep("--only-source --trainpref in --destdir other --exact-fairseq")
    lmprep.fails("merge out other/train --output mixed/d", "format")


@pytest.mark.parametrize(
    "flags", ["--append-eod --valid-fraction 0.3", "--format nanogpt", "--format llmc --shard-tokens 999"]
)
def test_any_number_of_shards_gives_the_whole_job(lmprep, flags):
    text = "".join(json.dumps({"n": n, "text": record}) + "\n" for n, record in enumerate(RECORDS * 20))
    lmprep.write({"a": text + "broken\n" + text, "b.gz": gzip.compress(text.encode())})
    job = f"{RUN} a b.gz {flags} --errors skip"
    whole = lmprep(job)
    for shards in [1, 3, 40]:
        done = lmprep(f"cluster --shards {shards} --local {job} --output-prefix out{shards}/p")
        assert lmprep.files(f"out{shards}") == lmprep.files()
        assert "a:121: warning: skipped 1" in done.stderr
        for line in whole.stdout.splitlines()[:-1]:
            assert line.removeprefix("out") in done.stdout


def test_kept_shards_replace_the_joined_dataset_and_the_reverse(lmprep, dataset):
    lmprep.write({"in": as_jsonl(RECORDS * 9)})
    job = f"cluster --shards 3 --keep-shards --local {RUN} in --append-eod"
    lmprep.fails(job, "--overwrite")
    lmprep(f"{job} --overwrite")
    assert len(lmprep.files()) == 6
    assert [d for n in range(3) for d in read_documents(f"{dataset}_{n:06}")] == DOCUMENTS * 9
    lmprep("verify out")
    lmprep.fails(f"{RUN} in", "--overwrite")
    lmprep(f"{RUN} in --append-eod --overwrite")
    assert lmprep.files() == megatron_files("p_text_document", DOCUMENTS * 9)


def test_a_resumed_job_refuses_another_tokenizer_or_order(lmprep):
    lmprep.write({"a": as_jsonl([A]), "b": as_jsonl([B])})
    lmprep(f"cluster --shards 2 --stage encode --shard 0 {RUN} a b")
    job = f"cluster --shards 2 --local {RUN}"
    lmprep.fails(f"{job} b a", "the list of inputs")
    lmprep.fails(f"{job} a b --tokenizer-model {MODELS}/neox.json", "the tokenizer")
    assert "1 of 2" in lmprep(f"{job} a b").stdout
    assert lmprep.files() == megatron_files("p_text_document", [[IDS[A]], [IDS[B]]])
