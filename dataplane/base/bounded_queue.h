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
  bool full() const { return size() == items_.size(); }
  size_t size() const { return tail_ - head_; }

  // False, and nothing happens, when the queue is full.
  bool Push(T item) {
    if (full()) return false;
    At(tail_++) = std::move(item);
    return true;
  }
  T Pop() { return std::move(At(head_++)); }
  // Counted from the oldest.
  T& operator[](size_t index) { return At(head_ + index); }

  template <typename Predicate>
  void EraseIf(Predicate unwanted) {
    for (size_t left = size(); left > 0; --left) {
      if (T item = Pop(); !unwanted(item)) Push(std::move(item));
    }
  }

 private:
  T& At(size_t position) { return items_[position & (items_.size() - 1)]; }

  std::vector<T> items_;
  size_t head_ = 0;
  size_t tail_ = 0;
};

}  // namespace weft
