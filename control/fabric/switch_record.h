#pragma once

#include <optional>
#include <set>

#include "control/fabric/admission.h"
#include "control/fabric/outbox.h"
#include "proto/address.h"

namespace weft {

// What the controller knows of a switch, and has given out of it.
class SwitchRecord {
 public:
  SwitchRecord(StreamId stream, EndpointAddress address, control::SwitchUp::Hello hello)
      : stream_(stream), address_(address), hello_(std::move(hello)) {}

  // Empty if members bring their own addresses. Addresses rotate, so that one rests before reuse.
  absl::StatusOr<std::optional<IpAddress>> LeaseAddress();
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
  StreamId stream_;
  EndpointAddress address_;
  control::SwitchUp::Hello hello_;
  Room reserved_;
  std::set<uint32_t> leased_;
  uint64_t leases_ = 0;
  std::optional<control::SwitchUsage> usage_;
};

}  // namespace weft
