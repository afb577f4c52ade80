"""The first step: any form of a record becomes one chat, spelled as its template needs."""

import json

import lmprep
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chats.shapes import call, parts, say
from chats.showing import CALLS, WITH_CALLS, chatml, refuses, run, show

pytestmark = pytest.mark.usefixtures("in_own_folder")

ASK, ANSWER = say("user", "Q"), say("assistant", "A")
PLAIN = "[user: Q][assistant: ⟦A]⟧"
CALLING = say("assistant", "", tool_calls=[call("tide", {"port": "Brést"})])
CALLED = '[user: Q][assistant: ⟦CALL tide {"port": "Brést"}]⟧'
SIDES = {"prompt_key": "p", "completion_key": "c"}


def sharegpt(*turns, **more):
    return {"conversations": [{"from": who, "value": text} for who, text in turns]} | more


CALL_SPELLINGS = [
    CALLING,
    say("assistant", None, tool_calls=[call("tide", '{"port":"Br\\u00e9st"}')]),
    {"role": "assistant", "tool_calls": [{"name": "tide", "arguments": {"port": "Brést"}}]},
    {
        "role": "assistant",
        "tool_calls": json.dumps([call("tide", json.dumps(json.dumps({"port": "Brést"})))]),
    },
    {
        "role": "assistant",
        "content": None,
        "function_call": {"name": "tide", "arguments": '{"port": "Brést"}'},
    },
    {"from": "function_call", "value": '{"name": "tide", "arguments": {"port": "Brést"}}'},
    {"from": "function_call", "value": '[{"name": "tide", "arguments": "{\\"port\\": \\"Brést\\"}"}]'},
]
BY_KEY = '{% for k, v in c.function.arguments.items() %}{"{{ k }}": {{ v | tojson }}}{% endfor %}'
CALL_TEMPLATES = [
    "{{ m.content }}" + CALLS,
    "{{ m.content.lstrip() }}" + CALLS.replace("{{ c.function.arguments | tojson }}", BY_KEY),
    "{{ m.content }}" + CALLS.replace(" | tojson", ""),
    "{{ m.content }}" + CALLS.replace("c.function.arguments | tojson", "'' + c.function.arguments"),
    "{% if m.content is none %}" + CALLS + "{% else %}{{ m.content }}{% endif %}",
    "{% if 'content' in m %}{{ m.content }}{% else %}" + CALLS + "{% endif %}",
    "{{ m.content }}" + CALLS.replace("c.function", "c"),
]


@pytest.mark.parametrize("body", CALL_TEMPLATES, ids=range(len(CALL_TEMPLATES)))
def test_every_spelling_of_a_call_suits_every_template(body):
    for calling in CALL_SPELLINGS:
        assert show(chatml(body), [ASK, calling]) == CALLED


def test_arguments_that_are_no_json_need_a_template_that_prints_a_string():
    chat = [ASK, say("assistant", "", tool_calls=[call("run", "ls -l")])]
    assert show(chatml(CALL_TEMPLATES[2]), chat).endswith("⟦CALL run ls -l]⟧")
    refuses("arguments of the tool call 'run' are no JSON", WITH_CALLS, chat)
    assert show(WITH_CALLS, [ASK, say("assistant", "", tool_calls=[call("f", "")])]).endswith("⟦CALL f {}]⟧")


@pytest.mark.parametrize("calls", [[], None, "[]"])
def test_no_calls_are_no_key(calls):
    template = chatml("{{ 'CALL' if 'tool_calls' in m }}{{ m.content }}")
    assert show(template, [ASK, ANSWER | {"tool_calls": calls}]) == PLAIN


@pytest.mark.parametrize("value", [{"at": "6:10"}, {"n": 3}, ["a", {"b": None}], 0, 2.5, True, False, [], {}])
@pytest.mark.parametrize(
    "result",
    ["m.content", "m.content or ''", "m.content | tojson", "m.content.strip()", "m.content | string"],
)
def test_a_result_of_any_type_is_printed_as_json(result, value):
    template = chatml(
        "{% if m.role == 'tool' %}{{ " + result + " }}{% else %}{{ m.content }}" + CALLS + "{% endif %}"
    )
    text = show(template, [ASK, CALLING, say("tool", value), ANSWER])
    assert text == f"{CALLED}[tool: {json.dumps(value)}][assistant: ⟦A]⟧"


def test_calls_get_the_ids_and_results_the_names_that_a_template_needs():
    body = (
        "{{ m.content }}{% for c in m.tool_calls or [] %}{{ raise_exception('id') if c.id | length != 9 }}"
        "{{ c.function | tojson }}#{{ c.id }}{% endfor %}"
        "{{ '@' + m.name + '#' + m.tool_call_id if m.role == 'tool' }}"
    )
    calls = json.dumps([{"name": name, "arguments": {}} for name in ("one", "two")])
    record = sharegpt(("human", "Q"), ("function_call", calls), ("observation", "1"), ("observation", "2"))
    first, second, first_again, second_again = (
        piece[:9] for piece in show(chatml(body), record).split("#")[1:]
    )
    assert first == first_again != second == second_again
    assert "1@one#" in show(chatml(body), record)


