#include "control/fabric/key_ring.h"

#include "control/fabric/secrets.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr Duration kPatience = seconds(2);
constexpr Duration kRetryStore = seconds(1);
// So that a member cannot keep the controller's disk busy.
constexpr seconds kLeastKeyLife(1);
constexpr uint64_t kVersionsPerGeneration = 3;

}  // namespace

stored::Keys KeyRing::First(int64_t unix_ms) {
  stored::Keys state;
  state.set_current(NewKey());
  state.set_rotated_unix_ms(unix_ms);
  return state;
}

KeyRing::KeyRing(Time now, const stored::Pod& pod, stored::Keys state, const Ledger& ledger)
    : pod_(pod), ledger_(ledger), state_(std::move(state)) {
  Schedule(now);
}

void KeyRing::Schedule(Time now) {
  const milliseconds age(std::max<int64_t>(ledger_.UnixMsAt(now) - state_.rotated_unix_ms(), 0));
  const seconds life =
      worn_ == state_.generation() ? kLeastKeyLife : seconds(pod_.rotate_seconds());
  due_ = life == seconds() ? kNever : now + life - age;
}

void KeyRing::OnNewSettings(Time now) {
  Schedule(now);
  std::ranges::set_difference(holders_, left_behind_, std::inserter(stale_, stale_.end()));
}

void KeyRing::Add(Time now, Holder holder) {
  holders_.insert(holder);
  stale_.insert(holder);
  if (state_.step() == stored::Keys::STEADY) return;
  if (awaited_.empty()) patience_ends_ = now + kPatience;
  awaited_.insert(holder);
}

void KeyRing::Remove(Holder holder) {
  for (auto* set : {&holders_, &stale_, &awaited_, &left_behind_}) set->erase(holder);
}

void KeyRing::OnNews(Time now, Holder holder, const control::KeyNews& news) {
  if (news.worn()) {
    if (news.version() / kVersionsPerGeneration == state_.generation()) worn_ = state_.generation();
    return Schedule(now);
  }
  if (news.version() == version()) awaited_.erase(holder);
  if (left_behind_.erase(holder) > 0 && news.version() != version()) stale_.insert(holder);
}

absl::StatusOr<uint64_t> KeyRing::Rotate(Records also) {
  stored::Keys state = state_;
  state.set_wanted_generation(state.generation() +
                              (state.step() == stored::Keys::INSTALLING ? 2 : 1));
  WEFT_RETURN_IF_ERROR(Store(state, std::move(also)));
  return state.wanted_generation();
}

std::optional<absl::Status> KeyRing::Outcome(uint64_t generation) const {
  if (settled_generation_ >= generation) return absl::OkStatus();
  return failure_.ok() ? std::nullopt : std::optional(failure_);
}

absl::Status KeyRing::Store(const stored::Keys& state, Records also) {
  also["pod/" + pod_.name() + "/keys"] = state.SerializeAsString();
  WEFT_RETURN_IF_ERROR(ledger_.commit(also));
  state_ = state;
  failure_ = absl::OkStatus();
  return absl::OkStatus();
}

void KeyRing::OnTime(Time now, Duration grace) {
  while (now >= NextDeadline()) {
    left_behind_.merge(awaited_);
    if (state_.step() == stored::Keys::SWITCHING && !std::exchange(rested_, true)) {
      rest_ends_ = now + grace;
    } else if (state_.step() == stored::Keys::STEADY && settled_generation_ < state_.generation()) {
      settled_generation_ = state_.generation();
    } else if (const absl::Status status = Store(NextState(now), {}); status.ok()) {
      Publish(now);
    } else {
      failure_ = status;
      rest_ends_ = now + kRetryStore;
    }
  }
}

Time KeyRing::NextDeadline() const {
  if (!awaited_.empty()) return patience_ends_;
  const bool at_rest = state_.step() == stored::Keys::STEADY &&
                       settled_generation_ == state_.generation() &&
                       state_.wanted_generation() <= state_.generation();
  return at_rest ? std::max(due_, rest_ends_) : rest_ends_;
}

stored::Keys KeyRing::NextState(Time now) const {
  stored::Keys next = state_;
  do {
    if (next.step() == stored::Keys::STEADY) {
      next.set_step(stored::Keys::INSTALLING);
      next.set_other(NewKey());
    } else if (next.step() == stored::Keys::INSTALLING) {
      next.set_step(stored::Keys::SWITCHING);
      next.mutable_current()->swap(*next.mutable_other());
      next.set_generation(next.generation() + 1);
      next.set_rotated_unix_ms(ledger_.UnixMsAt(now));
    } else {
      next.set_step(stored::Keys::STEADY);
      next.clear_other();
    }
  } while (holders_.empty() && next.step() != stored::Keys::STEADY);
  return next;
}

void KeyRing::Publish(Time now) {
  std::ranges::set_difference(holders_, left_behind_, std::inserter(awaited_, awaited_.end()));
  stale_.insert(awaited_.begin(), awaited_.end());
  patience_ends_ = now + kPatience;
  rested_ = false;
  if (state_.step() != stored::Keys::INSTALLING) Schedule(now);
}

// A generation starts when senders switch to it.
uint64_t KeyRing::version() const {
  return kVersionsPerGeneration * state_.generation() +
         (state_.step() + 1) % kVersionsPerGeneration;
}

control::Keys KeyRing::Message() const {
  control::Keys keys;
  keys.set_sdi(pod_.sdi());
  keys.set_version(version());
  keys.set_sending(state_.generation() % 2);
  for (uint32_t slot = 0; slot < 2; ++slot)
    keys.add_slots(slot == keys.sending() ? state_.current() : state_.other());
  keys.set_rotate_after(pod_.rotate_packets());
  return keys;
}

control::Pod::Key KeyRing::Status() const {
  constexpr std::array<const char*, 3> kSteps = {"steady", "installing", "switching"};
  control::Pod::Key status;
  status.set_generation(state_.generation());
  status.set_slot(state_.generation() % 2);
  const bool retiring = state_.step() == stored::Keys::STEADY && !awaited_.empty();
  status.set_state(retiring ? "retiring" : kSteps[state_.step()]);
  status.set_rotated_unix(state_.rotated_unix_ms() / 1000);
  return status;
}

}  // namespace weft
