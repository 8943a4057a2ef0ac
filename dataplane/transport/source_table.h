#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "dataplane/base/os.h"
#include "dataplane/transport/packet_key.h"

namespace weft {

// The senders that have proved themselves in one secure domain: their derived keys, and how far
// their counters have come. When it is full, the one that has been silent longest makes room.
class SourceTable {
 public:
  static constexpr size_t kMostSources = 4096;

  struct Source {
    uint64_t newest_counter = 0;
    uint64_t heard = 0;  // A place in the order of all packets.
    uint32_t index = 0;
    // For each slot, an even and an odd rekey, since packets overtake each other at a change.
    std::array<std::optional<uint32_t>, 4> rekeys;
  };

  SourceTable() = default;
  SourceTable(const SourceTable&) = delete;
  SourceTable& operator=(const SourceTable&) = delete;
  ~SourceTable();

  // Null if it is not known. Valid until the next Add or DropSlot.
  Source* Find(Incarnation id) {
    const auto found = sources_.find(id);
    return found != sources_.end() ? &found->second : nullptr;
  }
  // Null unless the key of that packet is kept.
  const PacketKey* KeyOf(const Source& source, const TssHeader& header) const {
    const size_t way = WayOf(header);
    return source.rekeys[way] == RekeyOf(header.counter) ? &At(source, way) : nullptr;
  }

  // These are only for packets that have authenticated. Null if there is no memory.
  Source* Add(Incarnation id, const TssHeader& header, const PacketKey& key);
  void OnPacket(Source& source, uint64_t counter) {
    source.newest_counter = std::max(source.newest_counter, counter);
    source.heard = ++packets_;
  }

  void DropSlot(size_t slot);
  size_t size() const { return sources_.size(); }

 private:
  static size_t WayOf(const TssHeader& header) {
    return 2 * static_cast<size_t>(header.association_number) + RekeyOf(header.counter) % 2;
  }
  PacketKey& At(const Source& source, size_t way) const {
    return keys_[way * kMostSources + source.index];
  }
  void Wipe(Source& source, size_t way);
  uint32_t TakeIndex();

  absl::flat_hash_map<Incarnation, Source> sources_;
  std::vector<uint32_t> freed_;
  std::optional<Mapping> memory_;  // Made for the first source.
  PacketKey* keys_ = nullptr;
  uint64_t packets_ = 0;
};

}  // namespace weft
