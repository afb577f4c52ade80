"""The small chats from whose rendering a template's ways are learnt. No template holds any of their texts."""

from typing import Any

from .chat import REASONING_KEYS, Message

SYSTEM = "SampleSystem"
QUESTION, NEXT_QUESTION = "SampleQuestion", "SampleNextQuestion"
ANSWER, NEXT_ANSWER = "SampleAnswer", "SampleNextAnswer"
THOUGHT = "SampleThought"
FUNCTION, NEXT_FUNCTION = "sample_function", "sample_next_function"
KEY, VALUE, NUMBER = "sample_key", "SampleValue", 918273
RESULT = "SampleResult"
ID = "sample0id"

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "sample_tool",
            "description": "A sample.",
            "parameters": {"type": "object", "properties": {"a": {"type": "string", "description": "A."}}},
        },
    }
]


def say(role: str, content: Any, **more: Any) -> Message:
    return {"role": role, "content": content, **more}


def call(name: str = FUNCTION, **link: str) -> Message:
    function = {"name": name, "arguments": {"sample_count": NUMBER, KEY: VALUE}}
    return say("assistant", "", tool_calls=[{**link, "type": "function", "function": function}])


ASKING = say("user", QUESTION)
ANSWERING = say("assistant", ANSWER)
REASONING = say("assistant", ANSWER, **dict.fromkeys(REASONING_KEYS, THOUGHT))
TWO_TURNS = [ASKING, ANSWERING, say("user", NEXT_QUESTION), say("assistant", NEXT_ANSWER)]


def with_result(result: Any = RESULT, id_: str = ID) -> list[Message]:
    return [ASKING, call(id=id_), say("tool", result, tool_call_id=id_, name=FUNCTION)]
