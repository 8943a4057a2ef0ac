#include <gtest/gtest.h>

#include "tests/support/victim.h"

namespace weft::test {
namespace {

const std::vector<uint8_t> kPayload(1024, 1);

class Hostile : public testing::Test {
 protected:
  SesRequest Request(Opcode opcode, uint64_t offset, uint32_t length, size_t region = 2) const {
    return {.opcode = opcode,
            .relative = true,
            .end_of_message = true,
            .start_of_message = true,
            .job_id = Victim::kJob,
            .buffer_offset = offset,
            .match_bits = victim.keys[region],
            .request_length = length};
  }
  ReturnCode Feed(const SesRequest& header, size_t bytes, Mode mode = Mode::kRud,
                  AtomicExtension atomic = {}) {
    const ReturnCode code = victim.Feed(header, Bytes(kPayload).first(bytes), mode, atomic);
    EXPECT_TRUE(victim.Unharmed());
    return code;
  }

  Victim victim;
};

TEST_F(Hostile, EachCheckHasTheReturnCodeOfTheSpecification) {
  SesRequest write = Request(Opcode::kWrite, 0, 8);
  EXPECT_EQ(Feed(write, 8), ReturnCode::kOk);
  write.match_bits ^= 1;
  EXPECT_EQ(Feed(write, 8), ReturnCode{0x1c});
  write.resource_index = 1;
  EXPECT_EQ(Feed(write, 8), ReturnCode{0x19});
  write.pid_on_fep = 1;
  EXPECT_EQ(Feed(write, 8), ReturnCode{0x1a});
  write.job_id = 8;
  EXPECT_EQ(Feed(write, 8), ReturnCode{0x1b});
  write = Request(Opcode::kWrite, 0, 8);
  std::tie(write.job_id, write.relative) = std::pair(8, false);
  EXPECT_EQ(Feed(write, 8), ReturnCode{0x17});
  EXPECT_EQ(Feed(Request(Opcode::kWrite, 0, 8, 1), 8), ReturnCode{0x18});
  EXPECT_EQ(Feed(Request(Opcode::kRead, 0, 8, 0), 0), ReturnCode{0x18});
  EXPECT_EQ(Feed(Request(Opcode::kAtomic, 0, 8, 0), 8), ReturnCode{0x18});
  EXPECT_EQ(Feed(Request(Opcode::kWrite, 0, 8, 0), 8, Mode::kRudi), ReturnCode{0x18});
  EXPECT_EQ(Feed(Request(Opcode::kWrite, 2041, 8), 8), ReturnCode{0x1d});
  EXPECT_EQ(Feed(Request(Opcode::kWrite, 2049, 0), 0), ReturnCode{0x1d});
  EXPECT_EQ(Feed(Request(Opcode::kWrite, 2048, 0), 0), ReturnCode::kOk);
  EXPECT_EQ(Feed(Request(Opcode::kAtomic, 0, 8), 8, Mode::kRudi), ReturnCode{0x06});
  EXPECT_EQ(Feed(Request(Opcode::kWrite, 0, 8), 8, Mode::kUud), ReturnCode{0x06});
  EXPECT_EQ(Feed(Request(Opcode::kAtomic, 0, 8), 8, Mode::kRud, {AtomicOp{0x14}}),
            ReturnCode{0x0f});
  EXPECT_EQ(Feed(Request(Opcode::kAtomic, 0, 8), 8, Mode::kRud, {{}, AtomicType{8}}),
            ReturnCode{0x10});
  EXPECT_EQ(Feed(Request(Opcode::kAtomic, 0, 6), 6, Mode::kRud, {{}, AtomicType::kInt32}),
            ReturnCode{0x11});
  EXPECT_EQ(Feed(Request(Opcode::kAtomic, 2, 4), 4, Mode::kRud, {{}, AtomicType::kInt32}),
            ReturnCode{0x12});
}

TEST_F(Hostile, NoMixOfEdgeOffsetsLengthsAndKeysLeavesARegion) {
  constexpr std::array<uint64_t, 9> kEdges = {
      0, 8, 1024, 2040, 2048, 2056, 0xfffffff8, uint64_t{1} << 63, ~uint64_t{7}};
  std::mt19937_64 random(1);
  const auto edge = [&] { return kEdges[random() % kEdges.size()]; };
  int accepted = 0;
  for (int round = 0; round < 40'000; ++round) {
    for (weft_completion done; victim.messenger.TakeCompletions({&done, 1}) == 1;) {
    }
    if (round % 16 == 0) {
      victim.messenger.Post({.verb = WEFT_RECEIVE,
                             .buffer = victim.PartOf(Victim::kReceive).data(),
                             .length = Victim::kPart});
    }
    SesRequest header = Request(static_cast<Opcode>(random() % 9), edge(), edge(), random() % 3);
    const size_t bytes = std::array<size_t, 3>{0, 8, 1024}[random() % 3];
    header.message_id = random() % 512;
    header.end_of_message = random() % 2 == 0;
    header.start_of_message = random() % 2 == 0;
    if (!header.start_of_message)
      std::tie(header.message_offset, header.payload_length) = std::pair(edge(), bytes);
    const AtomicExtension atomic{static_cast<AtomicOp>(random() % 20), AtomicType::kUint64};
    accepted +=
        Feed(header, bytes, static_cast<Mode>(random() % 4), atomic) == ReturnCode::kOk ? 1 : 0;
    ASSERT_FALSE(HasFailure()) << "round " << round;
  }
  EXPECT_GT(accepted, 1000);
}

TEST_F(Hostile, ReadDataThatNobodyAskedForLandsNowhere) {
  victim.messenger.Post({.verb = WEFT_READ,
                         .peer = ToHandle({{2}}),
                         .buffer = victim.PartOf(Victim::kReceive).data(),
                         .length = 1500});
  victim.messenger.OnTime({});
  const auto offer = [&](EndpointAddress from, uint16_t id, uint32_t offset) {
    return victim.messenger.OnReadData(
        {}, from, {.read_request_message_id = id, .message_offset = offset}, kPayload);
  };
  EXPECT_EQ(offer({{3}}, 1, 0), Drop::kBadMessage);
  EXPECT_EQ(offer({{2}}, 2, 0), Drop::kBadMessage);
  EXPECT_EQ(offer({{2}}, 1, 2048), Drop::kBadMessage);
  EXPECT_EQ(offer({{2}}, 1, 1000), Drop::kBadMessage);
  offer({{2}}, 1, 1024);  // Longer than the rest of the read.
  EXPECT_EQ(std::ranges::count(victim.PartOf(Victim::kReceive), Victim::kSecret), Victim::kPart);
}

}  // namespace
}  // namespace weft::test
