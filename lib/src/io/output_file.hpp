#pragma once

#include <memory>
#include <string>

#include "io/byte_stream.hpp"
#include "io/digest.hpp"
#include "io/mapped_writes.hpp"
#include "io/os.hpp"

namespace lmprep {

/// A new file that threads fill in any order, each byte once. It is digested on the way.
class OutputFile {
 public:
  /// `path` is where it is written, and `name` what messages call it.
  OutputFile(std::string path, std::string name, bool sync)
      : path_(std::move(path)), file_(os::File::create(path_, std::move(name))), sync_(sync) {}

  /// For a file whose size is known: a full disk shows at once, and the writes are cheaper.
  void reserve(std::uint64_t bytes, std::size_t writers = 1);
  /// After reserve(). If so, writes of a few MiB do not take turns, as smaller ones do.
  bool prefers_large_writes() const { return mapped_ != nullptr; }
  void write_at(std::uint64_t offset, std::string_view bytes);
  /// For a file that one thread writes from its start to its end, by this call alone.
  void append(std::string_view bytes);
  /// After the last write.
  void close();

  const std::string& name() const { return file_.name(); }
  const std::string& path() const { return path_; }
  /// After close().
  const Digest& digest() const { return digest_; }

 private:
  std::string path_;
  os::File file_;
  std::unique_ptr<os::MappedWrites> mapped_;
  bool sync_;
  std::uint64_t appended_ = 0;
  Digester digester_;
  Digest digest_;
};

void copy_into(OutputFile& output, std::uint64_t offset, const FileRange& source,
               const ParallelFor& parallel_for);

}  // namespace lmprep
