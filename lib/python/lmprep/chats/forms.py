"""The first step: a record in OpenAI's, ShareGPT's or Alpaca's form becomes a Chat."""

from collections.abc import Collection
from contextlib import suppress
from itertools import product
from typing import Any

from .chat import (
    INLINE_KINDS,
    KNOWN_ROLES,
    REASONING_KEYS,
    RESULT_ROLES,
    SYSTEM_ROLES,
    THINKING_END,
    Chat,
    Loss,
    Message,
    is_plain,
    is_text_parts,
    text_parts,
)
from .records import BadRecord, NoJson, Record, quoted

_ALPACA_KEYS = ("instruction", "input", "context", "output", "history")
_SYSTEM_KEYS = ("system", "system_prompt")
_SETTING_KEYS = (*_SYSTEM_KEYS, "tools", "functions", "chat_template_kwargs")
_LABEL_KEYS = ("label", "kto_tag")
_MEDIA = ("image", "audio", "video")
_MEDIA_KEYS = (*_MEDIA, "images", "audios", "videos")
_WEIGHT_KEYS = ("weight", "loss", "loss_mask", "step_loss_mask", "train")

_ROLES = {
    **{role: role for role in ("user", "assistant", *SYSTEM_ROLES, *RESULT_ROLES)},
    **dict.fromkeys(["human", "prompter"], "user"),
    **dict.fromkeys(["gpt", "chatgpt", "model", "bot", "chatbot", "ai", "bing", "bard"], "assistant"),
    **dict.fromkeys(["observation", "function", "function_response", "tool_response"], "tool"),
    **dict.fromkeys(["function_call", "tool_call"], "function_call"),
}
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_THINKING_PARTS = ("thinking", "reasoning")
_MEDIA_PARTS = (*_MEDIA, "image_url", "input_image", "audio_url", "input_audio", "video_url")
_MEDIA_PART_KEYS = frozenset(["type", "source", "data", "mimeType", "detail", *_MEDIA_PARTS])
_CONTENT_KEYS = ("content", "value", "refusal", "text")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
# Keys of a message that hold a string which is not its text.
_NAMING_KEYS = ("role", "id", "name", "tool_call_id")
# Keys that only some templates read, and that stand in for a content.
_OWN_KEYS = ("tool_responses", *INLINE_KINDS)


def _without_nulls(value: dict[str, Any]) -> dict[str, Any]:
    return {key: item for key, item in value.items() if item is not None}


def _is_media_part(part: object) -> bool:
    """Strictly, since a tool's result may be a list of anything that has a type."""
    return isinstance(part, dict) and part.get("type") in _MEDIA_PARTS and part.keys() <= _MEDIA_PART_KEYS


def _is_message(value: object) -> bool:
    return isinstance(value, dict) and ("role" in value or "from" in value)


def _spells_message(value: object) -> bool:
    """Strictly, since an answer may be any JSON, such as a route with the key `from`."""
    return (
        isinstance(value, dict)
        and str(value.get("role", value.get("from"))).lower() in _ROLES
        and (not value.keys().isdisjoint([*_CONTENT_KEYS, "tool_calls", "function_call"]))
    )


def _is_false(label: object, key: str) -> bool:
    """A cell of a CSV is text. A `label` of 0 is as likely to be a class."""
    return str(label).lower() in (("false",) if key == "label" else ("false", "0"))


def _refuse_unknown_speaker(messages: list[Message]) -> None:
    """Without an assistant, such a role is likely to be its name."""
    roles = {message["role"] for message in messages}
    if "assistant" not in roles and (unknown := sorted(roles - KNOWN_ROLES)):
        raise BadRecord(
            f"no message is the assistant's, and lmprep does not know the roles {quoted(unknown)}; "
            "give the model's own turns the role 'assistant'"
        )


def _standard_tool(tool: Any) -> Any:
    """ShareGPT's files, and OpenAI's `functions`, have the function alone."""
    if not isinstance(tool, dict) or "function" in tool or "name" not in tool:
        return tool
    return {"type": "function", "function": {key: item for key, item in tool.items() if key != "type"}}


def _is_trained(message: Message, number: int) -> bool:
    weights = {key: message[key] for key in _WEIGHT_KEYS if key in message}
    for key, weight in weights.items():
        if weight not in (0, 1):
            raise BadRecord(f"message {number} has {quoted(weight)} as its {key!r}, but a mask holds 0 or 1")
    return all(weights.values())


