// Python's renderer as the job's. One chunk at a time is rendered on the calling thread. Further workers send
// theirs to processes, and talk to them without the GIL. lmprep/chats/wire.py describes the requests and the
// replies.
#include "chats.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <utility>

#include "convert.hpp"

namespace lmprep::python {
namespace {

// None of these bytes occurs in UTF-8.
constexpr char kRecordEnd = '\xFF';
constexpr char kTrainedBound = '\xFE';
constexpr char kLiteralBound = '\xFD';
constexpr char kPromptEnd = '\xFC';
constexpr char kReplacement = '\xFB';
constexpr char kFault = '\xFA';

bool is_signal(char byte) { return static_cast<unsigned char>(byte) >= static_cast<unsigned char>(kFault); }

/// Bounds come in pairs, of which the first opens a span.
void add_bound(std::vector<RenderedChat::Span>& spans, std::size_t byte) {
  constexpr std::size_t kOpen = SIZE_MAX;
  if (spans.empty() || spans.back().end != kOpen) {
    spans.push_back({byte, kOpen});
  } else {
    spans.back().end = byte;
  }
}

std::vector<RenderedChat> parse_reply(std::string_view reply) {
  std::vector<RenderedChat> chats;
  RenderedChat chat;
  while (!reply.empty()) {
    const auto size = static_cast<std::size_t>(std::ranges::find_if(reply, is_signal) - reply.begin());
    chat.text += reply.substr(0, size);
    const char signal = reply.at(size);
    reply.remove_prefix(size + 1);
    if (signal == kTrainedBound) add_bound(chat.trained, chat.text.size());
    if (signal == kLiteralBound) add_bound(chat.literal, chat.text.size());
    if (signal == kPromptEnd) chat.prompt = chat.text;
    if (signal == kReplacement) ++chat.replaced;
    if (signal == kFault) chat.fault = std::exchange(chat.text, {});
    if (signal == kRecordEnd) chats.push_back(std::exchange(chat, {}));
  }
  return chats;
}

void throw_if_job_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(ErrorKind::stopped, "stopped");
}

/// The socket of a process that renders. Python owns both.
class Connection {
 public:
  Connection(int socket, std::stop_token stop) : socket_(socket), stop_(std::move(stop)) {}

  /// Whether the process has sent the byte which says that it is ready. If it has ended, ask() will tell.
  static bool take_greeting(int socket) {
    char byte = 0;
    return recv(socket, &byte, 1, MSG_DONTWAIT) >= 0 || (errno != EAGAIN && errno != EINTR);
  }

  /// Empty if the process has ended.
  std::optional<std::string> ask(std::string& request) const {
    std::uint64_t size = request.size();
    if (!move_bytes(POLLOUT, &size, sizeof size) || !move_bytes(POLLOUT, request.data(), request.size()))
      return std::nullopt;
    if (!move_bytes(POLLIN, &size, sizeof size)) return std::nullopt;
    std::string reply(size, '\0');
    if (!move_bytes(POLLIN, reply.data(), reply.size())) return std::nullopt;
    return reply;
  }

 private:
  bool move_bytes(short direction, void* data, std::size_t size) const {
    constexpr int kPatienceMilliseconds = 50;
    for (auto* bytes = static_cast<char*>(data); size != 0;) {
      throw_if_job_stopped(stop_);
      pollfd wanted{socket_, direction, 0};
      if (poll(&wanted, 1, kPatienceMilliseconds) <= 0) continue;
      const ssize_t moved = direction == POLLIN ? recv(socket_, bytes, size, MSG_DONTWAIT)
                                                : send(socket_, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
      if (moved < 0 && (errno == EINTR || errno == EAGAIN)) continue;
      if (moved <= 0) return false;
      bytes += moved;
      size -= static_cast<std::size_t>(moved);
    }
    return true;
  }

  int socket_;
  std::stop_token stop_;
};

class PythonChatRenderer : public ChatRenderer {
 public:
  PythonChatRenderer(nb::handle renderer, Watch& watch)
      : renderer_(renderer), watch_(watch), keys_(to_list_of_bytes(renderer.attr("keys"))) {}

