#include "jobs/tokenize/example_encoder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/require.hpp"
#include "base/utf8.hpp"
#include "text/json_record.hpp"
#include "tokenizer/token_breaks.hpp"

namespace lmprep {
namespace {

void check_chat_spans(const RenderedChat& chat, const std::vector<RenderedChat::Span>& spans) {
  std::size_t previous = 0;
  for (const RenderedChat::Span& span : spans) {
    for (const std::size_t byte : {span.begin, span.end}) {
      const bool is_in_order = previous <= byte && byte <= chat.text.size();
      require(is_in_order && (chat.text[byte] & 0xC0) != 0x80,
              "the chat renderer gave spans that are out of order, or not between the text's characters");
      previous = byte;
    }
  }
}

/// The renderer is the caller's, and the encoders trust their text.
void check_rendered_chat(const RenderedChat& chat) {
  require(is_utf8(chat.text) && is_utf8(chat.prompt.value_or("")), "the chat renderer gave invalid UTF-8");
  check_chat_spans(chat, chat.trained);
  check_chat_spans(chat, chat.literal);
}

/// Copies a text from its start on, with breaks within its literals.
class LiteralBreaker {
 public:
  LiteralBreaker(std::string_view text, std::span<const RenderedChat::Span> literals)
      : text_(text), literals_(literals) {}

  /// Returns the size of the copy so far.
  std::size_t copy_up_to(std::size_t byte) {
    for (; !literals_.empty() && literals_[0].begin < byte; literals_ = literals_.subspan(1)) {
      append_unbroken(take_up_to(literals_[0].begin), copy_);
      append_broken(take_up_to(literals_[0].end), copy_);
    }
    append_unbroken(take_up_to(byte), copy_);
    return copy_.size();
  }

  std::string finish() {
    copy_up_to(text_.size());
    return std::move(copy_);
  }

 private:
  std::string_view take_up_to(std::size_t byte) {
    const std::size_t begin = copied_;
    copied_ = std::max(copied_, byte);
    return text_.substr(begin, copied_ - begin);
  }

