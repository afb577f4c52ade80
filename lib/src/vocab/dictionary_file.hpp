// fairseq's dict.txt: a row `WORD COUNT` for each symbol after the specials.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/require.hpp"
#include "io/find/finder.hpp"
#include "io/output_file.hpp"
#include "lmprep/error.hpp"
#include "vocab/vocabulary.hpp"

namespace lmprep {

/// Adds the rows of a file as it reads them. `as_fairseq` keeps a UTF-8 mark. `warn` may be empty.
void read_dictionary(const InputFile& file, bool as_fairseq, Vocabulary& vocabulary, const Warn& warn,
                     const std::stop_token& stop, const ParallelFor& parallel_for = serial_for);

/// A dictionary file's content as UTF-8, whatever it was saved as. Only its first rows are checked.
std::string read_dictionary_text(const InputFile& file, bool as_fairseq, const std::stop_token& stop);

/// Adds the rows of `text`, which messages call `path`. `warn` may be empty.
void parse_dictionary(std::string_view text, const std::string& path, Vocabulary& vocabulary,
                      const Warn& warn = {}, const std::stop_token& stop = {},
                      const ParallelFor& parallel_for = serial_for);

/// Reads and parses, with the default options.
std::unique_ptr<Vocabulary> load_dictionary(const std::string& path,
                                            std::span<const std::string> extra_specials = {},
                                            const ParallelFor& parallel_for = serial_for);

/// Writes and closes `file`. fairseq drops `#fairseq:overwrite`, and then cannot load its own file.
void write_dictionary(const Vocabulary& vocabulary, bool keep_flags, OutputFile& file,
                      const ParallelFor& parallel_for);

/// Whether the two have the same symbols with the same ids. Counts may differ.
bool same_symbols(const Vocabulary& a, const Vocabulary& b);

}  // namespace lmprep
