#include "control/fabric/switch_record.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "dataplane/base/status.h"

namespace weft {

absl::StatusOr<NodeId> SwitchRecord::HostOf(const control::MemberUp::Join& join) const {
  const NodeId hosts = std::max(hello_.profile().hosts(), 1U);
  if (join.host().empty()) return join.place() % hosts;
  const auto& names = hello_.host_names();
  if (const auto named = std::ranges::find(names, join.host()); named != names.end())
    return named - names.begin();
  if (NodeId number = 0; absl::SimpleAtoi(join.host(), &number) && number < hosts) return number;
  return absl::InvalidArgumentError(
      absl::StrCat("WEFT_HOST names \"", absl::CHexEscape(join.host().substr(0, 100)),
                   "\", which is none of the lab's ", hosts, " hosts"));
}

absl::StatusOr<std::optional<IpAddress>> SwitchRecord::LeaseAddress(
    const control::MemberUp::Join& join) {
  if (!hello_.leases()) return std::nullopt;
  WEFT_ASSIGN_OR_RETURN(const NodeId host, HostOf(join));
  const AddressPlan plan{address_.ip, hello_.profile().addresses(),
                         std::max(hello_.profile().hosts(), 1U)};
  const uint32_t each = plan.addresses / plan.hosts;
  for (uint32_t tries = 0; tries < each; ++tries) {
    const IpAddress ip = plan.AddressOf(host, leases_[host]++ % each);
    if (leased_.insert(ip.value).second) return ip;
  }
  return absl::ResourceExhaustedError(
      absl::StrCat("host ", host, " of the lab has no free address"));
}

absl::StatusOr<Admission> SwitchRecord::Reserve(std::span<const control::Port> members) {
  const Room free{hello_.slots() - reserved_.slots, hello_.buffers() - reserved_.buffers,
                  kMostRanksPerSwitch - reserved_.ranks};
  WEFT_ASSIGN_OR_RETURN(const Admission admission,
                        Admit(hello_.port(), members, free, hello_.profile()));
  reserved_.slots += admission.reserved.slots;
  reserved_.buffers += admission.reserved.buffers;
  reserved_.ranks += admission.reserved.ranks;
  return admission;
}

void SwitchRecord::Release(Room room) {
  reserved_.slots -= room.slots;
  reserved_.buffers -= room.buffers;
  reserved_.ranks -= room.ranks;
}

control::FabricStatus::Switch SwitchRecord::Status() const {
  control::FabricStatus::Switch status;
  status.set_address(address_.ToString());
  status.set_slots(hello_.slots());
  status.set_buffers(hello_.buffers());
  status.set_slots_reserved(reserved_.slots);
  status.set_buffers_reserved(reserved_.buffers);
  status.set_socket(hello_.socket());
  if (usage_) *status.mutable_usage() = *usage_;
  return status;
}

}  // namespace weft