class _MessageReader:
    """Reads the messages of one record."""

    def __init__(self, record: Record, ignored: Collection[str]) -> None:
        self._record = record
        self._ignored = ignored
        self._number = 0

    def _bad(self, problem: str) -> BadRecord:
        return BadRecord(f"message {self._number} {problem}")

    def read_all(self, given: list[Any]) -> list[Message]:
        messages = []
        for message in given:
            self._number += 1
            messages.append(message if is_plain(message) else self.read(message))
        return messages

    def read(self, given: object) -> Message:
        if not isinstance(given, dict):
            raise self._bad(f"must be an object, but is {quoted(given)}")
        message = _without_nulls(given)
        role = message["role"] if "role" in message else message.pop("from", None)
        if not isinstance(role, str):
            raise self._bad("needs a string under 'role' or 'from'")
        message["role"] = _ROLES.get(role.strip().lower(), role)
        for key in _CONTENT_KEYS[1:]:
            if message.get("content", "") == "" and key in message:
                message["content"] = message.pop(key)
        if is_plain(message):
            return message

        if message["role"] == "function_call":
            self._take_calls_from_text(message)
        self._read_calls(message)
        self._read_content(message, may_lack="content" in given or "value" in given)
        self._read_reasoning(message)
        if any(message.get(key) for key in _MEDIA_KEYS):
            self._lose_media()
        return message

    def _lose_media(self) -> None:
        if "media" not in self._ignored:
            problem = "has an image, a sound or a file, which tokens cannot hold"
            raise Loss("media", f"message {self._number} {problem}")

    def _take_calls_from_text(self, message: Message) -> None:
        """ShareGPT's call is JSON for one call or a list of them, perhaps after the reasoning."""
        calls = message.pop("content", None)
        if isinstance(calls, str):
            is_json = calls.lstrip().startswith(("[", "{"))
            if not is_json and (end := THINKING_END.search(calls)):
                message["content"], calls = calls[: end.end()], calls[end.end() :]
            calls = calls.strip().removeprefix("<tool_call>").removesuffix("</tool_call>")
        if not calls:
            raise self._bad("is a function call without a text")
        message |= {"role": "assistant", "tool_calls": calls}

    def _read_calls(self, message: Message) -> None:
        given = message.pop("tool_calls", None) or message.pop("function_call", None)
        try:
            calls = self._record.unfolded(given) or []
            calls = [self._record.unfolded(call) for call in (calls if isinstance(calls, list) else [calls])]
        except NoJson as error:
            raise self._bad(f"has a tool call with {error}") from None
        if calls and message["role"] != "assistant":
            raise self._bad("has tool calls, but is not the assistant's")
        if calls:
            message["tool_calls"] = [self._read_call(call) for call in calls]

    def _read_call(self, given: object) -> dict[str, Any]:
        call = _without_nulls(given) if isinstance(given, dict) else {}
        if not isinstance(call.get("function"), dict):
            outer = {key: call.pop(key) for key in ("id", "type") if key in call}
            call = outer | {"function": call}
        function = _without_nulls(call["function"])
        if not isinstance(function.get("name"), str) or not function["name"].strip():
            raise self._bad(f"has a tool call without a name: {quoted(given)}")
        arguments = self._take_arguments(function, call)
        # A string that is no JSON stays, for a template that prints it as it is. Some are encoded twice.
        with suppress(NoJson):
            while isinstance(arguments, str):
                arguments = self._record.parse(arguments.strip() or "{}")
        function["arguments"] = {} if arguments is None else arguments
        return call | {"type": call.get("type", "function"), "function": function}

    def _take_arguments(self, function: dict[str, Any], call: dict[str, Any]) -> Any:
        """A call may have none, unless they seem to stand under another key."""
        for holder, key in product([function, call], _ARGUMENT_KEYS):
            if key in holder:
                return holder.pop(key)
        for key, item in function.items():
            if key not in _NAMING_KEYS and isinstance(item, str | list | dict) and item:
                raise self._bad(f"has a tool call with {quoted(key)}, but without 'arguments'")
        return {}

    def _read_content(self, message: Message, may_lack: bool) -> None:
        content = message.get("content")
        if content is None:
            self._check_absent_content(message, may_lack)
            message["content"] = None if "tool_calls" in message else ""
        elif message["role"] in RESULT_ROLES:
            parts = content if isinstance(content, list) else []
            if is_text_parts(parts) or any(map(_is_media_part, parts)):
                self._read_parts(message, parts)
        elif isinstance(content, list | dict):
            self._read_parts(message, content if isinstance(content, list) else [content])
        elif not isinstance(content, str):
            raise self._bad(f"needs a string or a list of parts as its content, but has {quoted(content)}")

    def _check_absent_content(self, message: Message, may_lack: bool) -> None:
        """It means an empty text, unless the text seems to stand under another key."""
        if may_lack or "tool_calls" in message or not message.keys().isdisjoint(REASONING_KEYS):
            return
        others = [item for key, item in message.items() if key not in (*_NAMING_KEYS, *_OWN_KEYS)]
        if message["role"] == "user" or any(isinstance(item, str | list | dict) for item in others):
            raise self._bad("needs a string or a list of parts under 'content' or 'value'")

    def _read_parts(self, message: Message, parts: list[Any]) -> None:
        texts, thoughts = [], []
        for given in parts:
            part = _without_nulls(given) if isinstance(given, dict) else {"text": given}
            kind = part.get("type", "text")
            text = part.get("text", part.get(kind if isinstance(kind, str) else "text"))
            if kind in (*_MEDIA_PARTS, "file", "document") or not part.keys().isdisjoint(_MEDIA_PARTS):
                self._lose_media()
            elif kind in _TEXT_PARTS and isinstance(text, str):
                texts.append(text)
            elif kind in _THINKING_PARTS and isinstance(text, str) and message["role"] == "assistant":
                thoughts.append(text)
            else:
                raise self._bad(f"has a part that is no text: {quoted(given)}")
        message["content"] = text_parts(*texts) if len(texts) > 1 else "".join(texts)
        if thoughts:
            message["reasoning"] = message.get("reasoning", "") + "".join(thoughts)

    def _read_reasoning(self, message: Message) -> None:
        if message["role"] != "assistant":
            return
        given = [message.pop(key) for key in REASONING_KEYS if key in message]
        if not all(isinstance(text, str) for text in given):
            raise self._bad("needs a string as its reasoning")
        texts = set(filter(str.strip, given))
        if len(texts) > 1:
            raise self._bad(f"has different texts under two of the keys {', '.join(REASONING_KEYS)}")
        if texts:
            message |= dict.fromkeys(REASONING_KEYS, texts.pop())


