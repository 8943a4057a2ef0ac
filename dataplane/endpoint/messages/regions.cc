#include "dataplane/endpoint/messages/regions.h"

#include <weft/transport.h>

namespace weft {

// An endpoint is one process with one resource index.
ReturnCode Authorise(const SesRequest& request, uint32_t own_job, bool admits_any_job) {
  const bool own = request.job_id == own_job;
  if (request.relative && !own) return ReturnCode::kBadJobId;
  if (request.pid_on_fep != 0) return ReturnCode::kBadPid;
  if (request.resource_index != 0) return ReturnCode::kBadIndex;
  return own || admits_any_job ? ReturnCode::kOk : ReturnCode::kPermissionViolation;
}

uint64_t Regions::Add(MutableBytes memory, uint32_t flags) {
  while (true) {
    // 48 random bits, so that a stale or mistaken key finds nothing.
    const uint64_t key = random_() >> 16 | ((flags & WEFT_IDEMPOTENT) != 0 ? kIdempotentSafe : 0);
    if (key != 0 && by_key_.try_emplace(key, Region{memory, flags}).second) return key;
  }
}

std::optional<MutableBytes> Regions::Remove(uint64_t key) {
  const auto node = by_key_.extract(key);
  return node ? std::optional(node.mapped().memory) : std::nullopt;
}

Regions::Access Regions::Resolve(const SesRequest& request, uint64_t length,
                                 uint32_t needed) const {
  const auto found = by_key_.find(request.match_bits);
  const bool known = found != by_key_.end();
  const ReturnCode code =
      Authorise(request, job_id_, !known || (found->second.flags & WEFT_ANY_JOB) != 0);
  if (code != ReturnCode::kOk) return {code};
  if (!known) return {ReturnCode::kBadKey};
  const auto [memory, flags] = found->second;
  if ((flags & needed) != needed) return {ReturnCode::kOpViolation};
  if (request.buffer_offset > memory.size() || length > memory.size() - request.buffer_offset) {
    return {ReturnCode::kBadAddress};
  }
  return {code, memory.subspan(request.buffer_offset, length)};
}

}  // namespace weft
