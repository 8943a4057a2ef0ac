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
constexpr size_t kMostEarlyMessages = 16;
constexpr Duration kPingEvery = std::chrono::milliseconds(500);

}  // namespace

absl::Status Fabric::Start(Time now, const Records& stored,
                           std::optional<control::PodSettings> open_pod) {
  WEFT_RETURN_IF_ERROR(pods_.Load(now, stored));
  next_timer_ = starting_until_ = now + kStartUp;
  // Only a state that has given out an incarnation can have met a switch.
  if (!pods_.has_incarnations()) EndStartUp(now);
  cids_.StartAt(std::hash<std::string>()(NewKey()) % kMaxCid);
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

std::optional<NodeId> Fabric::ProcessOn(StreamId stream) const {
  if (switch_ && switch_->main().IsOn(stream)) return Placement::kMain;
  for (const auto& [node, spine] : spines_) {
    if (spine.IsOn(stream)) return node;
  }
  return std::nullopt;
}

void Fabric::OnMessage(Time now, StreamId stream, const control::SwitchUp& message) {
  if (const control::SwitchUp::Hello& hello = message.hello(); message.has_hello()) {
    const absl::Status status =
        hello.has_node() ? WelcomeSpine(now, stream, hello) : Welcome(now, stream, hello);
    if (!status.ok())
      *outbox_.ToSwitch(stream).mutable_welcome()->mutable_error() = ToError(status);
  }
  const std::optional<NodeId> key = ProcessOn(stream);
  if (!key || !switch_) return;
  const bool is_main = *key == Placement::kMain;
  SwitchProcess& process = placer_->ProcessOf(*key);
  if (message.has_usage()) process.OnUsage(message.usage());
  if (message.has_pong() && process.OnPong()) ReviewGroups(now);
  if (message.has_trunk() && !is_main && placer_->IsApart(*key)) {
    process.attached = message.trunk().code() == 0 && switch_->main().connected();
    ReviewGroups(now);
  }
  if (message.has_installed() && groups_.contains(message.installed().id())) {
    Group& group = groups_.at(message.installed().id());
    group.OnInstalled(now, *key, message.installed());
    Tend(group);
  }
  if (const PodMember* member = roster_.Find(message.admitted().id());
      member != nullptr && is_main) {
    Group& group = groups_.at(member->group);
    const absl::Status status = ToStatus(message.admitted().error());
    if (!status.ok()) group.Fail(now, status);
    if (status.ok() && switch_->hello().shm() && group.forming()) TellToAttach(*member);
    Tend(group);
  }
  if (const auto pod = keyed_in_switch_.find(message.key_news().sdi());
      pod != keyed_in_switch_.end()) {
    pod->second->keys->OnNews(now, is_main ? KeyRing::kSwitch : Group::kFirstSpine + *key,
                              message.key_news());
    TendKeys(now, *pod->second);
  }
}

absl::StatusOr<uint64_t> Fabric::IncarnationFor(Time now, const control::SwitchUp::Hello& hello) {
  if (hello.incarnation() != 0) return hello.incarnation();
  return pods_.NewIncarnation(now);
}

absl::Status Fabric::Welcome(Time now, StreamId stream, const control::SwitchUp::Hello& hello) {
  if (switch_ && switch_->main().connected())
    return absl::AlreadyExistsError("the fabric already has its main switch process");
  if (AddressOf(hello.port()) == EndpointAddress())
    return absl::InvalidArgumentError("the switch has a bad address");
  const auto is_switch = [&](NodeId node) {
    return node >= std::max(hello.profile().hosts(), 1U) &&
           node < static_cast<NodeId>(hello.node_names_size());
  };
  if (!std::ranges::all_of(hello.apart(), is_switch))
    return absl::InvalidArgumentError("a node that is apart is no switch of the lab");
  WEFT_ASSIGN_OR_RETURN(const uint64_t incarnation, IncarnationFor(now, hello));
  if (switch_ && !switch_->Matches(hello)) ForgetLab(now);
  const bool is_back = switch_.has_value();
  if (is_back) {
    switch_->main().Connect(stream, hello);
  } else {
    placer_.emplace(switch_.emplace(stream, hello, outbox_), spines_);
  }
  const size_t place = outbox_.to_switches.size();
  switch_->main().Tell();

  control::SwitchDown::Welcome welcome;
  welcome.set_incarnation(incarnation);
  std::map<MemberId, const control::MemberRecord*> members;
  for (const control::MemberRecord& member : hello.members()) members[member.id()] = &member;
  // If we have met it before, we lost it, and its groups have moved.
  const bool met = !met_switches_.insert(incarnation).second || is_back;
  for (const control::GroupRecord& group : hello.groups()) {
    if (!met && Adopt(now, group, members)) welcome.add_kept_groups(group.id());
  }
  *outbox_.to_switches[place].second.mutable_welcome() = welcome;
  if (is_back) Readmit(now);
  for (const auto& [node, spine] : spines_) OfferTrunk(node);
  absent_until_ = now + kAbsentFor;
  EndStartUp(now);
  return absl::OkStatus();
}

bool Fabric::Adopt(Time now, const control::GroupRecord& record,
                   const std::map<MemberId, const control::MemberRecord*>& members) {
  PodState* pod = pods_.Find(record.pod()).value_or(nullptr);
  const uint32_t id = record.id();
  const auto size = static_cast<uint32_t>(record.members_size());
  const auto outside = [&](const control::MemberDown::End& end) { return end.rank() >= size; };
  if (pod == nullptr || pod->record.sdi() != record.sdi() || groups_.contains(id) || size == 0 ||
      size > kMaxFanIn || record.plan().peers_size() != record.members_size() ||
      std::ranges::any_of(record.departures(), outside)) {
    return false;
  }
  Group& group = AddGroup(now, *pod, record);
  for (const control::Port& port : record.plan().peers())
    switch_->Claim(AddressOf(port), record.sdi(), id);
  std::vector<MemberId> revoked;
  for (uint32_t rank = 0; rank < size; ++rank) {
    const auto found = members.find(record.members(static_cast<int>(rank)));
    if (found == members.end() || roster_.Find(found->first) != nullptr) continue;
    PodMember& member = roster_.Add({*found->second, pod, id, rank});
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
          "the group is no longer in the fabric: it ended, or both its switch and the controller "
          "died");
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
  switch_->main().Disconnect();
  for (auto& [node, spine] : spines_) spine.attached = false;
  for (auto& [id, member] : roster_.all()) LeaveSwitch(member);
  ReviewGroups(now, absl::UnavailableError(placer_->NameOf(Placement::kMain) + " died"));
}

void Fabric::Readmit(Time now) {
  for (auto& [id, member] : roster_.all()) {
    if (!member.address || groups_.at(member.group).over()) continue;
    *switch_->main().Tell().mutable_admit() = member.record;
    EnterSwitch(now, member);
  }
  for (auto& [id, group] : groups_) group.Reintroduce();
  ReviewGroups(now);
}

void Fabric::ForgetLab(Time now) {
  for (auto& [id, group] : groups_) group.OnLabGone(now);
  for (auto& [id, member] : roster_.all()) member.lease.reset();
  placer_.reset();
  switch_.reset();
}

absl::Status Fabric::WelcomeSpine(Time now, StreamId stream,
                                  const control::SwitchUp::Hello& hello) {
  if (hello.node() == Placement::kMain || ProcessOn(stream))
    return absl::InvalidArgumentError("that node is no switch");
  SwitchProcess& spine = spines_.try_emplace(hello.node(), outbox_).first->second;
  if (spine.connected()) return absl::AlreadyExistsError("another process is that switch");
  WEFT_ASSIGN_OR_RETURN(const uint64_t incarnation, IncarnationFor(now, hello));
  spine.Connect(stream, hello);
  spine.Tell().mutable_welcome()->set_incarnation(incarnation);
  OfferTrunk(hello.node());
  return absl::OkStatus();
}

void Fabric::OfferTrunk(NodeId node) {
  if (!switch_ || !switch_->main().connected() || !placer_->IsApart(node)) return;
  control::SwitchDown::Trunk& trunk = *spines_.at(node).Tell().mutable_trunk();
  trunk.set_socket(switch_->hello().socket());
  trunk.set_ticket(switch_->hello().trunk_ticket());
}

void Fabric::ReviewGroups(Time now, const absl::Status& loss) {
  for (auto next = groups_.begin(); next != groups_.end();) {
    Group& group = next++->second;
    group.Review(now, loss);
    Tend(group);
  }
}

void Fabric::PingSwitches(Time now) {
  const bool main_is_spare = switch_ && switch_->hello().direct();
  const bool wanted = !groups_.empty() && placer_ && (main_is_spare || placer_->has_spines_apart());
  ping_at_ = wanted ? now + kPingEvery : kNever;
  if (!wanted) return;
  const auto ping = [&](NodeId key) {
    if (placer_->ProcessOf(key).Ping())
      ReviewGroups(now, absl::UnavailableError(placer_->NameOf(key) + " stopped answering"));
  };
  if (main_is_spare) ping(Placement::kMain);
  for (const auto& [node, spine] : spines_) ping(node);
}

uint64_t Fabric::AskForUsage() {
  ++questions_;
  if (!switch_) return questions_;
  switch_->main().AskForUsage(questions_);
  for (auto& [node, spine] : spines_) spine.AskForUsage(questions_);
  return questions_;
}

bool Fabric::HasUsage(uint64_t question) const {
  return (!switch_ || switch_->main().Answered(question)) &&
         std::ranges::all_of(spines_,
                             [&](const auto& spine) { return spine.second.Answered(question); });
}

}  // namespace weft
