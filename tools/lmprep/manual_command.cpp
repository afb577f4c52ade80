#include <fmt/core.h>

#include <utility>

#include "catalog.hpp"
#include "console.hpp"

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
writes the dictionaries and datasets that
.B fairseq\-preprocess
writes, and looks inside them.
Without a command it runs
.BR preprocess .
Outputs appear only once the whole run has succeeded.
)";

constexpr std::string_view kManualFoot = R"(.SH EXIT STATUS
0 on success, 1 on failure, and 2 for wrong usage.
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

std::string manual_entry(const Flag& flag) {
  return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR{}\n{}{}\n", roff(is_named(flag) ? flag.names : ""),
                     roff(flag.value_name), flag.is_list ? "..." : "", roff(flag.help),
                     flag.required ? " (required)" : "");
}

std::string manual_section(const CommandInfo& command) {
  std::string text = fmt::format(".SH \"lmprep {}\"\n{}.\n", command.name, roff(command.summary));
  std::string group;
  for (const Flag& flag : visible_flags(command)) {
    if (std::exchange(group, flag.group) != flag.group) text += fmt::format(".SS\n{}\n", roff(group));
    text += manual_entry(flag);
  }
  return text + fmt::format(".SS Example\n.nf\n{}\n.fi\n", roff(command.example));
}

class ManualCommand : public Command {
 public:
  void declare(Flags& /*flags*/) override {}

  void run() override {
    std::string text = fmt::format(".TH LMPREP 1 \"\" \"lmprep {}\" \"User Commands\"\n.nh\n.ad l\n{}",
                                   version(), kManualHead);
    for (const CommandInfo& command : all_commands()) text += manual_section(command);
    print(text.append(kManualFoot));
  }
};

}  // namespace

CommandInfo manual_command() {
  return {"manual", "Print the man page", "lmprep manual | man -l -", make_command<ManualCommand>};
}

}  // namespace lmprep::cli
