#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "proto/maybe.h"

namespace weft {

// Every reason for which a packet is not used. docs/wire.md explains each.
enum class Drop : uint8_t {
  kLinkLoss,
  kQueueFull,
  kTtlExpired,
  kPortFull,
  kBadDescriptor,
  kOversized,
  kNoBuffer,
  kNoRoute,
  kTruncatedFrame,
  kNotIpv4,
  kBadIpHeader,
  kFragment,
  kNotUdp,
  kBadArp,
  kNotForUs,
  kSpoofedSource,
  kTrimmed,
  kBadCrc,
  kNoPod,
  kOtherPod,
  kNotSealed,
  kWrongDomain,
  kNoKey,
  kBadIcv,
  kStaleCounter,
  kCounterSpent,
  kNewStartPsn,
  kTruncatedPds,
  kUnknownPdsType,
  kTruncatedSes,
  kUnknownNextHeader,
  kUnsupported,
  kUnknownPeer,
  kUnknownPdc,
  kPdcMismatch,
  kNoPdcAvailable,
  kPdcClosed,
  kOutsideWindow,
  kOutOfOrder,
  kDuplicate,
  kStaleAck,
  kBadMessage,
  kRefused,
  kNoReceive,
  kUnknownGroup,
  kNotMember,
  kBadChunk,
  kStaleChunk,
  kEarlyChunk,
  kGroupEnded,
};

inline constexpr auto kDropNames = std::to_array<std::string_view>({
    "link_loss",           "queue_full",    "ttl_expired",    "port_full",        "bad_descriptor",
    "oversized",           "no_buffer",     "no_route",       "truncated_frame",  "not_ipv4",
    "bad_ip_header",       "fragment",      "not_udp",        "bad_arp",          "not_for_us",
    "spoofed_source",      "trimmed",       "bad_crc",        "no_pod",           "other_pod",
    "not_sealed",          "wrong_domain",  "no_key",         "bad_icv",          "stale_counter",
    "counter_spent",       "new_start_psn", "truncated_pds",  "unknown_pds_type", "truncated_ses",
    "unknown_next_header", "unsupported",   "unknown_peer",   "unknown_pdc",      "pdc_mismatch",
    "no_pdc_available",    "pdc_closed",    "outside_window", "out_of_order",     "duplicate",
    "stale_ack",           "bad_message",   "refused",        "no_receive",       "unknown_group",
    "not_member",          "bad_chunk",     "stale_chunk",    "early_chunk",      "group_ended",
});
static_assert(kDropNames.size() == static_cast<size_t>(Drop::kGroupEnded) + 1);

constexpr std::string_view Name(Drop drop) { return kDropNames[static_cast<size_t>(drop)]; }

// Empty when the packet was used.
using MaybeDrop = Maybe<Drop, Drop{0xff}>;

class DropCounters {
 public:
  void Count(Drop drop, uint64_t packets = 1) { counts_[static_cast<size_t>(drop)] += packets; }
  uint64_t operator[](Drop drop) const { return counts_[static_cast<size_t>(drop)]; }
  const std::array<uint64_t, kDropNames.size()>& counts() const { return counts_; }

  DropCounters& operator+=(const DropCounters& other) {
    for (size_t i = 0; i < counts_.size(); ++i) counts_[i] += other.counts_[i];
    return *this;
  }

 private:
  std::array<uint64_t, kDropNames.size()> counts_{};
};

// A parser's value, or the reason why there is none. The parsers that see every packet fill an
// argument instead: copying a struct just after writing its small fields stalls the CPU.
template <typename T>
class Parsed {
 public:
  Parsed(T value) : value_(std::move(value)) {}  // NOLINT(google-explicit-constructor)
  Parsed(Drop drop) : drop_(drop) {}             // NOLINT(google-explicit-constructor)

  explicit operator bool() const { return !drop_; }
  const T& operator*() const { return value_; }
  const T* operator->() const { return &value_; }
  MaybeDrop drop() const { return drop_; }

 private:
  T value_{};
  MaybeDrop drop_;
};

}  // namespace weft
