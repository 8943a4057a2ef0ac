// What the C interfaces share: handles, and turning statuses and exceptions into codes.
#pragma once

#include <absl/status/statusor.h>
#include <weft/weft.h>

#include "dataplane/endpoint/settings.h"
#include "dataplane/endpoint/station.h"

namespace weft {

// The base of what a C handle points to. One that is still open leaves its group at a normal exit.
class Handle {
 public:
  explicit Handle(Membership joined);
  virtual ~Handle() = default;
  virtual void Leave() = 0;

  // Call when it is fully made, and before it is deleted.
  void Enlist();
  void Delist();
  // `what` is "communicator" or "endpoint".
  static absl::Status Check(const Handle* handle, const char* what);

  const Membership membership;

 private:
  const unsigned generation_;
};

// Keeps an error's text for weft_last_error.
weft_result Report(const absl::Status& status);

template <typename Body>
weft_result Guarded(Body body) {
  try {
    const absl::Status status = body();
    return status.ok() ? WEFT_OK : Report(status);
  } catch (const std::exception& error) {
    return Report(absl::InternalError(error.what()));
  }
}

// Those that communicators and endpoints both have.
absl::Status ReadStat(const StationStats& stats, size_t payload_bytes, weft_stat stat,
                      uint64_t* value);

}  // namespace weft
