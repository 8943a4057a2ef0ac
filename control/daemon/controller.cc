#include "control/daemon/controller.h"

#include "dataplane/base/status.h"

namespace weft {
namespace {

constexpr std::chrono::seconds kSwitchTimeout(2);
constexpr std::chrono::milliseconds kLeastPause(1);

}  // namespace

void Controller::Start(Postman postman) {
  const Turn turn(*this);
  postman_ = std::move(postman);
  std::thread([this] { KeepTime(); }).detach();
}

control::FabricStatus Controller::Status() {
  Turn turn(*this);
  AwaitStart(turn);
  const uint64_t question = AwaitSwitch(turn);
  return fabric_.Status(Clock::now(), question);
}

absl::Status Controller::ChangePods(const control::PodChanges& changes) {
  Turn turn(*this);
  AwaitStart(turn);
  WEFT_RETURN_IF_ERROR(fabric_.ChangePods(Clock::now(), changes));
  if (std::ranges::any_of(changes.changes(), &control::PodChanges::Change::has_remove))
    AwaitSwitch(turn);
  return absl::OkStatus();
}

absl::StatusOr<control::Pods> Controller::GetPods(const std::string& name) {
  Turn turn(*this);
  AwaitStart(turn);
  return fabric_.GetPods(name);
}

absl::Status Controller::Expel(const control::Expulsion& expulsion) {
  Turn turn(*this);
  AwaitStart(turn);
  WEFT_ASSIGN_OR_RETURN(const uint64_t generation, fabric_.Expel(Clock::now(), expulsion));
  AwaitSwitch(turn);
  return AwaitKey(turn, expulsion.pod(), generation);
}

absl::StatusOr<control::Pod::Key> Controller::RotateKey(const std::string& pod) {
  Turn turn(*this);
  WEFT_ASSIGN_OR_RETURN(const uint64_t generation, fabric_.RotateKey(Clock::now(), pod));
  WEFT_RETURN_IF_ERROR(AwaitKey(turn, pod, generation));
  WEFT_ASSIGN_OR_RETURN(const control::Pods pods, fabric_.GetPods(pod));
  return pods.pods(0).key();
}

void Controller::AwaitStart(Turn& turn) {
  changed_.wait(turn.lock, [&] { return !fabric_.starting(); });
}

// A switch that is stopped finds our commands before any packet when it goes on.
uint64_t Controller::AwaitSwitch(Turn& turn) {
  const uint64_t question = fabric_.AskForUsage();
  Dispatch();
  changed_.wait_for(turn.lock, kSwitchTimeout, [&] { return fabric_.HasUsage(question); });
  return question;
}

absl::Status Controller::AwaitKey(Turn& turn, const std::string& pod, uint64_t generation) {
  Dispatch();
  std::optional<absl::Status> outcome;
  changed_.wait(turn.lock,
                [&] { return (outcome = fabric_.KeyOutcome(pod, generation)).has_value(); });
  return *outcome;
}

void Controller::Dispatch() {
  if (postman_) postman_(fabric_.TakeOutbox());
  changed_.notify_all();
  if (fabric_.NextDeadline() < awaited_deadline_) deadline_moved_.notify_one();
}

void Controller::KeepTime() {
  Turn turn(*this);
  while (true) {
    fabric_.OnTime(Clock::now());
    awaited_deadline_ = fabric_.NextDeadline();
    Dispatch();
    // Even when it is behind, others get the lock.
    deadline_moved_.wait_until(turn.lock, std::max(awaited_deadline_, Clock::now() + kLeastPause));
  }
}

}  // namespace weft
