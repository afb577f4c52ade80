// Apache Arrow's C data and stream interfaces, through which all columns come and go. They need no library.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

// The layouts and the guards are fixed by Arrow's specification, so that any program may declare them.
extern "C" {
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};
#endif
}

namespace lmprep {

/// Holds one of the three structs, and releases it unless somebody has moved it out.
template <class Struct>
class Owned {
 public:
  Owned() = default;
  /// Moves it out of `from`.
  explicit Owned(Struct* from) : value_(*from) { from->release = nullptr; }
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Owned() {
    if (value_.release != nullptr) value_.release(&value_);
  }

  explicit operator bool() const { return value_.release != nullptr; }
  Struct* get() { return &value_; }
  const Struct& operator*() const { return value_; }
  const Struct* operator->() const { return &value_; }

 private:
  Struct value_{};
};

/// A field's type, as a tree that is easy to write down.
struct ArrowType {
  std::string format;  ///< Such as `i` for int32, `u` for strings, `+l` for a list and `+s` for a struct.
  std::string name = {};
  std::vector<ArrowType> children = {};
};

/// An array, likewise. A struct has no buffers, and a list has its offsets.
struct ArrowValues {
  std::size_t length = 0;
  std::vector<const void*> buffers = {};  ///< Those after the validity bitmap.
  std::vector<ArrowValues> children = {};
  const void* validity = nullptr;
  std::size_t nulls = 0;
};

Owned<ArrowSchema> make_schema(const ArrowType& type);
/// Copies no buffer. They must outlive the array, unless `memory` owns them.
Owned<ArrowArray> make_array(const ArrowValues& values, const std::shared_ptr<const void>& memory = nullptr);

}  // namespace lmprep
