#pragma once

#include <cstddef>
#include <iterator>
#include <utility>

namespace lmprep {

/// Walks a list whose operator[] makes each item. It is valid while that list lives and stays where it is.
template <class List>
class IndexIterator {
 public:
  using iterator_category = std::input_iterator_tag;
  using difference_type = std::ptrdiff_t;
  using value_type = decltype(std::declval<const List&>()[0]);
  using reference = value_type;
  using pointer = void;

  IndexIterator() = default;
  IndexIterator(const List& list, std::size_t index) : list_(&list), index_(index) {}

  value_type operator*() const { return (*list_)[index_]; }
  IndexIterator& operator++() {
    ++index_;
    return *this;
  }
  IndexIterator operator++(int) {
    const IndexIterator before = *this;
    ++index_;
    return before;
  }
  bool operator==(const IndexIterator&) const = default;

 private:
  const List* list_ = nullptr;
  std::size_t index_ = 0;
};

}  // namespace lmprep
