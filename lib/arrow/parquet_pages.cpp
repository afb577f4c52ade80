// pyarrow's build of Snappy takes longer to decode a text than lmprep takes to tokenize it, and Arrow lets
// no one supply a codec. It does let one supply the pages. So Arrow is told that a Snappy column is not
// compressed, parses and checks its pages as usual, and gets each one back decoded.
#include "parquet_pages.hpp"

#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/exception.h>
#include <parquet/parquet_version.h>

#include "io/compression/snappy.hpp"
#include "support.hpp"

namespace lmprep::arrow_module {
namespace {

using Source = std::shared_ptr<arrow::io::RandomAccessFile>;

[[noreturn]] void refuse_snappy_page() { throw parquet::ParquetException("a page's Snappy data is corrupt"); }

/// As with Arrow's own, a page lasts until the next is read.
class SnappyPages : public parquet::PageReader {
 public:
  explicit SnappyPages(std::unique_ptr<parquet::PageReader> stored) : stored_(std::move(stored)) {}

  std::shared_ptr<parquet::Page> NextPage() override {
    std::shared_ptr<parquet::Page> page = stored_->NextPage();
    if (!page) return page;
    switch (page->type()) {
      case parquet::PageType::DICTIONARY_PAGE:
        return decoded(static_cast<const parquet::DictionaryPage&>(*page));
      case parquet::PageType::DATA_PAGE:
        return decoded(static_cast<const parquet::DataPageV1&>(*page));
      case parquet::PageType::DATA_PAGE_V2: {
        const auto& data = static_cast<const parquet::DataPageV2&>(*page);
        return data.is_compressed() ? decoded(data) : page;
      }
      default:
        return page;
    }
  }

  void set_max_page_header_size(std::uint32_t size) override { stored_->set_max_page_header_size(size); }

 private:
  std::shared_ptr<parquet::Page> decoded(const parquet::DictionaryPage& page) {
    decode(page, 0);
    return std::make_shared<parquet::DictionaryPage>(bytes_, page.num_values(), page.encoding(),
                                                     page.is_sorted());
  }

  std::shared_ptr<parquet::Page> decoded(const parquet::DataPageV1& page) {
    decode(page, 0);
    if (bytes_->size() != page.uncompressed_size()) refuse_snappy_page();
    return std::make_shared<parquet::DataPageV1>(bytes_, page.num_values(), page.encoding(),
                                                 page.definition_level_encoding(),
                                                 page.repetition_level_encoding(), bytes_->size());
  }

  std::shared_ptr<parquet::Page> decoded(const parquet::DataPageV2& page) {
    decode(page, std::int64_t{page.definition_levels_byte_length()} + page.repetition_levels_byte_length());
    if (bytes_->size() != page.uncompressed_size()) refuse_snappy_page();
    return std::make_shared<parquet::DataPageV2>(bytes_, page.num_values(), page.num_nulls(), page.num_rows(),
                                                 page.encoding(), page.definition_levels_byte_length(),
                                                 page.repetition_levels_byte_length(), bytes_->size());
  }

  /// The page's first `plain_bytes` are not compressed.
  void decode(const parquet::Page& page, std::int64_t plain_bytes) {
    if (plain_bytes < 0 || plain_bytes > page.size()) refuse_snappy_page();
    const std::span block(page.data() + plain_bytes, page.data() + page.size());
    SnappyDecoder decoder(block);
    const std::optional<std::size_t> size = block.empty() ? 0 : decoder.read_size();
    if (!size || *size + plain_bytes > INT32_MAX) refuse_snappy_page();
    PARQUET_THROW_NOT_OK(bytes_->Resize(plain_bytes + static_cast<std::int64_t>(*size), false));
    std::uint8_t* const out = std::copy_n(page.data(), plain_bytes, bytes_->mutable_data());
    if (!decoder.decode({out, *size})) refuse_snappy_page();
  }

