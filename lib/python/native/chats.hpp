#pragma once

#include <memory>

#include "lmprep/chats.hpp"
#include "watch.hpp"

namespace lmprep::python {

/// From a lmprep.chats.renderer.Renderer, or null from None. Both arguments must outlive the result.
std::shared_ptr<ChatRenderer> to_chat_renderer(nb::handle renderer, Watch& watch);

}  // namespace lmprep::python
