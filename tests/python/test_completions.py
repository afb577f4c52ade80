"""tokenize --prompt-key --completion-key, and the mask in each format. chats/oracle.py recorded TRL's."""

import json
from pathlib import Path

import lmprep
import pytest
from chats.samples import SMALL_MODELS, digest_of, random_pairs, write_records, write_tokenizer
from pyarrow import parquet
from support import ROOT

RECORDED = json.loads((ROOT / "tests/chats/recorded.json").read_text())
PAIRS = random_pairs(1, 200)
FLAGS = "--tokenizer-model model --prompt-key prompt --completion-key completion"
PREFIX = "out/x_completion_document"


@pytest.fixture(autouse=True)
def inputs(in_own_folder):
    write_tokenizer("model")
    write_records("in.jsonl", PAIRS)


def run(**options):
    usual = {"input": "in.jsonl", "tokenizer_model": "model", "output_prefix": "out/x"}
    return lmprep.tokenize(prompt_key="prompt", completion_key="completion", **usual | options)


def read(prefixes=PREFIX):
    dataset = lmprep.Dataset(prefixes)
    return [(dataset[i].tolist(), dataset.mask(i).tolist()) for i in range(len(dataset))]


@pytest.mark.parametrize("name", SMALL_MODELS)
def test_ids_and_masks_are_those_of_trl(name):
    run(tokenizer_model=write_tokenizer(name, name))
    assert digest_of(read()) == RECORDED[name]["completions"]


@pytest.mark.parametrize("flags", ["", "--append-eod", "--format datatrove"])
def test_a_token_across_the_seam_is_trained_and_there_is_one_eos(tool, flags):
    write_records("in.jsonl", [{"prompt": "in ", "completion": end} for end in ("the", "the</s>", "")])
    prefix = tool(f"tokenize --input in.jsonl {FLAGS} {flags} --output-prefix out/x").stdout.split(":")[0]
    lines = tool(f"decode {prefix}").stdout.splitlines()
    assert [json.loads(line)["text"] for line in lines] == ["in⟦ the</s>⟧", "in⟦ the</s>⟧", "in ⟦</s>⟧"]


@pytest.mark.parametrize(
    ("name", "by_trl"),  # of TRL 1.21
    [
        (
            "roberta",
            [
                ([0, 307, 486, 2], [0, 0, 1, 1]),
                ([0, 307, 486, 2, 2], [0, 0, 1, 1, 1]),
                ([0, 307, 2], [0, 1, 1]),
            ],
        ),
        (
            "mistral",
            [
                ([1, 116, 279, 2], [0, 0, 1, 1]),
                ([1, 82, 116, 279, 2], [0, 0, 0, 1, 1]),
                ([1, 116, 2], [0, 1, 1]),
            ],
        ),
    ],
)
@pytest.mark.parametrize("add_bos", [False, True])
def test_a_prompt_that_begins_with_the_bos_gets_no_second(name, by_trl, add_bos):
    pairs = [("<s>in", " the"), ("in", " the"), ("", "<s>in")]
    write_records("in.jsonl", [{"prompt": prompt, "completion": completion} for prompt, completion in pairs])
    run(tokenizer_model=write_tokenizer(name, name), add_bos=add_bos)
    assert read() == by_trl


@pytest.mark.parametrize("name", ["fallback.model", "tekken.json"])
def test_a_spelled_bos_and_eos_are_the_tokens_where_special_strings_are_text(name):
    model = ROOT / "tests/subwords/models" / name
    pairs = [("<s>in", " the</s>"), ("in", " the")]
    write_records("in.jsonl", [{"prompt": prompt, "completion": completion} for prompt, completion in pairs])
    run(tokenizer_model=model, add_bos=True)
    spelled, plain = read()
    assert spelled == plain and (plain[0][0], plain[0][-1]) == (1, 2)
    run(tokenizer_model=model, add_bos=True, special_strings="text", overwrite=True)
    assert len(read()[0][0]) > len(plain[0])


