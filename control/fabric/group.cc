#include "control/fabric/group.h"

#include <absl/strings/ascii.h>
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
constexpr Duration kRemindEvery = std::chrono::seconds(2);

}  // namespace

Group::Group(Time now, control::GroupRecord record, PodState& pod, Home home, Roster& roster,
             Cids& cids)
    : created_(now),
      record_(std::move(record)),
      pod_(pod),
      home_(home),
      roster_(roster),
      cids_(cids) {
  cids_.Take(record_.id());
  cids_.Take(plan().cid());
}

Group::~Group() {
  cids_.Return(record_.id());
  cids_.Return(plan().cid());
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
  } else if (join.algorithm() != record_.algorithm()) {
    const auto name = [](control::Algorithm algorithm) {
      return absl::AsciiStrToLower(control::Algorithm_Name(algorithm));
    };
    Fail(now, absl::FailedPreconditionError(absl::StrCat(
                  "ranks disagree on the algorithm: rank ", rank, " says ", name(join.algorithm()),
                  ", but ", DescribeRanks(joined_), " said ", name(record_.algorithm()))));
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
  *plan().mutable_peers(static_cast<int>(rank)) = port;
  ready_[rank] = true;
  if (Missing().none()) Form(now);
}

void Group::OnClosing(uint32_t rank, const control::MemberDown::End& departure) {
  if (!live() || record_.endpoints()) return;
  Announce(departure);
  closing_[rank] = true;
  OnSettled(rank);
}

void Group::OnSettled(uint32_t rank) {
  settled_[rank] = true;
  if (!live() || (present_ & ~settled_).any()) return;
  control::MemberDown message;
  message.mutable_release();
  Tell(std::exchange(closing_, {}), message);
}

// The others may still be in the last call that it made.
void Group::Announce(const control::MemberDown::End& departure) {
  if (first_departure_ && !record_.endpoints()) return;
  first_departure_ = departure;
  control::MemberDown message;
  *message.mutable_end() = departure;
  Tell(present_, message);
}

void Group::OnDeparture(Time now, const control::MemberDown::End& departure) {
  present_[departure.rank()] = false;
  if (!live() || (departure.died() && !record_.endpoints())) {
    Fail(now, ToStatus(departure.error()));
  } else {
    Announce(departure);
  }
  if (live() && !record_.endpoints()) {
    *record_.add_departures() = departure;
    control::MemberDown message;
    *message.mutable_end() = departure;
    message.mutable_end()->set_gone(true);
    Tell(~settled_, message);
    OnSettled(departure.rank());
    if (state_ != State::kRunning) Move(now, why_);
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

void Group::OnLabGone(Time now) {
  if (!home_) return;
  cause_.Update(absl::UnavailableError(home_->placer.NameOf(Placement::kMain) +
                                       " died, and another lab has taken its place"));
  if (state_ != State::kOver) Conclude(now);
  home_.reset();
}

void Group::Fail(Time now, const absl::Status& cause) {
  if (state_ == State::kFailing || state_ == State::kOver) return;
  cause_ = cause;
  if (!formed_) return Conclude(now);
  state_ = State::kFailing;
  timer_ = now + kFailureGrace;
}

void Group::OnTime(Time now) {
  if (now < timer_) return;
  timer_ = kNever;
  if (state_ == State::kFailing) return Conclude(now);
  if (state_ == State::kHalting) {
    timer_ = now + kRemindEvery;
    return TellToHalt(absl::DeadlineExceededError(WhyHalted()));
  }
  Fail(now,
       absl::DeadlineExceededError(absl::StrCat(
           "the deadline of ", Describe(deadline()), " passed while forming the group waited for ",
           Missing().any() ? DescribeRanks(Missing()) : "the switch")));
}

std::string Group::WhyHalted() const {
  return absl::StrCat(why_.message(), ", while the group's move waited for ",
                      DescribeRanks(present_ & ~halted_));
}

RankSet Group::Missing() const { return ~ready_ & AllRanks(size()); }

void Group::Conclude(Time now) {
  control::MemberDown message;
  *message.mutable_end()->mutable_error() = ToError(cause_);
  Tell(present_, message);
  Uninstall();
  state_ = State::kOver;
  timer_ = joined_.count() < size() ? now + kLateRanksFor : kNever;
}

void Group::Uninstall() {
  Vacate();
  if (std::exchange(recorded_, false)) home_->lab.main().Tell().set_remove_group(record_.id());
}

void Group::Tell(const RankSet& ranks, const control::MemberDown& message) {
  for (int rank = 0; rank < record_.members_size(); ++rank) {
    if (present_[rank] && ranks[rank]) roster_.Tell(record_.members(rank)) = message;
  }
}

control::FabricStatus::Group Group::Status(Time now) const {
  control::FabricStatus::Group status;
  status.set_name(record_.name());
  status.set_size(size());
  status.set_members(present_.count());
  status.set_state(state_ >= State::kFailing ? "failed" : formed_ ? "running" : "forming");
  status.set_window(record_.plan().window());
  status.set_chunk_bytes(record_.plan().chunk_bytes());
  status.set_pod(record_.pod());
  status.set_cid(record_.plan().cid());
  status.set_endpoints(record_.endpoints());
  if (live() && !record_.endpoints()) {
    const control::Plan& now_in = record_.plan();
    const bool placed = state_ == State::kRunning;
    status.set_algorithm(!placed ? "none" : on_hosts() ? "host" : "switch");
    status.set_reason(state_ == State::kHalting ? WhyHalted() : now_in.reason());
    status.set_stripes(now_in.roots_size());
    status.set_branches(now_in.branches().empty() ? 0 : std::ranges::max(now_in.branches()) + 1);
    status.set_moves(moves_);
  }
  if (formed_ || state_ >= State::kFailing) return status;
  status.set_waited_seconds(Seconds(now - created_));
  for (size_t rank = 0; rank < size(); ++rank) {
    if (!ready_[rank]) status.add_missing_ranks(rank);
  }
  return status;
}

}  // namespace weft
