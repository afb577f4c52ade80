"""The command `lmprep-chats`, which is tokenize_chats with its keywords as flags."""

import argparse
import dataclasses
import inspect
import json
import signal
import sys
import warnings
from typing import Any, NoReturn

from .. import _keywords, _native
from ..errors import Error, UsageError
from ..jobs import tokenize_chats
from ..reports import TokenizeReport
from .chat import KINDS
from .records import counted, printable

# The name of each one's value, and its help.
_OWN_FLAGS = {
    "input": ("PATH", "The chats: JSON Lines or tables; files, folders, globs, archives, or - for stdin"),
    "tokenizer_model": (
        "FILE|DIR|NAME",
        "The model's folder, its tokenizer.json, or its name in the Hub's cache",
    ),
    "output_prefix": ("PREFIX", "Write PREFIX_messages_document.bin, .idx and .mask"),
    "messages_key": (
        "KEY",
        "The key or column with the messages (default: messages, or conversations, or Alpaca's instruction)",
    ),
    "chat_template": (
        "TEMPLATE",
        "A Jinja file, a template's text, or a name (default: the tokenizer's own)",
    ),
    "prompt_key": ("KEY", "In place of --messages-key: the messages that are not trained on"),
    "completion_key": ("KEY", "And those that follow them, of which the assistant's are trained on"),
    "ignore": (
        "KIND",
        "Go on where this does not reach the tokens: " + ", ".join(f"{k} ({v})" for k, v in KINDS.items()),
    ),
    "special_strings": (
        "auto|ids|text",
        "Whether a special token that a message spells is that token, as in transformers (default: text)",
    ),
    "append_eod": ("", "End each chat with the EOS, unless it ends so already"),
    "add_bos": ("", "Start each chat with the BOS, unless its template does"),
}
_REQUIRED = ("input", "output_prefix")
_LISTS = ("input", "ignore")


class _Once(argparse.Action):
    """For a value that a second one must not replace unnoticed."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        if hasattr(namespace, self.dest):
            parser.error(f"{option_string} can be given only once")
        setattr(namespace, self.dest, values)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lmprep-chats",
        usage="lmprep-chats --input PATH... --tokenizer-model DIR --output-prefix PREFIX [FLAGS]",
        description="Turns chats in OpenAI's, ShareGPT's or Alpaca's form into a template's ids, with a loss "
        "mask on the assistant's turns. It stops if the template leaves out a part of a chat.",
        epilog="To check the mask by eye: lmprep decode PREFIX_messages_document --range 0:3",
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    for name, (value_name, text) in _OWN_FLAGS.items():
        settings: dict[str, Any] = {"metavar": value_name} if value_name else {"action": "store_true"}
        if name in _LISTS:
            settings |= {"nargs": "+", "action": "extend"}
        flags = [_keywords.flag_of(name), *(["--output"] if name == "output_prefix" else [])]
        parser.add_argument(*flags, help=text, required=name in _REQUIRED, **settings)

    parser.add_argument("--quiet", action="store_true", help="Print only warnings and errors")
    parser.add_argument("--json", action="store_true", help="Print the report as one JSON object instead")
    others = parser.add_argument_group("as in 'lmprep tokenize'")
    taken = inspect.signature(tokenize_chats).parameters
    for keyword in _native.keywords["tokenize"]:
        if keyword["name"] in taken and keyword["name"] not in (*_OWN_FLAGS, "output"):
            text = keyword["help"].replace("%", "%%") or argparse.SUPPRESS
            others.add_argument(_keywords.flag_of(keyword["name"]), help=text, **_settings_of(keyword))
    return parser


def _settings_of(keyword: _keywords.Keyword) -> dict[str, Any]:
    if keyword["type"] == "toggle":
        return {"action": "store_true"}
    if keyword["name"] == "where":
        return {"action": _Once, "metavar": keyword["value_name"]}
    return {
        "type": {"integer": str if keyword["has_unit"] else int, "real": float}.get(keyword["type"], str),
        "metavar": keyword["value_name"].removesuffix("..."),
        "choices": keyword["choices"] or None,
        "nargs": "+" if keyword["is_list"] else None,
    }


def _say(kind: str, message: object) -> None:
    print(f"lmprep-chats: {kind}: {printable(str(message))}", file=sys.stderr)


def _leave(number: int, _frame: object) -> NoReturn:
    """The exception stops the job, which then removes what it has staged."""
    raise SystemExit(128 + number)


def _print_summary(report: TokenizeReport) -> None:
    for dataset in report.datasets:
        more = f" and {len(dataset.prefixes) - 1:,} more" if len(dataset.prefixes) > 1 else ""
        counts = f"{counted(dataset.documents, 'chat')}, {counted(dataset.tokens, 'token')}"
        print(f"{printable(dataset.prefixes[0])}{more}: {counts}")
    if where := report.where:
        print(f"--where kept {where.kept:,} of {counted(where.kept + where.dropped, 'record')}")
    print(f"Loss mask: {report.mask_readers}")


def main() -> int:
    keywords = vars(_parser().parse_args())
    is_quiet = keywords.pop("quiet", False)
    wants_json = keywords.pop("json", False)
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
    if wants_json:
        print(json.dumps(dataclasses.asdict(report), indent=2))
    elif not is_quiet:
        _print_summary(report)
    return 0


if __name__ == "__main__":
    sys.exit(main())