@pytest.mark.parametrize(("family", "suffix"), [("datatrove", ".ds.loss"), ("olmo", ".mask")])
def test_flat_formats_have_a_byte_for_each_token(family, suffix):
    run()
    prefixes = run(format=family, output_prefix="flat/x", shard_tokens=1000).datasets[0].prefixes
    assert len(prefixes) > 1
    assert (
        b"".join(Path(prefix + suffix).read_bytes() for prefix in prefixes)
        == Path(f"{PREFIX}.mask").read_bytes()
    )
    assert digest_of(read(prefixes)) == RECORDED["gpt2"]["completions"]
    assert not any(verdict.fault for verdict in lmprep.verify("flat"))


def test_parquet_has_labels(arrow_module, tool):
    run()
    prefixes = run(format="parquet", output_prefix="table/", shard_tokens=1000).datasets[0].prefixes
    rows = [row for prefix in prefixes for row in parquet.read_table(f"{prefix}.parquet").to_pylist()]
    assert rows == [
        {
            "input_ids": ids,
            "attention_mask": [1] * len(ids),
            "labels": [i if trained else -100 for i, trained in zip(ids, mask, strict=True)],
        }
        for ids, mask in read()
    ]
    assert sum(p.trained_tokens for p in lmprep.inspect("table")) == sum(sum(mask) for _, mask in read())
    assert not any(verdict.fault for verdict in lmprep.verify("table"))
    assert tool("decode table/train").stdout == tool(f"decode {PREFIX}").stdout


def test_masks_stay_with_their_ids_over_files_workers_and_held_out_rows():
    run()
    for number in range(4):
        write_records(f"part{number}.jsonl", PAIRS * 40)
    report = run(input="part*.jsonl", output_prefix="many/x", workers=4, valid_fraction=0.3)
    train, valid = (read(dataset.prefixes) for dataset in report.datasets)
    assert valid and sorted(train + valid) == sorted(read() * 160)


@pytest.mark.parametrize(
    ("early", "flags"),
    [("", ""), ("--keep-shards", ""), ("", "--format datatrove"), ("", "--format olmo --shard-tokens 999")],
)
def test_a_cluster_gives_the_same_rows(tool, early, flags):
    tool(
        f"cluster --shards 3 --local {early} tokenize --input in.jsonl {FLAGS} {flags} --output-prefix out/x"
    )
    prefixes = [verdict.prefix for verdict in lmprep.verify("out") if verdict.fault is None]
    assert digest_of(read(prefixes)) == RECORDED["gpt2"]["completions"]


@pytest.mark.parametrize(
    ("record", "complaint"),
    [
        ({"prompt": "a"}, "no key 'completion'; choose with --prompt-key"),
        ({"prompt": ["a", "b"], "completion": "c"}, "'prompt' must be one string"),
        ({"prompt": "a", "completion": [{"role": "assistant"}]}, "lmprep-chats"),
    ],
)
def test_a_bad_record_is_named_or_skipped(tool, record, complaint):
    write_records("in.jsonl", [PAIRS[0], record])
    command = f"tokenize --input in.jsonl {FLAGS} --output-prefix out/x"
    tool.fails(command, "in.jsonl:2", complaint)
    assert "Skipped 1" in tool(f"{command} --errors skip").stdout


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--tokenizer-model model --prompt-key prompt", "go together"),
        (f"{FLAGS} --json-keys prompt", "--json-keys has no meaning"),
        (f"{FLAGS} --format nanogpt", "cannot hold a loss mask"),
    ],
)
def test_flags_that_would_lose_the_mask_are_refused(tool, flags, complaint):
    tool.fails(f"tokenize --input in.jsonl {flags} --output-prefix out/x", complaint, status=2)


def test_the_stored_sample_opens():
    stored = ROOT / "tests/stored/0.2/masks"
    for prefix in "x_completion_document", "x_train-00000":
        assert digest_of(read(stored / prefix)) == RECORDED["gpt2"]["completions"]
    assert [verdict.digests_checked and not verdict.fault for verdict in lmprep.verify(stored)] == [True] * 2


def test_decode_shows_the_eos_that_sentencepiece_would_drop(tool):
    write_records("in.jsonl", [{"prompt": "in", "completion": " the"}])
    run(tokenizer_model=ROOT / "tests/subwords/models/unigram.model")
    assert tool(f"decode {PREFIX}").stdout == '{"text": "in⟦ the</s>⟧"}\n'
