#pragma once

#include <set>

#include "proto/chunk.h"

namespace weft {

// Hands out communicator ids in rotation, so that a packet of an old one never meets a new one.
class Cids {
 public:
  void StartAt(uint32_t last) { last_ = last; }
  // Each group holds at most two.
  bool has_room() const { return taken_.size() < kMaxCid / 2; }

  // One that is not taken, and does not come again soon.
  uint32_t Next() {
    do {
      last_ = last_ % kMaxCid + 1;
    } while (taken_.contains(last_));
    return last_;
  }
  void Take(uint32_t cid) { taken_.insert(cid); }
  void Return(uint32_t cid) { taken_.erase(taken_.find(cid)); }

 private:
  uint32_t last_ = 0;
  std::multiset<uint32_t> taken_;
};

}  // namespace weft
