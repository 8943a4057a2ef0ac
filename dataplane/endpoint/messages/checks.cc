#include "dataplane/endpoint/messages/checks.h"

#include <absl/strings/str_cat.h>

#include "dataplane/base/status.h"
#include "dataplane/endpoint/messages/atomics.h"
#include "dataplane/endpoint/messages/regions.h"
#include "dataplane/transport/message.h"

namespace weft {
namespace {

static_assert(WEFT_ROD == static_cast<int>(Mode::kRod) &&
              WEFT_RUDI == static_cast<int>(Mode::kRudi) &&
              WEFT_UUD == static_cast<int>(Mode::kUud));
static_assert(WEFT_ATOMIC_CSWAP == static_cast<int>(AtomicOp::kSwapIfEqual) &&
              WEFT_ATOMIC_MSWAP == static_cast<int>(AtomicOp::kMaskedSwap));
static_assert(WEFT_UINT64 == static_cast<int>(AtomicType::kUint64) &&
              WEFT_FLOAT64 == static_cast<int>(AtomicType::kFloat64));

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// A C caller can put any number in an enumeration, which C++ may not load as one.
template <typename Enum>
uint32_t NumberIn(const Enum& field) {
  static_assert(sizeof field == sizeof(uint32_t));
  uint32_t number = 0;
  std::memcpy(&number, &field, sizeof number);
  return number;
}

absl::Status CheckMode(const weft_request& request, size_t payload_bytes) {
  if (NumberIn(request.mode) > WEFT_UUD) return Invalid("unknown mode ", NumberIn(request.mode));
  if (request.mode == WEFT_UUD && request.verb != WEFT_SEND) {
    return Invalid("UUD carries only WEFT_SEND");
  }
  if (request.mode == WEFT_UUD && request.length > payload_bytes) {
    return Invalid("a UUD send is one packet of at most ", payload_bytes, " bytes, not ",
                   request.length);
  }
  if (request.mode != WEFT_RUDI) return absl::OkStatus();
  if ((request.verb != WEFT_WRITE && request.verb != WEFT_READ) ||
      (request.flags & WEFT_IMMEDIATE) != 0) {
    return Invalid("RUDI carries only reads, and writes without immediate data");
  }
  if ((request.key & kIdempotentSafe) == 0) {
    return Invalid("RUDI needs the key of a region that was registered with WEFT_IDEMPOTENT");
  }
  return absl::OkStatus();
}

absl::Status CheckAtomicRequest(const weft_request& request) {
  const uint32_t op_number = NumberIn(request.atomic);
  const uint32_t type_number = NumberIn(request.type);
  const auto op = static_cast<AtomicOp>(op_number);
  const auto type = static_cast<AtomicType>(type_number);
  if (op_number > UINT8_MAX || type_number > UINT8_MAX ||
      CheckAtomic(op, type) != ReturnCode::kOk) {
    return Invalid("there is no atomic operation ", op_number, " on data type ", type_number);
  }
  const bool fetches = request.verb == WEFT_FETCH_ATOMIC;
  const size_t element = ElementBytes(type);
  if (fetches || HasTwoOperands(op) ? request.length != element : request.length % element != 0) {
    return Invalid("this atomic takes ",
                   fetches || HasTwoOperands(op) ? "one element" : "whole elements", " of ",
                   element, " bytes, not ", request.length, " bytes");
  }
  if (fetches && request.result == nullptr) return Invalid("the atomic's result is NULL");
  if (HasTwoOperands(op) && request.compare == nullptr)
    return Invalid("the atomic's compare is NULL");
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckRequest(const weft_request& request, size_t payload_bytes) {
  if (NumberIn(request.verb) > WEFT_NO_OP)
    return Invalid("verb ", NumberIn(request.verb), " cannot be posted");
  const weft_verb verb = request.verb;
  const bool sends = verb == WEFT_SEND || verb == WEFT_TAGGED_SEND;
  const uint32_t known = WEFT_MORE | WEFT_OTHER_JOB | FlagIf(sends, WEFT_DEFERRABLE) |
                         FlagIf(sends || verb == WEFT_WRITE, WEFT_IMMEDIATE);
  if ((request.flags & ~known) != 0) {
    return Invalid("flags 0x", absl::Hex(request.flags & ~known), " do not go with this verb");
  }
  const EndpointAddress peer = FromHandle(request.peer);
  const bool any = IsReceive(verb) && request.peer == WEFT_ANY_PEER;
  if (!any && (ToHandle(peer) != request.peer || !peer.has_endpoint_port())) {
    return Invalid("0x", absl::Hex(request.peer), " is not the address of an endpoint");
  }
  if (request.length > UINT32_MAX && !IsReceive(verb)) {
    return Invalid("a length of ", request.length, " is not below 4 GiB");
  }
  const bool atomic = verb == WEFT_ATOMIC || verb == WEFT_FETCH_ATOMIC;
  if (atomic) WEFT_RETURN_IF_ERROR(CheckAtomicRequest(request));
  const bool needs_buffer =
      request.length > 0 && verb != WEFT_NO_OP && !(atomic && request.atomic == WEFT_ATOMIC_READ);
  if (needs_buffer && request.buffer == nullptr) return Invalid("the buffer is NULL");
  return IsReceive(verb) ? absl::OkStatus() : CheckMode(request, payload_bytes);
}

Failure FailureOf(ReturnCode code) {
  const auto refused = [](const char* text) { return Failure{WEFT_ERR_REFUSED, text}; };
  switch (code) {
    case ReturnCode::kOk:
      return {};
    case ReturnCode::kBadKey:
      return refused("the target has no region with that key");
    case ReturnCode::kBadAddress:
      return refused("the offset and length reach outside the target's region");
    case ReturnCode::kOpViolation:
      return refused("the target's region was not registered for that operation");
    case ReturnCode::kBadJobId:
      return refused("the target is of another job, and the request lacks WEFT_OTHER_JOB");
    case ReturnCode::kPermissionViolation:
      return refused("the target's buffer does not admit this job; it needs WEFT_ANY_JOB");
    case ReturnCode::kAtomicUnaligned:
      return refused("the atomic's elements are not aligned in the target's memory");
    case ReturnCode::kUndeliverable:
      return {WEFT_ERR_RANK_LOST, "the target has closed its endpoint"};
    case ReturnCode::kNoMatch:
      return refused("the other end of a deferred send no longer waits for it");
    case ReturnCode::kUnsupportedSize:
    case ReturnCode::kAtomicUnsupportedSize:
      return refused("the two ends disagree on the size of a packet");
    default:
      return refused("the target does not implement that request");
  }
}

}  // namespace weft
