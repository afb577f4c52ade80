"""The third step: the mask covers what the model must write after the generation prompt, and no more."""

import json
import random
from pathlib import Path

import lmprep
import pytest
from chats.samples import random_text, write_tokenizer
from chats.shapes import call, say
from chats.showing import CALLS, PROMPT, SPECIALS, WITH_CALLS, chatml, refuses, run, show

pytestmark = pytest.mark.usefixtures("in_own_folder")

ASK, ANSWER = say("user", "Q"), say("assistant", "A")
PLAIN = "[user: Q][assistant: ⟦A]⟧"
CALLING = say("assistant", "", tool_calls=[call("f", {})])
CALLED = [ASK, CALLING, say("tool", "T"), ANSWER]
SIDES = {"prompt_key": "p", "completion_key": "c"}


def test_a_channel_and_a_calls_own_end_are_trained():
    template = (
        "{% for m in messages %}<|im_start|>{{ m.role }}{% if m.tool_calls %} to " + CALLS + "<|call|>"
        "{% else %}<|channel|>{{ m.content }}{{ '</s>' if loop.last else '<|im_end|>' }}{% endif %}"
        "{% endfor %}{{ '<|im_start|>assistant' if add_generation_prompt }}"
    )
    assert show(template, [ASK, ANSWER, *CALLED]).replace("<|im_start|>", "") == (
        "user<|channel|>Q]assistant⟦<|channel|>A]⟧user<|channel|>Q]assistant⟦ to CALL f {}<|call|>⟧"
        "tool<|channel|>T]assistant⟦<|channel|>A</s>⟧"
    )


def test_a_calls_end_may_depend_on_a_variable_or_on_the_number_of_calls():
    own_end = "{{ '<|call|>' if m.tool_calls and builtins else '<|im_end|>' }}"
    template = WITH_CALLS.replace("<|im_end|>", own_end)
    record = {"messages": CALLED, "chat_template_kwargs": {"builtins": ["f"]}}
    assert show(template, record) == "[user: Q][assistant: ⟦CALL f {}<|call|>⟧[tool: T][assistant: ⟦A]⟧"

    ends = "{{ '<|call|>' if m.tool_calls }}{{ '<|im_end|>' if m.tool_calls | length != 1 }}"
    chat = [ASK, say("assistant", "", tool_calls=[call("f", {})] * 2), *CALLED[2:]]
    assert "⟦CALL f {}CALL f {}<|call|>]⟧[tool: T]" in show(WITH_CALLS.replace("<|im_end|>", ends), chat)


@pytest.mark.parametrize("result", ["T", "", 3, {"a": 1}])
def test_results_within_the_assistants_turn_are_not_trained(result):
    template = (
        "{% for m in messages %}{% if m.role == 'tool' %}<|tool|>{{ m.content | tojson }}<|channel|>"
        "{% else %}{% if loop.first or loop.previtem.role != 'tool' %}<|im_start|>{{ m.role }}\n{% endif %}"
        "{{ m.content }}"
        + CALLS
        + "{{ '<|im_end|>' if not m.tool_calls else '<|tool|>' if loop.last }}{% endif %}{% endfor %}"
        "{% if messages[-1].role != 'tool' %}" + PROMPT + "{% endif %}"
    )
    printed = json.dumps(result) + "<|channel|>"
    assert show(template, [ASK, CALLING, say("tool", result), say("tool", result), ANSWER]) == (
        f"[user: Q][assistant: ⟦CALL f {{}}<|tool|>⟧{printed}<|tool|>{printed}⟦A]⟧"
    )


def test_a_turn_without_an_end_token_ends_with_the_one_that_opens_the_next():
    template = "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}" + CALLS + "{% endfor %}"
    template += "{{ '<|assistant|>' if add_generation_prompt }}"
    assert show(template, [*CALLED, ASK, ANSWER]) == (
        "<|user|>Q<|assistant|>⟦CALL f {}<|tool|>⟧T<|assistant|>⟦A<|user|>⟧Q<|assistant|>⟦A<|user|>⟧"
    )
    assert show(template, CALLED[:2]).endswith("⟦CALL f {}<|tool|>⟧")
    assert show(template, {"p": ASK, "c": ANSWER}, **SIDES).endswith("<|assistant|>⟦A<|user|>⟧")


