"""The command `lmprep-chats`, which is tokenize_chats with its keywords as flags."""

import argparse
import inspect
import signal
import sys
import warnings
from typing import Any, NoReturn

from .. import _keywords, _native
from ..errors import Error, UsageError
from ..jobs import tokenize_chats
from .records import printable

_OWN_FLAGS = {
    "input": "the chats: JSON Lines or tables; files, folders, globs, archives, or - for standard input",
    "tokenizer_model": "the model's folder, its tokenizer.json, or its name in Hugging Face's cache",
    "output_prefix": "write PREFIX_messages_document.bin, .idx and .mask",
    "messages_key": "the key or column with a record's messages (default: messages, or else conversations)",
    "chat_template": "a Jinja file, a template's text, or one of the tokenizer's names (default: its own)",
    "prompt_key": "in place of --messages-key: the messages that are not trained on",
    "completion_key": "and those that follow them, and are",
}
_REQUIRED = ("input", "output_prefix")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lmprep-chats",
        description="Turns chats into a template's ids, with a loss mask on the assistant's turns.",
        epilog="To check the mask by eye: lmprep decode PREFIX_messages_document --range 0:3",
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    for name, text in _OWN_FLAGS.items():
        many: dict[str, Any] = {"nargs": "+", "action": "extend"} if name == "input" else {}
        parser.add_argument(_keywords.flag_of(name), help=text, required=name in _REQUIRED, **many)

    parser.add_argument("--quiet", action="store_true", help="print only warnings and errors")
    others = parser.add_argument_group("as in 'lmprep tokenize --help'")
    taken = inspect.signature(tokenize_chats).parameters
    for keyword in _native.keywords["tokenize"]:
        if keyword["name"] in taken and keyword["name"] not in _OWN_FLAGS:
            others.add_argument(_keywords.flag_of(keyword["name"]), **_settings_of(keyword))
    return parser


def _settings_of(keyword: _keywords.Keyword) -> dict[str, Any]:
    if keyword["type"] == "toggle":
        return {"action": "store_true"}
    kind = {"integer": str if keyword["has_unit"] else int, "real": float}.get(keyword["type"], str)
    return {"type": kind, "choices": keyword["choices"] or None, "nargs": "+" if keyword["is_list"] else None}


def _say(kind: str, message: object) -> None:
    print(f"lmprep-chats: {kind}: {printable(str(message))}", file=sys.stderr)


def _leave(number: int, _frame: object) -> NoReturn:
    """The exception stops the job, which then removes what it has staged."""
    raise SystemExit(128 + number)


def main() -> int:
    keywords = vars(_parser().parse_args())
    is_quiet = keywords.pop("quiet", False)
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _leave)
    _keywords.keeps_flags = True
    warnings.simplefilter("always")
    warnings.showwarning = lambda message, *_rest, **_named: _say("warning", message)
    try:
        report = tokenize_chats(**keywords)
    except (Error, ImportError, OSError) as error:
        _say("error", error)
        return 2 if isinstance(error, UsageError) else 1
    for dataset in [] if is_quiet else report.datasets:
        more = f" and {len(dataset.prefixes) - 1} more" if len(dataset.prefixes) > 1 else ""
        print(f"{printable(dataset.prefixes[0])}{more}: {dataset.documents} chats, {dataset.tokens} tokens")
    if not is_quiet:
        print(f"Loss mask: {report.mask_readers}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
