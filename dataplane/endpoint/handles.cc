#include "dataplane/endpoint/handles.h"

#include <absl/strings/str_cat.h>
#include <pthread.h>

#include <mutex>
#include <numeric>
#include <set>

#include "build_config.h"
#include "dataplane/endpoint/results.h"

namespace weft {
namespace {

// The handles of this process. A forked child starts a new generation with none: it has
// neither their threads nor their memory.
struct Registry {
  std::mutex mutex;
  std::set<Handle*> live;
};
Registry* registry = new Registry;  // Never destroyed, since exit handlers may still use it.
unsigned generation = 0;

[[gnu::constructor]] void WatchForks() {
  pthread_atfork(nullptr, nullptr, [] {
    registry = new Registry;
    ++generation;
  });
}

// Runs after the application's own exit handlers, which may still make calls.
[[gnu::destructor]] void LeaveAtExit() {
  const std::lock_guard lock(registry->mutex);
  for (Handle* handle : registry->live) handle->Leave();
}

// Plain bytes, so that it can still be read while a thread or the process is ending.
thread_local std::array<char, 1024> last_error{};

}  // namespace

Handle::Handle(Membership joined) : membership(std::move(joined)), generation_(generation) {}

void Handle::Enlist() {
  const std::lock_guard lock(registry->mutex);
  registry->live.insert(this);
}

void Handle::Delist() {
  const std::lock_guard lock(registry->mutex);
  registry->live.erase(this);
}

absl::Status Handle::Check(const Handle* handle, const char* what) {
  if (handle == nullptr) return absl::InvalidArgumentError(absl::StrCat("the ", what, " is NULL"));
  if (handle->generation_ == generation) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("a forked child cannot use its parent's ", what));
}

weft_result Report(const absl::Status& status) {
  last_error[status.message().copy(last_error.data(), last_error.size() - 1)] = '\0';
  return ResultOf(status);
}

absl::Status ReadStat(const StationStats& stats, size_t payload_bytes, weft_stat stat,
                      uint64_t* value) {
  if (value == nullptr) return absl::InvalidArgumentError("the place for the value is NULL");
  const auto give = [&](uint64_t number) {
    *value = number;
    return absl::OkStatus();
  };
  switch (stat) {
    case WEFT_STAT_BYTES_SENT:
      return give(stats.bytes_sent);
    case WEFT_STAT_BYTES_RECEIVED:
      return give(stats.bytes_received);
    case WEFT_STAT_RETRANSMISSIONS:
      return give(stats.sender.retransmissions);
    case WEFT_STAT_DROPS:
      return give(std::reduce(stats.drops.counts().begin(), stats.drops.counts().end()));
    case WEFT_STAT_CHUNK_BYTES:
      return give(payload_bytes);
    case WEFT_STAT_TRIMS:
      return give(stats.sender.trims);
    case WEFT_STAT_MARKS:
      return give(stats.sender.marks);
    default:
      return absl::InvalidArgumentError(absl::StrCat("unknown statistic ", stat));
  }
}

}  // namespace weft

// NOLINTBEGIN(readability-identifier-naming): C names.
extern "C" {

const char* weft_last_error() { return weft::last_error.data(); }

const char* weft_version() { return WEFT_VERSION; }

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
