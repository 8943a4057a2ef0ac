#pragma once

#include <map>
#include <optional>
#include <set>

#include "control/fabric/admission.h"
#include "control/fabric/outbox.h"
#include "proto/profile.h"

namespace weft {

// What the controller knows of a switch, and has given out of it.
class SwitchRecord {
 public:
  SwitchRecord(StreamId stream, EndpointAddress address, control::SwitchUp::Hello hello)
      : stream_(stream), address_(address), hello_(std::move(hello)) {}

  // Empty if members bring their own addresses. Addresses rotate, so that one rests before reuse.
  absl::StatusOr<std::optional<IpAddress>> LeaseAddress(const control::MemberUp::Join& join);
  void ReturnAddress(IpAddress ip) { leased_.erase(ip.value); }

  absl::StatusOr<Admission> Reserve(std::span<const control::Port> members);
  void Release(Room room);

  void SetUsage(std::optional<control::SwitchUsage> usage) { usage_ = std::move(usage); }
  bool has_usage() const { return usage_.has_value(); }
  control::FabricStatus::Switch Status() const;

  StreamId stream() const { return stream_; }
  EndpointAddress address() const { return address_; }
  const control::SwitchUp::Hello& hello() const { return hello_; }

 private:
  absl::StatusOr<NodeId> HostOf(const control::MemberUp::Join& join) const;

  StreamId stream_;
  EndpointAddress address_;
  control::SwitchUp::Hello hello_;
  Room reserved_{.ranks = 0};
  std::set<uint32_t> leased_;
  std::map<NodeId, uint64_t> leases_;  // How many each host has had.
  std::optional<control::SwitchUsage> usage_;
};

}  // namespace weft
