"""tokenize_chats and its command. chats/oracle.py recorded the expected ids and masks."""

import gzip
import json
import os
import pty
import re
import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import lmprep
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chats.samples import (
    CHATML,
    GLUED,
    MARKED_CHATML,
    SMALL_MODELS,
    chat_of,
    digest_of,
    random_chats,
    write_records,
    write_tokenizer,
)
from support import ROOT

RECORDED = json.loads((ROOT / "tests/chats/recorded.json").read_text())
PREFIX = "out/x_messages_document"
CHAT = chat_of("Hi", "Hello", "Why?", "So.")
CHATS = random_chats(1, 200)
RECORDS = [{"messages": chat} for chat in CHATS]

quiet = pytest.mark.filterwarnings("ignore::lmprep.DataWarning")
pytestmark = pytest.mark.filterwarnings("ignore:.*is never trained on:lmprep.DataWarning")


@pytest.fixture(autouse=True)
def model(in_own_folder):
    write_tokenizer("model", chat_template=CHATML)


def run(records=None, **options):
    if records is not None:
        write_records("in.jsonl", records)
        options["input"] = "in.jsonl"
    usual = {"tokenizer_model": "model", "output_prefix": "out/x", "overwrite": True}
    return lmprep.tokenize_chats(**usual | options)


def read(prefix=PREFIX):
    dataset = lmprep.Dataset(prefix)
    return [(dataset[i].tolist(), dataset.mask(i).tolist()) for i in range(len(dataset))]


def decoded(tool, prefix=PREFIX):
    return [json.loads(line)["text"] for line in tool(f"decode {prefix}").stdout.splitlines()]


@quiet
@pytest.mark.parametrize("name", SMALL_MODELS)
@pytest.mark.parametrize(
    ("template", "case"), [(MARKED_CHATML, "chatml"), (CHATML, "chatml"), (GLUED, "glued")], ids=[1, 2, 3]
)
def test_ids_and_masks_are_those_of_transformers(name, template, case):
    run(RECORDS, tokenizer_model=write_tokenizer(name, name), chat_template=template)
    assert digest_of(read()) == RECORDED[name][case]


def test_without_blocks_the_content_and_its_end_of_turn_are_trained(tool):
    run([{"messages": chat_of("Hello", "Hello", "assistant", " user\n")}])
    assert decoded(tool) == [
        "<|im_start|>user\nHello<|im_end|>\n<|im_start|>assistant\n⟦Hello<|im_end|>⟧\n"
        "<|im_start|>user\nassistant<|im_end|>\n<|im_start|>assistant\n⟦ user\n<|im_end|>⟧\n"
    ]


@pytest.mark.parametrize(
    ("content", "expected"), [("m.content", "⟦\nb</s>⟧"), ("m.content | trim", "⟦b</s>⟧")]
)
def test_a_newline_of_the_header_is_not_taken_for_the_contents(tool, content, expected):
    template = "{% for m in messages %}{{ m.role }}\n{{ " + content + " }}</s>{% endfor %}"
    run([{"messages": chat_of("a", "\nb")}], chat_template=template)
    assert decoded(tool) == ["user\na</s>assistant\n" + expected]


def test_a_template_may_print_a_turn_differently_once_another_follows(tool):
    template = (
        "{% for m in messages %}[{{ m.role }}]"
        "{{ (m.content if loop.last else m.content.split('</think>')[-1]) | trim }}</s>{% endfor %}"
    )
    run(
        [{"messages": chat_of("a", "<think>b</think> c", "d", "<think>e</think> f ")}], chat_template=template
    )
    assert decoded(tool) == ["[user]a</s>[assistant]⟦c</s>⟧[user]d</s>[assistant]⟦<think>e</think> f</s>⟧"]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("{{ m.content }}{{ m.content }}</s>", "twice"),
        ("{{ m.role }}: {{ m.content }}\n", "with no token"),
        ("{{ m.role }}</s>", "leaves out a message"),
    ],
)
def test_a_template_whose_turns_do_not_show_is_refused(body, reason):
    with pytest.raises(lmprep.UsageError, match=f"{reason}.*generation"):
        run([{"messages": CHAT}], chat_template="{% for m in messages %}" + body + "{% endfor %}")
    assert not list(Path().glob("out/x*"))


def test_each_row_is_checked_too():
    template = "{% for m in messages %}{{ '!' if m.content == 'odd' }}{{ m.content }}</s>{% endfor %}"
    with pytest.raises(lmprep.DataError, match="in.jsonl:2: .*prints something else"):
        run([{"messages": CHAT}, {"messages": chat_of("a", "odd")}], chat_template=template)


