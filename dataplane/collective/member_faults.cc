// How a member's calls fail.
#include <absl/strings/str_cat.h>

#include "dataplane/collective/member.h"
#include "dataplane/collective/stream_copy.h"
#include "proto/fault.h"

namespace weft {
namespace {

// At the deadline the aggregators name the missing ranks. Only if they do not are they blamed.
constexpr Duration kVerdictGrace = std::chrono::seconds(2);
// To read what came while this process was stopped.
constexpr Duration kDrainGrace = std::chrono::milliseconds(100);

}  // namespace

Verdict Member::OnFault(int64_t chunk, Bytes payload) {
  const Parsed<Fault> fault = ParseFault(payload);
  if (!fault) return Verdict::Refuse(*fault.drop());
  if (fault->kind == Fault::Kind::kMismatch) {
    End(chunk, absl::FailedPreconditionError(DescribeMismatch(*fault)));
  } else {
    End(chunk, absl::DeadlineExceededError(absl::StrCat(
                   "the deadline of ", Describe(plan_.deadline), " passed while ",
                   Describe(fault->usual), " waited for ", DescribeRanks(fault->ranks))));
  }
  return Verdict::Store();
}

void Member::End(int64_t from_chunk, const absl::Status& cause) {
  if (from_chunk >= ends_at_) return;
  ends_at_ = from_chunk;
  end_cause_ = cause;
  FailIfEnded();
}

void Member::OnRankGone(const absl::Status& cause) {
  const auto exchanges = [](const Pending& call) {
    return call.signature.collective == Collective::kAllToAll;
  };
  const auto first = plan_.on_hosts() ? calls_.begin() : std::ranges::find_if(calls_, exchanges);
  if (first != calls_.end()) End(first->first, cause);
}

void Member::FailIfEnded() {
  if (busy() && calls_.front().end > ends_at_) Fail(end_cause_);
}

void Member::Fail(const absl::Status& cause) {
  if (!status_.ok()) return;
  status_ = cause;
  next_chunk_ = next_chunk();
  calls_.clear();
  cutting_ = 0;
  clock_ = posted_ = made_;
  // They stay open, so that what still comes is acknowledged.
  for (Channel& parent : parents_) parent.Abort();
  if (exchange_) exchange_->Abort();
  FinishStreaming();
}

void Member::WatchDeadline(Time now) {
  if (now >= give_up_at_) return Fail(Overdue());
  if (now < NextDeadline()) return;
  // Counted from now, since this process may itself have been stopped past the deadline.
  give_up_at_ = now + (!wait_cause_.ok() || exchanging() ? kDrainGrace : kVerdictGrace);
}

absl::Status Member::Overdue() const {
  const std::string passed = absl::StrCat("the deadline of ", Describe(plan_.deadline), " passed ");
  if (!wait_cause_.ok())
    return {wait_cause_.code(), absl::StrCat(passed, "after ", wait_cause_.message())};
  if (exchanging()) {
    return absl::DeadlineExceededError(
        absl::StrCat(passed, "while ", Describe(calls_.front().signature), " waited for ",
                     DescribeRanks(exchange_->Silent())));
  }
  std::string silent = plan_.switches;
  if (plan_.on_hosts()) {
    silent =
        absl::StrCat("rank ", plan_.StripeOf(clock_ % plan_.window),
                     ", which reduces for the group", silent.empty() ? "" : ", by way of ", silent);
  }
  return absl::DeadlineExceededError(absl::StrCat(passed, "with no word from ", silent));
}

Time Member::NextDeadline() const {
  if (!busy()) return kNever;
  return give_up_at_ != kNever ? give_up_at_ : progress_at_ + plan_.deadline;
}

}  // namespace weft
