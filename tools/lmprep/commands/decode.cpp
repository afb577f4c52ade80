#include "cli/job_command.hpp"
#include "lmprep/examine.hpp"

namespace lmprep::cli {
namespace {

void print_escaped(std::string_view text) {
  std::string escaped;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1))
    escaped += printable(text.substr(0, end)) + "\n";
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
