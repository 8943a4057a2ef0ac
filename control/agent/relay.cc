#include "control/agent/relay.h"

#include "control/agent/backoff.h"
#include "control/agent/json.h"
#include "control/agent/keys.h"
#include "dataplane/base/status.h"
#include "proto/error.h"

namespace weft {
namespace {

enum Standing { kGreeting, kWornKey, kFailure, kSettled, kClosing, kMoving, kFarewell };

std::optional<Standing> StandingOf(const control::MemberUp& message) {
  if (message.has_join()) return kGreeting;
  if (message.key_news().worn()) return kWornKey;
  if (message.has_failed()) return kFailure;
  if (message.has_settled()) return kSettled;
  if (message.has_closing()) return kClosing;
  if (message.has_halted() || message.has_stuck()) return kMoving;
  return message.has_leave() ? std::optional(kFarewell) : std::nullopt;
}

// See AgentLink::Keys.
absl::StatusOr<FileDescriptor> ToFile(const control::Keys& keys) {
  WEFT_ASSIGN_OR_RETURN(FileDescriptor file, MakeMemoryFile("weft-keys", sizeof(DomainKeys)));
  WEFT_ASSIGN_OR_RETURN(const Mapping memory, Mapping::Shared(file, sizeof(DomainKeys)));
  ReadKeys(keys, *new (memory.data()) DomainKeys);
  return file;
}

control::MemberDown EndWith(const absl::Status& cause) {
  control::MemberDown message;
  *message.mutable_end()->mutable_error() = ToError(cause);
  return message;
}

}  // namespace

void Relay::Run() {
  Backoff backoff;
  for (absl::Status status; !(status = Converse()).ok(); backoff.Pause(rank_gone_)) {
    // A group that has formed runs on without a controller.
    if (!formed_) return rank_.Send(ToJson(EndWith(status))).IgnoreError();
    const std::lock_guard lock(mutex_);
    control::MemberUp& greeting = standing_[kGreeting];
    if (greeting.has_join()) {
      *resume_.mutable_resume()->mutable_credentials() = greeting.join().credentials();
      greeting = resume_;
    }
    if (std::exchange(heard_, false) || finished_) backoff.Reset();
    rank_gone_.Clear();
  }
}

absl::Status Relay::Converse() {
  WEFT_ASSIGN_OR_RETURN(const auto stub, ControllerAt(controller_));
  grpc::ClientContext context;
  const std::unique_ptr<Stream> stream = stub->Member(&context);
  std::unique_lock lock(mutex_);
  stream_ = stream.get();
  for (const auto& [kind, message] : standing_) heard_ = stream->Write(message);
  if (finished_) stream->WritesDone();
  lock.unlock();
  for (control::MemberDown message; stream->Read(&message);) PassDown(message);
  lock.lock();
  stream_ = nullptr;
  return FromRpc(stream->Finish(), controller_);
}

void Relay::PassDown(control::MemberDown& message) {
  if (message.has_formed()) {
    formed_ = true;
    const std::lock_guard lock(mutex_);
    standing_.erase(kMoving);
  }
  if (message.has_attach()) {
    resume_.mutable_resume()->set_member(message.attach().member());
    resume_.mutable_resume()->set_ticket(message.attach().ticket());
  }
  if (!message.has_keys()) return rank_.Send(ToJson(message)).IgnoreError();
  const absl::StatusOr<FileDescriptor> file = ToFile(message.keys());
  if (!file.ok()) return rank_.Send(ToJson(EndWith(file.status()))).IgnoreError();
  message.mutable_keys()->clear_slots();
  rank_.Send(ToJson(message), file->get()).IgnoreError();
}

void Relay::Send(const control::MemberUp& message) {
  const std::lock_guard lock(mutex_);
  if (const std::optional<Standing> kind = StandingOf(message)) standing_[*kind] = message;
  if (stream_ != nullptr) stream_->Write(message);
}

void Relay::OnRankGone() {
  const std::lock_guard lock(mutex_);
  finished_ = true;
  if (stream_ != nullptr) stream_->WritesDone();
  rank_gone_.Signal();
}

}  // namespace weft
