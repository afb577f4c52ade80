#include "source/tables/texts.hpp"

#include <cerrno>

#include "base/require.hpp"
#include "base/stop.hpp"

namespace lmprep {
namespace {

RecordBatches batches_of_callback(const Texts& texts, std::size_t batch_bytes, const std::stop_token& stop) {
  struct Strings {
    std::vector<std::int64_t> offsets = {0};
    Buffer<char> bytes;
  };
  auto next = [&texts, batch_bytes, stop, text = std::string(), has_ended = false]() mutable {
    const auto strings = std::make_shared<Strings>();
    strings->bytes.reserve(batch_bytes + batch_bytes / 4);
    while (!has_ended &&
           strings->bytes.size() + sizeof(std::int64_t) * (strings->offsets.size() - 1) < batch_bytes) {
      throw_if_stopped(stop);
      text.clear();
      has_ended = !texts.next(text);
      if (has_ended) break;
      strings->bytes.append(text);
      strings->offsets.push_back(static_cast<std::int64_t>(strings->bytes.size()));
    }
    const std::size_t count = strings->offsets.size() - 1;
    if (count == 0) return Owned<ArrowArray>();
    return make_array({count, {strings->offsets.data(), strings->bytes.data()}}, strings);
  };
  return {make_schema({"U"}), std::move(next)};
}

}  // namespace

Input input_of(const Texts& texts, const std::string& name) {
  const int members = (texts.next ? 1 : 0) + (texts.stream != nullptr ? 1 : 0) + (texts.open_stream ? 1 : 0);
  require(members == 1, "set only one of next, stream and open_stream in " + name);
  return {name, {{.name = name, .status = {.type = os::FileType::pipe}, .texts = &texts}}};
}

RecordBatches open_texts(const InputFile& file, std::size_t batch_bytes, const std::stop_token& stop) {
  const Texts& texts = *file.texts;
  if (texts.next) return batches_of_callback(texts, batch_bytes, stop);
  Owned<ArrowArrayStream> stream;
  if (texts.open_stream) texts.open_stream(stream.get());
  if (texts.stream != nullptr) stream = Owned<ArrowArrayStream>(texts.stream);
  if (!stream) throw Error(ErrorKind::usage, "the Arrow stream has been read or released already", file.name);
  return batches_of(std::move(stream), [name = file.name](int code, const std::string& cause) {
    if (code == ENOMEM) throw std::bad_alloc();
    throw Error(ErrorKind::data, "the Arrow stream has failed: " + cause, name);
  });
}

}  // namespace lmprep
