#include "lmprep/chats.hpp"

#include <doctest/doctest.h>

#include <memory>

#include "lmprep/dataset.hpp"
#include "lmprep/tokenize.hpp"
#include "support.hpp"

namespace lmprep {
namespace {

/// Gives the text "abcab" for any record, which the tokenizer below makes "ab", "c" and "ab".
class FixedRenderer : public ChatRenderer {
 public:
  explicit FixedRenderer(std::vector<RenderedChat::Span> trained) : trained_(std::move(trained)) {}

  std::vector<std::string> keys() const override { return {"talk"}; }
  std::string begin(const ChatTokenizer& /*tokenizer*/) override { return "fixed"; }
  std::vector<RenderedChat> render(std::span<const std::string_view> records) override {
    return {records.size(), RenderedChat{"abcab", trained_}};
  }
  std::vector<std::string> warnings() override { return {}; }

 private:
  std::vector<RenderedChat::Span> trained_;
};

std::vector<std::int64_t> mask_for_spans(std::vector<RenderedChat::Span> trained) {
  const testing::Scratch scratch;
  TokenizeOptions options;
  options.input = {scratch.write("in", "{}\n")};
  options.tokenizer_model = scratch.write(
      "tokenizer.json",
      R"({"model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "c": 2, "ab": 3}, "merges": ["a b"]}})");
  options.output_prefix = scratch.path("x");
  options.chats = std::make_shared<FixedRenderer>(std::move(trained));
  tokenize(options);
  return Dataset(scratch.path("x_talk_document")).mask(0).to_vector();
}

TEST_CASE("chats: each token that overlaps a span is trained on") {
  using Mask = std::vector<std::int64_t>;
  CHECK(mask_for_spans({{2, 3}}) == Mask{0, 1, 0});
  CHECK(mask_for_spans({{1, 3}}) == Mask{1, 1, 0});
  CHECK(mask_for_spans({{0, 1}, {4, 5}}) == Mask{1, 0, 1});
  CHECK(mask_for_spans({{2, 2}}) == Mask{0, 0, 0});
  CHECK(mask_for_spans({{4, 4}}) == Mask{0, 0, 1});
}

TEST_CASE("chats: spans that lie outside the text or out of order are refused") {
  CHECK(testing::error_of([] { mask_for_spans({{2, 6}}); }).value().kind() == ErrorKind::usage);
  CHECK(testing::error_of([] { mask_for_spans({{2, 3}, {0, 1}}); }).value().kind() == ErrorKind::usage);
}

}  // namespace
}  // namespace lmprep
