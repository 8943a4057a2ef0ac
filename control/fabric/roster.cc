#include "control/fabric/roster.h"

namespace weft {

PodMember& Roster::Add(PodMember member) {
  member.pod->members.insert(member.id());
  const MemberId id = member.id();
  return members_[id] = std::move(member);
}

void Roster::Connect(PodMember& member, StreamId stream) {
  member.stream = stream;
  by_stream_[stream] = member.id();
  for (control::MemberDown& message : std::exchange(member.backlog, {}))
    outbox_.ToMember(stream) = std::move(message);
}

void Roster::Remove(MemberId id) {
  PodMember& member = members_.at(id);
  member.pod->members.erase(id);
  if (member.stream) by_stream_.erase(*member.stream);
  members_.erase(id);
}

PodMember* Roster::Find(MemberId id) {
  const auto found = members_.find(id);
  return found != members_.end() ? &found->second : nullptr;
}

PodMember* Roster::On(StreamId stream) {
  const auto found = by_stream_.find(stream);
  return found != by_stream_.end() ? Find(found->second) : nullptr;
}

control::MemberDown& Roster::Tell(MemberId id) {
  PodMember* member = Find(id);
  if (member == nullptr) return discarded_;
  return member->stream ? outbox_.ToMember(*member->stream) : member->backlog.emplace_back();
}

}  // namespace weft
