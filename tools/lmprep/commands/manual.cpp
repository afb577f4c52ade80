#include <fmt/core.h>

#include <map>
#include <set>

#include "cli/help.hpp"
#include "console/console.hpp"

namespace lmprep::cli {
namespace {

constexpr std::string_view kManualHead = R"(.SH NAME
lmprep \- turn text corpora into training data
.SH SYNOPSIS
.B lmprep
.RI [ COMMAND ]
.RI [ FLAGS ]
.SH DESCRIPTION
.B lmprep
learns vocabularies, tokenizes text, and filters, mixes and checks the resulting datasets.
It writes the files of
.BR fairseq\-preprocess ,
and those that Megatron and other trainers read.
Without a command it runs
.BR preprocess .
If the command line names no input, flags are read from
.IR lmprep.toml .
Outputs appear only once the whole run has succeeded.
)";

constexpr std::string_view kManualFoot = R"(.SH EXIT STATUS
0 on success, 1 on failure, and 2 for wrong usage.
)";

constexpr std::string_view kReferenceHead = R"(# Commands and flags

<!-- tools/generate writes this page from the descriptions of the options. -->

A flag is also a key of a [TOML file](slurm.md#one-node), without its dashes, and a keyword of the job's
[Python function](python.md), with `_` for `-`. A `SIZE` may end in `K`, `M`, `G` or `T`, which count in powers of 1024.
The exit status is 0 on success, 1 on failure, and 2 for wrong usage.
)";

/// So that roff takes it literally, at the start of a line too.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text) {
    if (c == '\\') {
      escaped += "\\e";
    } else if (c == '\'') {
      escaped += "\\(aq";
    } else {
      escaped.append(c == '-' ? "\\" : "").append(1, c).append(c == '\n' ? "\\&" : "");
    }
  }
  return escaped;
}

std::string manual_section(const DeclaredCommand& command) {
  std::string text = fmt::format(".SH \"lmprep {}\"\n{}.\n.PP\n{}\n", command.info.name,
                                 roff(command.info.summary), roff(usage_of(command)));
  for (const HelpSection& section : help_sections(command.flags)) {
    text += fmt::format(".SS\n{}\n", roff(section.heading));
    for (const HelpEntry& entry : section.entries) {
      text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(joined(entry.names, ",")),
                          roff(entry.value), roff(entry.text));
    }
  }
  return text + fmt::format(".SS Example\n.nf\n{}\n.fi\n", roff(command.info.example));
}

std::string man_page() {
  std::string text = fmt::format(".TH LMPREP 1 \"\" \"lmprep {}\" \"User Commands\"\n.nh\n.ad l\n{}",
                                 version(), kManualHead);
  for (const CommandInfo& command : all_commands()) text += manual_section(DeclaredCommand(command));
  return text.append(kManualFoot);
}

/// Puts a backslash before each of `special`.
std::string markdown(std::string_view text, std::string_view special = "|<*_") {
  std::string escaped;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

constexpr std::string_view kTableHead = "\n| Flag | Meaning |\n|---|---|\n";

std::string table_row(const HelpEntry& entry) {
  return fmt::format("| `{}` | {} |\n", markdown(entry.syntax(), "|"), markdown(entry.text));
}

/// The table rows of the flags that mean the same in three or more commands.
std::set<std::string> shared_rows() {
  constexpr int kLeastCommands = 3;
  std::map<std::string, int> commands_with;
  std::set<std::string> shared;
  for (const CommandInfo& command : all_commands()) {
    for (const HelpSection& section : help_sections(DeclaredCommand(command).flags)) {
      for (const HelpEntry& entry : section.entries) {
        const std::string row = table_row(entry);
        if (!entry.names.empty() && ++commands_with[row] == kLeastCommands) shared.insert(row);
      }
    }
  }
  return shared;
}

std::string reference_section(const DeclaredCommand& command, const std::set<std::string>& shared) {
  std::string text =
      fmt::format("\n## lmprep {}\n\n{}.\n\n    {}\n\nFor example:\n\n    {}\n", command.info.name,
                  markdown(command.info.summary), usage_of(command), command.info.example);
  std::vector<std::string> shared_names;
  for (const HelpSection& section : help_sections(command.flags)) {
    std::string rows;
    for (const HelpEntry& entry : section.entries) {
      if (shared.contains(table_row(entry))) {
        shared_names.push_back(fmt::format("`{}`", entry.names.back()));
      } else {
        rows += table_row(entry);
      }
    }
    if (!rows.empty()) text += fmt::format("\n{}:\n{}{}", markdown(section.heading), kTableHead, rows);
  }
  if (shared_names.empty()) return text;
  return text + fmt::format("\n[Shared flags](#shared-flags): {}.\n", joined(shared_names, ", "));
}

std::string reference_page() {
  const std::set<std::string> shared = shared_rows();
  std::string text(kReferenceHead);
  for (const CommandInfo& command : all_commands())
    text += reference_section(DeclaredCommand(command), shared);
  text += fmt::format("\n## Shared flags\n{}", kTableHead);
  for (const std::string& row : shared) text += row;
  return text;
}

class ManualCommand : public Command {
  void declare(OptionList& flags) override {
    flags.toggle("markdown", wants_markdown_, "Print the commands and flags as Markdown instead");
  }

  void run() override { print(wants_markdown_ ? reference_page() : man_page()); }

  bool wants_markdown_ = false;
};

const Registration<ManualCommand> kManualCommand({
    .name = "manual",
    .purpose = Purpose::learn_tool,
    .summary = "Print the man page",
    .example = "lmprep manual | man -l -",
});

}  // namespace
}  // namespace lmprep::cli
