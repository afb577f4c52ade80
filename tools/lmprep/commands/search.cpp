#include "cli/job_command.hpp"
#include "lmprep/examine.hpp"

namespace lmprep::cli {
namespace {

void print_matches(std::span<const SearchMatch> matches) {
  std::string lines;
  for (const SearchMatch& match : matches) append_json_line(match, lines);
  print(lines);
}

void show_matches_on_terminal(std::span<const SearchMatch> matches) {
  for (const SearchMatch& match : matches) {
    std::string line;
    append_json_line(match, line);
    line.pop_back();
    print(printable(line) + "\n");
  }
}

class SearchCommand : public JobCommand<SearchOptions> {
  void declare_own(OptionList& flags) override {
    flags.toggle("count", only_counts_, "Print only the number of documents");
  }

  // No Supervisor, as for decode.
  void run() override {
    const auto allowance = allow_threads(options.resources);
    const Monitor monitor{.on_warning = warn_once};
    if (only_counts_) return print(std::to_string(search(options, {}, monitor)) + "\n");
    search(options, stdout_is_terminal() ? show_matches_on_terminal : print_matches, monitor);
  }

  bool only_counts_ = false;
};

const Registration<SearchCommand> kSearchCommand({
    .name = "search",
    .purpose = Purpose::use_data,
    .summary = "Find the documents that hold a text",
    .example = "lmprep search data/web 'if __name__' --limit 10",
});

}  // namespace
}  // namespace lmprep::cli
