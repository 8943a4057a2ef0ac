// How members join and go.
#include "control/fabric/fabric.h"

#include <absl/strings/str_cat.h>

#include "control/fabric/secrets.h"
#include "dataplane/base/status.h"
#include "proto/error.h"
#include "proto/sizes.h"

namespace weft {
namespace {

constexpr size_t kLongestName = 255;
constexpr size_t kLongestCause = 4000;
constexpr size_t kRememberedJobs = 256;

absl::Status Validate(const control::MemberUp::Join& join) {
  if (join.size() < 1 || join.size() > kMaxFanIn) {
    return absl::InvalidArgumentError(
        absl::StrCat("a group has 1 to ", kMaxFanIn, " ranks, not ", join.size()));
  }
  if (join.rank() >= join.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("a group of ", join.size(), " has no rank ", join.rank()));
  }
  if (std::max(join.group().size(), join.job().size()) > kLongestName) {
    return absl::InvalidArgumentError(
        absl::StrCat("the name of a group or a job has at most ", kLongestName, " bytes"));
  }
  if (!control::Algorithm_IsValid(join.algorithm()))
    return absl::InvalidArgumentError("unknown algorithm");
  if (join.deadline_ms() == 0) return absl::InvalidArgumentError("a deadline cannot be 0");
  return absl::OkStatus();
}

// The jobs of a lab's open pod are strangers to each other. With no launcher, a group is a job.
uint32_t JobIdOf(const PodState& pod, const std::string& job) {
  if (!pod.record.open()) return pod.record.sdi();
  return std::hash<std::string>()(job.empty() ? NewKey() : job) & kMaxJobId;
}

std::string HowItLeft(const Group& group) {
  return absl::StrCat("left the group: it exited or ", group.record().endpoints()
                                                           ? "closed its endpoint"
                                                           : "destroyed its communicator");
}

control::MemberDown::End DepartureOf(uint32_t rank, const std::string& how,
                                     std::optional<int64_t> next_chunk) {
  control::MemberDown::End departure;
  *departure.mutable_error() = ToError(absl::AbortedError(absl::StrCat("rank ", rank, " ", how)));
  departure.set_rank(rank);
  departure.set_from_chunk(next_chunk.value_or(0));
  departure.set_died(!next_chunk);
  return departure;
}

}  // namespace

void Fabric::OnMessage(Time now, StreamId stream, const control::MemberUp& message, bool owner) {
  PodMember* member = roster_.On(stream);
  if (member == nullptr) {
    if (Hold(stream, message, owner)) return;
    absl::Status status;
    if (message.has_join()) status = Join(now, stream, message.join(), owner);
    if (message.has_resume()) status = Resume(now, stream, message.resume(), owner);
    if (!status.ok()) *outbox_.ToMember(stream).mutable_end()->mutable_error() = ToError(status);
    return;
  }
  Group& group = groups_.at(member->group);
  if (message.has_leave())
    return Depart(now, *member, HowItLeft(group), message.leave().next_chunk());
  OnReport(now, group, *member, message);
  absl::Status failure;
  if (message.has_ready() && group.forming()) failure = OnReady(now, *member, message.ready());
  if (message.has_failed()) failure = ToStatus(message.failed());
  if (failure.message().size() > kLongestCause) failure = absl::AbortedError("a rank has failed");
  if (!failure.ok()) group.Fail(now, failure);
  if (PodState& pod = *member->pod; message.has_key_news() && pod.keys) {
    pod.keys->OnNews(now, member->id(), message.key_news());
    TendKeys(now, pod);
  }
  Tend(group);
}

void Fabric::OnReport(Time now, Group& group, PodMember& member, const control::MemberUp& message) {
  if (message.has_halted()) group.OnHalted(now, member.rank, message.halted());
  if (message.has_stuck()) group.OnStuck(now, member.rank, message.stuck());
  if (message.has_settled()) group.OnSettled(member.rank);
  if (message.has_closing()) {
    group.OnClosing(member.rank,
                    DepartureOf(member.rank, HowItLeft(group), message.closing().next_chunk()));
  }
}