class ChatReader:
    """`key` names the messages, or with `prompt_key` those of the completion."""

    def __init__(self, key: str, prompt_key: str | None, ignored: Collection[str]) -> None:
        self._key = key
        self._prompt_key = prompt_key
        self._ignored = ignored
        self._side_keys = (
            *_SETTING_KEYS,
            *(() if "label" in ignored else _LABEL_KEYS),
            *(() if "media" in ignored else _MEDIA_KEYS),
        )

    def keys(self) -> list[str]:
        """All that it reads."""
        keys = [self._key, *([self._prompt_key] if self._prompt_key else [])]
        if keys == ["messages"]:
            keys += ["conversations", *_ALPACA_KEYS]
        if self._prompt_key == "instruction":
            keys += ["input", "context", "history"]
        return list(dict.fromkeys([*keys, *self._side_keys]))

    def read(self, record: Record) -> Chat:
        found = record.fields.get(self._key)
        if self._prompt_key:
            chat = self._read_divided(record, self._prompt_key)
        elif type(found) is list and found and all(map(is_plain, found)):
            chat = Chat(found)
            if record.fields.keys().isdisjoint(self._side_keys):
                return chat
        else:
            chat = Chat(_MessageReader(record, self._ignored).read_all(self._find_messages(record)))

        _refuse_unknown_speaker(chat.messages)
        self._check_label_and_media(record)
        for key in _SYSTEM_KEYS:
            self._add_system_prompt(record, key, chat)
        chat.variables = self._read_variables(record)
        chat.untrained = frozenset(
            place
            for place, message in enumerate(chat.messages)
            if message["role"] == "assistant"
            and (place < chat.prompt_size or not _is_trained(message, place + chat.first_number))
        )
        return chat

    def _find_messages(self, record: Record) -> list[Any]:
        found = record.structure(self._key)
        if not found and self._key == "messages":
            found = record.structure("conversations") or found
            if not found and record.get("instruction") is not None:
                answer = {"role": "assistant", "content": self._alpaca_text(record, "output", needed=True)}
                return [*self._alpaca_prompt(record), answer]
        return self._listed(record, self._key, found)

    @staticmethod
    def _listed(record: Record, key: str, found: object) -> list[Any]:
        if found is None:
            raise BadRecord(
                f"the record has nothing under {quoted(key)}, and the keys {quoted([*record.fields])}; "
                "check --messages-key, or --prompt-key and --completion-key"
            )
        if not isinstance(found, list) or not found:
            raise BadRecord(f"{quoted(key)} must be a list of messages, but holds {quoted(found)}")
        return found

    @staticmethod
    def _alpaca_text(record: Record, key: str, needed: bool = False) -> str:
        text = record.get(key)
        if not isinstance(text, str) and (needed or text is not None):
            advice = "; name other keys with --prompt-key and --completion-key" if text is None else ""
            raise BadRecord(
                f"a record in Alpaca's form needs a string under {key!r}, but has {quoted(text)}{advice}"
            )
        return text or ""

    def _alpaca_prompt(self, record: Record) -> list[Message]:
        history = record.unfolded(record.get("history")) or []
        if not isinstance(history, list) or not all(isinstance(p, list) and len(p) == 2 for p in history):
            raise BadRecord("'history' must be a list of pairs of a question and its answer")
        # Dolly calls its input the context.
        has_context = not record.get("input") and isinstance(record.get("context"), str)
        keys = "instruction", "context" if has_context else "input"
        question = "\n".join(filter(None, (self._alpaca_text(record, key) for key in keys)))
        texts = [*(text for pair in history for text in pair), question]
        return [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(texts)]

    def _read_side(self, record: Record, key: str, role: str) -> list[Any]:
        """A prompt or a completion is a list of messages, one message, or the text of one."""
        given = found = record.get(key)
        with suppress(NoJson):
            found = record.structure(key)
        first = found[0] if isinstance(found, list) and found else found
        if isinstance(given, str) and not _spells_message(first):
            is_alpacas = (key, role) == ("instruction", "user")
            return self._alpaca_prompt(record) if is_alpacas else [{"role": role, "content": given}]
        return [found] if _is_message(found) else self._listed(record, key, found)

    def _read_divided(self, record: Record, prompt_key: str) -> Chat:
        reader = _MessageReader(record, self._ignored)
        prompt = reader.read_all(self._read_side(record, prompt_key, "user"))
        completion = reader.read_all(self._read_side(record, self._key, "assistant"))
        # Preference data often has the whole chat as its answer.
        for start in range(len(completion) - len(prompt)):
            if completion[start : start + len(prompt)] == prompt:
                return Chat(completion, prompt_size=start + len(prompt))
        return Chat(prompt + completion, prompt_size=len(prompt))

    def _check_label_and_media(self, record: Record) -> None:
        for key in self._side_keys:
            value = record.fields.get(key)
            if key in _LABEL_KEYS and _is_false(value, key):
                problem = f"the record's {key!r} is false, which marks a bad answer in KTO's data"
                raise Loss("label", f"{problem}; choose the good ones with --where")
            if key in _MEDIA_KEYS and value not in (None, "", "[]", [], {}):
                raise Loss("media", f"the record has {key!r}, but tokens cannot hold an image or a sound")

    def _add_system_prompt(self, record: Record, key: str, chat: Chat) -> None:
        given = None if key in (self._key, self._prompt_key) else record.fields.get(key)
        if not given:
            return
        if not isinstance(given, str | list):
            raise BadRecord(f"{key!r} must be a string, but is {quoted(given)}")
        message = _MessageReader(record, self._ignored).read({"role": "system", "content": given})
        first = chat.messages[0]
        if first["role"] not in SYSTEM_ROLES:
            chat.messages = [message, *chat.messages]
            chat.first_number = 0
            chat.prompt_size += bool(chat.prompt_size)
        elif first["content"] == "":
            chat.messages[0] = first | {"content": message["content"]}
        elif first["content"] != message["content"] and "system" not in self._ignored:
            raise Loss("system", f"the record has a system message, and another text under {key!r}")

    @staticmethod
    def _read_variables(record: Record) -> dict[str, Any]:
        """What TRL passes on from a record."""
        others = record.structure("chat_template_kwargs") or {}
        if not isinstance(others, dict):
            raise BadRecord("'chat_template_kwargs' must be an object")
        variables = dict(others)
        # Some templates take an empty list for having tools.
        given = variables.pop("tools", None) or record.structure("tools") or record.structure("functions")
        tools = [given] if isinstance(given, dict) else given
        if tools and not isinstance(tools, list):
            raise BadRecord(f"'tools' must be a list, but is {quoted(tools)}")
        return variables | {"tools": [_standard_tool(tool) for tool in tools]} if tools else variables