  std::string_view text_;
  std::span<const RenderedChat::Span> literals_;
  std::size_t copied_ = 0;
  std::string copy_;
};

RenderedChat with_broken_literals(const RenderedChat& chat) {
  RenderedChat broken;
  LiteralBreaker breaker(chat.text, chat.literal);
  for (const RenderedChat::Span& span : chat.trained)
    broken.trained.push_back({breaker.copy_up_to(span.begin), breaker.copy_up_to(span.end)});
  broken.text = breaker.finish();
  if (!chat.prompt) return broken;
  const auto shared =
      static_cast<std::size_t>(std::ranges::mismatch(chat.text, *chat.prompt).in1 - chat.text.begin());
  const auto beyond = std::ranges::upper_bound(chat.literal, shared, {}, &RenderedChat::Span::end);
  broken.prompt = LiteralBreaker(*chat.prompt, {chat.literal.begin(), beyond}).finish();
  return broken;
}

}  // namespace

ExampleEncoder::ExampleEncoder(const TokenizePlan& plan, WarningCounts& counts,
                               std::unique_ptr<TextEncoder> encoder)
    : plan_(plan),
      rules_(plan.examples.value()),
      counts_(counts),
      reader_(plan.input_format, plan.records),
      encoder_(std::move(encoder)),
      locator_(*plan.tokenizer, *encoder_) {}

void ExampleEncoder::encode(TextChunk& chunk, EncodedChunk& out) {
  reader_.read(chunk, batch_);
  out.lines = batch_.lines;
  const std::vector<RenderedChat> examples = rules_.renderer ? render_chats() : join_completions();
  for (std::size_t i = 0; i < examples.size(); ++i) {
    const RenderedChat& example = examples[i];
    const DocumentBatch::Record& record = batch_.records[i];
    if (!example.fault.empty()) {
      if (plan_.records.text.errors != InvalidText::skip) {
        const auto sound = static_cast<std::size_t>(std::ranges::count(examples, "", &RenderedChat::fault));
        throw invalid_record_error({example.fault, "", record.line}, examples.size() - sound, sound);
      }
      out.lines.skipped.push_back(record.line);
      continue;
    }
    out.lines.replaced.insert(out.lines.replaced.end(), example.replaced, record.line);
    const bool is_held_out = plan_.rules.hold_out.takes(record.raw, example.text);
    try {
      IdChunk& output = out.outputs[is_held_out ? 1 : 0];
      if (rules_.keeps_literals) {
        append_example(with_broken_literals(example), output);
      } else {
        append_example(example, output);
      }
      output.tag_rows(batch_, i);
    } catch (const Error& error) {
      throw Error(error.kind(), error.message().text, "", record.line);
    }
  }
  std::ranges::sort(out.lines.skipped);
  std::ranges::sort(out.lines.replaced);
}

/// The field must have exactly one.
std::string_view ExampleEncoder::field_text(std::size_t field) const {
  const std::string_view marked = batch_.texts_of(field);
  return marked.substr(0, marked.size() - 1);
}

std::vector<RenderedChat> ExampleEncoder::join_completions() const {
  std::vector<RenderedChat> examples(batch_.records.size());
  for (std::size_t record = 0; record < examples.size(); ++record) {
    RenderedChat& example = examples[record];
    for (std::size_t key = 0; key < 2; ++key) {
      if (batch_.fields[2 * record + key].texts != 1)
        example.fault = fmt::format("{} must be one string, not a list", excerpt(plan_.records.keys[key]));
    }
    if (!example.fault.empty()) continue;
    std::string_view completion = field_text(2 * record);
    if (completion.ends_with(rules_.spelled_eos)) completion.remove_suffix(rules_.spelled_eos.size());
    example.prompt = field_text(2 * record + 1);
    example.text.append(*example.prompt).append(completion);
    if (!completion.ends_with(rules_.end_text)) example.text += rules_.end_text;
  }
  return examples;
}

std::vector<RenderedChat> ExampleEncoder::render_chats() {
  std::vector<std::string_view> records;
  for (std::size_t record = 0; record < batch_.records.size(); ++record)
    records.push_back(field_text(record));
  std::vector<RenderedChat> chats = rules_.renderer->render(records);
  require(chats.size() == records.size(), "the chat renderer must give one result for each record");
  for (RenderedChat& chat : chats) {
    check_rendered_chat(chat);
    if (rules_.keeps_literals && chat.fault.empty()) chat.fault = fault_of_literals(chat);
  }
  return chats;
}

/// A Unigram model may have a special token among its own pieces, and then chooses it for the string.
std::string ExampleEncoder::fault_of_literals(const RenderedChat& chat) {
  for (const RenderedChat::Span& span : chat.literal) {
    const std::string_view literal = std::string_view(chat.text).substr(span.begin, span.end - span.begin);
    std::string broken;
    append_broken(literal, broken);
    text_.clear();
    text_.add(broken);
    encoder_->encode(text_, encoded_);
    const auto is_that_token = [&](std::uint32_t id) {
      return plan_.tokenizer->is_special(id) && plan_.tokenizer->token_of(id) == literal;
    };
    if (std::ranges::none_of(encoded_.ids, is_that_token)) continue;
    return fmt::format(
        "a message spells the special token {}, which this tokenizer cannot encode as text; "
        "--special-strings ids accepts the token",
        excerpt(literal));
  }
  return "";
}

void ExampleEncoder::append_example(const RenderedChat& example, IdChunk& out) {
  const std::size_t start = out.ids.size();
  const std::size_t added_before = append_framed(example.text, out.ids);
  const std::optional<std::uint32_t> delimiter = plan_.rules.delimiter_after;
  if (delimiter && (out.ids.size() == start || out.ids.back() != *delimiter)) out.ids.push_back(*delimiter);

  const Ids ids = Ids(out.ids).subspan(start);
  const std::span<std::uint8_t> mask = out.columns[Column::mask].extend(ids.size());
  std::ranges::fill(mask, 0);
  if (example.prompt) {
    // A token that spans the seam is the first to differ, and so is trained on.
    prompt_ids_.clear();
    append_framed(*example.prompt, prompt_ids_);
    const auto first_trained = std::ranges::mismatch(ids, prompt_ids_).in1 - ids.begin();
    std::fill(mask.begin() + first_trained, mask.end(), 1);
  } else {
    mask_spans(example, encoded_.of(0), mask.subspan(added_before));
  }
  count_warnings(ids, mask);
  out.line_ends.push_back(static_cast<std::uint32_t>(out.ids.size()));
  out.document_ends.push_back(static_cast<std::uint32_t>(out.line_ends.size()));
}

std::size_t ExampleEncoder::append_framed(std::string_view text, Buffer<std::uint32_t>& ids) {
  const bool spells_bos = !rules_.spelled_bos.empty() && text.starts_with(rules_.spelled_bos);
  text_.clear();
  text_.add(text.substr(spells_bos ? rules_.spelled_bos.size() : 0));
  encoder_->encode(text_, encoded_);
  const Ids own = encoded_.of(0);
  // As in TRL, a text that begins with the BOS is taken to have its special tokens already.
  const std::optional<std::uint32_t> bos = plan_.tokenizer->traits().begin_of_text;
  if (spells_bos || (!own.empty() && own[0] == bos)) {
    if (spells_bos) ids.push_back(bos.value());
    ids.append(own);
    return spells_bos ? 1 : 0;
  }
  for (const Ids part : {Ids(plan_.rules.frame_before), own, Ids(plan_.rules.frame_after)}) ids.append(part);
  return plan_.rules.frame_before.size();
}

void ExampleEncoder::mask_spans(const RenderedChat& example, Ids ids, std::span<std::uint8_t> mask) {
  locator_.reset(example.text, ids);
  for (const RenderedChat::Span& span : example.trained) {
    const auto [first, end] = locator_.overlapping(span.begin, span.end);
    if (first < end) std::ranges::fill(mask.subspan(first, end - first), 1);
  }
}

void ExampleEncoder::count_warnings(Ids ids, std::span<const std::uint8_t> mask) const {
  if (std::ranges::find(mask, 1) == mask.end()) ++counts_.untrained;
  if (rules_.only_at_end && ids.end() - std::ranges::find(ids, *rules_.only_at_end) != 1)
    ++counts_.misdelimited;
}

}  // namespace lmprep
