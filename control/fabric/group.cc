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

Group::Group(Time now, control::GroupRecord record, PodState& pod, SwitchRecord& home,
             Roster& roster)
    : created_(now), record_(std::move(record)), pod_(pod), home_(&home), roster_(roster) {}

void Group::Adopt(Time now) {
  for (size_t rank = 0; rank < size(); ++rank) joined_[rank] = present_[rank] = ready_[rank] = true;
  state_ = State::kRunning;
  reserved_ = RoomOf(record_.plan().window(), record_.endpoints() ? 0 : size());
  home_->Take(*reserved_, pod_);
  // The others may not have heard before the restart.
  for (const auto& departure : record_.departures()) OnDeparture(now, departure);
}

bool Group::Awaits(uint32_t rank) const {
  if (state_ == State::kForming) return true;
  return state_ == State::kOver && timer_ != kNever && !joined_[rank];
}

absl::Status Group::Join(Time now, MemberId member, const control::MemberUp::Join& join) {
  const uint32_t rank = join.rank();
  if (join.size() != size()) {
    Fail(now, absl::FailedPreconditionError(
                  absl::StrCat("ranks disagree on the size of the group: rank ", rank, " says ",
                               join.size(), ", but ", DescribeRanks(joined_), " said ", size())));
  } else if (joined_[rank]) {
    Fail(now, absl::FailedPreconditionError(absl::StrCat("two processes joined as rank ", rank)));
  }
  joined_[rank] = true;
  if (state_ != State::kForming) return cause_;
  present_[rank] = true;
  record_.set_members(static_cast<int>(rank), member);
  record_.mutable_plan()->set_deadline_ms(
      std::min(record_.plan().deadline_ms(), join.deadline_ms()));
  timer_ = created_ + deadline();
  return absl::OkStatus();
}

void Group::OnReady(Time now, uint32_t rank, const control::Port& port) {
  *record_.mutable_ports(static_cast<int>(rank)) = port;
  ready_[rank] = true;
  if (Missing().none()) Install(now);
}

void Group::Install(Time now) {
  Admission admission{.reserved = RoomOf(0, 0)};
  if (!record_.endpoints()) {
    const std::vector ports(record_.ports().begin(), record_.ports().end());
    const absl::StatusOr<Admission> granted = home_->Admit(ports, pod_);
    if (!granted.ok()) return Fail(now, granted.status());
    admission = *granted;
  }
  reserved_ = admission.reserved;
  home_->Take(*reserved_, pod_);
  record_.mutable_plan()->set_window(admission.window);
  record_.mutable_plan()->set_chunk_bytes(admission.chunk_bytes);
  *home_->Tell().mutable_install() = record_;
  state_ = State::kInstalling;
  timer_ = now + deadline();
}

void Group::OnInstalled(Time now, const absl::Status& status) {
  if (state_ != State::kInstalling) return;
  if (!status.ok()) return Fail(now, status);
  state_ = State::kRunning;
  timer_ = kNever;
  control::MemberDown message;
  *message.mutable_formed() = record_.plan();
  if (record_.endpoints()) *message.mutable_formed()->mutable_peers() = record_.ports();
  TellAll(message);
}

void Group::OnDeparture(Time now, const control::MemberDown::End& departure) {
  const bool first = present_ == joined_;
  present_[departure.rank()] = false;
  if (state_ != State::kRunning || (departure.died() && !record_.endpoints())) {
    Fail(now, ToStatus(departure.error()));
  } else if (first || record_.endpoints()) {
    // The others may still be in the last call that it made.
    control::MemberDown message;
    *message.mutable_end() = departure;
    TellAll(message);
  }
  if (present_.any() || state_ == State::kOver) return;
  Uninstall();
  state_ = State::kOver;
  timer_ = kNever;
}

void Group::OnExit(Time now, const control::RankExit& exit) {
  const bool of_all_ranks = exit.job() == record_.name();
  if (state_ != State::kForming || exit.job() != record_.job() || !(of_all_ranks || exit.failed()))
    return;
  Fail(now,
       absl::AbortedError(absl::StrCat("rank ", exit.rank(), of_all_ranks ? " " : " of the job ",
                                       exit.how(), " before the group formed")));
}

void Group::OnSwitchGone(Time now) {
  if (home_ == nullptr) return;
  cause_.Update(absl::UnavailableError("the switch at " + home_->address().ToString() + " died"));
  if (state_ != State::kOver) Conclude(now);
  home_ = nullptr;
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
  Fail(now,
       absl::DeadlineExceededError(absl::StrCat(
           "the deadline of ", Describe(deadline()), " passed while forming the group waited for ",
           Missing().any() ? DescribeRanks(Missing()) : "the switch")));
}

std::bitset<kMaxFanIn> Group::Missing() const {
  return ~ready_ & (~std::bitset<kMaxFanIn>() >> (kMaxFanIn - size()));
}

void Group::Conclude(Time now) {
  control::MemberDown message;
  *message.mutable_end()->mutable_error() = ToError(cause_);
  TellAll(message);
  Uninstall();
  state_ = State::kOver;
  timer_ = joined_.count() < size() ? now + kLateRanksFor : kNever;
}

void Group::Uninstall() {
  if (!reserved_) return;
  home_->Tell().set_remove_cid(record_.plan().cid());
  home_->Release(*std::exchange(reserved_, std::nullopt), pod_);
}

void Group::TellAll(const control::MemberDown& message) {
  for (int rank = 0; rank < record_.members_size(); ++rank) {
    if (present_[rank]) roster_.Tell(record_.members(rank)) = message;
  }
}

control::FabricStatus::Group Group::Status(Time now) const {
  constexpr std::array<const char*, 5> kStates = {"forming", "forming", "running", "failed",
                                                  "failed"};
  control::FabricStatus::Group status;
  status.set_name(record_.name());
  status.set_size(size());
  status.set_members(present_.count());
  status.set_state(kStates[static_cast<size_t>(state_)]);
  status.set_window(record_.plan().window());
  status.set_chunk_bytes(record_.plan().chunk_bytes());
  status.set_pod(record_.pod());
  status.set_cid(record_.plan().cid());
  status.set_endpoints(record_.endpoints());
  if (state_ > State::kInstalling) return status;
  status.set_waited_seconds(Seconds(now - created_));
  for (size_t rank = 0; rank < size(); ++rank) {
    if (!ready_[rank]) status.add_missing_ranks(rank);
  }
  return status;
}

}  // namespace weft
