#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "proto/address.h"

namespace weft {

using PortId = uint32_t;

struct NextHop {
  PortId port = 0;
  MacAddress mac{};
};

// Where each host that the switch talks to is attached, or was last heard from. Only expected hosts
// are learned, so traffic cannot make the table grow.
class Neighbours {
 public:
  // Each Expect needs its own Forget.
  void Expect(IpAddress ip) { ++entries_[ip].users; }
  void Forget(IpAddress ip) {
    if (--entries_[ip].users == 0) entries_.erase(ip);
  }

  void Learn(IpAddress ip, const NextHop& hop) {
    if (const auto found = entries_.find(ip); found != entries_.end()) found->second.hop = hop;
  }
  void OnPortRemoved(PortId port) {
    for (auto& [ip, entry] : entries_) {
      if (entry.hop && entry.hop->port == port) entry.hop.reset();
    }
  }

  // Null if the host has not been heard from. Valid until the table next changes.
  const NextHop* Find(IpAddress ip) const {
    const auto found = entries_.find(ip);
    return found != entries_.end() && found->second.hop ? &*found->second.hop : nullptr;
  }

 private:
  struct Entry {
    std::optional<NextHop> hop;
    int users = 0;
  };
  absl::flat_hash_map<IpAddress, Entry> entries_;
};

}  // namespace weft
