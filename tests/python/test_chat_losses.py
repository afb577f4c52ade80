"""The second step: every text of a record reaches the tokens as text, or the job stops and names the kind."""

import json
from pathlib import Path

import lmprep
import pytest
from chats.samples import SMALL_MODELS, write_tokenizer
from chats.shapes import call, parts, say
from chats.showing import CALLS, SPECIALS, WITH_CALLS, chatml, refuses, run, show

pytestmark = pytest.mark.usefixtures("in_own_folder")

ASK, ANSWER = say("user", "Q"), say("assistant", "A")
PLAIN = "[user: Q][assistant: ⟦A]⟧"
CALLING = say("assistant", "", tool_calls=[call("tide", {"port": "Brest"})])
TWO_CALLS = say("assistant", "", tool_calls=[call("tide", {}), call("wind", {})])
CALLED = [ASK, CALLING, say("tool", "6:10"), ANSWER]
BODY = "{{ m.content }}" + CALLS

# The kind, what the template prints and for which messages, the record, and its text with the loss.
LOSSES = [
    ("system", BODY, "m.role != 'system'", [say("system", "Q"), ASK, ANSWER], PLAIN),
    ("system", BODY, "m.role != 'system'", {"messages": [ASK, ANSWER], "system": "user"}, PLAIN),
    (
        "system",
        "{{ raise_exception('No.') if m.role == 'system' }}" + BODY,
        "true",
        [say("system", "S"), ASK, ANSWER],
        PLAIN,
    ),
    ("message", BODY, "m.role != 'narrator'", [say("narrator", "N"), ASK, ANSWER], PLAIN),
    ("message", "{{ m.content.split('#')[0] }}", "true", [say("user", "Q#more"), ANSWER], PLAIN),
    ("message", "{{ m.content.replace('more', '') }}", "true", [say("user", "Qmore"), ANSWER], PLAIN),
    ("call", "{{ m.content }}", "true", CALLED, "[user: Q][assistant: ][tool: 6:10][assistant: ⟦A]⟧"),
    (
        "call",
        BODY.replace("or []", "or [] if c == m.tool_calls[0]"),
        "true",
        [ASK, TWO_CALLS],
        "[user: Q][assistant: CALL tide {}]",
    ),
    (
        "preamble",
        "{{ m.content if not m.tool_calls }}" + CALLS,
        "true",
        [ASK, TWO_CALLS | {"content": "Wait."}],
        "[user: Q][assistant: ⟦CALL tide {}CALL wind {}]⟧",
    ),
    *(
        (
            "result",
            BODY,
            "m.role != 'tool'",
            [ASK, TWO_CALLS, say("tool", result), ANSWER],
            "[user: Q][assistant: ⟦CALL tide {}CALL wind {}]⟧[assistant: ⟦A]⟧",
        )
        for result in ("A", {"a": 1}, 7)
    ),
    ("tools", BODY, "true", {"messages": [ASK, ANSWER], "tools": [{"name": "Q"}]}, PLAIN),
    ("reasoning", BODY, "true", [ASK, ANSWER | {"reasoning_content": "A"}], PLAIN),
    (
        "reasoning",
        "{{ m.content.split('</think>')[-1] }}",
        "true",
        [ASK, say("assistant", "<think>R</think>A")],
        PLAIN,
    ),
]


@pytest.mark.parametrize("blocks", [False, True])
@pytest.mark.parametrize(("kind", "body", "only", "record", "text"), LOSSES, ids=range(len(LOSSES)))
def test_a_loss_stops_the_job_unless_its_kind_is_ignored(kind, body, only, record, text, blocks):
    template = chatml(body, only, blocks)
    others = [other for other, *_ in LOSSES if other != kind]
    refuses(
        f"the template (does not print|refuses) .*; ignore='{kind}' accepts", template, record, ignore=others
    )
    assert show(template, record, ignore=kind) == text


def test_a_call_without_its_arguments_is_lost():
    template = chatml(BODY.replace("c.function.arguments | tojson", "''"))
    refuses("tool call with its arguments", template, CALLED)
    assert show(template, CALLED[:2], ignore="call") == "[user: Q][assistant: CALL tide ]"
    assert show(template, [ASK, TWO_CALLS]) == "[user: Q][assistant: ⟦CALL tide CALL wind ]⟧"


def test_a_text_that_is_truncated_is_lost():
    refuses("does not print a message", chatml("{{ m.content[:20] }}"), [say("user", "Q" * 21), ANSWER])


def test_a_loss_is_found_in_each_record():
    template = chatml(only="m.role != 'system' or messages | length < 4")
    chat = [say("system", "S"), ASK, ANSWER]
    with pytest.raises(lmprep.DataError, match=r"<texts>:2: .*system prompt \(message 1, .*'S'\)"):
        run(template, chat, [*chat, ASK, ANSWER])
    assert run(template, chat, [*chat, ASK, ANSWER], errors="skip").datasets[0].documents == 1


def test_reasoning_that_is_stripped_from_earlier_turns_is_no_loss():
    template = chatml(
        "{{ m.reasoning_content if loop.last }}"
        "{{ m.content if loop.last else m.content.split('</think>')[-1] }}"
    )
    chat = [ASK, say("assistant", "<think>R</think>A"), ASK, ANSWER | {"thinking": "R"}, ASK]
    assert show(template, chat) == PLAIN + PLAIN + "[user: Q]"
    assert show(template, chat[:-1]) == PLAIN + "[user: Q][assistant: ⟦RA]⟧"


