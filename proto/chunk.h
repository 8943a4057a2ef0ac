// Weft's "streamed" collective protocol inside UET's in-network collective messages.
#pragma once

#include <bitset>

#include "proto/reduction.h"
#include "proto/ses.h"

namespace weft {

inline constexpr size_t kMaxFanIn = 256;
inline constexpr uint64_t kMaxCount = (uint64_t{1} << 48) - 1;
inline constexpr uint32_t kMaxCid = (1U << 20) - 1;
inline constexpr uint32_t kMaxJobId = (1U << 24) - 1;
inline constexpr uint16_t kCsnModulus = 4096;

// Far beyond any that is reached, and far from overflowing.
inline constexpr int64_t kLastChunk = int64_t{1} << 62;

using RankSet = std::bitset<kMaxFanIn>;
inline RankSet AllRanks(size_t size) { return ~RankSet() >> (kMaxFanIn - size); }

enum class Collective : uint8_t {
  kReduce = 0,
  kAllReduce = 1,
  kBarrier = 3,
  kBroadcast = 5,  // UET's SYNCBCAST, which waits for every rank.
  // From the vendor range.
  kFault = 0xf0,  // A result that ends the group.
  kReduceScatter = 0xf1,
  kAllGather = 0xf2,
  kAllToAll = 0xf3,
};

struct CollectiveInfo {
  Collective id;
  std::string_view name;
  bool reduces = false;
  bool rooted = false;
};
// In the order of weft_collective.
inline constexpr auto kCollectives = std::to_array<CollectiveInfo>({
    {Collective::kAllReduce, "all-reduce", true},
    {Collective::kReduce, "reduce", true, true},
    {Collective::kBroadcast, "broadcast", false, true},
    {Collective::kBarrier, "barrier"},
    {Collective::kReduceScatter, "reduce-scatter", true},
    {Collective::kAllGather, "all-gather"},
    {Collective::kAllToAll, "all-to-all"},
});
inline constexpr auto kCollectivesByCode = IndexByCode(kCollectives);

// Null for a code that is no call.
constexpr const CollectiveInfo* InfoOf(Collective collective) {
  return kCollectivesByCode[static_cast<uint8_t>(collective)];
}

// What all members must agree on in one call.
struct Signature {
  Collective collective{};
  uint16_t csn = 0;
  DataType type{};
  ReduceOp op{};
  uint16_t root = 0;
  uint64_t count = 0;
  bool operator==(const Signature&) const = default;
};

// A signature travels in two words, with the group's cid in the first.
struct SignatureWords {
  uint64_t inc_info = 0;
  uint64_t header_data = 0;
  bool operator==(const SignatureWords&) const = default;
};

constexpr SignatureWords Pack(const Signature& signature, uint32_t cid) {
  return {static_cast<uint64_t>(signature.collective) << 48 | uint64_t{cid} << 28 |
              uint64_t{signature.csn} << 16 | static_cast<uint64_t>(signature.type) << 8 |
              static_cast<uint64_t>(signature.op),
          signature.count << 16 | signature.root};
}

constexpr Signature Unpack(SignatureWords words) {
  return {.collective = static_cast<Collective>(words.inc_info >> 48 & 0xff),
          .csn = static_cast<uint16_t>((words.inc_info >> 16) % kCsnModulus),
          .type = static_cast<DataType>(words.inc_info >> 8 & 0xff),
          .op = static_cast<ReduceOp>(words.inc_info & 0xff),
          .root = static_cast<uint16_t>(words.header_data),
          .count = words.header_data >> 16};
}

// Neighbouring slots share a stripe, so that runs of packets stay whole.
constexpr size_t StripeOf(size_t slot, size_t window, size_t stripes) {
  return slot * stripes / window;
}

// Where a chunk is going. It travels as the resource index.
enum class Leg : uint8_t {
  kUp = 0,      // A contribution, or a leaf's partial.
  kDown = 1,    // A result.
  kAcross = 2,  // A piece of an all-to-all, from rank to rank.
};

// The bytes of a chunk's result that a contributor asks for.
struct Share {
  static constexpr uint16_t kToEnd = 0xffff;

  uint16_t begin = 0;
  uint16_t end = kToEnd;

  static constexpr Share None() { return {0, 0}; }
  // The whole is 0.
  constexpr uint32_t Packed() const { return uint32_t{begin} << 16 | (end ^ kToEnd); }
  static constexpr Share Unpacked(uint32_t word) {
    return {static_cast<uint16_t>(word >> 16), static_cast<uint16_t>(word ^ kToEnd)};
  }
  constexpr Bytes Of(Bytes result) const {
    const Bytes head = result.first(std::min<size_t>(end, result.size()));
    return head.subspan(std::min<size_t>(begin, head.size()));
  }
  bool operator==(const Share&) const = default;
};

// One message of one packet.
struct ChunkHeader {
  uint32_t job_id = 0;
  uint32_t cid = 0;
  uint32_t child = 0;  // The rank, or between switches the branch, that sends it or gets it.
  uint32_t token = 0;  // The low bits of the chunk's number.
  Signature signature;
  Leg leg = Leg::kUp;
  uint32_t detail = 0;  // Going up, a packed Share. Going across, which piece it is.

  // The chunk number with this token that is nearest to `reference`.
  constexpr int64_t NumberNear(int64_t reference) const {
    return reference + static_cast<int32_t>(token - static_cast<uint32_t>(reference));
  }
};

// `request` starts as zeros.
constexpr void WriteRequest(const ChunkHeader& chunk, size_t payload_bytes, SesRequest& request) {
  const SignatureWords words = Pack(chunk.signature, chunk.cid);
  request.opcode = Opcode::kDeferrableSend;
  request.relative = request.has_header_data = true;
  request.end_of_message = request.start_of_message = true;
  request.job_id = chunk.job_id;
  request.resource_index = static_cast<uint16_t>(chunk.leg);
  request.initiator = chunk.child;
  request.buffer_offset = uint64_t{chunk.token} << 32 | chunk.detail;
  request.match_bits = words.inc_info;
  request.header_data = words.header_data;
  request.request_length = static_cast<uint32_t>(payload_bytes);
}

inline Parsed<ChunkHeader> ParseChunk(const SesRequest& request, size_t payload_bytes) {
  const bool known_version = request.version == 0 && request.match_bits >> 62 == 0;
  if (request.opcode != Opcode::kDeferrableSend || !known_version) return Drop::kUnsupported;
  if (!request.start_of_message || !request.end_of_message || !request.has_header_data ||
      request.request_length != payload_bytes ||
      request.resource_index > static_cast<uint16_t>(Leg::kAcross)) {
    return Drop::kBadChunk;
  }
  return ChunkHeader{.job_id = request.job_id,
                     .cid = static_cast<uint32_t>(request.match_bits >> 28) & kMaxCid,
                     .child = request.initiator,
                     .token = static_cast<uint32_t>(request.buffer_offset >> 32),
                     .signature = Unpack({request.match_bits, request.header_data}),
                     .leg = static_cast<Leg>(request.resource_index),
                     .detail = static_cast<uint32_t>(request.buffer_offset)};
}

}  // namespace weft
