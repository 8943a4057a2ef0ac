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

bool Roster::Claim(PodMember& member, EndpointAddress address) {
  std::set<MemberId>& there = by_address_[address];
  if (!there.empty() && at(*there.begin()).pod != member.pod) return false;
  there.insert(member.id());
  member.address = address;
  return true;
}

void Roster::Unclaim(PodMember& member) {
  if (!member.address) return;
  const auto there = by_address_.find(*std::exchange(member.address, std::nullopt));
  there->second.erase(member.id());
  if (there->second.empty()) by_address_.erase(there);
}

void Roster::Remove(MemberId id) {
  PodMember& member = members_.at(id);
  Unclaim(member);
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
