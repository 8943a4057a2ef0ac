#include "control/fabric/switch_record.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "dataplane/base/status.h"
#include "proto/chunk.h"

namespace weft {

SwitchRecord::SwitchRecord(StreamId stream, EndpointAddress address, control::SwitchUp::Hello hello,
                           Outbox& outbox)
    : stream_(stream),
      address_(address),
      hello_(std::move(hello)),
      plan_{address.ip, hello_.profile().addresses(), std::max(hello_.profile().hosts(), 1U)},
      outbox_(outbox) {
  hello_.clear_members();
  hello_.clear_groups();
}

absl::StatusOr<NodeId> SwitchRecord::HostOf(const control::MemberUp::Join& join) const {
  const NodeId hosts = plan_.hosts;
  if (join.host().empty()) return join.place() % hosts;
  const auto& names = hello_.host_names();
  if (const auto named = std::ranges::find(names, join.host()); named != names.end())
    return named - names.begin();
  if (NodeId number = 0; absl::SimpleAtoi(join.host(), &number) && number < hosts) return number;
  return absl::InvalidArgumentError(
      absl::StrCat("WEFT_HOST names \"", absl::CHexEscape(join.host().substr(0, 100)),
                   "\", which is none of the lab's ", hosts, " hosts"));
}

absl::StatusOr<std::optional<IpAddress>> SwitchRecord::FreeAddress(
    const control::MemberUp::Join& join) {
  if (!hello_.leases()) return std::nullopt;
  WEFT_ASSIGN_OR_RETURN(const NodeId host, HostOf(join));
  const uint32_t each = plan_.addresses / plan_.hosts;
  for (uint32_t tries = 0; tries < each; ++tries) {
    const IpAddress ip = plan_.AddressOf(host, leases_[host]++ % each);
    if (!leased_.contains(ip.value) && !holders_.contains({ip})) return ip;
  }
  return absl::ResourceExhaustedError(
      absl::StrCat("host ", host, " of the lab has no free address"));
}

bool SwitchRecord::Claim(EndpointAddress address, uint32_t sdi, uint32_t cid) {
  Holder& holder = holders_.try_emplace(address, Holder{sdi}).first->second;
  if (holder.sdi != sdi) return false;
  ++holder.claims;
  claims_[cid].push_back(address);
  return true;
}

void SwitchRecord::ReleaseClaims(uint32_t cid) {
  for (const EndpointAddress address : claims_[cid]) {
    if (--holders_[address].claims == 0) holders_.erase(address);
  }
  claims_.erase(cid);
}

// Its share of the slots is its share of the rest, but for what one group of the largest size
// needs.
Room SwitchRecord::QuotaOf(const PodState& pod) const {
  const auto share = [&](size_t all, size_t least) {
    return std::max(all * pod.record.slots() / std::max(hello_.slots(), 1U), least);
  };
  return {pod.record.slots(), share(hello_.buffers(), 4 * (kMaxFanIn + 1)),
          share(kMostRanksPerSwitch, kMaxFanIn)};
}

absl::StatusOr<Admission> SwitchRecord::Admit(std::span<const control::Port> members,
                                              const PodState& pod) const {
  const Room free = Room{hello_.slots(), hello_.buffers()} - reserved_;
  WEFT_RETURN_IF_ERROR(weft::Admit(hello_.port(), members, free, hello_.profile()).status());
  const Room quota = QuotaOf(pod);
  const Room allowed = free - (free - (quota - pod.reserved));  // The less of the two.
  absl::StatusOr<Admission> admission =
      weft::Admit(hello_.port(), members, allowed, hello_.profile());
  if (admission.ok()) return admission;
  return absl::ResourceExhaustedError(absl::StrCat(
      "the pod ", pod.name(), " has no room for a group of ", members.size(), ": it has ",
      pod.reserved.slots, " of its ", quota.slots, " slots, ", pod.reserved.buffers, " of its ",
      quota.buffers, " buffers and ", pod.reserved.ranks, " of its ", quota.ranks, " ranks"));
}

void SwitchRecord::Take(Room room, PodState& pod) {
  for (Room* reserved : {&reserved_, &pod.reserved}) *reserved = *reserved + room;
}

void SwitchRecord::Release(Room room, PodState& pod) {
  for (Room* reserved : {&reserved_, &pod.reserved}) *reserved = *reserved - room;
}

uint64_t SwitchRecord::AskForUsage() {
  // Questions would otherwise pile up before a switch that is stopped.
  constexpr uint64_t kMostOpen = 64;
  if (questions_ - answers_ == kMostOpen) return questions_;
  Tell().mutable_report_usage();
  return ++questions_;
}

void SwitchRecord::OnUsage(control::SwitchUsage usage) {
  usage_ = std::move(usage);
  answers_ = std::min(answers_ + 1, questions_);
}

Duration SwitchRecord::longest_flight() const {
  const control::Profile& profile = hello_.profile();
  return std::chrono::milliseconds(20) +
         FromSeconds(2e-9 * (profile.base_rtt_ns() + profile.longest_queueing_ns()));
}

control::FabricStatus::Switch SwitchRecord::Status(uint64_t question) const {
  control::FabricStatus::Switch status;
  status.set_address(address_.ToString());
  status.set_slots(hello_.slots());
  status.set_buffers(hello_.buffers());
  status.set_slots_reserved(reserved_.slots);
  status.set_buffers_reserved(reserved_.buffers);
  status.set_socket(hello_.socket());
  status.set_mtu(hello_.port().mtu());
  status.set_link_rtt_seconds(hello_.profile().link_rtt_ns() * 1e-9);
  if (answers_ > 0 && Answered(question)) *status.mutable_usage() = usage_;
  return status;
}

}  // namespace weft
