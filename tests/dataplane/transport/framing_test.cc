#include <gtest/gtest.h>

#include "tests/support/frames.h"

namespace weft::test {
namespace {

// A first RUD packet that writes four bytes, worked out from the published format.
const Wire kWorked = FromHex(
    "c0a82a01 c0a82a02 c001 12b9 0048 0000 118c ffff 00100000 0001 0000"
    "010b 0001 00000007 0002 0003 0000000000001000 00000009 0000000000000055"
    "0000000000000000 00000004 deadbeef 32cd30cf");
const Wire kData = FromHex("deadbeef");
const PdsRequest kPds{.ack_requested = true,
                      .clear_psn_offset = -1,
                      .psn = Psn(0x100000),
                      .spdcid = 1,
                      .target = {.syn = true}};
const Message kMessage{SesRequest{.opcode = Opcode::kWrite,
                                  .relative = true,
                                  .end_of_message = true,
                                  .start_of_message = true,
                                  .message_id = 1,
                                  .job_id = 7,
                                  .pid_on_fep = 2,
                                  .resource_index = 3,
                                  .initiator = 9,
                                  .buffer_offset = 0x1000,
                                  .match_bits = 0x55,
                                  .request_length = 4},
                       {kData}};

Wire WorkedFrame() { return FrameOf({{0xc0a82a01}, {{0xc0a82a02}}, 0xc001}, {kPds, &kMessage}); }

MaybeDrop DropOf(const Wire& wire) {
  Inbound inbound;
  return Unseal(wire, {}, inbound);
}

TEST(Framing, WritesTheWorkedPacket) {
  const Wire wire = WorkedFrame();
  EXPECT_EQ(Wire(wire.begin() + kIpSourceOffset, wire.end()), kWorked);
  EXPECT_EQ(Wire(wire.begin() + kEtherTypeOffset, wire.begin() + kIpSourceOffset),
            FromHex("0800 4502 005c 0000 4000 4011 653b"));
}

TEST(Framing, ReadsTheWorkedPacketWithOrWithoutPaddingAndAUdpChecksum) {
  Wire wire = WorkedFrame();
  for (int round = 0; round < 2; ++round) {
    Inbound inbound;
    ASSERT_FALSE(Unseal(wire, {}, inbound));
    EXPECT_EQ(std::get<PdsRequest>(inbound.pds.header), kPds);
    EXPECT_EQ(std::get<SesRequest>(inbound.ses.header), std::get<SesRequest>(kMessage.header));
    EXPECT_EQ(Wire(inbound.payload.begin(), inbound.payload.end()), kData);
    wire[kUdpChecksumOffset] = 0x5a;
    wire.resize(300);
  }
}

TEST(Framing, ReadsAPayloadThatLiesApart) {
  Wire wire = WorkedFrame();
  wire.erase(wire.begin() + kPayloadOffset, wire.end() - kCrcBytes);
  Inbound inbound;
  ASSERT_FALSE(Unseal(wire, kData, inbound));
  EXPECT_EQ(inbound.payload.data(), kData.data());
  EXPECT_EQ(Unseal(wire, FromHex("deadbeee"), inbound), Drop::kBadCrc);
}

TEST(Framing, EveryTruncationAndEveryFlippedBitIsDropped) {
  const Wire whole = WorkedFrame();
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_EQ(DropOf(Wire(whole.data(), whole.data() + size)), Drop::kTruncatedFrame) << size;
  }
  for (size_t bit = 8 * kEtherTypeOffset; bit < 8 * whole.size(); ++bit) {
    Wire wire = whole;
    wire[bit / 8] ^= 1U << bit % 8;
    EXPECT_EQ(static_cast<bool>(DropOf(wire)), bit / 16 != kUdpChecksumOffset / 2) << bit;
  }
}

TEST(Crc, MatchesTheCheckValueAndCombinesWithASharedPayload) {
  EXPECT_EQ(Crc32c(FromHex("31323334"), FromHex("3536373839")), 0xe3069283);
  for (const size_t size : kPayloadSizes) {
    Wire payload(size);
    for (size_t i = 0; i < size; ++i) payload[i] = i * i + size;
    EXPECT_EQ(Crc32c(kWorked, PayloadCrc::Of(payload).value()), Crc32c(kWorked, payload));
  }
  EXPECT_FALSE(PayloadCrc::Of(kData));
}

}  // namespace
}  // namespace weft::test