@pytest.mark.parametrize("add_bos", [False, True])
@pytest.mark.parametrize("start", ["", "{{ bos_token }}"])
def test_there_is_never_a_second_bos(tool, start, add_bos):
    folder = write_tokenizer("llama3", "llama3", bos_token="<|begin|>")
    run([{"messages": CHAT[:2]}], tokenizer_model=folder, chat_template=start + CHATML, add_bos=add_bos)
    text = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n⟦Hello<|im_end|>⟧\n"
    assert decoded(tool) == ["<|begin|>" * bool(start or add_bos) + text]


def test_doubtful_rows_are_kept_and_counted():
    odd_role = [{"role": "narrator", "content": "a"}, *CHAT]
    chats = [CHAT, CHAT[:1], chat_of("a<|im_end|>", "b</s>"), CHAT[:1], odd_role]
    folder = write_tokenizer("other", chat_template=CHATML, eos_token="<|im_end|>")
    with pytest.warns(lmprep.DataWarning):
        report = run([{"messages": chat} for chat in chats], tokenizer_model=folder)
    assert [warning.text.split(";")[0] for warning in report.warnings] == [
        "2 rows have nothing to train on",
        "1 row spells a special token inside a message",
        "1 row has an unusual role, such as 'narrator'",
    ]
    assert [any(mask) for _, mask in read()] == [True, False, True, False, True]


def as_sharegpt(chat):
    names = {"user": "human", "assistant": "gpt", "system": "system"}
    return [{"from": names[message["role"]], "value": message["content"]} for message in chat]


def test_every_form_of_text_gives_the_same_rows():
    Path("a.gz").write_bytes(gzip.compress("".join(json.dumps(r) + "\n" for r in RECORDS[:90]).encode()))
    write_records("b.jsonl", RECORDS[90:])
    for records, options in [
        ([{"conversations": as_sharegpt(chat)} for chat in CHATS], {}),
        ([{"messages": json.dumps(chat)} for chat in CHATS], {}),
        (None, {"input": ["a.gz", "b.jsonl"], "workers": 2}),
        (None, {"texts": iter(CHATS)}),
        (None, {"texts": RECORDS}),
    ]:
        run(records, **options)
        assert digest_of(read()) == RECORDED["gpt2"]["chatml"]
    run([{"a": {"b": chat}} for chat in CHATS], messages_key="a.b")
    assert digest_of(read("out/x_a.b_document")) == RECORDED["gpt2"]["chatml"]


def test_a_json_array_gives_the_same_rows():
    Path("in.json").write_text(json.dumps(RECORDS, indent=4))
    run(input="in.json")
    assert digest_of(read()) == RECORDED["gpt2"]["chatml"]


@pytest.mark.parametrize("header", ["ask,answer\n", ""])
def test_a_csv_gives_prompts_and_completions(arrow_module, header):
    run([{"1": 'Say "hi",\nplease.', "2": "007"}], prompt_key="1", completion_key="2")
    prompt, completion = ("ask", "answer") if header else "12"
    Path("in.csv").write_text(header + '"Say ""hi"",\nplease.",007\n')
    run(input="in.csv", prompt_key=prompt, completion_key=completion, output_prefix="csv/x")
    assert read(f"csv/x_{completion}_document") == read("out/x_2_document")


def test_tables_give_the_same_rows(arrow_module, tool):
    table = pa.Table.from_pylist([{"id": 1, **record} for record in RECORDS])
    pq.write_table(table, "in.parquet", row_group_size=30)
    for options in {"input": "in.parquet"}, {"texts": pa.concat_tables([table[:7], table[7:]])}:
        run(**options)
        assert digest_of(read()) == RECORDED["gpt2"]["chatml"]
    with pytest.raises(lmprep.DataError, match="no column 'talk'; choose with messages_key among 'id'"):
        run(input="in.parquet", messages_key="talk")
    tool.fails("tokenize --input in.parquet --tokenizer-model model --output-prefix y", "lmprep-chats")


@pytest.mark.parametrize("store_schema", [True, False])
def test_messages_of_the_json_type_give_the_same_rows(arrow_module, store_schema):
    run(RECORDS)
    expected = read()
    messages = pa.array([[json.dumps(message) for message in chat] for chat in CHATS])
    contents = pa.array([[m | {"content": json.dumps(m["content"])} for m in chat] for chat in CHATS])
    for key, column in [
        ("messages", messages.cast(pa.list_(pa.json_()))),
        ("messages", contents.cast(pa.list_(pa.struct({"role": pa.string(), "content": pa.json_()})))),
        ("messages", pa.array(map(json.dumps, CHATS), pa.json_())),
        ("row.messages", pa.array(map(json.dumps, RECORDS), pa.json_())),
    ]:
        pq.write_table(pa.table({key.partition(".")[0]: column}), "in.parquet", store_schema=store_schema)
        run(input="in.parquet", messages_key=key)
        assert read(f"out/x_{key}_document") == expected


