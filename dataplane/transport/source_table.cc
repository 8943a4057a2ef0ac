#include "dataplane/transport/source_table.h"

#include <algorithm>

namespace weft {
namespace {

constexpr size_t kWays = std::tuple_size_v<decltype(SourceTable::Source::rekeys)>;

}  // namespace

SourceTable::~SourceTable() {
  DropSlot(0);
  DropSlot(1);
}

SourceTable::Source* SourceTable::Add(Incarnation id, const TssHeader& header,
                                      const PacketKey& key) {
  if (!memory_) {
    absl::StatusOr<Mapping> memory = Mapping::Private(kWays * kMostSources * sizeof(PacketKey));
    if (!memory.ok()) return nullptr;
    keys_ = reinterpret_cast<PacketKey*>(memory_.emplace(*std::move(memory)).data());
  }
  Source* source = Find(id);
  if (source == nullptr) {
    const uint32_t index = TakeIndex();
    source = &sources_.try_emplace(id, Source{.index = index}).first->second;
  }
  source->rekeys[WayOf(header)] = RekeyOf(header.counter);
  At(*source, WayOf(header)) = key;
  return source;
}

uint32_t SourceTable::TakeIndex() {
  if (!freed_.empty()) {
    const uint32_t index = freed_.back();
    freed_.pop_back();
    return index;
  }
  if (sources_.size() < kMostSources) return sources_.size();
  const auto quietest =
      std::ranges::min_element(sources_, {}, [](const auto& entry) { return entry.second.heard; });
  for (size_t way = 0; way < kWays; ++way) Wipe(quietest->second, way);
  return sources_.extract(quietest).mapped().index;
}

void SourceTable::DropSlot(size_t slot) {
  for (auto entry = sources_.begin(); entry != sources_.end();) {
    const auto current = entry++;
    Source& source = current->second;
    Wipe(source, 2 * slot);
    Wipe(source, 2 * slot + 1);
    if (source.rekeys != Source().rekeys) continue;
    freed_.push_back(source.index);
    sources_.erase(current);
  }
}

void SourceTable::Wipe(Source& source, size_t way) {
  if (std::exchange(source.rekeys[way], std::nullopt)) At(source, way).Wipe();
}

}  // namespace weft
