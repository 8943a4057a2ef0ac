#include "dataplane/transport/path_selector.h"

#include <algorithm>
#include <bit>

namespace weft {
namespace {

constexpr uint16_t kDynamicPorts = 0xc000;
constexpr std::array<int, 4> kPenaltyOfNews = {0, 1, 4, 15};
constexpr int kMostPenalty = 15;

// REPS has 8 slots where each ACK brings one path. Here it brings one for each packet it covers.
constexpr size_t kRepsSlots = 32;
constexpr Duration kFreezeTime = std::chrono::milliseconds(10);
constexpr int kExploredAfterFreeze = 16;

// A burst has one path. Used again for each of its packets, that would soon be the only one.
Paths SchemeFor(Paths wanted, bool by_burst) {
  return by_burst && (wanted == Paths::kReps || wanted == Paths::kMixed) ? Paths::kBitmap : wanted;
}

}  // namespace

PathSelector::PathSelector(Paths scheme, uint64_t seed, std::span<const uint16_t> source_ports)
    : scheme_(SchemeFor(scheme, !source_ports.empty())),
      random_(seed),
      source_ports_(source_ports),
      paths_(source_ports.empty() ? kMostPaths : std::bit_floor(source_ports.size())),
      base_(kDynamicPorts | (random_() & 0x3f00)) {
  Move();
}

PathSelector::Path PathSelector::Next() {
  if (source_ports_.empty()) return Choose();
  if (!burst_path_) burst_path_ = Choose();
  return *burst_path_;
}

PathSelector::Path PathSelector::Choose() {
  switch (scheme_) {
    case Paths::kEcmp:
      return fixed_;
    case Paths::kOblivious:
      return Walk();
    case Paths::kBitmap:
      return WalkPastPenalties();
    case Paths::kReps:
    case Paths::kMixed:
      break;
  }
  if (const std::optional<Path> path = Recycle()) return *path;
  return scheme_ == Paths::kMixed ? WalkPastPenalties() : static_cast<Path>(random_() % paths_);
}

// Each round uses every path once, in a fresh order.
PathSelector::Path PathSelector::Walk() {
  const size_t place = step_++ & (paths_ - 1);
  if (place == 0) key_ = random_() % paths_;
  return place ^ key_;
}

PathSelector::Path PathSelector::WalkPastPenalties() {
  Path path = Walk();
  if (penalties_[path] == 0) return path;
  --penalties_[path];
  for (size_t skips = 0; skips <= paths_; ++skips) {
    path = Walk();
    if (penalties_[path] == 0) break;
  }
  return path;
}

std::optional<PathSelector::Path> PathSelector::Recycle() {
  if (to_explore_ > 0) {
    --to_explore_;
    return std::nullopt;
  }
  if (taken_ < added_) return good_[taken_++ % kMostPaths];
  if (!frozen_until_ || added_ == 0) return std::nullopt;
  return good_[(added_ - 1 - step_++ % std::min(added_, kRepsSlots)) % kMostPaths];
}

void PathSelector::OnNews(Time now, Path path, News news) {
  if (frozen_until_ && now >= *frozen_until_) {
    Thaw();
    taken_ = added_ = 0;
    to_explore_ = kExploredAfterFreeze;
  }
  if (news != News::kGood) {
    const int penalty = penalties_[path] + kPenaltyOfNews[static_cast<size_t>(news)];
    penalties_[path] = std::min(penalty, kMostPenalty);
    return;
  }
  good_[added_++ % kMostPaths] = path;
  if (added_ - taken_ > (scheme_ == Paths::kReps ? kRepsSlots : kMostPaths)) ++taken_;
}

void PathSelector::Freeze(Time now) {
  if (scheme_ == Paths::kReps && !frozen_until_ && to_explore_ == 0) {
    frozen_until_ = now + kFreezeTime;
  }
}

uint16_t PathSelector::Substitute(std::optional<uint16_t> wanted) {
  if (wanted && std::ranges::count(source_ports_, *wanted) > 0) return *wanted;
  if (!source_ports_.empty()) return EntropyOf(Next());
  // Never one path alone: a probe must get round a dead one.
  return EntropyOf(scheme_ == Paths::kEcmp ? fixed_ : random_() % paths_);
}

}  // namespace weft