  std::unique_ptr<parquet::PageReader> stored_;
  std::shared_ptr<arrow::ResizableBuffer> bytes_ = parquet::AllocateBuffer(bounded_pool());
};

/// By default Arrow reads a row group whole before it decodes any of it, and passes over page checksums.
parquet::ReaderProperties page_properties() {
  parquet::ReaderProperties properties(bounded_pool());
  properties.enable_buffered_stream();
  properties.set_buffer_size(std::int64_t{1} << 16);
  properties.set_page_checksum_verification(true);
  return properties;
}

class GroupPages : public parquet::RowGroupReader::Contents {
 public:
  GroupPages(Source source, std::shared_ptr<parquet::RowGroupReader> group)
      : source_(std::move(source)), group_(std::move(group)) {}

  std::unique_ptr<parquet::PageReader> GetColumnPageReader(int column) override {
    // This also checks that the column lies within the file.
    std::unique_ptr<parquet::PageReader> arrows_own = group_->GetColumnPageReader(column);
    const auto chunk = metadata()->ColumnChunk(column);
    if (chunk->compression() != parquet::Compression::SNAPPY || chunk->crypto_metadata()) return arrows_own;
    auto stream = properties_.GetStream(source_, first_page_offset(*chunk), chunk->total_compressed_size());
    constexpr auto kAsStored = parquet::Compression::UNCOMPRESSED;
#if PARQUET_VERSION_MAJOR >= 25
    const parquet::ColumnDescriptor& type = *metadata()->schema()->Column(column);
    auto stored =
        parquet::PageReader::Open(std::move(stream), chunk->num_values(), kAsStored, properties_, type);
#else
    auto stored = parquet::PageReader::Open(std::move(stream), chunk->num_values(), kAsStored, properties_);
#endif
    return std::make_unique<SnappyPages>(std::move(stored));
  }

  const parquet::RowGroupMetaData* metadata() const override { return group_->metadata(); }
  const parquet::ReaderProperties* properties() const override { return &properties_; }

 private:
  Source source_;
  std::shared_ptr<parquet::RowGroupReader> group_;
  parquet::ReaderProperties properties_ = page_properties();
};

class FilePages : public parquet::ParquetFileReader::Contents {
 public:
  FilePages(Source source, Footer footer)
      : source_(std::move(source)), file_(Open(source_, page_properties(), std::move(footer))) {}

  std::shared_ptr<parquet::RowGroupReader> GetRowGroup(int number) override {
    std::shared_ptr<parquet::RowGroupReader> group = file_->GetRowGroup(number);
    // Arrow makes up for what old writers got wrong: a column's size, or a page's flag for compression.
    using Version = parquet::ApplicationVersion;
    const Version& writer = metadata()->writer_version();
    if (writer.VersionLt(Version::PARQUET_816_FIXED_VERSION()) ||
        writer.VersionLt(Version::PARQUET_CPP_10353_FIXED_VERSION()))
      return group;
    return std::make_shared<parquet::RowGroupReader>(std::make_unique<GroupPages>(source_, std::move(group)));
  }

  void Close() override { file_->Close(); }
  Footer metadata() const override { return file_->metadata(); }
  std::shared_ptr<parquet::PageIndexReader> GetPageIndexReader() override {
    return file_->GetPageIndexReader();
  }
  parquet::BloomFilterReader& GetBloomFilterReader() override { return file_->GetBloomFilterReader(); }

 private:
  Source source_;
  std::unique_ptr<Contents> file_;
};

}  // namespace

std::unique_ptr<parquet::ParquetFileReader> open_pages(const Bytes& bytes, Footer footer) {
  auto reader = std::make_unique<parquet::ParquetFileReader>();
  reader->Open(std::make_unique<FilePages>(make_cursor(bytes), std::move(footer)));
  return reader;
}

std::int64_t first_page_offset(const parquet::ColumnChunkMetaData& chunk) {
  const std::int64_t dictionary = chunk.has_dictionary_page() ? chunk.dictionary_page_offset() : 0;
  return dictionary > 0 && dictionary < chunk.data_page_offset() ? dictionary : chunk.data_page_offset();
}

}  // namespace lmprep::arrow_module
