#include "proto/ses.h"

#include <algorithm>

namespace weft {
namespace {

// Indexed by NextHeader.
constexpr std::array<uint8_t, 7> kBytesOfKind = {0, 20, 32, kStandardRequestBytes, 12, 20, 12};
constexpr size_t kAtomicBytes = 4, kTwoOperandAtomicBytes = 36, kRendezvousBytes = 24;
constexpr uint8_t kFirstTwoOperandAtomic = 0x0d, kLastTwoOperandAtomic = 0x13;

constexpr unsigned kDc = 0x20, kIe = 0x10, kRel = 0x08, kHd = 0x04, kEom = 0x02, kSom = 0x01;
constexpr uint32_t kLow24 = 0xffffff;

uint16_t Load12(Bytes bytes, size_t offset) { return LoadBe<uint16_t>(bytes, offset) & 0x0fff; }
uint16_t Load14(Bytes bytes, size_t offset) { return LoadBe<uint16_t>(bytes, offset) & 0x3fff; }

SesRequest ParseRequest(NextHeader kind, Bytes bytes) {
  SesRequest request{
      .opcode = static_cast<Opcode>(bytes[0] & 0x3f),
      .version = static_cast<uint8_t>(bytes[1] >> 6),
      .delivery_complete = (bytes[1] & kDc) != 0,
      .initiator_error = (bytes[1] & kIe) != 0,
      .relative = (bytes[1] & kRel) != 0,
      .has_header_data = (bytes[1] & kHd) != 0,
      .end_of_message = (bytes[1] & kEom) != 0,
      .start_of_message = (bytes[1] & kSom) != 0,
      .ri_generation = bytes[4],
      .job_id = LoadBe<uint32_t>(bytes, 4) & kLow24,
      .pid_on_fep = Load12(bytes, 8),
      .resource_index = Load12(bytes, 10),
      .buffer_offset = LoadBe<uint64_t>(bytes, 12),
  };
  if (kind != NextHeader::kSmallRequest) {
    request.initiator = LoadBe<uint32_t>(bytes, 20);
    request.match_bits = LoadBe<uint64_t>(bytes, 24);
  }
  if (kind != NextHeader::kStandardRequest) {
    request.request_length = Load14(bytes, 2);
    if (kind == NextHeader::kMediumRequest && request.has_header_data) {
      std::swap(request.header_data, request.buffer_offset);
    }
    return request;
  }
  request.message_id = LoadBe<uint16_t>(bytes, 2);
  if (request.start_of_message) {
    request.header_data = LoadBe<uint64_t>(bytes, 32);
  } else {
    request.payload_length = Load14(bytes, 34);
    request.message_offset = LoadBe<uint32_t>(bytes, 36);
  }
  request.request_length = LoadBe<uint32_t>(bytes, 40);
  return request;
}

SesResponse ParseResponse(NextHeader kind, Bytes bytes) {
  SesResponse response{
      .list = static_cast<uint8_t>(bytes[0] >> 6),
      .opcode = static_cast<uint8_t>(bytes[0] & 0x3f),
      .version = static_cast<uint8_t>(bytes[1] >> 6),
      .return_code = static_cast<uint8_t>(bytes[1] & 0x3f),
      .job_id = LoadBe<uint32_t>(bytes, 4) & kLow24,
  };
  if (kind == NextHeader::kSmallResponseWithData) {
    response.payload_length = Load14(bytes, 2);
    response.original_request_psn = LoadBe<uint32_t>(bytes, 8);
    return response;
  }
  response.message_id = LoadBe<uint16_t>(bytes, 2);
  if (kind == NextHeader::kResponse) {
    response.ri_generation = bytes[4];
    response.modified_length = LoadBe<uint32_t>(bytes, 8);
    return response;
  }
  response.read_request_message_id = LoadBe<uint16_t>(bytes, 8);
  response.payload_length = Load14(bytes, 10);
  response.modified_length = LoadBe<uint32_t>(bytes, 12);
  response.message_offset = LoadBe<uint32_t>(bytes, 16);
  return response;
}

Parsed<ParsedSes> WithAtomic(const SesRequest& request, size_t size, Bytes rest) {
  if (rest.size() < kAtomicBytes) return Drop::kTruncatedSes;
  AtomicExtension atomic{.operation = rest[0], .datatype = rest[1], .control = rest[2]};
  if (atomic.operation < kFirstTwoOperandAtomic || atomic.operation > kLastTwoOperandAtomic) {
    return ParsedSes{request, atomic, size + kAtomicBytes};
  }
  if (rest.size() < kTwoOperandAtomicBytes) return Drop::kTruncatedSes;
  std::copy_n(&rest[4], atomic.compare.size(), atomic.compare.begin());
  std::copy_n(&rest[20], atomic.swap.size(), atomic.swap.begin());
  return ParsedSes{request, atomic, size + kTwoOperandAtomicBytes};
}

Parsed<ParsedSes> WithRendezvous(const SesRequest& request, size_t size, Bytes rest) {
  if (rest.size() < kRendezvousBytes) return Drop::kTruncatedSes;
  const RendezvousExtension rendezvous{
      .eager_length = LoadBe<uint32_t>(rest, 0),
      .ri_generation = rest[4],
      .pid_on_fep = static_cast<uint16_t>(LoadBe<uint16_t>(rest, 5) >> 4),
      .resource_index = Load12(rest, 6),
      .read_offset = LoadBe<uint64_t>(rest, 8),
      .read_key = LoadBe<uint64_t>(rest, 16),
  };
  return ParsedSes{request, rendezvous, size + kRendezvousBytes};
}

}  // namespace

Parsed<ParsedSes> ParseSes(NextHeader kind, Bytes bytes) {
  if (kind > NextHeader::kSmallResponseWithData) return Drop::kUnknownNextHeader;
  if (kind == NextHeader::kNone) return ParsedSes{};
  const size_t size = kBytesOfKind[static_cast<size_t>(kind)];
  if (bytes.size() < size) return Drop::kTruncatedSes;
  if (kind >= NextHeader::kResponse) return ParsedSes{ParseResponse(kind, bytes), {}, size};

  const SesRequest request = ParseRequest(kind, bytes);
  switch (request.opcode) {
    case Opcode::kAtomic:
    case Opcode::kFetchingAtomic:
    case Opcode::kTaggedSendAtomic:
    case Opcode::kTaggedSendFetchingAtomic:
      return WithAtomic(request, size, bytes.subspan(size));
    case Opcode::kRendezvousSend:
    case Opcode::kRendezvousTaggedSend:
      return WithRendezvous(request, size, bytes.subspan(size));
    default:
      return ParsedSes{request, {}, size};
  }
}

size_t WriteSes(const SesRequest& request, MutableBytes out) {
  out[0] = static_cast<uint8_t>(request.opcode);
  out[1] = request.version << 6 | FlagIf(request.delivery_complete, kDc) |
           FlagIf(request.initiator_error, kIe) | FlagIf(request.relative, kRel) |
           FlagIf(request.has_header_data, kHd) | FlagIf(request.end_of_message, kEom) |
           FlagIf(request.start_of_message, kSom);
  StoreBe<uint16_t>(out, 2, request.message_id);
  StoreBe<uint32_t>(out, 4, request.ri_generation << 24 | request.job_id);
  StoreBe<uint16_t>(out, 8, request.pid_on_fep);
  StoreBe<uint16_t>(out, 10, request.resource_index);
  StoreBe<uint64_t>(out, 12, request.buffer_offset);
  StoreBe<uint32_t>(out, 20, request.initiator);
  StoreBe<uint64_t>(out, 24, request.match_bits);
  StoreBe<uint64_t>(out, 32,
                    request.start_of_message
                        ? request.header_data
                        : uint64_t{request.payload_length} << 32 | request.message_offset);
  StoreBe<uint32_t>(out, 40, request.request_length);
  return kStandardRequestBytes;
}

size_t WriteSes(const SesResponse& response, MutableBytes out) {
  out[0] = response.list << 6 | response.opcode;
  out[1] = response.version << 6 | response.return_code;
  StoreBe<uint16_t>(out, 2, response.message_id);
  StoreBe<uint32_t>(out, 4, response.ri_generation << 24 | response.job_id);
  StoreBe<uint32_t>(out, 8, response.modified_length);
  return kBytesOfKind[static_cast<size_t>(NextHeader::kResponse)];
}

}  // namespace weft
