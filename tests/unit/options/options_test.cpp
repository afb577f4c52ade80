#include "lmprep/options.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <cstdlib>
#include <set>
#include <type_traits>

#include "lmprep/examine.hpp"
#include "lmprep/learn.hpp"
#include "lmprep/loader.hpp"
#include "lmprep/merge.hpp"
#include "lmprep/packed_loader.hpp"
#include "lmprep/select.hpp"
#include "lmprep/token_loader.hpp"
#include "lmprep/tokenize.hpp"
#include "lmprep/writer.hpp"
#include "options/described.hpp"

namespace lmprep {
namespace {

/// Initializes any member but a nested struct, whose own members then take an initializer each.
struct AnyLeaf {
  template <class Member>
  requires(!std::is_aggregate_v<Member>) operator Member() const { std::abort(); }
};

template <class Struct, class... Initializers>
constexpr std::size_t count_leaves() {
  if constexpr (requires { Struct{Initializers()..., AnyLeaf()}; }) {
    return count_leaves<Struct, Initializers..., AnyLeaf>();
  } else {
    return sizeof...(Initializers);
  }
}

/// Also checks that no member and no name occurs twice.
template <class Options>
std::size_t count_described() {
  Options options;
  OptionList list;
  describe(list, options);
  std::set<const void*> members;
  std::set<std::string> names;
  for (const Option& option : list.all()) {
    CHECK_MESSAGE(members.insert(option.member).second, option.name);
    CHECK_MESSAGE(names.insert(option.name).second, option.name);
  }
  return members.size();
}

TEST_CASE_TEMPLATE("options: every member is described", Options, VerifyOptions, InspectOptions, MergeOptions,
                   SelectOptions, MergeDictionariesOptions, ConvertDictionaryOptions, DatasetOptions,
                   LoaderOptions, LanguageModelOptions, TranslationOptions, PackedLoaderOptions,
                   TokenizerOptions, SearchOptions) {
  CHECK(count_described<Options>() == count_leaves<Options>());
}

TEST_CASE(
    "options: every member of a job that reads text is described, but for a caller's texts and renderer") {
  CHECK(count_described<TokenizeOptions>() + count_leaves<Texts>() + 1 == count_leaves<TokenizeOptions>());
  CHECK(count_described<LearnBpeOptions>() + count_leaves<Texts>() == count_leaves<LearnBpeOptions>());
  CHECK(count_described<PreprocessOptions>() + 3 * count_leaves<Texts>() ==
        count_leaves<PreprocessOptions>());
}

TEST_CASE("options: every member of a token loader's is described, but for the schedule") {
  CHECK(count_described<TokenLoaderOptions>() + 1 == count_leaves<TokenLoaderOptions>());
}

TEST_CASE("options: every member of decode's is described, but for the two marks") {
  CHECK(count_described<DecodeOptions>() + 2 == count_leaves<DecodeOptions>());
}

TEST_CASE("options: every member of a writer's is described, but for the dictionary and the tokenizer") {
  CHECK(count_described<WriterOptions>() + 2 == count_leaves<WriterOptions>());
}

TEST_CASE("options: a number has one sign at most, and nothing after it") {
  CHECK(parse_number<int>("--n", "+5") == 5);
  CHECK(parse_number<int>("--n", "-5") == -5);
  CHECK(parse_number<double>("--n", ".5") == 0.5);
  for (const char* text : {"+-5", "-+5", "++5", "5x", "", "+", "2147483648"})
    CHECK_THROWS_AS(parse_number<int>("--n", text), Error);
  CHECK_THROWS_AS(parse_number<double>("--n", "+-0.5"), Error);
}

TEST_CASE("options: sizes count in 1024s, and other quantities in 1000s") {
  const auto size = [](const char* text) { return parse_quantity("--n", text, Option::Unit::bytes); };
  const auto count = [](const char* text) { return parse_quantity("--n", text, Option::Unit::items); };
  CHECK(size("128M") == 134'217'728);
  CHECK(size("1.5GiB") == 1'610'612'736);
  CHECK(size("2gb") == 2'147'483'648);
  CHECK(size("18446744073709551615") == UINT64_MAX);
  CHECK(count("10B") == 10'000'000'000);
  CHECK(count("1.1k") == 1100);
  CHECK(count("+7") == 7);
  for (const char* text :
       {"", "M", "-1M", "1.5", "1X", "1MM", "1 M", "nanM", "infK", "99999999999T", "1Mi B"}) {
    CHECK_THROWS_AS(size(text), Error);
    CHECK_THROWS_AS(count(text), Error);
  }
  CHECK_THROWS_AS(count("1MB"), Error);
}

TEST_CASE("options: words reach the member and come back") {
  std::optional<std::int64_t> pad;
  std::vector<std::string> keys = {"text"};
  LineEnds ends = LineEnds::any;
  OptionList list;
  CHECK(list.number("pad", pad, "").preset.empty());
  list.all().back().set({"-3"});
  CHECK(pad == -3);
  list.texts("keys", keys, "KEY", "Keys").set({"a", "b"});
  CHECK(keys == Option::Words{"a", "b"});
  CHECK(list.all().back().explanation() == "Keys (default: text)");
  const Option& choice = list.choice("ends", ends, {"any", "lf"}, "");
  choice.set({"lf"});
  CHECK(ends == LineEnds::lf);
  CHECK(choice.get() == Option::Words{"lf"});
  CHECK_THROWS_WITH(choice.set({"cr"}), "--ends takes any|lf, not 'cr'");
}

TEST_CASE("options: ranges and enumerations are checked") {
  check_options(TokenizeOptions{.shard_tokens = INT32_MAX, .valid_fraction = 0.999, .seed = UINT64_MAX});
  CHECK_THROWS_WITH(check_options(TokenizeOptions{.shard_tokens = 0}),
                    "--shard-tokens must be from 1 to 1000000000000000000");
  CHECK_THROWS_WITH(check_options(TokenizeOptions{.valid_fraction = 1}),
                    "--valid-fraction must be from 0 to below 1");
  CHECK_THROWS_AS(check_options(TokenizeOptions{.valid_fraction = std::nan("")}), Error);
  CHECK_THROWS_WITH(check_options(TokenizeOptions{.dtype = static_cast<Dtype>(9)}),
                    "--dtype takes auto|uint16|int32");
}

// The expected values below are in the plans and manifests of version 0.1.0.
TEST_CASE("options: a resume key holds what decides bytes and is not at its default") {
  CHECK(options_in_key(PreprocessOptions{.destdir = "out", .overwrite = true, .resources = {.workers = 3}})
            .empty());
  CHECK(options_in_key(
            PreprocessOptions{.trainpref = "a\n", .only_source = true, .nwordssrc = 5, .task = ""}) ==
        OptionKey{
            {"--trainpref", "'a\\x0A'"}, {"--only-source", "given"}, {"--nwordssrc", "5"}, {"--task", "''"}});
  CHECK(options_in_key(TokenizeOptions{
            .input = {"a"}, .json_keys = {"a", "b"}, .shard_tokens = 9, .valid_fraction = 0.1, .seed = 7}) ==
        OptionKey{{"--json-keys", "'a, b'"},
                  {"--shard-tokens", "9"},
                  {"--valid-fraction", "'0.1'"},
                  {"--seed", "'7'"}});
}

TEST_CASE("options: a later option is recorded only when it is used") {
  const ManifestOptions usual = manifest_options(TokenizeOptions());
  CHECK(usual.size() == 12);
  CHECK(std::get<std::string>(usual.at("seed")) == "0");
  CHECK_FALSE(usual.contains("shard-tokens"));
  CHECK(manifest_options(PreprocessOptions{.trainpref = "a"}).size() == 21);

  const TokenizeOptions wide{.dtype = Dtype::int32};
  CHECK(std::get<std::string>(manifest_options(wide).at("dtype")) == "int32");
  CHECK(options_in_key(wide) == OptionKey{{"--dtype", "'int32'"}});
}

}  // namespace
}  // namespace lmprep
