#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <set>

#include "control/fabric/outbox.h"
#include "control/fabric/pods.h"
#include "proto/profile.h"

namespace weft {

// What the controller knows of a switch, and has given out of it.
class SwitchRecord {
 public:
  SwitchRecord(StreamId stream, EndpointAddress address, control::SwitchUp::Hello hello,
               Outbox& outbox);

  control::SwitchDown& Tell() { return outbox_.ToSwitch(stream_); }

  // Empty if members bring their own addresses. Addresses rotate, so that one rests before reuse.
  absl::StatusOr<std::optional<IpAddress>> FreeAddress(const control::MemberUp::Join& join);
  void Lease(IpAddress ip) { leased_.insert(ip.value); }
  void ReturnAddress(IpAddress ip) { leased_.erase(ip.value); }
  bool IsHosts(EndpointAddress address) const { return plan_.Contains(address.ip); }

  // An address is a pod's for as long as one of its groups names it. False if it is another's.
  bool Claim(EndpointAddress address, uint32_t sdi, uint32_t cid);
  void ReleaseClaims(uint32_t cid);

  // Within what is free, and within the pod's quota.
  absl::StatusOr<Admission> Admit(std::span<const control::Port> members,
                                  const PodState& pod) const;
  void Take(Room room, PodState& pod);
  void Release(Room room, PodState& pod);

  // Questions are numbered, and answered in order.
  uint64_t AskForUsage();
  void OnUsage(control::SwitchUsage usage);
  bool Answered(uint64_t question) const { return answers_ >= std::min(question, questions_); }
  control::FabricStatus::Switch Status(uint64_t question) const;

  StreamId stream() const { return stream_; }
  EndpointAddress address() const { return address_; }
  const control::SwitchUp::Hello& hello() const { return hello_; }
  // How long a packet can be on its way, with time to spare.
  Duration longest_flight() const;

 private:
  struct Holder {
    uint32_t sdi = 0;
    size_t claims = 0;
  };

  absl::StatusOr<NodeId> HostOf(const control::MemberUp::Join& join) const;
  Room QuotaOf(const PodState& pod) const;

  const StreamId stream_;
  const EndpointAddress address_;
  control::SwitchUp::Hello hello_;
  const AddressPlan plan_;
  Outbox& outbox_;
  Room reserved_{.ranks = 0};
  std::set<uint32_t> leased_;
  std::map<NodeId, uint64_t> leases_;  // How many each host has had.
  absl::flat_hash_map<EndpointAddress, Holder> holders_;
  std::map<uint32_t, std::vector<EndpointAddress>> claims_;  // By cid.
  uint64_t questions_ = 0;
  uint64_t answers_ = 0;
  control::SwitchUsage usage_;
};

}  // namespace weft