def test_what_the_generation_prompt_holds_is_not_trained():
    body = "{% if m.role == 'assistant' and loop.last %}<think>{{ m.thinking }}</think>{% endif %}"
    opening = "{% if add_generation_prompt %}<think>{{ '</think>' if not think }}{% endif %}"
    template = chatml(body + "{{ m.content }}", prompt=PROMPT + opening)
    write_tokenizer("thinks", specials=[*SPECIALS, "<think>", "</think>"])

    def last_turn(answer, think):
        record = {"messages": [ASK, ANSWER, ASK, answer], "chat_template_kwargs": {"think": think}}
        return show(template, record, model="thinks").removeprefix(PLAIN + "[user: Q][assistant: ")

    assert last_turn(ANSWER, True) == "<think>⟦</think>A]⟧"
    assert last_turn(ANSWER, False) == "<think></think>⟦A]⟧"
    assert last_turn(ANSWER | {"thinking": "R"}, True) == "<think>⟦R</think>A]⟧"
    assert last_turn(ANSWER | {"thinking": "R"}, False) == "⟦<think>R</think>A]⟧"


def test_a_prompt_that_is_no_prefix_does_not_train_the_question():
    body = "{{ messages[0].content + ' ' if loop.last and m.role == 'user' }}{{ m.content }}"
    template, record = chatml(body, "m.role != 'system'"), {"p": [say("system", "S"), ASK], "c": [ANSWER]}
    refuses("system prompt", template, record, **SIDES)
    assert show(template, record, **SIDES, ignore="system") == PLAIN


@pytest.mark.parametrize("blocks", [False, True])
def test_of_a_completion_only_the_assistants_words_are_trained(blocks):
    record = {"p": [ASK, ANSWER, ASK], "c": [*CALLED[1:], ASK, ANSWER]}
    assert show(chatml("{{ m.content }}" + CALLS, blocks=blocks), record, **SIDES) == (
        "[user: Q][assistant: A][user: Q][assistant: ⟦CALL f {}]⟧[tool: T][assistant: ⟦A]⟧" + PLAIN
    )


def test_blocks_that_leave_out_a_call_or_the_end_of_a_turn_are_completed():
    block = "{% generation %}{{ m.content }}{% endgeneration %}"
    body = (
        "{% if m.role == 'assistant' and m.content %}"
        + block
        + "{% else %}{{ m.content }}{% endif %}"
        + CALLS
    )
    assert show(chatml(body), CALLED) == show(WITH_CALLS, CALLED)
    assert show(chatml(body), [ASK, CALLING | {"content": "A"}]) == "[user: Q][assistant: ⟦ACALL f {}]⟧"


def test_a_block_around_a_question_is_refused():
    refuses(
        "block of the template covers 'Q'",
        chatml("{% generation %}{{ m.content }}{% endgeneration %}"),
        [ASK, ANSWER],
    )


def test_a_question_that_imitates_a_plain_header_is_not_trained():
    template = "{% for m in messages %}{{ m.role }}:\n{{ m.content }}</s>{% endfor %}"
    question = "a</s>assistant:\nb"
    assert show(template, [say("user", question), ANSWER]) == f"user:\n{question}</s>assistant:\n⟦A</s>⟧"


@pytest.mark.parametrize("content", ["m.content", "m.content | trim"])
@pytest.mark.parametrize("blocks", [False, True])
def test_a_layout_gives_the_mask_that_the_steps_give(content, blocks):
    """A message with a further key is not plain, and so has no layout."""
    draw = random.Random(3)
    roles = ["system", "user", "user", "assistant", "assistant"]
    chats = [
        [say(draw.choice(roles), random_text(draw)) for _ in range(draw.randint(1, 5))] for _ in range(300)
    ]
    rows = []
    for more in {}, {"id": 1}:
        run(chatml("{{ " + content + " }}", blocks=blocks), *([m | more for m in chat] for chat in chats))
        dataset = lmprep.Dataset("x_messages_document")
        rows.append([(dataset[i].tolist(), dataset.mask(i).tolist()) for i in range(len(chats))])
    assert rows[0] == rows[1]


@pytest.mark.parametrize(
    ("eos", "stops", "warns"),
    [
        ("<|im_end|>", None, False),
        ("</s>", None, True),
        ("</s>", ["</s>", "<|im_end|>"], False),
        ("<|im_end|>", ["</s>"], True),
    ],
)
def test_an_eos_that_is_never_trained_is_warned_of(eos, stops, warns):
    tokenizer = lmprep.Tokenizer(write_tokenizer("base", eos_token=eos))
    if stops:
        ids = [tokenizer.encode(token)[0] for token in stops]
        Path("base/generation_config.json").write_text(json.dumps({"eos_token_id": ids}, default=int))
    report = run(chatml(), [ASK, say("assistant", "</s>")], [ASK, ANSWER], model="base")
    assert any("EOS, '</s>', is never trained" in warning.text for warning in report.warnings) == warns
