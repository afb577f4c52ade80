#include "slurm/sbatch_flags.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <string_view>

#include "lmprep/error.hpp"
#include "slurm/child_process.hpp"

namespace lmprep::cli {
namespace {

enum class SbatchRole { chooses_cpus, chooses_clusters, hides_id, submits_nothing, set_by_lmprep };

struct KnownSbatchFlag {
  std::string_view name;
  std::string_view shortest;  ///< What sbatch still takes for the name.
  std::string_view letter;
  SbatchRole role;
};

constexpr std::array<KnownSbatchFlag, 10> kKnownSbatchFlags = {{
    {"--cpus-per-task", "--cpus-per-t", "-c", SbatchRole::chooses_cpus},
    {"--exclusive", "--exclus", "", SbatchRole::chooses_cpus},
    {"--oversubscribe", "--overs", "-s", SbatchRole::chooses_cpus},
    {"--clusters", "--cluster", "-M", SbatchRole::chooses_clusters},
    {"--quiet", "--qu", "-Q", SbatchRole::hides_id},
    {"--test-only", "--te", "", SbatchRole::submits_nothing},
    {"--array", "--ar", "-a", SbatchRole::set_by_lmprep},
    {"--dependency", "--dep", "-d", SbatchRole::set_by_lmprep},
    {"--job-name", "--j", "-J", SbatchRole::set_by_lmprep},
    {"--wrap", "--wr", "", SbatchRole::set_by_lmprep},
}};

/// The short flags that take no value, and so may have others in the same word.
constexpr std::string_view kSbatchToggles = "HOQsvW";

bool is_short_flag(const std::string& word) { return word.size() >= 2 && word[0] == '-' && word[1] != '-'; }

/// `-Qsc4` becomes `-Q -s -c4`.
std::vector<std::string> unbundled(const std::vector<std::string>& words) {
  std::vector<std::string> apart;
  for (std::string word : words) {
    while (is_short_flag(word) && word.size() > 2 && kSbatchToggles.find(word[1]) != std::string_view::npos) {
      apart.push_back(word.substr(0, 2));
      word.erase(1, 1);
    }
    apart.push_back(word);
  }
  return apart;
}

std::string flag_in(const std::string& word) {
  return word.substr(0, is_short_flag(word) ? 2 : word.find('='));
}

/// It follows the flag in the same word, or else is the next word.
std::string value_at(const std::vector<std::string>& words, std::size_t place) {
  const std::string rest = words[place].substr(flag_in(words[place]).size());
  if (!rest.empty()) return rest.starts_with('=') ? rest.substr(1) : rest;
  return place + 1 < words.size() ? words[place + 1] : "";
}

const KnownSbatchFlag* find_sbatch_flag(const std::string& word) {
  const std::string flag = flag_in(word);
  for (const KnownSbatchFlag& known : kKnownSbatchFlags) {
    const bool is_long_form = flag.starts_with(known.shortest) && known.name.starts_with(flag);
    if (is_long_form || (is_short_flag(word) && flag == known.letter)) return &known;
  }
  return nullptr;
}

}  // namespace

SbatchFlags parse_sbatch_flags(const std::string& text) {
  const std::vector<std::string> words = unbundled(shell_split(text));
  SbatchFlags flags;
  for (std::size_t place = 0; place < words.size(); ++place) {
    const KnownSbatchFlag* known = find_sbatch_flag(words[place]);
    const auto has_role = [&](SbatchRole role) { return known != nullptr && known->role == role; };
    if (has_role(SbatchRole::set_by_lmprep))
      throw Error(ErrorKind::usage,
                  fmt::format("lmprep sets {} itself, so --sbatch cannot", flag_in(words[place])));
    if (has_role(SbatchRole::submits_nothing))
      throw Error(ErrorKind::usage, "with --test-only, no stage could wait for another; use --dry-run");
    if (has_role(SbatchRole::chooses_cpus)) flags.chooses_cpus = true;
    if (has_role(SbatchRole::chooses_clusters)) flags.clusters = value_at(words, place);
    if (!has_role(SbatchRole::hides_id)) flags.words.push_back(words[place]);
  }
  return flags;
}

std::string clusters_meant_by(const SbatchFlags& flags) {
  const char* by_default = std::getenv("SBATCH_CLUSTERS");
  return flags.clusters.empty() && by_default != nullptr ? by_default : flags.clusters;
}

}  // namespace lmprep::cli
