#pragma once

#include "io/output_file.hpp"
#include "scan/sink.hpp"

namespace lmprep {

/// The sink that writes the clean text itself.
class TextCopy : public Sink {
 public:
  explicit TextCopy(OutputFile& file) : file_(file) {}

  bool needs_order() const override { return true; }
  void add(const ChunkPlace& place, std::string_view text, const IdChunk& /*ids*/) override {
    file_.write_at(place.start.text_bytes, text);
  }

  const Digest& close() {
    file_.close();
    return file_.digest();
  }

 private:
  OutputFile& file_;
};

}  // namespace lmprep
