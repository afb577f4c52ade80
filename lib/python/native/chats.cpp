// Python's renderer as the job's. It runs on the calling thread, a chunk at a time, while the workers read,
// encode and write other chunks.
#include "chats.hpp"

#include "convert.hpp"

namespace lmprep::python {
namespace {

std::string_view view_of_bytes(nb::handle bytes) {
  const auto checked = nb::cast<nb::bytes>(bytes);
  return {checked.c_str(), checked.size()};
}

/// From a string that tells the fault, or else a `Rendered`.
RenderedChat to_rendered_chat(nb::handle result) {
  if (nb::isinstance<nb::str>(result)) return {.fault = to_bytes(result)};
  const auto fields = nb::cast<nb::tuple>(result);
  RenderedChat chat{.replaced = nb::cast<std::size_t>(fields[2])};
  bool is_trained = false;
  for (const nb::handle piece : nb::cast<nb::list>(fields[0])) {
    const std::size_t begin = chat.text.size();
    chat.text += view_of_bytes(piece);
    if (is_trained) chat.trained.push_back({begin, chat.text.size()});
    is_trained = !is_trained;
  }
  if (!fields[1].is_none()) chat.prompt = view_of_bytes(fields[1]);
  return chat;
}

class PythonChatRenderer : public ChatRenderer {
 public:
  PythonChatRenderer(nb::handle renderer, Watch& watch)
      : renderer_(renderer), watch_(watch), keys_(to_list_of_bytes(renderer.attr("keys"))) {}

  std::vector<std::string> keys() const override { return keys_; }

  std::string begin(const ChatTokenizer& tokenizer) override {
    std::string digest;
    watch_.on_calling_thread([&] {
      nb::list specials;
      for (const std::string& token : tokenizer.special_tokens) specials.append(to_str(token));
      digest = to_bytes(renderer_.attr("begin")(to_str(tokenizer.path), specials, to_str(tokenizer.bos),
                                                to_str(tokenizer.eos)));
    });
    return digest;
  }

  std::vector<RenderedChat> render(std::span<const std::string_view> records) override {
    std::vector<RenderedChat> chats;
    chats.reserve(records.size());
    watch_.on_calling_thread([&] {
      const nb::object render_one = renderer_.attr("render");
      for (const std::string_view record : records)
        chats.push_back(to_rendered_chat(render_one(nb::bytes(record.data(), record.size()))));
    });
    return chats;
  }

  std::vector<std::string> warnings() override {
    std::vector<std::string> texts;
    watch_.on_calling_thread([&] { texts = to_list_of_bytes(renderer_.attr("warnings")()); });
    return texts;
  }

 private:
  nb::handle renderer_;
  Watch& watch_;
  std::vector<std::string> keys_;
};

}  // namespace

std::shared_ptr<ChatRenderer> to_chat_renderer(nb::handle renderer, Watch& watch) {
  if (renderer.is_none()) return nullptr;
  return std::make_shared<PythonChatRenderer>(renderer, watch);
}

}  // namespace lmprep::python
