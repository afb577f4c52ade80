#include "scan/document_encoder.hpp"

#include <fmt/core.h>

#include "base/hash.hpp"
#include "base/utf8.hpp"
#include "text/cleaner.hpp"
#include "text/line_reader.hpp"

namespace lmprep {

bool DocumentRules::holds_out(std::string_view record) const {
  return valid_fraction > 0 && static_cast<double>(hash_block(record, seed) >> 11) < valid_fraction * 0x1p53;
}

DocumentEncoder::DocumentEncoder(const DocumentRules& rules, std::unique_ptr<TextEncoder> encoder)
    : rules_(rules), encoder_(std::move(encoder)), json_(rules.json_keys) {}

void DocumentEncoder::encode(std::string_view text, IdChunk& out) {
  if (rules_.json_keys.empty()) require_utf8(text);
  documents_.clear();
  texts_.clear();
  LineReader lines(text);
  while (!lines.done()) {
    const std::string_view record = lines.next();
    const auto line = static_cast<std::uint32_t>(lines.count());
    out.line_ends.push_back(0);
    if (record.size() > rules_.longest_record) throw record_too_long_error(rules_.longest_record, line);
    try {
      if (!trim_start(record).empty()) read_record(record, line);
    } catch (const Error& error) {
      if (!rules_.skips_invalid) throw Error(error.kind(), error.message().text, "", line);
      out.skipped_lines.push_back(line);
    }
  }
  out.first_lone_cr = lines.first_lone_cr();
  try {
    encoder_->encode(texts_, encoded_);
  } catch (const Error& error) {
    throw Error(error.kind(), error.message().text, "", line_of_text(error.message().line));
  }
  std::size_t first_text = 0;
  for (const Document& document : documents_) {
    append_document(first_text, document.texts, out.datasets[document.dataset]);
    first_text += document.texts;
  }
}

void DocumentEncoder::read_record(std::string_view record, std::uint32_t line) {
  auto dataset = static_cast<std::uint32_t>(rules_.holds_out(record) ? rules_.keys() : 0);
  if (rules_.json_keys.empty()) {
    texts_.add(record);
    return documents_.push_back({dataset, 1, line});
  }
  for (const std::vector<std::string_view>& texts : json_.read(record)) {
    for (const std::string_view text : texts) texts_.add(text);
    documents_.push_back({dataset++, static_cast<std::uint32_t>(texts.size()), line});
  }
}

std::uint64_t DocumentEncoder::line_of_text(std::uint64_t number) const {
  for (const Document& document : documents_) {
    if (number <= document.texts) return document.line;
    number -= document.texts;
  }
  return 1;
}

void DocumentEncoder::append_document(std::size_t first_text, std::size_t texts, IdChunk& out) const {
  const std::size_t start = out.ids.size();
  const auto end_sequence = [&] { out.line_ends.push_back(static_cast<std::uint32_t>(out.ids.size())); };
  if (rules_.delimiter_before) out.ids.push_back(*rules_.delimiter_before);
  for (std::size_t text = first_text; text < first_text + texts; ++text) {
    const std::span<const std::uint32_t> ids = encoded_.of(text);
    if (ids.empty() && rules_.frame_before.empty() && rules_.frame_after.empty()) continue;
    if (rules_.sequence_per_text && out.ids.size() != start) end_sequence();
    for (const std::uint32_t id : rules_.frame_before) out.ids.push_back(id);
    out.ids.append(ids);
    for (const std::uint32_t id : rules_.frame_after) out.ids.push_back(id);
  }
  if (!rules_.sequence_per_text || out.ids.size() != start) {
    if (rules_.delimiter_after) out.ids.push_back(*rules_.delimiter_after);
    end_sequence();
  }
  out.document_ends.push_back(static_cast<std::uint32_t>(out.line_ends.size()));
}

Error record_too_long_error(std::size_t limit, std::uint64_t line) {
  const std::string shown =
      limit % kMiB == 0 ? fmt::format("{} MiB", limit / kMiB) : fmt::format("{} bytes", limit);
  return {
      ErrorKind::data,
      fmt::format("the record is longer than the limit of {}; check that each record has a line of its own, "
                  "or raise --max-record-bytes",
                  shown),
      "", line};
}

}  // namespace lmprep
