#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace lmprep {

/// Why a row is not trained on, in the order of the steps.
enum class DropReason : std::uint8_t {
  none,
  held_out,  ///< Unless a later step drops it as a duplicate.
  fails_condition,
  too_short,
  too_long,
  lopsided,
  gopher_repetition,
  gopher_quality,
  fineweb,
  contaminated,
  in_reference,
  exact_duplicate,
  near_duplicate,
  not_drawn,
};

/// In reports, by DropReason.
inline constexpr auto kReasonNames = std::to_array<std::string_view>(
    {"", "", "where", "min-tokens", "max-tokens", "max-ratio", "gopher-repetition", "gopher-quality",
     "fineweb", "exclude", "against", "dedup-exact", "dedup-near", "weights"});
inline constexpr std::size_t kDropReasons = kReasonNames.size();

inline bool is_dropped(DropReason reason) { return reason > DropReason::held_out; }
inline bool is_duplicate(DropReason reason) {
  return reason >= DropReason::in_reference && reason <= DropReason::near_duplicate;
}
inline bool is_filtered(DropReason reason) {
  return reason >= DropReason::gopher_repetition && reason <= DropReason::fineweb;
}

}  // namespace lmprep
