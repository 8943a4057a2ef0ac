#pragma once

#include "control/fabric/outbox.h"
#include "control/fabric/pods.h"
#include "proto/address.h"

namespace weft {

// One rank of one group.
struct PodMember {
  MemberId id() const { return record.id(); }

  control::MemberRecord record;
  PodState* pod = nullptr;
  uint32_t group = 0;
  uint32_t rank = 0;
  std::optional<IpAddress> lease;
  std::optional<EndpointAddress> address;
  bool in_switch = false;
  std::optional<StreamId> stream;  // Empty until it has found a restarted controller.
  std::vector<control::MemberDown> backlog;
};

// The members of all pods, and how to reach them.
class Roster {
 public:
  explicit Roster(Outbox& outbox) : outbox_(outbox) {}

  PodMember& Add(PodMember member);
  void Connect(PodMember& member, StreamId stream);
  void Remove(MemberId id);

  // These give null if there is none.
  PodMember* Find(MemberId id);
  PodMember* On(StreamId stream);
  const PodMember& at(MemberId id) const { return members_.at(id); }
  std::map<MemberId, PodMember>& all() { return members_; }

  // The message goes out now, or when the member is back, or nowhere if it has gone.
  control::MemberDown& Tell(MemberId id);

 private:
  Outbox& outbox_;
  std::map<MemberId, PodMember> members_;
  std::map<StreamId, MemberId> by_stream_;
  control::MemberDown discarded_;
};

}  // namespace weft