absl::Status Fabric::Join(Time now, StreamId stream, const control::MemberUp::Join& join,
                          bool owner) {
  WEFT_RETURN_IF_ERROR(Validate(join));
  WEFT_ASSIGN_OR_RETURN(const Pods::Entry entry, pods_.Authenticate(join.credentials(), owner));
  PodState& pod = *entry.pod;
  if (!switch_ ||
      !(switch_->main().connected() || (switch_->IsDirectFor(pod) && !join.endpoints())))
    return absl::UnavailableError("the fabric has no switch");
  if (const size_t mtu = switch_->hello().port().mtu();
      pod.keys && mtu < kSmallestMtu + kTssExtraBytes) {
    return absl::InvalidArgumentError(absl::StrCat(
        "an MTU of ", mtu, " is too small; encryption needs ", kSmallestMtu + kTssExtraBytes));
  }
  WEFT_ASSIGN_OR_RETURN(const MemberId id, pods_.NewIncarnation(now));
  WEFT_ASSIGN_OR_RETURN(const std::optional<IpAddress> lease, switch_->FreeAddress(join));
  WEFT_ASSIGN_OR_RETURN(Group * group, GroupFor(now, pod, join));
  if (absl::Status status = group->Join(now, id, join); !status.ok()) {
    Tend(*group);
    return status;
  }

  control::MemberRecord record;
  record.set_id(id);
  record.set_pod(pod.name());
  record.set_sdi(pod.record.sdi());
  record.set_encrypted(pod.keys.has_value());
  record.set_open(pod.record.open());
  record.set_token(entry.token);
  record.set_ticket(NewSecretText());
  PodMember& member = roster_.Add({record, &pod, group->record().id(), join.rank(), lease});
  roster_.Connect(member, stream);
  if (lease) switch_->Lease(*lease);
  if (pod.keys) pod.keys->Add(now, id);
  TendKeys(now, pod);
  for (const control::RankExit& exit : pod.exits) group->OnExit(now, exit);
  // The switch gives a shared-memory link only to one whom it expects.
  if (!switch_->hello().shm() || !lease || !Admit(now, member, {*lease})) TellToAttach(member);
  Tend(*group);
  return absl::OkStatus();
}

absl::StatusOr<Group*> Fabric::GroupFor(Time now, PodState& pod,
                                        const control::MemberUp::Join& join) {
  // The newest, since a failed group that awaits late ranks may already have a successor.
  const auto newest = newest_groups_.find({pod.record.sdi(), join.group(), join.endpoints()});
  if (newest != newest_groups_.end() && groups_.at(newest->second).Awaits(join.rank()))
    return &groups_.at(newest->second);
  if (pod.groups.size() >= pod.record.groups()) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the pod ", pod.name(), " has no room: its quota of groups is ", pod.record.groups()));
  }
  if (!cids_.has_room()) return absl::ResourceExhaustedError("the fabric has no free cid");

  control::GroupRecord record;
  record.set_id(cids_.Next());
  record.set_algorithm(join.algorithm());
  record.set_encrypted(pod.keys.has_value());
  record.set_name(join.group());
  record.set_job(join.job());
  record.set_endpoints(join.endpoints());
  record.set_pod(pod.name());
  record.set_sdi(pod.record.sdi());
  record.mutable_members()->Resize(static_cast<int>(join.size()), 0);
  control::Plan& plan = *record.mutable_plan();
  for (uint32_t rank = 0; rank < join.size(); ++rank) plan.add_peers();
  plan.set_cid(record.id());
  plan.set_job_id(JobIdOf(pod, join.job()));
  plan.set_deadline_ms(join.deadline_ms());
  if (start_psn_) plan.set_start_psn(*start_psn_);
  newest_groups_[{pod.record.sdi(), join.group(), join.endpoints()}] = record.id();
  return &AddGroup(now, pod, record);
}