  std::vector<std::string> keys() const override { return keys_; }

  std::string begin(const ChatTokenizer& tokenizer) override {
    std::string digest;
    watch_.on_calling_thread([&] {
      nb::dict specials;
      for (std::size_t i = 0; i < tokenizer.special_tokens.size(); ++i)
        specials[nb::int_(tokenizer.special_ids.at(i))] = to_str(tokenizer.special_tokens[i]);
      digest = to_bytes(renderer_.attr("begin")(to_str(tokenizer.path), specials, to_str(tokenizer.bos),
                                                to_str(tokenizer.eos)));
    });
    return digest;
  }

  std::vector<RenderedChat> render(std::span<const std::string_view> records) override {
    if (records.empty()) return {};
    std::string request;
    for (const std::string_view record : records) request.append(record).push_back(kRecordEnd);
    const int place = take_place();
    const std::string reply = place == kCallingThread ? render_here(request) : render_there(place, request);
    give_back(place);
    return parse_reply(reply);
  }

  std::vector<std::string> warnings() override {
    std::vector<std::string> texts;
    watch_.on_calling_thread([&] {
      nb::list sockets;
      for (const int socket : used_) sockets.append(socket);
      texts = to_list_of_bytes(renderer_.attr("warnings")(sockets));
    });
    return texts;
  }

 private:
  /// Any other place to render is a process's socket.
  static constexpr int kCallingThread = -1;

  /// There are never more places than workers, and a job of one chunk starts no process. A worker takes the
  /// first place that is free, so the job goes on while a process is starting.
  int take_place() {
    constexpr std::chrono::milliseconds kPatience{2};
    std::unique_lock lock(mutex_);
    if (++users_ > places_) {
      ++places_;
      lock.unlock();
      const std::optional<int> socket = start_process();
      lock.lock();
      if (socket) starting_.push_back(*socket);
    }
    while (idle_.empty()) {
      const auto ready = std::ranges::find_if(starting_, Connection::take_greeting);
      if (ready != starting_.end()) {
        used_.push_back(*ready);
        starting_.erase(ready);
        return used_.back();
      }
      throw_if_job_stopped(watch_.monitor().stop);
      freed_.wait_for(lock, kPatience);
    }
    const int place = idle_.back();
    idle_.pop_back();
    return place;
  }

  void give_back(int place) {
    const std::scoped_lock lock(mutex_);
    --users_;
    idle_.push_back(place);
    freed_.notify_one();
  }

  std::optional<int> start_process() const {
    std::optional<int> socket;
    watch_.on_calling_thread([&] {
      const nb::object number = renderer_.attr("start_process")();
      if (!number.is_none()) socket = nb::cast<int>(number);
    });
    return socket;
  }

  std::string render_here(const std::string& request) const {
    std::string reply;
    watch_.on_calling_thread([&] {
      const nb::bytes records(request.data(), request.size());
      const auto bytes = nb::cast<nb::bytes>(renderer_.attr("render")(records));
      reply.assign(bytes.c_str(), bytes.size());
    });
    return reply;
  }

  std::string render_there(int socket, std::string& request) const {
    std::optional<std::string> reply = Connection(socket, watch_.monitor().stop).ask(request);
    if (reply) return std::move(*reply);
    std::string cause;
    watch_.on_calling_thread([&] { cause = to_bytes(renderer_.attr("describe_end")(socket)); });
    throw Error(ErrorKind::io, cause);
  }

  nb::handle renderer_;
  Watch& watch_;
  std::vector<std::string> keys_;

  std::mutex mutex_;  ///< Guards all below.
  std::condition_variable freed_;
  int users_ = 0;  ///< The workers that have a place, or wait for one.
  int places_ = 1;
  std::vector<int> idle_ = {kCallingThread};
  std::vector<int> starting_;
  std::vector<int> used_;  ///< The processes that have rendered.
};

}  // namespace

std::shared_ptr<ChatRenderer> to_chat_renderer(nb::handle renderer, Watch& watch) {
  if (renderer.is_none()) return nullptr;
  return std::make_shared<PythonChatRenderer>(renderer, watch);
}

}  // namespace lmprep::python
