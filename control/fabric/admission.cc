#include "control/fabric/admission.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>

#include "dataplane/base/time.h"
#include "proto/profile.h"
#include "proto/sizes.h"

namespace weft {
namespace {

// A larger window hides more delay, but its frames fall out of the cache.
constexpr size_t kWindowBytes = 4 * kRunBytes;
constexpr size_t kMostChunksPerMember = 256;
constexpr size_t kMostChunksPerGroup = 1024;
static_assert(2 * kMostRanksPerSwitch < kPdcsPerEndpoint);

// It has to cover the links' own round trip too.
size_t WindowBytes(const control::Profile& fabric) {
  const auto& rates = fabric.host_bits_per_second();
  if (rates.empty()) return kWindowBytes;
  const double slowest = std::ranges::min(rates);
  const Rate rate = slowest > 0 ? std::min(Rate::Gbps(slowest / 1e9), kCoreRate) : kCoreRate;
  const Duration of_links = Duration(std::llround(fabric.base_rtt_ns())) - kSoftwareRtt;
  return kWindowBytes + static_cast<size_t>(std::max(rate.BytesIn(of_links), 0.0));
}

}  // namespace

absl::StatusOr<Sizing> SizeGroup(const control::Port& aggregator,
                                 std::span<const control::Port> members,
                                 const control::Profile& fabric) {
  size_t mtu = aggregator.mtu();
  for (const control::Port& member : members) mtu = std::min<size_t>(mtu, member.mtu());
  const size_t credit_bytes =
      static_cast<Congestion>(fabric.congestion()) == Congestion::kNscc ? 0 : kCreditTargetBytes;
  const size_t chunk_bytes = PayloadFitting(mtu - std::min(mtu, credit_bytes));
  if (chunk_bytes == 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("an MTU of ", mtu, " is too small; UET needs ", kSmallestMtu + credit_bytes));
  }

  size_t window = std::min({WindowBytes(fabric) / chunk_bytes, kMostChunksPerMember,
                            kMostChunksPerGroup / members.size()});
  // A window that overflows a port would only be sent twice.
  const auto fit = [&](const control::Port& port, size_t senders) {
    if (port.ingress_bytes() == 0) return;
    window =
        std::clamp<size_t>(port.ingress_bytes() / senders / FrameBytes(chunk_bytes), 1, window);
  };
  fit(aggregator, members.size());
  for (const control::Port& member : members) fit(member, 1);
  return Sizing{static_cast<uint32_t>(window), static_cast<uint32_t>(chunk_bytes)};
}

}  // namespace weft