@pytest.mark.parametrize(
    "body",
    [
        "{{ m.content }}",
        "{{ m.content | trim }}",
        "{{ m.content if m.content is string }}",
        "{{ m.content[0].text }}",
        "{% for part in m.content %}{{ part.text }}{% endfor %}",
    ],
)
def test_strings_and_parts_suit_every_template(body):
    for question in (
        "Q?",
        parts("Q?"),
        parts("Q", "?"),
        [{"type": "input_text", "text": "Q?", "image_url": None}],
    ):
        assert show(chatml(body), [say("user", question), ANSWER]) == "[user: Q?][assistant: ⟦A]⟧"


def test_a_template_that_takes_parts_joins_them_itself():
    template = chatml(
        "{{ m.content if m.content is string else m.content | map(attribute='text') | join('+') }}"
    )
    assert show(template, [say("user", parts("a", "b")), ANSWER]).startswith("[user: a+b]")


def test_reasoning_reaches_the_key_that_the_template_reads():
    thinking = [{"type": "thinking", "thinking": "R"}, *parts("A")]
    for key in "thinking", "reasoning", "reasoning_content":
        template = chatml("{{ m." + key + " }}|{{ m.content.split('</think>')[-1] }}")
        for answer in (
            ANSWER | {"reasoning": "R"},
            say("assistant", thinking),
            say("assistant", "<think>R</think>A"),
        ):
            assert show(template, [ASK, answer]).endswith("⟦R|A]⟧")


def test_a_developer_becomes_the_system_only_if_need_be():
    chat = [say("developer", "S"), ASK, ANSWER]
    assert show(chatml(), chat) == "[developer: S]" + PLAIN
    assert show(chatml(only="m.role != 'developer'"), chat) == "[system: S]" + PLAIN


def test_sharegpts_system_tools_and_calls():
    record = sharegpt(
        ("Human", "Q"),
        ("function_call", '<think>R</think>{"name": "f", "arguments": {}}'),
        ("observation", "6"),
        ("gpt", "A"),
        system="S",
        tools='[{"name": "f"}]',
    )
    assert show("{{ tools | tojson }}" + WITH_CALLS, record) == (
        '[{"type": "function", "function": {"name": "f"}}][system: S][user: Q]'
        "[assistant: ⟦<think>R</think>CALL f {}]⟧[tool: 6][assistant: ⟦A]⟧"
    )
    refuses(
        "message 2 has a tool call with invalid JSON",
        WITH_CALLS,
        sharegpt(("human", "Q"), ("function_call", "{f")),
    )


def test_two_system_prompts_must_agree():
    chat = [say("system", "S"), ASK, ANSWER]
    assert show(chatml(), {"messages": chat, "system": "S"}) == "[system: S]" + PLAIN
    refuses("another text under 'system'; ignore='system'", chatml(), {"messages": chat, "system": "T"})
    assert show(chatml(), {"messages": chat, "system": "T"}, ignore="system") == "[system: S]" + PLAIN


ALPACA = {"instruction": "I", "input": "N", "output": "O", "system": "S", "history": [["Q", "A"]]}


def test_alpacas_form(arrow_module):
    assert show(chatml(), ALPACA) == f"[system: S]{PLAIN}[user: I\nN][assistant: ⟦O]⟧"
    assert show(chatml(), {"instruction": "Q", "input": "", "output": "A", "history": []}) == PLAIN
    assert show(chatml(), {"instruction": "", "input": "Q", "output": "A"}) == PLAIN
    refuses("needs a string under 'output'", chatml(), {"instruction": "Q", "response": "A"})
    expected = lmprep.Dataset(run(chatml(), ALPACA).datasets[0].prefixes)[0].tolist()
    pq.write_table(pa.Table.from_pylist([ALPACA]), "in.parquet")
    lmprep.tokenize_chats(
        input="in.parquet", tokenizer_model="model", chat_template=chatml(), output_prefix="t"
    )
    assert lmprep.Dataset("t_messages_document")[0].tolist() == expected


@pytest.mark.parametrize("prompt", [[ASK], ASK, "Q", json.dumps([ASK])])
@pytest.mark.parametrize("completion", [[ANSWER], {"from": "gpt", "value": "A"}, "A", [ASK, ANSWER]])
def test_a_prompt_or_a_completion_may_be_one_message(prompt, completion):
    assert show(chatml(), {"p": prompt, "c": completion}, **SIDES) == PLAIN


def test_a_side_may_be_a_text_that_looks_like_json():
    assert show(chatml(), {"p": "[1] Q", "c": '{"a": 1}'}, **SIDES) == '[user: [1] Q][assistant: ⟦{"a": 1}]⟧'


def test_alpacas_prompt_keeps_its_input():
    text = show(chatml(), ALPACA | {"chosen": "C"}, prompt_key="instruction", completion_key="chosen")
    assert text == "[system: S][user: Q][assistant: A][user: I\nN][assistant: ⟦C]⟧"


