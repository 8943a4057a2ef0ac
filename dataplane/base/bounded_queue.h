#pragma once

#include <bit>
#include <cstddef>
#include <utility>
#include <vector>

namespace weft {

// A first-in, first-out queue for one thread that allocates only when it is made.
template <typename T>
class BoundedQueue {
 public:
  explicit BoundedQueue(size_t least_capacity) : items_(std::bit_ceil(least_capacity)) {}

  bool empty() const { return head_ == tail_; }
  size_t size() const { return tail_ - head_; }

  // False, and nothing happens, when the queue is full.
  bool Push(T item) {
    if (size() == items_.size()) return false;
    At(tail_++) = std::move(item);
    return true;
  }
  T Pop() { return std::move(At(head_++)); }

 private:
  T& At(size_t position) { return items_[position & (items_.size() - 1)]; }

  std::vector<T> items_;
  size_t head_ = 0;
  size_t tail_ = 0;
};

}  // namespace weft
