#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <random>

#include "proto/ses.h"

namespace weft {

inline constexpr uint64_t kIdempotentSafe = uint64_t{1} << 63;  // The top bit of a key.

// Whether a request may reach a buffer of the endpoint of `own_job`.
ReturnCode Authorise(const SesRequest& request, uint32_t own_job, bool admits_any_job);

// The memory that peers may touch. Every access by a peer starts here.
class Regions {
 public:
  struct Access {
    ReturnCode code = ReturnCode::kOk;
    MutableBytes bytes;  // Empty unless the code is kOk.
  };

  Regions(uint32_t job_id, uint64_t seed) : job_id_(job_id), random_(seed) {}

  // `flags` are those of weft_register.
  uint64_t Add(MutableBytes memory, uint32_t flags);
  // Empty if there is no such key.
  std::optional<MutableBytes> Remove(uint64_t key);
  std::optional<uint64_t> AnyKey() const {
    return by_key_.empty() ? std::nullopt : std::optional(by_key_.begin()->first);
  }

  // The `length` bytes at the request's buffer_offset, if the region has all of `needed` flags.
  Access Resolve(const SesRequest& request, uint64_t length, uint32_t needed) const;

 private:
  struct Region {
    MutableBytes memory;
    uint32_t flags = 0;
  };

  const uint32_t job_id_;
  std::mt19937_64 random_;
  absl::flat_hash_map<uint64_t, Region> by_key_;
};

}  // namespace weft