@pytest.mark.parametrize("blocks", [False, True])
@pytest.mark.parametrize("mark", [{"weight": 0}, {"loss": False}, {"loss_mask": 0}, {"step_loss_mask": 0}])
def test_a_turn_may_be_left_out_of_the_mask(mark, blocks):
    kept = dict.fromkeys(mark, 1)
    chat = [ASK | mark, say("assistant", "B") | mark, ASK, say("assistant", "") | mark, ASK, ANSWER | kept]
    text = show(chatml(blocks=blocks), {"messages": chat, "system": "S"})
    assert text == "[system: S][user: Q][assistant: B][user: Q][assistant: ]" + PLAIN


def test_a_mask_holds_no_other_weight():
    refuses("message 2 has 0.5 as its 'weight'", chatml(), [ASK, ANSWER | {"weight": 0.5}])


@pytest.mark.parametrize(
    "record",
    [
        [say("USER", "Q"), say("Assistant ", "A")],
        [say("prompter", "Q"), say("CHATBOT", "A")],
        [{"role": "user", "text": "Q"}, {"role": "assistant", "content": "", "text": "A"}],
        {"messages": [], "conversations": [ASK, ANSWER]},
    ],
)
def test_other_spellings_of_a_plain_chat(record):
    assert show(chatml(), record) == PLAIN


def test_a_speaker_who_may_be_the_assistant_is_refused():
    refuses("does not know the roles.*Alice", chatml(), [ASK, say("Alice", "A")])


def test_dollys_context_and_orcas_system_prompt_are_kept():
    record = {"instruction": "Q", "context": "C", "response": "A", "system_prompt": "S"}
    shown = show(chatml(), record, prompt_key="instruction", completion_key="response")
    assert shown == "[system: S][user: Q\nC][assistant: ⟦A]⟧"


def test_an_answer_that_is_json_stays_text():
    assert show(chatml(), {"p": "Q", "c": '{"from": "Oslo"}'}, **SIDES).endswith('⟦{"from": "Oslo"}]⟧')


def test_arguments_under_another_key_are_not_lost():
    def calling(key):
        return [ASK, say("assistant", "", tool_calls=[{"name": "tide", key: {"port": "Brést"}}])]

    assert show(WITH_CALLS, calling("input")) == CALLED
    refuses("'values', but without 'arguments'", WITH_CALLS, calling("values"))


def test_calls_in_a_templates_own_syntax_must_be_printed():
    chat = [ASK, ANSWER | {"function_calls": "tide()"}]
    assert show(chatml("{{ m.content }}{{ m.function_calls }}"), chat).endswith("⟦Atide()]⟧")
    refuses("does not print a tool call", chatml(), chat)


@pytest.mark.parametrize("label", [{"label": "False"}, {"kto_tag": 0}])
def test_a_false_label_may_be_a_cell_of_a_csv(label):
    refuses("is false", chatml(), {"messages": [ASK, ANSWER]} | label)


def test_a_false_label_is_refused():
    refuses(
        "'label' is false.*where.*ignore='label'",
        chatml(),
        {"messages": [ASK, ANSWER], "label": False},
    )
    assert show(chatml(), {"messages": [ASK, ANSWER], "label": True}) == PLAIN
    assert show(chatml(), {"messages": [ASK, ANSWER], "label": False}, ignore="label") == PLAIN


@pytest.mark.parametrize(
    "record",
    [
        {"messages": [ASK, ANSWER], "images": ["a.png"]},
        {"messages": [ASK, ANSWER], "audio": {"path": "a.wav"}},
        [say("user", [{"type": "image"}, *parts("Q")]), ANSWER],
        [say("user", [*parts("Q"), {"type": "image_url", "image_url": {"url": "a.png"}}]), ANSWER],
        [say("user", [*parts("Q"), {"type": "input_audio", "input_audio": {"data": ""}}]), ANSWER],
    ],
)
def test_an_image_or_a_sound_is_refused(record):
    refuses("image.*ignore='media'", chatml(), record)
    assert show(chatml(), record, ignore="media") == PLAIN


def test_a_tables_column_of_images_is_refused_as_such(arrow_module):
    rows = [{"messages": [ASK, ANSWER], "images": images} for images in ([], [{"bytes": b"\x89PNG"}])]
    run(chatml(), [ASK, ANSWER])
    pq.write_table(pa.Table.from_pylist(rows), "in.parquet")
    options = {
        "input": "in.parquet",
        "tokenizer_model": "model",
        "chat_template": chatml(),
        "output_prefix": "t",
    }
    with pytest.raises(lmprep.DataError, match="in.parquet:2: .*images"):
        lmprep.tokenize_chats(**options)
    assert lmprep.tokenize_chats(**options, ignore="media").datasets[0].documents == 2


def test_a_text_under_an_unknown_key_is_not_taken_for_no_content():
    refuses("message 2 needs a string", chatml(), [ASK, {"role": "assistant", "utterance": "A"}])
    refuses(
        "message 1 has a part that is no text", chatml(), [say("user", [{"type": "tool_result"}]), ANSWER]
    )
