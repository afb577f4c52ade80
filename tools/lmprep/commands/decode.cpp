#include <cstdlib>

#include "cli/job_command.hpp"
#include "lmprep/examine.hpp"

namespace lmprep::cli {
namespace {

// These bytes are no UTF-8, so no text can pass for a mark.
constexpr std::string_view kTrainedBegin = "\xFE";
constexpr std::string_view kTrainedEnd = "\xFF";

/// NO_COLOR is the convention of no-color.org.
bool wants_colour() {
  const char* refusal = std::getenv("NO_COLOR");
  return refusal == nullptr || *refusal == '\0';
}

void print_escaped(std::string_view text) {
  std::string escaped;
  for (std::size_t end = 0; (end = text.find_first_of("\n\t\xFE\xFF")) != std::string_view::npos;
       text.remove_prefix(end + 1)) {
    escaped += printable(text.substr(0, end));
    if (text[end] == '\n' || text[end] == '\t') escaped += text[end];  // a tab parts a pair's sides
    if (text[end] == kTrainedBegin[0]) escaped += "\033[32m" + DecodeOptions().trained_begin;
    if (text[end] == kTrainedEnd[0]) escaped += DecodeOptions().trained_end + "\033[0m";
  }
  print(escaped + printable(text));
}

class DecodeCommand : public JobCommand<DecodeOptions> {
  void declare_own(OptionList& flags) override {
    flags.action("range", "A:B", "Sentences or documents A to B-1, from 0; either may be left out",
                 [this](const std::string& range) { set_range(range); });
  }

  void set_range(const std::string& range) {
    const std::size_t colon = range.find(':');
    if (colon == std::string::npos) throw Error(ErrorKind::usage, "--range takes A:B, such as 0:10");
    const std::string begin = range.substr(0, colon);
    const std::string end = range.substr(colon + 1);
    if (!begin.empty()) options.begin = parse_number<std::uint64_t>("--range", begin);
    if (!end.empty()) options.end = parse_number<std::uint64_t>("--range", end);
  }

  // No Supervisor: there is nothing to clean up, and a signal must also end a write to a full pipe.
  void run() override {
    const auto allowance = allow_threads(options.resources);
    if (stdout_is_terminal() && wants_colour()) {
      options.trained_begin = kTrainedBegin;
      options.trained_end = kTrainedEnd;
    }
    decode(options, stdout_is_terminal() ? print_escaped : print, {.on_warning = warn_once});
  }
};

const Registration<DecodeCommand> kDecodeCommand({
    .name = "decode",
    .purpose = Purpose::use_data,
    .summary = "Print a dataset as text",
    .example = "lmprep decode data-bin/valid --range 0:10",
});

}  // namespace
}  // namespace lmprep::cli
