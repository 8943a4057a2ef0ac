// The headers of UET's semantic sublayer. Field names follow the specification.
#pragma once

#include <array>
#include <variant>

#include "proto/pds.h"

namespace weft {

inline constexpr size_t kStandardRequestBytes = 44, kResponseWithDataBytes = 20;
inline constexpr size_t kAtomicBytes = 4, kTwoOperandAtomicBytes = 36;

// Any value of these enumerations may arrive.
enum class Opcode : uint8_t {
  kNoOp = 0x0,
  kWrite = 0x1,
  kRead = 0x2,
  kAtomic = 0x3,
  kFetchingAtomic = 0x4,
  kSend = 0x5,
  kRendezvousSend = 0x6,
  kDatagramSend = 0x7,
  kDeferrableSend = 0x8,
  kTaggedSend = 0x9,
  kRendezvousTaggedSend = 0xa,
  kDeferrableTaggedSend = 0xb,
  kReadyToRestart = 0xc,
  kTaggedSendAtomic = 0xd,
  kTaggedSendFetchingAtomic = 0xe,
  kMessageError = 0xf,
};

constexpr bool IsDeferrable(Opcode opcode) {
  return opcode == Opcode::kDeferrableSend || opcode == Opcode::kDeferrableTaggedSend;
}

// The standard, medium and small forms. Fields that a form lacks are 0.
struct SesRequest {
  Opcode opcode{};
  uint8_t version = 0;
  bool delivery_complete = false;
  bool initiator_error = false;
  bool relative = false;
  bool has_header_data = false;
  bool end_of_message = false;
  bool start_of_message = false;
  uint16_t message_id = 0;
  uint8_t ri_generation = 0;
  uint32_t job_id = 0;
  uint16_t pid_on_fep = 0;
  uint16_t resource_index = 0;
  uint32_t initiator = 0;
  uint64_t buffer_offset = 0;  // In a deferrable send: the initiator's and the target's token.
  uint64_t match_bits = 0;
  uint64_t header_data = 0;     // If start_of_message.
  uint16_t payload_length = 0;  // Unless start_of_message.
  uint32_t message_offset = 0;  // Unless start_of_message.
  uint32_t request_length = 0;
  bool operator==(const SesRequest&) const = default;
};

enum class ResponseOpcode : uint8_t { kDefault = 0, kResponse = 1, kWithData = 2, kNone = 3 };

// Those that Weft sends or treats specially.
enum class ReturnCode : uint8_t {
  kNull = 0x00,
  kOk = 0x01,
  kNoMatch = 0x05,
  kUnsupportedOp = 0x06,
  kUnsupportedSize = 0x07,
  kAtomicUnsupportedOp = 0x0f,
  kAtomicUnsupportedType = 0x10,
  kAtomicUnsupportedSize = 0x11,
  kAtomicUnaligned = 0x12,
  kPermissionViolation = 0x17,
  kOpViolation = 0x18,
  kBadIndex = 0x19,
  kBadPid = 0x1a,
  kBadJobId = 0x1b,
  kBadKey = 0x1c,
  kBadAddress = 0x1d,
  kCancelled = 0x1e,
  kUndeliverable = 0x1f,
  kInitiatorError = 0x23,
};

inline constexpr uint8_t kExpectedList = 0, kOverflowList = 1;

// The plain form and both forms with data. Fields that a form lacks are 0.
struct SesResponse {
  uint8_t list = 0;
  ResponseOpcode opcode{};
  uint8_t version = 0;
  ReturnCode return_code{};
  uint16_t message_id = 0;
  uint8_t ri_generation = 0;
  uint32_t job_id = 0;
  uint32_t modified_length = 0;
  uint16_t read_request_message_id = 0;
  uint16_t payload_length = 0;
  uint32_t message_offset = 0;
  uint32_t original_request_psn = 0;

  bool ok() const { return return_code == ReturnCode::kOk || return_code == ReturnCode::kNull; }
  bool operator==(const SesResponse&) const = default;
};

enum class AtomicOp : uint8_t {
  kMin,
  kMax,
  kSum,
  kDiff,
  kProd,
  kLogicalOr,
  kLogicalAnd,
  kBitOr,
  kBitAnd,
  kLogicalXor,
  kBitXor,
  kRead,
  kWrite,
  kSwapIfEqual,
  kSwapIfUnequal,
  kSwapIfAtMost,
  kSwapIfLess,
  kSwapIfAtLeast,
  kSwapIfGreater,
  kMaskedSwap,
};

constexpr bool HasTwoOperands(AtomicOp op) {
  return op >= AtomicOp::kSwapIfEqual && op <= AtomicOp::kMaskedSwap;
}

// Those that Weft implements.
enum class AtomicType : uint8_t {
  kInt8,
  kUint8,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kFloat32 = 0x0a,
  kFloat64 = 0x0b,
};

struct AtomicExtension {
  AtomicOp operation{};
  AtomicType datatype{};
  uint8_t control = 0;
  std::array<uint8_t, 16> compare{};  // Only in two-operand atomics, like `swap`.
  std::array<uint8_t, 16> swap{};

  size_t bytes() const { return HasTwoOperands(operation) ? kTwoOperandAtomicBytes : kAtomicBytes; }
  bool operator==(const AtomicExtension&) const = default;
};

struct RendezvousExtension {
  uint32_t eager_length = 0;
  uint8_t ri_generation = 0;
  uint16_t pid_on_fep = 0;
  uint16_t resource_index = 0;
  uint64_t read_offset = 0;
  uint64_t read_key = 0;
  bool operator==(const RendezvousExtension&) const = default;
};

struct ParsedSes {
  std::variant<std::monostate, SesRequest, SesResponse> header;
  std::variant<std::monostate, AtomicExtension, RendezvousExtension> extension;
  size_t bytes = 0;
};

MaybeDrop ParseSes(NextHeader kind, Bytes bytes, ParsedSes& out);

// The form that WriteSes gives a response.
constexpr NextHeader FormOf(const SesResponse& response) {
  return response.opcode == ResponseOpcode::kWithData ? NextHeader::kResponseWithData
                                                      : NextHeader::kResponse;
}

// Each returns the header's size. A request goes out in the standard form.
size_t WriteSes(const SesRequest& request, MutableBytes out);
size_t WriteSes(const SesResponse& response, MutableBytes out);
size_t WriteSes(const AtomicExtension& atomic, MutableBytes out);

// The response that a target need not store, because it follows from the request.
inline SesResponse DefaultResponse(const SesRequest& request) {
  return {.return_code = ReturnCode::kOk,
          .message_id = request.message_id,
          .ri_generation = request.ri_generation,
          .job_id = request.job_id,
          .modified_length = request.request_length};
}

}  // namespace weft
