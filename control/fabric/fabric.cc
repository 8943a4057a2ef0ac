#include "control/fabric/fabric.h"

#include <absl/strings/str_cat.h>

#include "dataplane/base/status.h"
#include "proto/error.h"

namespace weft {
namespace {

constexpr size_t kLongestName = 255;

absl::Status Validate(const control::MemberUp::Join& join) {
  if (join.size() < 1 || join.size() > kMaxFanIn) {
    return absl::InvalidArgumentError(
        absl::StrCat("a group has 1 to ", kMaxFanIn, " ranks, not ", join.size()));
  }
  if (join.rank() >= join.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("a group of ", join.size(), " has no rank ", join.rank()));
  }
  if (join.group().size() > kLongestName) {
    return absl::InvalidArgumentError(
        absl::StrCat("a group's name has at most ", kLongestName, " bytes"));
  }
  if (join.deadline_ms() == 0) return absl::InvalidArgumentError("a deadline cannot be 0");
  return absl::OkStatus();
}

}  // namespace

void Fabric::OnMessage(Time now, StreamId stream, const control::MemberUp& message) {
  const auto found = members_.find(stream);
  if (found == members_.end()) {
    if (!message.has_join()) return;
    if (const absl::Status status = Join(now, stream, message.join()); !status.ok()) {
      *outbox_.ToMember(stream).mutable_end()->mutable_error() = ToError(status);
    }
    return;
  }
  Group& group = groups_.at(found->second.cid);
  const uint32_t rank = found->second.rank;
  if (message.has_ready()) group.OnReady(now, rank, message.ready());
  if (message.has_failed() && message.failed().code() != 0) {
    group.Fail(now, ToStatus(message.failed()));
  }
  if (message.has_leave()) {
    group.OnLeave(now, rank, message.leave().next_chunk());
    Forget(stream);
  }
}

absl::Status Fabric::Join(Time now, StreamId stream, const control::MemberUp::Join& join) {
  WEFT_RETURN_IF_ERROR(Validate(join));
  if (!switch_) return absl::UnavailableError("the fabric has no switch");
  WEFT_ASSIGN_OR_RETURN(const std::optional<IpAddress> lease, switch_->LeaseAddress(join));
  const uint32_t cid = GroupFor(now, join);
  Group& group = groups_.at(cid);
  members_[stream] = {cid, join.rank(), lease};
  if (absl::Status status = group.Join(now, stream, join); !status.ok()) {
    Forget(stream);
    return status;
  }
  if (const auto exit = exits_.find(join.job()); exit != exits_.end())
    group.OnExit(now, exit->second);
  control::MemberDown::Attach& attach = *outbox_.ToMember(stream).mutable_attach();
  *attach.mutable_switch_port() = switch_->hello().port();
  *attach.mutable_profile() = switch_->hello().profile();
  if (switch_->hello().shm()) attach.set_shm_socket(switch_->hello().socket());
  if (lease) attach.set_ip(lease->ToString());
  return absl::OkStatus();
}

uint32_t Fabric::GroupFor(Time now, const control::MemberUp::Join& join) {
  // The newest, since a failed group that awaits late ranks may already have a successor.
  const auto newest = std::find_if(groups_.rbegin(), groups_.rend(), [&](const auto& entry) {
    return entry.second.name() == join.group() && entry.second.of_endpoints() == join.endpoints();
  });
  if (newest != groups_.rend() && newest->second.Awaits(join.rank())) return newest->first;

  do {
    last_cid_ = last_cid_ % kMaxCid + 1;
  } while (groups_.contains(last_cid_));
  control::Plan plan;
  plan.set_cid(last_cid_);
  // All the endpoints that one launcher started share a JobID, whatever their groups.
  const uint64_t job = std::hash<std::string>()(absl::StrCat(config_.seed, join.job()));
  plan.set_job_id((join.endpoints() && !join.job().empty() ? job : random_()) & kMaxJobId);
  if (config_.start_psn) plan.set_start_psn(*config_.start_psn);
  groups_.try_emplace(last_cid_, now, join, plan, *switch_, outbox_);
  return last_cid_;
}

void Fabric::Forget(StreamId member) {
  const Member gone = members_.extract(member).mapped();
  if (gone.lease && switch_) switch_->ReturnAddress(*gone.lease);
  if (groups_.at(gone.cid).finished()) groups_.erase(gone.cid);
}

void Fabric::OnMessage(Time now, StreamId stream, const control::SwitchUp& message) {
  if (message.has_hello()) {
    const absl::Status status = Welcome(stream, message.hello());
    *outbox_.ToSwitch(stream).mutable_welcome() = ToError(status);
  }
  if (!switch_ || switch_->stream() != stream) return;
  if (message.has_usage()) switch_->SetUsage(message.usage());
  if (!message.has_installed()) return;
  if (const auto group = groups_.find(message.installed().cid()); group != groups_.end()) {
    group->second.OnInstalled(now, ToStatus(message.installed().error()));
  }
}

absl::Status Fabric::Welcome(StreamId stream, const control::SwitchUp::Hello& hello) {
  if (switch_) return absl::AlreadyExistsError("the fabric already has its one switch");
  const auto address = EndpointAddress::Parse(hello.port().ip(), hello.port().udp_port());
  if (!address) return absl::InvalidArgumentError("the switch has a bad address");
  switch_.emplace(stream, *address, hello);
  return absl::OkStatus();
}

void Fabric::OnStreamEnded(Time now, StreamId stream) {
  if (const auto member = members_.find(stream); member != members_.end()) {
    groups_.at(member->second.cid).OnDeath(now, member->second.rank);
    Forget(stream);
  } else if (switch_ && switch_->stream() == stream) {
    for (auto& [cid, group] : groups_) group.OnSwitchGone(now);
    for (auto& [id, orphan] : members_) orphan.lease.reset();
    switch_.reset();
  }
}

void Fabric::OnRankExit(Time now, const control::RankExit& exit) {
  control::RankExit& kept = exits_.try_emplace(exit.job(), exit).first->second;
  if (exit.failed() && !kept.failed()) kept = exit;
  for (auto& [cid, group] : groups_) group.OnExit(now, exit);
}

void Fabric::OnTime(Time now) {
  for (auto& [cid, group] : groups_) group.OnTime(now);
  std::erase_if(groups_, [](const auto& entry) { return entry.second.finished(); });
}

Time Fabric::NextDeadline() const {
  Time deadline = kNever;
  for (const auto& [cid, group] : groups_) deadline = std::min(deadline, group.NextDeadline());
  return deadline;
}

void Fabric::AskForUsage() {
  if (!switch_) return;
  switch_->SetUsage(std::nullopt);
  outbox_.ToSwitch(switch_->stream()).mutable_report_usage();
}

control::FabricStatus Fabric::Status() const {
  control::FabricStatus status;
  if (switch_) *status.add_switches() = switch_->Status();
  for (const auto& [cid, group] : groups_) *status.add_groups() = group.Status();
  return status;
}

}  // namespace weft