Group& Fabric::AddGroup(Time now, PodState& pod, const control::GroupRecord& record) {
  pod.groups.insert(record.id());
  ping_at_ = std::min(ping_at_, now);
  next_timer_ = std::min(next_timer_, ping_at_);
  const Group::Home home{*switch_, *placer_};
  return groups_.try_emplace(record.id(), now, record, pod, home, roster_, cids_).first->second;
}

void Fabric::TellToAttach(const PodMember& member) {
  const control::SwitchUp::Hello& hello = switch_->hello();
  const control::MemberRecord& record = member.record;
  control::MemberDown::Attach& attach = *roster_.Tell(member.id()).mutable_attach();
  *attach.mutable_switch_port() = hello.port();
  *attach.mutable_profile() = hello.profile();
  if (hello.direct() && !switch_->IsDirectFor(*member.pod))
    attach.mutable_profile()->set_relayed(true);
  if (hello.shm()) attach.set_shm_socket(hello.socket());
  if (member.lease) attach.set_ip(member.lease->ToString());
  attach.set_member(member.id());
  attach.set_ticket(record.ticket());
  attach.set_sdi(record.encrypted() ? record.sdi() : 0);
}

absl::Status Fabric::OnReady(Time now, PodMember& member, control::Port port) {
  const auto address = EndpointAddress::Parse(port.ip(), port.udp_port());
  if (!address || !switch_->IsHosts(*address) ||
      address->ip != member.lease.value_or(address->ip) ||
      *address != member.address.value_or(*address)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "rank ", member.rank, " is not on a host of the lab; on veth, start it with `weft run`"));
  }
  // On a shared host, the group of the last process at that port may still be there.
  if (!member.address && !Admit(now, member, *address)) {
    TellToAttach(member);
    return absl::OkStatus();
  }
  if (member.record.encrypted())
    port.set_mtu(port.mtu() - std::min<size_t>(port.mtu(), kTssExtraBytes));
  groups_.at(member.group).OnReady(now, member.rank, port);
  return absl::OkStatus();
}

bool Fabric::Admit(Time now, PodMember& member, EndpointAddress address) {
  if (!switch_->Claim(address, member.record.sdi(), member.group)) return false;
  member.address = address;
  member.record.mutable_port()->set_ip(address.ip.ToString());
  member.record.mutable_port()->set_udp_port(address.port);
  *switch_->main().Tell().mutable_admit() = member.record;
  EnterSwitch(now, member);
  return true;
}

void Fabric::Depart(Time now, PodMember& member, const std::string& how,
                    std::optional<int64_t> next_chunk) {
  control::SwitchDown::Dismiss dismiss;
  dismiss.set_member(member.id());
  dismiss.set_group(member.group);
  const control::MemberDown::End& departure = *dismiss.mutable_departure() =
      DepartureOf(member.rank, how, next_chunk);

  PodState& pod = *member.pod;
  Group& group = groups_.at(member.group);
  if (member.in_switch) *switch_->main().Tell().mutable_dismiss() = dismiss;
  if (member.lease) switch_->ReturnAddress(*member.lease);
  LeaveSwitch(member);
  if (pod.keys) pod.keys->Remove(member.id());
  roster_.Remove(member.id());
  group.OnDeparture(now, departure);
  Tend(group);
  if (pod.keys) next_timer_ = std::min(next_timer_, pod.keys->NextDeadline());
}

void Fabric::OnStreamEnded(Time now, StreamId stream) {
  if (!starting()) early_.erase(stream);
  if (early_.contains(stream)) early_[stream].ended = true;
  if (PodMember* member = roster_.On(stream)) Depart(now, *member, "died");
  const std::optional<NodeId> process = ProcessOn(stream);
  if (process == Placement::kMain) return OnSwitchGone(now);
  if (!process) return;
  spines_.at(*process).Disconnect();
  if (placer_) ReviewGroups(now, absl::UnavailableError(placer_->NameOf(*process) + " died"));
}

