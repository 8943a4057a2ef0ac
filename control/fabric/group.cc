#include "control/fabric/group.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "proto/error.h"
#include "proto/fault.h"

namespace weft {
namespace {

// Results that are already on their way get this long to arrive before their calls are failed.
constexpr Duration kFailureGrace = std::chrono::milliseconds(250);
// Ranks that come this late to a group that failed to form learn why, and do not start another.
constexpr Duration kLateRanksFor = std::chrono::seconds(10);

}  // namespace

Group::Group(Time now, const control::MemberUp::Join& first, control::Plan plan, SwitchRecord& home,
             Outbox& outbox)
    : name_(first.group()),
      job_(first.job()),
      of_endpoints_(first.endpoints()),
      created_(now),
      plan_(std::move(plan)),
      home_(&home),
      outbox_(outbox),
      streams_(first.size()),
      ports_(first.size()) {
  plan_.set_deadline_ms(first.deadline_ms());
}

bool Group::Awaits(uint32_t rank) const {
  if (state_ == State::kForming) return true;
  return state_ == State::kOver && timer_ != kNever && !joined_[rank];
}

absl::Status Group::Join(Time now, StreamId stream, const control::MemberUp::Join& join) {
  const uint32_t rank = join.rank();
  if (join.size() != streams_.size()) {
    Fail(now, absl::FailedPreconditionError(absl::StrCat(
                  "ranks disagree on the size of the group: rank ", rank, " says ", join.size(),
                  ", but ", DescribeRanks(joined_), " said ", streams_.size())));
  } else if (joined_[rank]) {
    Fail(now, absl::FailedPreconditionError(absl::StrCat("two processes joined as rank ", rank)));
  }
  joined_[rank] = true;
  if (state_ != State::kForming) return cause_;
  streams_[rank] = stream;
  plan_.set_deadline_ms(std::min(plan_.deadline_ms(), join.deadline_ms()));
  timer_ = created_ + std::chrono::milliseconds(plan_.deadline_ms());
  return absl::OkStatus();
}

void Group::OnReady(Time now, uint32_t rank, const control::Port& port) {
  if (state_ != State::kForming) return;
  ports_[rank] = port;
  ready_[rank] = true;
  if (ready_.count() < streams_.size()) return;
  if (!of_endpoints_) return Install(now);
  plan_.mutable_peers()->Add(ports_.begin(), ports_.end());
  Run();
}

void Group::Install(Time now) {
  const absl::StatusOr<Admission> admission = home_->Reserve(ports_);
  if (!admission.ok()) return Fail(now, admission.status());
  reserved_ = admission->reserved;
  plan_.set_window(admission->window);
  plan_.set_chunk_bytes(admission->chunk_bytes);
  control::SwitchDown::Install& install = *outbox_.ToSwitch(home_->stream()).mutable_install();
  *install.mutable_plan() = plan_;
  install.mutable_children()->Add(ports_.begin(), ports_.end());
  state_ = State::kInstalling;
  timer_ = now + std::chrono::milliseconds(plan_.deadline_ms());
}

void Group::OnInstalled(Time now, const absl::Status& status) {
  if (state_ != State::kInstalling) return;
  if (!status.ok()) return Fail(now, status);
  Run();
}

void Group::Run() {
  state_ = State::kRunning;
  timer_ = kNever;
  for (const std::optional<StreamId>& stream : streams_) {
    *outbox_.ToMember(*stream).mutable_formed() = plan_;
  }
}

void Group::OnLeave(Time now, uint32_t rank, int64_t next_chunk) {
  const bool first = present() == streams_.size();
  const absl::Status cause = absl::AbortedError(
      absl::StrCat("rank ", rank, " left the group: it exited or ",
                   of_endpoints_ ? "closed its endpoint" : "destroyed its communicator"));
  Depart(rank);
  if (state_ == State::kForming || state_ == State::kInstalling) Fail(now, cause);
  if (state_ != State::kRunning) return;
  if (of_endpoints_) return TellOfDeparture(cause, rank, false);
  // The others may still be in the last call that it made.
  control::MemberDown::End end;
  end.set_from_chunk(next_chunk);
  if (first) TellOfEnd(cause, end);
}

void Group::OnDeath(Time now, uint32_t rank) {
  const absl::Status cause = absl::AbortedError(absl::StrCat("rank ", rank, " died"));
  if (of_endpoints_ && state_ == State::kRunning) {
    TellOfDeparture(cause, rank, true);
  } else {
    Fail(now, cause);
  }
  Depart(rank);
}

void Group::OnExit(Time now, const control::RankExit& exit) {
  const bool of_all_ranks = exit.job() == name_;
  if (state_ != State::kForming || exit.job() != job_ || !(of_all_ranks || exit.failed())) return;
  Fail(now,
       absl::AbortedError(absl::StrCat("rank ", exit.rank(), of_all_ranks ? " " : " of the job ",
                                       exit.how(), " before the group formed")));
}

void Group::OnSwitchGone(Time now) {
  if (home_ == nullptr) return;
  cause_.Update(absl::UnavailableError("the switch at " + home_->address().ToString() + " died"));
  reserved_.reset();
  home_ = nullptr;
  if (state_ != State::kOver) Conclude(now);
}

void Group::Depart(uint32_t rank) {
  streams_[rank].reset();
  if (present() > 0 || (state_ != State::kRunning && state_ != State::kFailing)) return;
  Uninstall();
  state_ = State::kOver;
  timer_ = kNever;
}

void Group::Fail(Time now, const absl::Status& cause) {
  if (state_ == State::kFailing || state_ == State::kOver) return;
  cause_ = cause;
  if (state_ != State::kRunning) return Conclude(now);
  state_ = State::kFailing;
  timer_ = now + kFailureGrace;
}

void Group::OnTime(Time now) {
  if (now < timer_) return;
  timer_ = kNever;
  if (state_ == State::kFailing) return Conclude(now);
  std::bitset<kMaxFanIn> missing;
  for (size_t rank = 0; rank < streams_.size(); ++rank) missing[rank] = !ready_[rank];
  Fail(now, absl::DeadlineExceededError(absl::StrCat(
                "the deadline of ", Describe(std::chrono::milliseconds(plan_.deadline_ms())),
                " passed while forming the group waited for ",
                missing.any() ? DescribeRanks(missing) : "the switch")));
}

void Group::Conclude(Time now) {
  TellOfEnd(cause_);
  Uninstall();
  state_ = State::kOver;
  timer_ = joined_.count() < streams_.size() ? now + kLateRanksFor : kNever;
}

void Group::Uninstall() {
  if (!reserved_) return;
  outbox_.ToSwitch(home_->stream()).set_remove_cid(plan_.cid());
  home_->Release(*std::exchange(reserved_, std::nullopt));
}

void Group::TellOfEnd(const absl::Status& cause, control::MemberDown::End end) {
  *end.mutable_error() = ToError(cause);
  for (const std::optional<StreamId>& stream : streams_) {
    if (stream) *outbox_.ToMember(*stream).mutable_end() = end;
  }
}

void Group::TellOfDeparture(const absl::Status& cause, uint32_t rank, bool died) {
  control::MemberDown::End end;
  end.set_rank(rank);
  end.set_died(died);
  TellOfEnd(cause, end);
}

size_t Group::present() const {
  return std::count_if(streams_.begin(), streams_.end(),
                       [](const std::optional<StreamId>& stream) { return stream.has_value(); });
}

control::FabricStatus::Group Group::Status() const {
  constexpr std::array<const char*, 5> kStates = {"forming", "forming", "running", "failed",
                                                  "failed"};
  control::FabricStatus::Group status;
  status.set_name(name_);
  status.set_size(streams_.size());
  status.set_members(present());
  status.set_state(kStates[static_cast<size_t>(state_)]);
  status.set_window(plan_.window());
  status.set_chunk_bytes(plan_.chunk_bytes());
  return status;
}

}  // namespace weft
