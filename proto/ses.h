// The headers of UET's semantic sublayer. Field names follow the specification.
#pragma once

#include <array>
#include <variant>

#include "proto/pds.h"

namespace weft {

inline constexpr size_t kStandardRequestBytes = 44;

// The opcodes that Weft sends or that change a header's layout; any value may arrive.
enum class Opcode : uint8_t {
  kWrite = 0x1,
  kRead = 0x2,
  kAtomic = 0x3,
  kFetchingAtomic = 0x4,
  kRendezvousSend = 0x6,
  kDeferrableSend = 0x8,
  kRendezvousTaggedSend = 0xa,
  kTaggedSendAtomic = 0xd,
  kTaggedSendFetchingAtomic = 0xe,
};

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

inline constexpr uint8_t kReturnOk = 0x01;

// The plain form and both forms with data. Fields that a form lacks are 0.
struct SesResponse {
  uint8_t list = 0;
  uint8_t opcode = 0;
  uint8_t version = 0;
  uint8_t return_code = 0;
  uint16_t message_id = 0;
  uint8_t ri_generation = 0;
  uint32_t job_id = 0;
  uint32_t modified_length = 0;
  uint16_t read_request_message_id = 0;
  uint16_t payload_length = 0;
  uint32_t message_offset = 0;
  uint32_t original_request_psn = 0;
  bool operator==(const SesResponse&) const = default;
};

struct AtomicExtension {
  uint8_t operation = 0;
  uint8_t datatype = 0;
  uint8_t control = 0;
  std::array<uint8_t, 16> compare{};  // Only in two-operand atomics, like `swap`.
  std::array<uint8_t, 16> swap{};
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

// Each returns the header's size. A request goes out in the standard form, a response in the plain.
size_t WriteSes(const SesRequest& request, MutableBytes out);
size_t WriteSes(const SesResponse& response, MutableBytes out);

// The response that a target need not store, because it follows from the request.
inline SesResponse DefaultResponse(const SesRequest& request) {
  return {.return_code = kReturnOk,
          .message_id = request.message_id,
          .ri_generation = request.ri_generation,
          .job_id = request.job_id,
          .modified_length = request.request_length};
}

}  // namespace weft