absl::Status Fabric::OnRankExit(Time now, const control::RankExit& exit, bool owner) {
  WEFT_ASSIGN_OR_RETURN(const Pods::Entry entry, pods_.Authenticate(exit.credentials(), owner));
  if (exit.job().size() > kLongestName || exit.how().size() > kLongestCause)
    return absl::InvalidArgumentError("the report of an exit is too long");
  PodState& pod = *entry.pod;
  auto kept = std::ranges::find(pod.exits, exit.job(), &control::RankExit::job);
  if (kept == pod.exits.end()) kept = pod.exits.insert(kept, exit);
  if (exit.failed() && !kept->failed()) *kept = exit;
  kept->clear_credentials();
  if (pod.exits.size() > kRememberedJobs) pod.exits.pop_front();
  for (const uint32_t id : std::set(pod.groups)) {
    groups_.at(id).OnExit(now, exit);
    Tend(groups_.at(id));
  }
  return absl::OkStatus();
}

void Fabric::Tend(Group& group) {
  next_timer_ = std::min(next_timer_, group.NextDeadline());
  SendKeys(group.pod());
  if (placer_ && placer_->TakeNewsOfRoom()) {
    has_new_room_ = true;
    next_timer_ = Time();
  }
  if (group.finished()) Erase(group);
}

void Fabric::ForgetName(const Group& group) {
  const control::GroupRecord& record = group.record();
  const auto newest = newest_groups_.find({record.sdi(), record.name(), record.endpoints()});
  if (newest != newest_groups_.end() && newest->second == record.id()) newest_groups_.erase(newest);
}

void Fabric::Erase(Group& group) {
  const uint32_t id = group.record().id();
  ForgetName(group);
  if (switch_) switch_->ReleaseClaims(id);
  group.pod().groups.erase(id);
  groups_.erase(id);
}

// Timers are set far more often than they fire, so none is kept sorted.
void Fabric::OnTime(Time now) {
  if (now < next_timer_) return;
  if (now >= starting_until_) EndStartUp(now);
  if (now >= absent_until_) GiveUpOnAbsentMembers(now);
  if (now >= ping_at_) PingSwitches(now);
  next_timer_ = std::min({starting_until_, absent_until_, ping_at_});
  if (std::exchange(has_new_room_, false)) ReviewGroups(now);
  for (auto next = groups_.begin(); next != groups_.end();) {
    Group& group = next++->second;
    group.OnTime(now);
    Tend(group);
  }
  TendKeysInTurn(now);
}

control::FabricStatus Fabric::Status(Time now, uint64_t question) const {
  control::FabricStatus status;
  if (switch_ && switch_->main().connected()) {
    (*status.add_switches() = switch_->main().Status(question))
        .set_address(switch_->address().ToString());
    for (const auto& [node, spine] : spines_) {
      if (!spine.attached) continue;
      control::FabricStatus::Switch& entry = *status.add_switches() = spine.Status(question);
      entry.set_node(switch_->hello().node_names(static_cast<int>(node)));
      entry.set_address(placer_->FirstSiteAt(node).ToString());
    }
  }
  if (switch_) {
    if (!switch_->main().connected()) status.add_dead_switches(switch_->address().ToString());
    for (const NodeId node : switch_->hello().apart()) {
      if (!spines_.contains(node) || !spines_.at(node).connected())
        status.add_dead_switches(switch_->hello().node_names(static_cast<int>(node)));
    }
  }
  for (const auto& [id, group] : groups_) *status.add_groups() = group.Status(now);
  for (const auto& [name, pod] : pods_.all()) *status.add_pods() = pod.Status();
  return status;
}

}  // namespace weft