@pytest.mark.parametrize("value", [datetime(2024, 5, 6, 7, 8), date(2024, 5, 6), Decimal("1.5")], ids=str)
def test_a_value_without_a_json_form_matters_only_if_the_template_uses_it(value):
    run([{"messages": CHAT}])
    expected = read()
    chat = [message | {"sent": value} for message in CHAT]
    kind = pa.array([chat]).type.value_type
    for lists in pa.list_(kind), pa.list_view(kind):
        run(texts=pa.table({"messages": pa.array([chat], lists)}))
        assert read() == expected
    for use in "{{ M.sent }}", "{{ M.sent.year }}", "{{ 1 if M.sent }}", "{{ M }}":
        template = "{% if 'sent' in M %}USE{% endif %}".replace("USE", use).replace("M", "messages[0]")
        with pytest.raises(lmprep.DataError, match="cast it to a string"):
            run(texts=pa.table({"messages": [chat]}), chat_template=template + CHATML)


def test_a_table_keeps_the_types_of_nested_values(tool):
    tools = [{"n": -3, "x": 2.0, "on": True, "all": [1, None], "s": '"\\\n\x01é'}, {"other": "b"}]
    template = "{{ tools | tojson }}"
    run(texts=pa.Table.from_pylist([{"messages": CHAT, "tools": tools}]), chat_template=template + CHATML)
    assert decoded(tool)[0].startswith(json.dumps(tools, ensure_ascii=False))


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("{", "invalid JSON"),
        ("[", "JSON array"),
        ('{"text": "a"}', "nothing under 'messages'"),
        ('{"messages": []}', "must be a list of messages"),
        ('{"messages": [{"role": "user"}]}', "message 1 needs a string"),
        ('{"messages": [{"role": "user", "content": "\\udc00"}]}', "lone surrogate"),
        ('{"a": ' + "[" * 100000, "nested too deeply"),
    ],
    ids=range(7),
)
def test_a_bad_record_is_named_or_skipped(line, complaint):
    good = json.dumps({"messages": CHAT})
    Path("in.jsonl").write_text(f"{good}\n\n{line}\n{good}\n")
    with pytest.raises(lmprep.DataError, match=f"in.jsonl:3: .*{complaint}"):
        run(input="in.jsonl")
    with pytest.warns(lmprep.DataWarning, match="in.jsonl:3: skipped 1"):
        assert run(input="in.jsonl", errors="skip").datasets[0].documents == 2


@pytest.mark.parametrize(
    "attempt",
    [
        "messages.__class__.__mro__",
        "namespace().__class__.__mro__",
        "messages.append(1)",
        "messages[0].pop('role')",
        "raise_exception('\x1b')",
        "1 // 0",
    ],
)
def test_a_template_stays_in_its_sandbox(attempt):
    with pytest.raises(lmprep.DataError, match="the chat template refuses") as caught:
        run([{"messages": CHAT}], chat_template="{% generation %}{{ " + attempt + " }}{% endgeneration %}")
    assert "\x1b" not in str(caught.value)


def test_a_template_comes_from_the_folder_a_file_or_a_name(tool):
    def saying(word):
        return word + CHATML

    named = [{"name": name, "template": saying(name)} for name in ("default", "other")]
    write_tokenizer("model", chat_template=named)
    Path("mine.jinja").write_text(saying("mine"))
    for choice, word in [(None, "default"), ("other", "other"), ("mine.jinja", "mine")]:
        run([{"messages": CHAT}], chat_template=choice)
        assert decoded(tool)[0].startswith(f"{word}<|im_start|>")
    Path("model/chat_template.jinja").write_text(saying("file"))
    run([{"messages": CHAT}])
    assert decoded(tool)[0].startswith("file<|im_start|>")
    with pytest.raises(lmprep.UsageError, match="no default chat template; give one with chat_template"):
        run([{"messages": CHAT}], tokenizer_model=write_tokenizer("bare"))


def test_of_a_prompt_and_a_completion_only_the_completion_is_trained(tool):
    run([{"p": CHAT[:3], "c": CHAT[3:]}], prompt_key="p", completion_key="c")
    (text,) = decoded(tool, "out/x_c_document")
    assert text.count("⟦") == 1 and text.endswith("assistant\n⟦So.<|im_end|>\n⟧")


def test_merging_warns_of_two_templates():
    run(RECORDS, output_prefix="a")
    run(RECORDS, output_prefix="b", chat_template=MARKED_CHATML)
    with pytest.warns(lmprep.DataWarning, match="another chat template"):
        lmprep.merge(["a_messages_document", "b_messages_document"], output="both")


