#include "jobs/inspect/markdown.hpp"

#include "lmprep/error.hpp"

namespace lmprep::markdown {
namespace {

/// A bar ends a cell even within code, unless it is escaped.
std::string line_of_cells(const Cells& row) {
  std::string line = "|";
  for (const std::string& cell : row) {
    line += ' ';
    for (const char byte : cell) {
      if (byte == '|') line += '\\';
      line += byte;
    }
    line += " |";
  }
  return line + '\n';
}

}  // namespace

std::string code(std::string_view text) {
  const std::string shown = printable(text);
  std::string fence = "`";
  while (shown.find(fence) != std::string::npos) fence += fence;
  // A renderer takes one space from each end, which keeps the text's own apart from the fence.
  const bool is_padded = fence.size() > 1 || shown.empty() || shown.starts_with(' ');
  const std::string pad = is_padded ? " " : "";
  return fence + pad + shown + pad + fence;
}

std::string table(const std::vector<Cells>& rows) {
  if (rows.size() < 2) return "";
  std::string text = line_of_cells(rows.front());
  text += line_of_cells(Cells(rows.front().size(), "---"));
  for (std::size_t row = 1; row < rows.size(); ++row) text += line_of_cells(rows[row]);
  return text + '\n';
}

}  // namespace lmprep::markdown
