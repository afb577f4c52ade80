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
from .chat import KINDS
from .records import printable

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
        parser.add_argument(_keywords.flag_of(name), help=text, required=name in _REQUIRED, **settings)

    parser.add_argument("--quiet", action="store_true", help="Print only warnings and errors")
    others = parser.add_argument_group("as in 'lmprep tokenize'")
    taken = inspect.signature(tokenize_chats).parameters
    for keyword in _native.keywords["tokenize"]:
        if keyword["name"] in taken and keyword["name"] not in _OWN_FLAGS:
            text = keyword["help"].replace("%", "%%") or argparse.SUPPRESS
            others.add_argument(_keywords.flag_of(keyword["name"]), help=text, **_settings_of(keyword))
    return parser


def _settings_of(keyword: _keywords.Keyword) -> dict[str, Any]:
    if keyword["type"] == "toggle":
        return {"action": "store_true"}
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
