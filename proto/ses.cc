#include "proto/ses.h"

#include <algorithm>

namespace weft {
namespace {

// Indexed by NextHeader.
constexpr std::array<uint8_t, 7> kBytesOfKind = {
    0, 20, 32, kStandardRequestBytes, 12, kResponseWithDataBytes, 12};
constexpr size_t kRendezvousBytes = 24;

constexpr unsigned kDc = 0x20, kIe = 0x10, kRel = 0x08, kHd = 0x04, kEom = 0x02, kSom = 0x01;
constexpr uint32_t kLow24 = 0xffffff;

uint16_t Load12(Bytes bytes, size_t offset) { return LoadBe<uint16_t>(bytes, offset) & 0x0fff; }
uint16_t Load14(Bytes bytes, size_t offset) { return LoadBe<uint16_t>(bytes, offset) & 0x3fff; }

void ParseRequest(NextHeader kind, Bytes bytes, SesRequest& request) {
  const uint8_t flags = bytes[1];
  request.opcode = static_cast<Opcode>(bytes[0] & 0x3f);
  request.version = flags >> 6;
  request.delivery_complete = (flags & kDc) != 0;
  request.initiator_error = (flags & kIe) != 0;
  request.relative = (flags & kRel) != 0;
  request.has_header_data = (flags & kHd) != 0;
  request.end_of_message = (flags & kEom) != 0;
  request.start_of_message = (flags & kSom) != 0;
  request.ri_generation = bytes[4];
  request.job_id = LoadBe<uint32_t>(bytes, 4) & kLow24;
  request.pid_on_fep = Load12(bytes, 8);
  request.resource_index = Load12(bytes, 10);
  request.buffer_offset = LoadBe<uint64_t>(bytes, 12);
  if (kind != NextHeader::kSmallRequest) {
    request.initiator = LoadBe<uint32_t>(bytes, 20);
    request.match_bits = LoadBe<uint64_t>(bytes, 24);
  }
  if (kind != NextHeader::kStandardRequest) {
    request.request_length = Load14(bytes, 2);
    if (kind == NextHeader::kMediumRequest && request.has_header_data) {
      std::swap(request.header_data, request.buffer_offset);
    }
    return;
  }
  request.message_id = LoadBe<uint16_t>(bytes, 2);
  if (request.start_of_message) {
    request.header_data = LoadBe<uint64_t>(bytes, 32);
  } else {
    request.payload_length = Load14(bytes, 34);
    request.message_offset = LoadBe<uint32_t>(bytes, 36);
  }
  request.request_length = LoadBe<uint32_t>(bytes, 40);
}

SesResponse ParseResponse(NextHeader kind, Bytes bytes) {
  SesResponse response{
      .list = static_cast<uint8_t>(bytes[0] >> 6),
      .opcode = static_cast<ResponseOpcode>(bytes[0] & 0x3f),
      .version = static_cast<uint8_t>(bytes[1] >> 6),
      .return_code = static_cast<ReturnCode>(bytes[1] & 0x3f),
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

MaybeDrop ParseAtomic(Bytes bytes, ParsedSes& out) {
  if (bytes.size() < kAtomicBytes) return Drop::kTruncatedSes;
  AtomicExtension atomic{static_cast<AtomicOp>(bytes[0]), static_cast<AtomicType>(bytes[1]),
                         bytes[2]};
  if (bytes.size() < atomic.bytes()) return Drop::kTruncatedSes;
  if (HasTwoOperands(atomic.operation)) {
    std::copy_n(&bytes[4], atomic.compare.size(), atomic.compare.begin());
    std::copy_n(&bytes[20], atomic.swap.size(), atomic.swap.begin());
  }
  out.extension = atomic;
  out.bytes += atomic.bytes();
  return std::nullopt;
}

MaybeDrop ParseRendezvous(Bytes bytes, ParsedSes& out) {
  if (bytes.size() < kRendezvousBytes) return Drop::kTruncatedSes;
  out.extension = RendezvousExtension{
      .eager_length = LoadBe<uint32_t>(bytes, 0),
      .ri_generation = bytes[4],
      .pid_on_fep = static_cast<uint16_t>(LoadBe<uint16_t>(bytes, 5) >> 4),
      .resource_index = Load12(bytes, 6),
      .read_offset = LoadBe<uint64_t>(bytes, 8),
      .read_key = LoadBe<uint64_t>(bytes, 16),
  };
  out.bytes += kRendezvousBytes;
  return std::nullopt;
}

}  // namespace

MaybeDrop ParseSes(NextHeader kind, Bytes bytes, ParsedSes& out) {
  if (kind > NextHeader::kSmallResponseWithData) return Drop::kUnknownNextHeader;
  out.bytes = kBytesOfKind[static_cast<size_t>(kind)];
  if (bytes.size() < out.bytes) return Drop::kTruncatedSes;
  out.extension = std::monostate();
  if (kind == NextHeader::kNone) {
    out.header = std::monostate();
    return std::nullopt;
  }
  if (kind >= NextHeader::kResponse) {
    out.header = ParseResponse(kind, bytes);
    return std::nullopt;
  }

  SesRequest& request = out.header.emplace<SesRequest>();
  ParseRequest(kind, bytes, request);
  switch (request.opcode) {
    case Opcode::kAtomic:
    case Opcode::kFetchingAtomic:
    case Opcode::kTaggedSendAtomic:
    case Opcode::kTaggedSendFetchingAtomic:
      return ParseAtomic(bytes.subspan(out.bytes), out);
    case Opcode::kRendezvousSend:
    case Opcode::kRendezvousTaggedSend:
      return ParseRendezvous(bytes.subspan(out.bytes), out);
    default:
      return std::nullopt;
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
  out[0] = response.list << 6 | static_cast<uint8_t>(response.opcode);
  out[1] = response.version << 6 | static_cast<uint8_t>(response.return_code);
  StoreBe<uint16_t>(out, 2, response.message_id);
  const NextHeader form = FormOf(response);
  if (form == NextHeader::kResponse) {
    StoreBe<uint32_t>(out, 4, response.ri_generation << 24 | response.job_id);
    StoreBe<uint32_t>(out, 8, response.modified_length);
  } else {
    StoreBe<uint32_t>(out, 4, response.job_id);
    StoreBe<uint16_t>(out, 8, response.read_request_message_id);
    StoreBe<uint16_t>(out, 10, response.payload_length);
    StoreBe<uint32_t>(out, 12, response.modified_length);
    StoreBe<uint32_t>(out, 16, response.message_offset);
  }
  return kBytesOfKind[static_cast<size_t>(form)];
}

size_t WriteSes(const AtomicExtension& atomic, MutableBytes out) {
  out[0] = static_cast<uint8_t>(atomic.operation);
  out[1] = static_cast<uint8_t>(atomic.datatype);
  out[2] = atomic.control;
  out[3] = 0;
  if (HasTwoOperands(atomic.operation)) {
    std::copy(atomic.compare.begin(), atomic.compare.end(), &out[4]);
    std::copy(atomic.swap.begin(), atomic.swap.end(), &out[20]);
  }
  return atomic.bytes();
}

}  // namespace weft
