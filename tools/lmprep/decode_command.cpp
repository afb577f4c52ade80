#include "command.hpp"
#include "common_flags.hpp"
#include "supervisor.hpp"

namespace lmprep::cli {
namespace {

void print_escaped(std::string_view text) {
  std::string escaped;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1))
    escaped += printable(text.substr(0, end)) + "\n";
  print(escaped + printable(text));
}

class DecodeCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("prefix", "PREFIX", options_.prefix, "The dataset, without .bin or .idx").required = true;
    flags.custom("--range", "A:B", "Sentences or documents A to B-1, from 0; either may be left out",
                 [this](const std::string& range) {
                   const std::size_t colon = range.find(':');
                   if (colon == std::string_view::npos)
                     throw Error(ErrorKind::usage, "--range takes A:B, such as 0:10");
                   if (colon != 0)
                     options_.begin = parse_number<std::uint64_t>("--range", range.substr(0, colon));
                   if (colon + 1 != range.size())
                     options_.end = parse_number<std::uint64_t>("--range", range.substr(colon + 1));
                 });
    flags.toggle("--ids", options_.ids, "Print the stored ids, the final </s> included");
    declare_dictionary_choice(flags, options_.dictionary);
    job_.declare(flags, options_.resources);
  }

  // No Supervisor: there is nothing to clean up, and a signal must also end a write to a full pipe.
  void run() override {
    const auto allowance = allow_threads(options_.resources);
    decode(options_, stdout_is_terminal() ? print_escaped : print, {.on_warning = warn_once});
  }

 private:
  DecodeOptions options_;
  JobFlags job_;
};

}  // namespace

CommandInfo decode_command() {
  return {"decode", "Print a dataset as text", "lmprep decode data-bin/valid --range 0:10",
          make_command<DecodeCommand>};
}

}  // namespace lmprep::cli
