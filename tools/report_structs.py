"""Reads the report structs of the public headers, and writes what follows from them.

A struct is the only description of its report. C++20 cannot list a struct's members, so they are read from
the header's text, where each stands on a line of its own. Any other line is an error, never a lost member.
"""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

# With the structs whose names end in Report, these are where the search for nested structs begins.
OTHER_REPORTS = ["DatasetProfile", "Progress", "Verdict"]
SCALARS = {"bool": "bool", "double": "float", "std::string": "str", "std::string_view": "str"}
COMMENTED_FOR_CPP_ONLY = ["Message", "Progress"]
WIDTH = 110

STRUCT = re.compile(
    r"^(?P<comment>(?: *///.*\n)*)(?P<indent> *)struct (?P<name>\w+) \{\n"
    r"(?P<body>(?:.*\n)*?)(?P=indent)\};\n",
    re.MULTILINE,
)
MEMBER = re.compile(
    r"(?P<type>[\w:<>]+) (?P<name>\w+)(?:(?P<call>\(\)) const| = [^;]+)?;(?: +///< (?P<comment>.*))?"
)

PYTHON_HEAD = '''\
"""What the jobs return. tools/generate writes this file from the structs in lib/include/lmprep."""

from dataclasses import dataclass
'''
PYTHON_METHODS = {
    "Message": """
    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"{place}: {self.text}" if place else self.text
"""
}
CPP_HEAD = """\
// The reports' members by name, from which front ends make Python's objects and JSON.
// tools/generate writes this file from the structs.
#pragma once

#include <utility>

{includes}
namespace lmprep {{

template <class T>
std::pair<const char*, const T&> report_field(const char* name, const T& value) {{
  return {{name, value}};
}}

// Each calls `visit` once, with the report's name and then a report_field() for each member.
// clang-format off
"""
CPP_TAIL = "// clang-format on\n\n}  // namespace lmprep\n"


@dataclass
class Member:
    type: str
    name: str
    call: str  # "()" for one that is computed
    comment: str


@dataclass
class Struct:
    name: str
    scope: str  # such as "DatasetProfile::"
    header: str
    comment: str
    body: str

    def members(self) -> list[Member]:
        members = []
        above: list[str] = []
        for line in filter(None, map(str.strip, self.body.splitlines())):
            if line.startswith("/// "):
                above.append(line.removeprefix("/// "))
            elif found := MEMBER.fullmatch(line):
                comment = found["comment"] or " ".join(above)
                members.append(Member(found["type"], found["name"], found["call"] or "", comment))
                above.clear()
            else:
                raise SystemExit(f"{self.header}: {self.name} is a report, so this must be a member: {line}")
        return members


def structs_in(text: str, header: str, scope: str = "") -> dict[str, Struct]:
    structs: dict[str, Struct] = {}
    for found in STRUCT.finditer(text):
        name, comment = found["name"], " ".join(found["comment"].replace("///", "").split())
        structs |= structs_in(found["body"], header, f"{name}::")
        structs[name] = Struct(name, scope, header, comment, STRUCT.sub("", found["body"]))
    return structs


def read_reports(include_folder: Path) -> list[Struct]:
    """Each comes after those that it holds."""
    structs: dict[str, Struct] = {}
    for path in sorted(include_folder.glob("*.hpp")):
        structs |= structs_in(path.read_text(), path.name)
    reports: dict[str, Struct] = {}

    def add(name: str) -> None:
        for member in structs[name].members():
            for word in re.findall(r"\w+", member.type):
                if word in structs:
                    add(word)
        reports.setdefault(name, structs[name])

    for name in [name for name in structs if name.endswith("Report")] + OTHER_REPORTS:
        add(name)
    return list(reports.values())


def python_type(cpp: str) -> str:
    if found := re.fullmatch(r"std::(vector|optional)<(.+)>", cpp):
        inner = python_type(found[2])
        return f"list[{inner}]" if found[1] == "vector" else f"{inner} | None"
    return "int" if re.fullmatch(r"int|std::(u?int\d+|size)_t", cpp) else SCALARS.get(cpp, cpp)


def wrapped(text: str, first: str, later: str) -> str:
    return textwrap.fill(text, WIDTH, initial_indent=first, subsequent_indent=later) + "\n"


def python_field(member: Member) -> str:
    line = f"    {member.name}: {python_type(member.type)}"
    if not member.comment:
        return f"{line}\n"
    beside = f"{line}  # {member.comment}\n"
    return beside if len(beside) <= WIDTH else wrapped(member.comment, "    # ", "    # ") + f"{line}\n"


def python_module(reports: list[Struct]) -> str:
    text = PYTHON_HEAD
    for report in reports:
        has_comment = report.comment and report.name not in COMMENTED_FOR_CPP_ONLY
        comment = wrapped(report.comment, "# ", "# ") if has_comment else ""
        text += f"\n\n{comment}@dataclass(frozen=True)\nclass {report.name}:\n"
        text += "".join(map(python_field, report.members())) + PYTHON_METHODS.get(report.name, "")
    return text


def cpp_header(reports: list[Struct]) -> str:
    headers = sorted({report.header for report in reports})
    text = CPP_HEAD.format(includes="".join(f'#include "lmprep/{header}"\n' for header in headers))
    for report in reports:
        # The tilde keeps a field on one line.
        fields = [
            f'report_field("{member.name}",~r.{member.name}{member.call})' for member in report.members()
        ]
        text += f"auto visit_fields(const {report.scope}{report.name}& r, auto visit) {{\n"
        text += wrapped(f'return visit("{report.name}", {", ".join(fields)});', "  ", "    ").replace(
            "~", " "
        )
        text += "}\n"
    return text + CPP_TAIL
