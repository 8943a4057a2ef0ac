#include "control/fabric/switch_record.h"

#include "dataplane/base/status.h"

namespace weft {

absl::StatusOr<std::optional<IpAddress>> SwitchRecord::LeaseAddress() {
  const uint32_t count = hello_.member_addresses();
  if (count == 0) return std::nullopt;
  if (leased_.size() == count) return absl::ResourceExhaustedError("the lab has no free address");
  while (true) {
    const IpAddress ip{static_cast<uint32_t>(address_.ip.value + 1 + leases_++ % count)};
    if (leased_.insert(ip.value).second) return ip;
  }
}

absl::StatusOr<Admission> SwitchRecord::Reserve(std::span<const control::Port> members) {
  const Room free{hello_.slots() - reserved_.slots, hello_.buffers() - reserved_.buffers};
  WEFT_ASSIGN_OR_RETURN(const Admission admission, Admit(hello_.port(), members, free));
  reserved_.slots += admission.reserved.slots;
  reserved_.buffers += admission.reserved.buffers;
  return admission;
}

void SwitchRecord::Release(Room room) {
  reserved_.slots -= room.slots;
  reserved_.buffers -= room.buffers;
}

control::FabricStatus::Switch SwitchRecord::Status() const {
  control::FabricStatus::Switch status;
  status.set_address(address_.ToString());
  status.set_slots(hello_.slots());
  status.set_buffers(hello_.buffers());
  status.set_slots_reserved(reserved_.slots);
  status.set_buffers_reserved(reserved_.buffers);
  if (usage_) *status.mutable_usage() = *usage_;
  return status;
}

}  // namespace weft
