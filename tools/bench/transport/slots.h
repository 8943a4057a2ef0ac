#pragma once

#include <vector>

#include "proto/bytes.h"
#include "tools/bench/transport/trial.h"

namespace weft::bench::transport {

// Buffers of one message each, end to end, with their pages already touched.
class Slots {
 public:
  Slots(const Trial& trial, size_t count)
      : bytes_(trial.bytes), pitch_(trial.slot_bytes()), lines_(count * pitch_ / sizeof(Line)) {}

  MutableBytes operator[](size_t slot) { return all().subspan(slot * pitch_, bytes_); }
  MutableBytes all() {
    return {reinterpret_cast<uint8_t*>(lines_.data()), lines_.size() * sizeof(Line)};
  }

 private:
  struct alignas(Trial::kCacheLineBytes) Line {
    std::array<uint8_t, Trial::kCacheLineBytes> bytes;
  };

  size_t bytes_;
  size_t pitch_;
  std::vector<Line> lines_;
};

}  // namespace weft::bench::transport
