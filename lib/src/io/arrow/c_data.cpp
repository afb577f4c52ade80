#include "io/arrow/c_data.hpp"

#include <deque>

namespace lmprep {
namespace {

/// What a struct of ours points to.
template <class Struct>
struct ArrowNode {
  std::deque<Owned<Struct>> children;
  std::vector<Struct*> child_pointers;
  std::string format;
  std::string name;
  std::vector<const void*> buffers;
  std::shared_ptr<const void> memory;

  void add(Owned<Struct> child) { child_pointers.push_back(children.emplace_back(std::move(child)).get()); }

  /// Completes `made`, which then owns the node.
  static Owned<Struct> attach(std::unique_ptr<ArrowNode> node, Struct made) {
    made.n_children = static_cast<std::int64_t>(node->children.size());
    made.children = node->child_pointers.data();
    made.private_data = node.release();
    made.release = [](Struct* self) {
      delete static_cast<ArrowNode*>(self->private_data);
      self->release = nullptr;
    };
    return Owned<Struct>(&made);
  }
};

}  // namespace

Owned<ArrowSchema> make_schema(const ArrowType& type) {
  auto node = std::make_unique<ArrowNode<ArrowSchema>>();
  node->format = type.format;
  node->name = type.name;
  for (const ArrowType& child : type.children) node->add(make_schema(child));
  const ArrowSchema schema{
      .format = node->format.c_str(), .name = node->name.c_str(), .flags = ARROW_FLAG_NULLABLE};
  return ArrowNode<ArrowSchema>::attach(std::move(node), schema);
}

Owned<ArrowArray> make_array(const ArrowValues& values, const std::shared_ptr<const void>& memory) {
  auto node = std::make_unique<ArrowNode<ArrowArray>>();
  node->memory = memory;
  node->buffers = {values.validity};
  node->buffers.insert(node->buffers.end(), values.buffers.begin(), values.buffers.end());
  for (const ArrowValues& child : values.children) node->add(make_array(child, memory));
  const ArrowArray array{.length = static_cast<std::int64_t>(values.length),
                         .null_count = static_cast<std::int64_t>(values.nulls),
                         .n_buffers = static_cast<std::int64_t>(node->buffers.size()),
                         .buffers = node->buffers.data()};
  return ArrowNode<ArrowArray>::attach(std::move(node), array);
}

}  // namespace lmprep
