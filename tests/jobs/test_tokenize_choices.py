"""tokenize --input-format text, --dtype and --hold-out-by."""

import gzip
import json
from array import array

import pytest
import xxhash
from subwords.layouts import megatron_files, read_texts
from subwords.texts import PROSE, as_jsonl
from support import ROOT

MODEL = ROOT / "tests/subwords/models/gpt2.json"
RECORDED = json.loads((ROOT / "tests/subwords/recorded.json").read_text())["gpt2.json"]
IDS = dict(zip(PROSE, RECORDED["ids"], strict=True))
RUN = f"tokenize --tokenizer-model {MODEL} --output-prefix out/p --input"
TRAIN, HELD_OUT = "out/p_text_document", "out/p_valid_text_document"
LAUNCHES = pytest.mark.parametrize("launch", ["", "cluster --shards 3 --local"])


def with_symbols(lmprep, symbols):
    """The small GPT-2, with tokens that no text reaches."""
    model = json.loads(MODEL.read_text())
    vocabulary = model["model"]["vocab"]
    vocabulary |= {f"unused{i}": i for i in range(len(vocabulary), symbols)}
    lmprep.write({"wide.json": json.dumps(model), "in": as_jsonl(PROSE[:3])})
    return f"{RUN} in --tokenizer-model wide.json"


@LAUNCHES
def test_a_text_file_is_one_document(lmprep, launch):
    assert any("\r\n" in text for text in PROSE)
    lmprep.write({f"books/{n:02}.txt": text for n, text in enumerate(PROSE)})
    lmprep(f"{launch} {RUN} 'books/*' --input-format text --line-ends lf --chunk-bytes 16")
    assert read_texts(lmprep.folder / TRAIN) == [IDS[text] for text in PROSE if text]


@LAUNCHES
def test_a_text_file_is_read_as_python_reads_it_however_it_is_stored(lmprep, launch):
    texts = ["one\r\ntwo\rthree\n\n" * 300, "", "\n", "no end", "é\n語\n"]
    lmprep.write(
        {
            "a": "\ufeff" + texts[0],
            "b": texts[1],
            "c": texts[2],
            "d.gz": gzip.compress(b"no ") + gzip.compress(b"end"),
            "e": texts[4].encode("utf-16"),
            "in": as_jsonl([text.replace("\r\n", "\n").replace("\r", "\n") for text in texts if text]),
        }
    )
    lmprep(f"{RUN} in --append-eod --output-prefix records/p")
    lmprep(f"{launch} {RUN} a b c d.gz e --input-format text --append-eod --chunk-bytes 100")
    assert lmprep.files() == lmprep.files("records")


def test_a_text_file_with_a_bad_line_is_refused_or_skipped_whole(lmprep):
    lmprep.write({"a": b"fine\nbad \xff\nfine\n", "b": PROSE[0]})
    lmprep.fails(f"{RUN} a b --input-format text", "a:2: error: invalid UTF-8")
    lmprep.fails(f"{RUN} b --input-format text --max-record-bytes 10", "b:1", "--max-record-bytes")
    lmprep.fails(f"{RUN} b --input-format text --json-keys body", "no meaning", status=2)
    assert "skipped 1" in lmprep(f"{RUN} a b --input-format text --errors skip").stderr
    assert read_texts(lmprep.folder / TRAIN) == [IDS[PROSE[0]]]


@LAUNCHES
@pytest.mark.parametrize(("symbols", "dtype"), [(65536, "uint16"), (0, "int32")])
def test_dtype_decides_the_width_of_ids(lmprep, launch, symbols, dtype):
    lmprep(f"{launch} {with_symbols(lmprep, symbols)} --dtype {dtype}")
    documents = [[IDS[text]] for text in PROSE[:3]]
    assert lmprep.files() == megatron_files("p_text_document", documents, wide=dtype == "int32")
    assert lmprep("decode out").stdout == as_jsonl(PROSE[:3])


def test_dtype_never_cuts_an_id(lmprep):
    lmprep.fails(f"{with_symbols(lmprep, 65537)} --dtype uint16", "65537", status=2)
    lmprep.fails(f"{RUN} in --format nanogpt --dtype int32", "nanoGPT", status=2)
    lmprep.fails(f"{RUN} in --dtype uint8", "uint16", status=2)
    assert not lmprep.files()


def test_dtype_widens_a_flat_file(lmprep):
    lmprep(f"{with_symbols(lmprep, 0)} --format datatrove --dtype int32")
    ids = array("I", [i for text in PROSE[:3] for i in [*IDS[text], 0]])
    assert lmprep.files()["p_train_00000_unshuffled.ds"] == ids.tobytes()
    assert b"|4\n" in lmprep.files()["p_train_00000_unshuffled.ds.metadata"]


@pytest.mark.parametrize("flag", ["--dtype int32", "--hold-out-by record", "--input-format lines"])
def test_a_job_is_not_resumed_with_another_choice(lmprep, flag):
    lmprep.write({"in": as_jsonl(PROSE)})
    job = f"{RUN} in --valid-fraction 0.5"
    lmprep(f"cluster --shards 2 --stage encode --shard 0 {job}")
    lmprep.fails(f"cluster --shards 2 --local {job} {flag}", flag.split()[0], "--restart")


def decoded(lmprep, prefix):
    return [json.loads(line)["text"] for line in lmprep(f"decode {prefix}").stdout.splitlines()]


def test_copies_under_a_later_key_are_not_split(lmprep):
    records = [{"title": f"t{n % 70}", "text": f"text number {n % 30}"} for n in range(120)]
    lmprep.write({"in": "\n".join(map(json.dumps, records))})
    job = f"{RUN} in --valid-fraction 0.3 --overwrite --json-keys"
    refused = lmprep.run(f"{job} title text")
    assert refused.returncode == 1
    assert "name the main text's key first" in refused.stderr
    lmprep(f"{job} title text --hold-out-by record")
    lmprep(f"{job} text title")
    assert not set(decoded(lmprep, TRAIN)) & set(decoded(lmprep, HELD_OUT))


@LAUNCHES
def test_copies_of_a_text_are_held_out_together(lmprep, launch):
    texts = [f"é number {n}" for n in range(60)] * 2
    records = [json.dumps({"id": n, "text": text}, ensure_ascii=n < 60) for n, text in enumerate(texts)]
    lmprep.write({"in": "\n".join(records)})
    job = f"{launch} {RUN} in --valid-fraction 0.25 --seed 3 --overwrite"
    lmprep(f"{job} --hold-out-by record")
    assert set(decoded(lmprep, TRAIN)) & set(decoded(lmprep, HELD_OUT))
    lmprep(job)
    held = [text for text in texts if xxhash.xxh3_64_intdigest(text.encode() + b"\xff", 3) < 2**62]
    assert decoded(lmprep, HELD_OUT) == held
    assert decoded(lmprep, TRAIN) == [text for text in texts if text not in held]


def test_the_first_key_decides_for_all_of_a_record(lmprep):
    records = [{"text": f"text {n % 20}", "title": f"title {n % 20} {n}"} for n in range(60)]
    lmprep.write({"in": "\n".join(map(json.dumps, records))})
    lmprep(f"{RUN} in --json-keys text title --valid-fraction 0.5")
    held = set(decoded(lmprep, HELD_OUT))
    assert held and not held & set(decoded(lmprep, TRAIN))
    assert decoded(lmprep, "out/p_valid_title_document") == [r["title"] for r in records if r["text"] in held]
