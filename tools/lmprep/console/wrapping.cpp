#include "console/wrapping.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <vector>

namespace lmprep::cli {
namespace {

/// No space within `quotes` ends a word. A backslash that ends a line is left out.
std::vector<std::string> words_to_wrap(std::string_view text, std::string_view quotes) {
  std::vector<std::string> words(1);
  char open_quote = 0;
  for (const char c : text) {
    if (open_quote == 0 && (c == ' ' || c == '\n')) {
      words.emplace_back();
      continue;
    }
    words.back() += c;
    if (c == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && quotes.find(c) != std::string_view::npos) {
      open_quote = c;
    }
  }
  std::erase_if(words, [](const std::string& word) { return word.empty() || word == "\\"; });
  return words;
}

/// A word that is longer than a line gets one of its own.
std::string fill_lines(std::string_view start, const std::vector<std::string>& words, std::size_t indent,
                       std::string_view continuation) {
  const std::size_t columns = terminal_columns();
  std::string text;
  std::string line(start);
  for (const std::string& word : words) {
    if (&word == words.data()) {
      line += word;
    } else if (line.size() + 1 + word.size() + continuation.size() <= columns) {
      line.append(" ").append(word);
    } else {
      text.append(line).append(continuation).append("\n");
      line = std::string(indent, ' ') + word;
    }
  }
  return text + line + "\n";
}

}  // namespace

std::size_t terminal_columns() {
  constexpr std::size_t kUsualColumns = 80;
  const char* variable = std::getenv("COLUMNS");
  const std::string_view given = variable != nullptr ? variable : "";
  std::size_t columns = 0;
  std::from_chars(given.data(), given.data() + given.size(), columns);
  if (columns != 0) return columns;
  // Behind a pager, standard error is still the terminal.
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    winsize size{};
    if (::ioctl(stream, TIOCGWINSZ, &size) == 0 && size.ws_col != 0) return size.ws_col;
  }
  return kUsualColumns;
}

std::string wrapped(std::string_view start, std::string_view text, std::size_t indent) {
  return fill_lines(start, words_to_wrap(text, ""), indent, "");
}

std::string wrapped_command(std::string_view start, std::string_view command, std::size_t indent) {
  return fill_lines(start, words_to_wrap(command, "'\""), indent, " \\");
}

}  // namespace lmprep::cli
