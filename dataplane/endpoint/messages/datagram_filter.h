#pragma once

#include <absl/container/flat_hash_map.h>

#include <bitset>
#include <deque>

#include "proto/address.h"
#include "proto/psn.h"

namespace weft {

// UUD has no sequence numbers, so a link that duplicates a packet would deliver it twice. Weft's
// datagrams carry a stream's random id and their place in it, in the unused buffer_offset.
class DatagramFilter {
 public:
  // False for a duplicate, and for a datagram so late that it might be one.
  bool IsNew(EndpointAddress from, uint64_t number) {
    const Key key{from, number >> 32};
    if (key.second == 0) return true;  // From a sender that does not number them.
    const Psn place(static_cast<uint32_t>(number));
    Stream& stream = StreamOf(key, place);
    const int32_t lead = place - stream.newest;
    if (lead <= -kRemembered) return false;
    if (lead > 0) {
      stream.seen <<= lead;
      stream.newest = place;
    }
    const size_t age = stream.newest - place;
    if (stream.seen[age]) return false;
    stream.seen[age] = true;
    return true;
  }

 private:
  static constexpr int kRemembered = 1024;
  static constexpr size_t kMostStreams = 4096;
  using Key = std::pair<EndpointAddress, uint32_t>;
  struct Stream {
    Psn newest;
    std::bitset<kRemembered> seen;  // By age.
  };

  Stream& StreamOf(const Key& key, Psn first) {
    const auto [found, is_new] = streams_.try_emplace(key, Stream{first});
    if (is_new) oldest_first_.push_back(key);
    if (oldest_first_.size() > kMostStreams) {
      streams_.erase(oldest_first_.front());
      oldest_first_.pop_front();
    }
    return found->second;
  }

  absl::flat_hash_map<Key, Stream> streams_;
  std::deque<Key> oldest_first_;
};

}  // namespace weft