def test_olmos_documents_are_whole_chats():
    run(RECORDS)
    with pytest.warns(lmprep.DataWarning, match="200 row.* none at it"):
        report = run(RECORDS, format="olmo", eod_token="<|im_end|>", output_prefix="olmo/x")
    assert read(report.datasets[0].prefixes) == read()


def test_a_long_chat_without_special_tokens_is_masked_to_its_end(tool):
    template = "{% for m in messages %}\nQ:{% generation %} {{ m.content }}{% endgeneration %}{% endfor %}"
    run([{"messages": [{"role": "assistant", "content": "the sky is blue"}] * 5000}], chat_template=template)
    assert decoded(tool) == ["Q:⟦ the sky is blue⟧" * 5000]


def test_an_exception_among_the_texts_publishes_nothing():
    def chats():
        yield from CHATS
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        run(texts=chats())
    assert not list(Path().glob("out/x*"))


def test_the_command_to_which_tokenize_points(tool):
    write_records("in.jsonl", RECORDS)
    flags = ["--input", "in.jsonl", "--tokenizer-model", "model", "--output-prefix", "out/x"]
    tool.fails(["tokenize", *flags], "lmprep-chats")
    tool.fails(["chats", *flags], "lmprep-chats --help", status=2)
    tool.fails(["tokenize", *flags, "--json-keys", "messages"], "lmprep-chats")
    command = [sys.executable, "-m", "lmprep.chats", *flags, "--workers", "2"]
    assert "200 chats" in subprocess.check_output(command, text=True)
    assert digest_of(read()) == RECORDED["gpt2"]["chatml"]
    again = subprocess.run(command, text=True, capture_output=True)
    assert again.returncode == 1 and "--overwrite" in again.stderr and "Traceback" not in again.stderr


def test_the_commands_help_describes_each_flag():
    text = subprocess.check_output([sys.executable, "-m", "lmprep.chats", "--help"], text=True)
    entries = re.split(r"^  (?=--)", text, flags=re.MULTILINE)[1:]
    assert {"--ignore", "--special-strings", "--workers", "--format"} <= {
        entry.split()[0] for entry in entries
    }
    assert all(re.search(r"\s\s[A-Z]", entry) for entry in entries)


def test_only_chats_need_jinja():
    code = "import sys; sys.modules['jinja2'] = None; import lmprep; lmprep.tokenize_chats(input='a')"
    assert (
        "pip install jinja2"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


@pytest.mark.parametrize(("no_color", "begin", "end"), [("", "\x1b[32m⟦", "⟧\x1b[0m"), ("1", "⟦", "⟧")])
def test_decode_has_colour_only_on_a_terminal_and_no_text_can_forge_a_mark(tool, no_color, begin, end):
    run([{"messages": chat_of("⟦\x1b[31m", "b")}])
    assert "\x1b" not in tool(f"decode {PREFIX}").stdout
    ours, theirs = pty.openpty()
    tool(f"decode {PREFIX}", stdout=theirs, env={"NO_COLOR": no_color})
    shown = os.read(ours, 4096).decode()
    os.close(ours)
    os.close(theirs)
    assert f"assistant\\n{begin}b<|im_end|>{end}\\n" in shown
    assert "\\u27e6\\u001b[31m" in shown


def test_a_rank_file_finds_the_special_tokens_that_a_template_spells():
    model = {"tokenizer_model": ROOT / "tests/subwords/models/o200k.tiktoken", "tiktoken_pattern": "o200k"}
    specials = ["<|endoftext|>=5000", "<|im_start|>=5001", "<|im_end|>=5002"]
    run([{"messages": CHAT[:2]}], chat_template=CHATML, tiktoken_special_tokens=specials, **model)
    [(ids, mask)] = read()
    assert [(i, trained) for i, trained in zip(ids, mask, strict=True) if i >= 5000] == [
        (5001, 0),
        (5002, 0),
        (5001, 0),
        (5002, 1),
    ]


@quiet
def test_what_opens_the_reasoning_and_what_stops_the_sampling_are_trained(tool):
    template = (
        "{% for m in messages %}<|im_start|>{{ m.role }}:"
        "{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}"
        "{{ m.content }}<|im_end|>{{ '<|stop|>' if m.role == 'assistant' }}{% endfor %}"
        "{{ '<|im_start|>assistant:' if add_generation_prompt }}"
    )
    chat = [CHAT[0], CHAT[1] | {"reasoning_content": "Hm"}]
    folder = write_tokenizer("other", eos_token="<|endoftext|>")
    run([{"messages": chat}], chat_template=template, tokenizer_model=folder)
    assert decoded(tool)[0].endswith("assistant:⟦<think>Hm</think>Hello<|im_end|><|stop|>⟧")