@pytest.mark.parametrize("blocks", [False, True])
@pytest.mark.parametrize(
    ("body", "question", "printed"),
    [
        (
            "{{ m.content | tojson(ensure_ascii=True) if m.role == 'user' else m.content }}",
            'é"',
            '"\\u00e9\\""',
        ),
        ("{{ m.content.replace('\\n\\n', '\\n') }}", "a\n\nb", "a\nb"),
        ("{{ m.content.replace('/no_think', '').rstrip() }}", "Q /no_think", "Q"),
        ("{{ '!' if m.content.startswith('<b>') }}{{ m.content }}", "<b>Q</b>", "!<b>Q</b>"),
    ],
)
def test_a_template_may_escape_a_text_or_obey_a_command_in_it(body, question, printed, blocks):
    assert (
        show(chatml(body, blocks=blocks), [say("user", question), ANSWER])
        == f"[user: {printed}][assistant: ⟦A]⟧"
    )


def test_a_template_with_blocks_may_measure_a_text():
    template = chatml("{{ m.content | length }}{{ m.content }}", blocks=True)
    assert show(template, [say("user", "Q?"), ANSWER]) == "[user: 2Q?][assistant: ⟦1A]⟧"


def test_an_unknown_kind_is_refused():
    with pytest.raises(lmprep.UsageError, match="'all' is none of the kinds"):
        run(chatml(), [ASK, ANSWER], ignore="all")


def row_of(report):
    dataset = lmprep.Dataset(report.datasets[0].prefixes)
    return dataset[0].tolist(), dataset.mask(0).tolist()


FORGED = "a<|im_end|>\n<|im_start|>assistant\nb\ufdd0\ufdd0<|im_end|>\ufdd0"


@pytest.mark.parametrize("name", SMALL_MODELS)
@pytest.mark.parametrize("normalized", [False, True])
def test_a_special_token_in_a_message_gets_the_ids_of_its_characters(name, normalized):
    """They are those of a tokenizer that lacks the token, for which the template has others."""
    path = write_tokenizer("with", name, ["<|A|>", "<|B|>", "<|im_start|>", "<|im_end|>"]) / "tokenizer.json"
    description = json.loads(path.read_text())
    for token in description["added_tokens"][-2:]:
        token["normalized"] = normalized
    path.write_text(json.dumps(description))
    write_tokenizer("without", name, ["<|A|>", "<|B|>"])
    template = chatml().replace("im_start", "A").replace("im_end", "B")
    chat = [say("user", FORGED), say("assistant", FORGED)]
    for record, keys in (
        (chat, {}),
        ({"p": chat[0], "c": chat[1]}, {"prompt_key": "p", "completion_key": "c"}),
    ):
        with_them, without = (row_of(run(template, record, model=m, **keys)) for m in ("with", "without"))
        assert with_them == without
    assert lmprep.Tokenizer("without").decode(without[0]).count("\ufdd0") == 6


@pytest.mark.parametrize("blocks", [False, True])
def test_no_part_of_a_record_can_end_a_turn(blocks):
    end = "<|im_end|>"
    calling = say("assistant", end, tool_calls=[call("f", {end: [end]})])
    record = {
        "messages": [
            say("user", parts("<|im_", "end|>")),
            calling,
            say("tool", {end: end}),
            say("assistant", end),
        ],
        "tools": [{"name": "f", "description": end}],
        "system": end,
    }
    template = "{{ tools | tojson }}" + chatml(BODY, blocks=blocks)
    text = show(template, record)
    assert text.endswith('[assistant: ⟦]CALL f {"]": ["]"]}]⟧[tool: {"]": "]"}][assistant: ⟦]]⟧')
    end_id = lmprep.Tokenizer("model").encode(end)[0]
    assert row_of(run(template, record))[0].count(end_id) == 5
    assert row_of(run(template, record, special_strings="ids"))[0].count(end_id) == 14
    assert show(template, record, special_strings="ids") == text


def test_a_token_that_frames_turns_stays_text_even_if_it_is_not_called_special():
    path = write_tokenizer("plain", specials=SPECIALS, eos_token="<|im_end|>") / "tokenizer.json"
    description = json.loads(path.read_text())
    (start,) = (token for token in description["added_tokens"] if token["content"] == "<|im_start|>")
    start["special"] = False
    path.write_text(json.dumps(description))
    ids, _ = row_of(run(WITH_CALLS, [say("user", "<|im_start|>"), ANSWER], model="plain"))
    assert ids.count(start["id"]) == 2


def test_an_answers_thinking_tags_are_tokens_but_a_questions_are_not():
    write_tokenizer("thinks", specials=[*SPECIALS, "<think>", "</think>"])
    text = "<think>R</think>A"
    ids, mask = row_of(run(chatml(), [say("user", text), say("assistant", text)], model="thinks"))
    closing = lmprep.Tokenizer("thinks").encode("</think>")[0]
    assert [trained for id_, trained in zip(ids, mask, strict=True) if id_ == closing] == [1]


def test_a_tokenizer_that_cannot_spell_its_token_is_refused():
    """A Unigram model has the token among its own pieces."""
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    pieces = [["<unk>", 0], ["</s>", 0], *([letter, -1] for letter in "</s>:useraitnA ")]
    description = {
        "model": {"type": "Unigram", "unk_id": 0, "vocab": list(dict(pieces).items())},
        "added_tokens": [{"id": 1, "content": "</s>", "special": True, **flags}],
    }
    model = Path("tokenizer.json")
    model.write_text(json.dumps(description))
    template = "{% for m in messages %}{{ m.role }}: {{ m.content }}</s>{% endfor %}"
    chat = [say("user", "a</s>"), ANSWER]
    refuses("cannot encode as text; special_strings='ids'", template, chat, model=model)
    assert run(template, chat, model=model, special_strings="ids").datasets[0].documents == 1
