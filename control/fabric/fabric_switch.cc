// The switch's coming and going, and taking up what it runs after a restart of ours.
#include "control/fabric/fabric.h"
#include "control/fabric/secrets.h"
#include "dataplane/base/status.h"
#include "proto/error.h"

namespace weft {
namespace {

// Switches and agents look for a controller at least once a second.
constexpr Duration kStartUp = std::chrono::seconds(3);
constexpr Duration kAbsentFor = std::chrono::seconds(10);
constexpr size_t kMostEarlyMessages = 8;

EndpointAddress AddressOf(const control::Port& port) {
  return EndpointAddress::Parse(port.ip(), port.udp_port()).value_or(EndpointAddress());
}

}  // namespace

absl::Status Fabric::Start(Time now, const Records& stored,
                           std::optional<control::PodSettings> open_pod) {
  WEFT_RETURN_IF_ERROR(pods_.Load(now, stored));
  next_timer_ = starting_until_ = now + kStartUp;
  // Only a state that has given out an incarnation can have met a switch.
  if (!pods_.has_incarnations()) EndStartUp(now);
  last_cid_ = std::hash<std::string>()(NewKey()) % kMaxCid;
  if (!open_pod || !stored.empty()) return absl::OkStatus();
  control::PodChanges changes;
  changes.add_changes()->set_name(kOpenPod);
  *changes.mutable_changes(0)->mutable_create() = *open_pod;
  return pods_.Change(now, changes, nullptr, true);
}

bool Fabric::Hold(StreamId stream, const control::MemberUp& message, bool owner) {
  // However late the switch is, it may still be running that member's group.
  const bool resumes = met_switches_.empty() && (message.has_resume() || early_.contains(stream));
  if (!starting() && !resumes) return false;
  Early& early = early_[stream];
  early.owner = owner;
  if (early.messages.size() < kMostEarlyMessages) early.messages.push_back(message);
  return true;
}

void Fabric::EndStartUp(Time now) {
  starting_until_ = kNever;
  next_timer_ = now;
  for (const auto& [stream, early] : std::exchange(early_, {})) {
    for (const control::MemberUp& message : early.messages)
      OnMessage(now, stream, message, early.owner);
    if (early.ended) OnStreamEnded(now, stream);
  }
}

void Fabric::OnMessage(Time now, StreamId stream, const control::SwitchUp& message) {
  if (message.has_hello()) {
    if (const absl::Status status = Welcome(now, stream, message.hello()); !status.ok())
      *outbox_.ToSwitch(stream).mutable_welcome()->mutable_error() = ToError(status);
  }
  if (!switch_ || switch_->stream() != stream) return;
  if (message.has_usage()) switch_->OnUsage(message.usage());
  if (message.has_installed() && groups_.contains(message.installed().id())) {
    Group& group = groups_.at(message.installed().id());
    group.OnInstalled(now, ToStatus(message.installed().error()));
    Tend(group);
  }
  if (const PodMember* member = roster_.Find(message.admitted().id())) {
    Group& group = groups_.at(member->cid);
    const absl::Status status = ToStatus(message.admitted().error());
    if (!status.ok()) group.Fail(now, status);
    if (status.ok() && switch_->hello().shm()) TellToAttach(*member);
    Tend(group);
  }
  if (const auto pod = keyed_in_switch_.find(message.key_news().sdi());
      pod != keyed_in_switch_.end()) {
    pod->second->keys->OnNews(now, KeyRing::kSwitch, message.key_news());
    TendKeys(now, *pod->second);
  }
}

absl::Status Fabric::Welcome(Time now, StreamId stream, const control::SwitchUp::Hello& hello) {
  if (switch_) return absl::AlreadyExistsError("the fabric already has its one switch");
  const auto address = EndpointAddress::Parse(hello.port().ip(), hello.port().udp_port());
  if (!address) return absl::InvalidArgumentError("the switch has a bad address");
  uint64_t incarnation = hello.incarnation();
  if (incarnation == 0) {
    WEFT_ASSIGN_OR_RETURN(incarnation, pods_.NewIncarnation(now));
  }
  switch_.emplace(stream, *address, hello, outbox_);
  const size_t place = outbox_.to_switches.size();
  switch_->Tell();

  control::SwitchDown::Welcome welcome;
  welcome.set_incarnation(incarnation);
  std::map<MemberId, const control::MemberRecord*> members;
  for (const control::MemberRecord& member : hello.members()) members[member.id()] = &member;
  // If we have met it before, we lost it, and have told its groups so.
  const bool met = !met_switches_.insert(incarnation).second;
  for (const control::GroupRecord& group : hello.groups()) {
    if (!met && Adopt(now, group, members)) welcome.add_kept_cids(group.plan().cid());
  }
  *outbox_.to_switches[place].second.mutable_welcome() = welcome;
  absent_until_ = now + kAbsentFor;
  EndStartUp(now);
  return absl::OkStatus();
}

bool Fabric::Adopt(Time now, const control::GroupRecord& record,
                   const std::map<MemberId, const control::MemberRecord*>& members) {
  PodState* pod = pods_.Find(record.pod()).value_or(nullptr);
  const uint32_t cid = record.plan().cid();
  const auto size = static_cast<uint32_t>(record.members_size());
  const auto outside = [&](const control::MemberDown::End& end) { return end.rank() >= size; };
  if (pod == nullptr || pod->record.sdi() != record.sdi() || groups_.contains(cid) || size == 0 ||
      size > kMaxFanIn || std::ranges::any_of(record.departures(), outside)) {
    return false;
  }
  Group& group = AddGroup(now, *pod, record);
  for (const control::Port& port : record.ports())
    switch_->Claim(AddressOf(port), record.sdi(), cid);
  std::vector<MemberId> revoked;
  for (uint32_t rank = 0; rank < size; ++rank) {
    const auto found = members.find(record.members(static_cast<int>(rank)));
    if (found == members.end() || roster_.Find(found->first) != nullptr) continue;
    PodMember& member = roster_.Add({*found->second, pod, cid, rank});
    const EndpointAddress address = AddressOf(member.record.port());
    member.address = address;
    if (switch_->hello().leases()) switch_->Lease(member.lease.emplace(address.ip));
    EnterSwitch(now, member);
    if (!pod->Honours(member.record.token())) {
      revoked.push_back(member.id());
    } else if (pod->keys) {
      pod->keys->Add(now, member.id());
    }
  }
  group.Adopt(now);
  Tend(group);
  Expel(now, revoked, "its token was revoked");
  return true;
}

absl::Status Fabric::Resume(Time now, StreamId stream, const control::MemberUp::Resume& resume,
                            bool owner) {
  PodMember* member = roster_.Find(resume.member());
  if (member == nullptr || member->stream ||
      Sha256(member->record.ticket()) != Sha256(resume.ticket())) {
    if (pods_.Authenticate(resume.credentials(), owner).ok())
      return absl::UnavailableError(
          "the group is no longer in the fabric: it ended, or its switch died");
    return absl::PermissionDeniedError(
        "this rank was removed: its token was revoked, or its pod deleted");
  }
  roster_.Connect(*member, stream);
  if (PodState& pod = *member->pod; pod.keys) {
    pod.keys->Remove(member->id());
    pod.keys->Add(now, member->id());
    TendKeys(now, pod);
  }
  return absl::OkStatus();
}

void Fabric::GiveUpOnAbsentMembers(Time now) {
  absent_until_ = kNever;
  for (auto next = roster_.all().begin(); next != roster_.all().end();) {
    PodMember& member = next++->second;
    if (!member.stream) Depart(now, member, "left or died while the controller was away");
  }
}

void Fabric::OnSwitchGone(Time now) {
  for (auto& [cid, group] : groups_) group.OnSwitchGone(now);
  for (auto& [id, member] : roster_.all()) {
    member.lease.reset();
    LeaveSwitch(member);
  }
  switch_.reset();
  next_timer_ = now;
}

}  // namespace weft
