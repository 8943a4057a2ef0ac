// libweft's C interface to messages.
#include <absl/strings/str_cat.h>

#include "dataplane/base/status.h"
#include "dataplane/endpoint/handles.h"
#include "dataplane/endpoint/message_endpoint.h"

struct weft_endpoint final : weft::Handle {
  weft_endpoint(const weft::Membership& joined, weft::Seat seat, const weft::Settings& settings,
                bool admits_any_job)
      : Handle(joined), messages(std::move(seat), settings, admits_any_job) {}
  void Leave() override { messages.Leave(); }

  weft::MessageEndpoint messages;
};

namespace weft {
namespace {

absl::Status CheckHandle(const weft_endpoint* endpoint) {
  return Handle::Check(endpoint, "endpoint");
}

absl::Status Open(weft_endpoint** out, uint32_t flags, absl::StatusOr<Membership> membership) {
  if (out == nullptr) return absl::InvalidArgumentError("the place for the endpoint is NULL");
  *out = nullptr;
  if ((flags & ~WEFT_ANY_JOB) != 0)
    return absl::InvalidArgumentError("an endpoint's flags are 0 or WEFT_ANY_JOB");
  WEFT_ASSIGN_OR_RETURN(const Settings settings, SettingsFrom(std::getenv));
  WEFT_RETURN_IF_ERROR(membership.status());
  membership->endpoints = true;
  WEFT_ASSIGN_OR_RETURN(Seat seat, JoinGroup(settings, *membership));
  WEFT_RETURN_IF_ERROR(Messenger::CheckMtu(seat.group_mtu, seat.transport.fabric.congestion));
  *out = new weft_endpoint(*membership, std::move(seat), settings, flags != 0);
  (*out)->Enlist();
  return absl::OkStatus();
}

// On the host that it would have as a rank of its job.
Membership Alone() {
  const absl::StatusOr<Membership> in_job = MembershipFrom(std::getenv);
  return {.group = absl::StrCat("endpoint-", absl::Hex(RandomSeed())),
          .size = 1,
          .place = in_job.ok() ? in_job->rank : 0};
}

absl::Status CheckRegion(const void* base, size_t length, uint32_t flags, const uint64_t* key) {
  constexpr uint32_t kRights = WEFT_READABLE | WEFT_WRITABLE;
  if (key == nullptr) return absl::InvalidArgumentError("the place for the key is NULL");
  if ((base == nullptr && length > 0) || length > UINTPTR_MAX - reinterpret_cast<uintptr_t>(base)) {
    return absl::InvalidArgumentError("the region is NULL, or runs past the end of memory");
  }
  if ((flags & kRights) != 0 && (flags & ~(kRights | WEFT_IDEMPOTENT | WEFT_ANY_JOB)) == 0)
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      "a region's flags are WEFT_READABLE or WEFT_WRITABLE or both, and may add WEFT_IDEMPOTENT "
      "and WEFT_ANY_JOB");
}

Time EndOfWait(int64_t timeout_us) {
  constexpr int64_t kYearUs = int64_t{365} * 24 * 3600 * 1'000'000;
  if (timeout_us == 0) return {};
  return timeout_us < 0 || timeout_us > kYearUs
             ? kNever
             : Clock::now() + std::chrono::microseconds(timeout_us);
}

}  // namespace
}  // namespace weft

// NOLINTBEGIN(readability-identifier-naming): C names.
extern "C" {

weft_result weft_endpoint_open_from_env(weft_endpoint** endpoint, uint32_t flags) {
  return weft::Guarded(
      [&] { return weft::Open(endpoint, flags, weft::MembershipFrom(std::getenv)); });
}

weft_result weft_endpoint_open(weft_endpoint** endpoint, uint32_t flags) {
  return weft::Guarded([&] { return weft::Open(endpoint, flags, weft::Alone()); });
}

void weft_endpoint_close(weft_endpoint* endpoint) {
  if (!weft::CheckHandle(endpoint).ok()) return;
  endpoint->Delist();
  delete endpoint;
}

int weft_endpoint_rank(const weft_endpoint* endpoint) {
  return endpoint != nullptr ? endpoint->membership.rank : -1;
}

int weft_endpoint_size(const weft_endpoint* endpoint) {
  return endpoint != nullptr ? endpoint->membership.size : -1;
}

weft_address weft_endpoint_address(const weft_endpoint* endpoint, int rank) {
  if (endpoint == nullptr || rank < 0 || rank >= std::ssize(endpoint->messages.peers()))
    return WEFT_ANY_PEER;
  return weft::ToHandle(endpoint->messages.peers()[rank]);
}

weft_result weft_register(weft_endpoint* endpoint, void* base, size_t length, uint32_t flags,
                          uint64_t* key) {
  return weft::Guarded([&] {
    WEFT_RETURN_IF_ERROR(weft::CheckHandle(endpoint));
    WEFT_RETURN_IF_ERROR(weft::CheckRegion(base, length, flags, key));
    WEFT_ASSIGN_OR_RETURN(
        *key, endpoint->messages.Register({static_cast<uint8_t*>(base), length}, flags));
    return absl::OkStatus();
  });
}

weft_result weft_deregister(weft_endpoint* endpoint, uint64_t key) {
  return weft::Guarded([&] {
    WEFT_RETURN_IF_ERROR(weft::CheckHandle(endpoint));
    return endpoint->messages.Deregister(key);
  });
}

weft_result weft_post(weft_endpoint* endpoint, const weft_request* request) {
  return weft::Guarded([&] {
    WEFT_RETURN_IF_ERROR(weft::CheckHandle(endpoint));
    if (request == nullptr) return absl::InvalidArgumentError("the request is NULL");
    return endpoint->messages.Post(*request);
  });
}

weft_result weft_poll(weft_endpoint* endpoint, weft_completion* completions, size_t most,
                      int64_t timeout_us, size_t* count) {
  return weft::Guarded([&] {
    WEFT_RETURN_IF_ERROR(weft::CheckHandle(endpoint));
    if (count == nullptr || (completions == nullptr && most > 0)) {
      return absl::InvalidArgumentError("the place for the completions or their count is NULL");
    }
    *count = endpoint->messages.Poll({completions, most}, weft::EndOfWait(timeout_us));
    return absl::OkStatus();
  });
}

weft_result weft_endpoint_stat(weft_endpoint* endpoint, weft_stat stat, uint64_t* value) {
  return weft::Guarded([&] {
    WEFT_RETURN_IF_ERROR(weft::CheckHandle(endpoint));
    return weft::ReadStat(endpoint->messages.Stats(), endpoint->messages.payload_bytes(), stat,
                          value);
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
