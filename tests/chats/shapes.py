"""Model-written chats in the shapes in which they are published, each with what it means in OpenAI's form."""

import json
import re
from dataclasses import dataclass
from itertools import product


@dataclass
class Shape:
    record: dict
    cleaned: list
    trained: list  # texts that must be in the mask
    given: list  # texts that must be printed, and not be in the mask
    tools: list | None = None


def say(role, content, **more):
    return {"role": role, "content": content} | more


def parts(*texts):
    return [{"type": "text", "text": text} for text in texts]


def call(name, arguments, id_="tidecall1"):
    return {"id": id_, "type": "function", "function": {"name": name, "arguments": arguments}}


def result(content, id_="tidecall1"):
    return say("tool", content, tool_call_id=id_, name="get_tide")


PORT = {
    "type": "object",
    "properties": {"port": {"type": "string", "description": "Where."}},
    "required": ["port"],
}
FUNCTION = {"name": "get_tide", "description": "Tells the tide.", "parameters": PORT}
TOOLS = [{"type": "function", "function": FUNCTION}]

SAILOR, ASK, AHOY = (
    say("system", "Talk like a sailor."),
    say("user", "High tide?"),
    say("assistant", "Ten past six."),
)
PLAIN = [ASK, say("assistant", "Which harbour?"), say("user", "The nearest."), AHOY]
BREST, CORK = {"port": "Brest"}, {"port": "Cork"}
CALLING = say("assistant", "", tool_calls=[call("get_tide", BREST)])
CALLED = [ASK, CALLING, result("06h10"), AHOY]
TWO_CALLS = say("assistant", "", tool_calls=[call("get_tide", BREST), call("get_tide", CORK, "tidecall2")])
THOUGHTFUL = AHOY | {"reasoning_content": "Look it up."}


def _shape(messages, trained=(), given=(), record=None, tools=None):
    record = record or {"messages": messages} | ({"tools": tools} if tools else {})
    return Shape(record, messages, [*trained, "Ten past six."], [*given, "High tide?"], tools)


def _with_call(messages, record=None, given=("06h10",), trained=("Brest",)):
    return _shape(messages, ["get_tide", *trained], [*given, "Tells the tide."], record, TOOLS)


SHAPES = {
    "two turns": _shape(PLAIN, ["Which harbour?"], ["The nearest."]),
    "system": _shape([SAILOR, ASK, AHOY], given=["Talk like a sailor."]),
    "developer": _shape([SAILOR | {"role": "developer"}, ASK, AHOY], given=["Talk like a sailor."]),
    "parts": _shape(
        [say("user", parts("Ahoy!", "High tide?")), say("assistant", parts("Ten past six."))], given=["Ahoy!"]
    ),
    "weight": _shape([ASK, PLAIN[1] | {"weight": 0}, *PLAIN[2:]], given=["Which harbour?", "The nearest."]),
    "alpaca": _shape(
        [say("user", "Answer this.\nHigh tide?"), AHOY],
        given=["Answer this."],
        record={"instruction": "Answer this.", "input": "High tide?", "output": "Ten past six."},
    ),
    "reasoning": _shape(
        [ASK, PLAIN[1] | {"reasoning_content": "Unclear."}, PLAIN[2], THOUGHTFUL],
        ["Which harbour?", "Look it up."],
    ),
    "think tags": _shape(
        [ASK, say("assistant", "<think>\nLook it up.\n</think>\n\nTen past six.")], ["Look it up."]
    ),
    "openai call": _with_call(
        CALLED,
        {
            "messages": [
                ASK,
                say("assistant", None, tool_calls=[call("get_tide", json.dumps(BREST))]),
                result("06h10"),
                AHOY | {"tool_calls": []},
            ],
            "tools": TOOLS,
        },
    ),
    "sharegpt call": _with_call(
        CALLED,
        {
            "conversations": [
                {"from": "human", "value": "High tide?"},
                {"from": "function_call", "value": json.dumps({"name": "get_tide", "arguments": BREST})},
                {"from": "observation", "value": "06h10"},
                {"from": "gpt", "value": "Ten past six."},
            ],
            "tools": json.dumps([FUNCTION]),
        },
    ),
    "two calls": _with_call(
        [ASK, TWO_CALLS, result("06h10"), result("07h45", "tidecall2"), AHOY],
        given=["06h10", "07h45"],
        trained=["Brest", "Cork"],
    ),
    "object result": _with_call([ASK, CALLING, result({"minutes": 370}), AHOY], given=["minutes", "370"]),
    "text and call": _with_call(
        [ASK, CALLING | {"content": "One moment."}, *CALLED[2:]], trained=["Brest", "One moment."]
    ),
    "two rounds": _with_call(
        [
            *CALLED[:3],
            say("assistant", "", tool_calls=[call("get_tide", CORK, "tidecall2")]),
            result(465, "tidecall2"),
            AHOY,
        ],
        given=["06h10", "465"],
        trained=["Brest", "Cork"],
    ),
}


def _spell(message, content, arguments, no_content, results, developer, think):
    message = dict(message)
    if message["role"] == "developer":
        message["role"] = developer
    if think == "apart" and "</think>" in str(message["content"]):
        message = THOUGHTFUL.copy()
    if "reasoning_content" in message:
        message |= dict.fromkeys(["thinking", "reasoning"], message["reasoning_content"])
    if message["role"] == "tool" and results == "string" and not isinstance(message["content"], str):
        message["content"] = json.dumps(message["content"])
    if isinstance(message["content"], list) and (content == "string" or len(message["content"]) == 1):
        message["content"] = "".join(part["text"] for part in message["content"])
    if isinstance(message["content"], str) and content == "parts":
        message["content"] = parts(message["content"])
    if "tool_calls" in message:
        if arguments == "string":
            calls = [(c["function"], c["id"]) for c in message["tool_calls"]]
            message["tool_calls"] = [call(f["name"], json.dumps(f["arguments"]), id_) for f, id_ in calls]
        if message["content"] in ("", parts("")) and no_content != "empty":
            message["content"] = None
            if no_content == "absent":
                del message["content"]
    return message


def spellings(messages):
    """Every way in which a user could have written them for some template."""
    choices = product(
        ["as given", "string", "parts"],
        ["object", "string"],
        ["empty", "absent", "null"],
        ["as given", "string"],
        ["developer", "system"],
        ["within", "apart"],
    )
    every = ([_spell(message, *choice) for message in messages] for choice in choices)
    return list({json.dumps(spelled): spelled for spelled in every}.values())


_GARBLED = re.compile(
    r"""'(text|port|minutes)': |"text": "(High|Ahoy|Ten|Talk|06h)"""
    r"""|\\"(port|text)|None(?!\w| of)|<think>\s*</think>\s*<think>"""
)


def is_right(shape, text):
    return all(piece in text for piece in shape.trained + shape.given) and not _GARBLED.search(text)
