#include <gtest/gtest.h>

#include "proto/arp.h"
#include "proto/fault.h"
#include "tests/support/frames.h"

namespace weft::test {
namespace {

struct Example {
  PdsHeader header;
  NextHeader next;
  std::string hex;
};

TEST(Pds, EachHeaderHasItsPublishedBytes) {
  const std::vector<Example> examples = {
      {PdsRequest{.retx = true,
                  .clear_psn_offset = -2,
                  .psn = Psn(0x98765432),
                  .spdcid = 0x3456,
                  .target = {.dpdcid = 0x9abc}},
       NextHeader::kStandardRequest, "1190 fffe 98765432 3456 9abc"},
      {PdsRequest{.ordered = true,
                  .psn = Psn(1),
                  .spdcid = 2,
                  .target = {true, 0, true, 0x876},
                  .credit = CreditTarget{0x77, 0x887766}},
       NextHeader::kStandardRequest, "7184 0000 00000001 0002 1876 77887766"},
      {PdsAck{.marked = true,
              .request = AckRequest::kClose,
              .ack_psn_offset = -36,
              .cack_psn = Psn(0x62231120),
              .spdcid = 1,
              .dpdcid = 2},
       NextHeader::kResponse, "3a24 ffdc 62231120 0001 0002"},
      {PdsAck{.answers_probe = true,
              .ack_psn_offset = 7,
              .spdcid = 1,
              .dpdcid = 2,
              .cc = AckExtension{8, -3, 0x0102030405060708,
                                 NsccState{0x99aa, true, 0x41, 0x887766, 5}}},
       NextHeader::kNone,
       "4008 0007 00000000 0001 0002 0008 fffd 0102030405060708 99aa c1 887766 0005"},
      {PdsNack{
           .retx = true, .code = NackCode::kInvalidSyn, .psn = Psn(3), .dpdcid = 4, .payload = 5},
       NextHeader::kNone, "5010 1500 00000003 0000 0004 00000005"},
      {PdsControl{.type = ControlType::kProbe,
                  .ack_requested = true,
                  .probe_opaque = 9,
                  .spdcid = 1,
                  .target = {.dpdcid = 2},
                  .payload = 0x10},
       NextHeader::kNone, "5b08 0009 00000000 0001 0002 00000010"},
      {PdsRudi{.is_response = true, .marked = true, .pkt_id = 6}, NextHeader::kResponse,
       "2a20 0000 00000006"},
      {PdsUud{}, NextHeader::kStandardRequest, "3180 0000"}};
  for (const Example& example : examples) {
    SCOPED_TRACE(example.hex);
    const Wire bytes = FromHex(example.hex);
    Wire written(64);
    written.resize(WritePds(example.header, example.next, written));
    EXPECT_EQ(written, bytes);
    ParsedPds parsed;
    ASSERT_FALSE(ParsePds(bytes, parsed));
    EXPECT_EQ(parsed.header, example.header);
    EXPECT_EQ(parsed.next, example.next);
    for (size_t size = 0; size < bytes.size(); ++size) {
      EXPECT_EQ(ParsePds(Bytes(bytes).first(size), parsed), Drop::kTruncatedPds);
    }
  }
}

TEST(Pds, UnknownTypesAreNamed) {
  ParsedPds pds;
  EXPECT_EQ(ParsePds(FromHex("7800"), pds), Drop::kUnknownPdsType);
  EXPECT_EQ(ParsePds(FromHex("5d00 0000 00000000 00000000 00000000"), pds), Drop::kUnknownPdsType);
  ParsedSes ses;
  EXPECT_EQ(ParseSes(NextHeader{7}, Wire(64), ses), Drop::kUnknownNextHeader);
}

TEST(Ses, ADefaultResponseRepeatsTheRequest) {
  Wire written(12);
  WriteSes(
      DefaultResponse(
          {.message_id = 0x1234, .ri_generation = 0x99, .job_id = 0x654321, .request_length = 8}),
      written);
  EXPECT_EQ(written, FromHex("0001 1234 99654321 00000008"));
}

TEST(Psn, OrderWraps) {
  EXPECT_EQ(Psn(0xfffffff3) + 0x10, Psn(3));
  EXPECT_LT(Psn(0xfffffff3), Psn(3));
  EXPECT_EQ(Psn(0xfffffff3) - Psn(3), -16);
}

TEST(Chunk, UsesThePublishedIncInfo) {
  const ChunkHeader chunk{
      .job_id = 1,
      .cid = 0x12345,
      .child = 3,
      .token = 0xfffffffe,
      .signature = {Collective::kAllReduce, 7, DataType::kBfloat16, ReduceOp::kSum, 0, kMaxCount}};
  const SesRequest request = ToRequest(chunk, 16);
  EXPECT_EQ(request.match_bits, 0x0001123450071002);
  EXPECT_EQ(request.buffer_offset, 0xfffffffe00000000);
  const Parsed<ChunkHeader> parsed = ParseChunk(request, 16);
  ASSERT_TRUE(parsed);
  EXPECT_EQ(parsed->signature, chunk.signature);
  EXPECT_EQ(parsed->NumberNear(0x300000001), 0x2fffffffe);
  EXPECT_EQ(ParseChunk(request, 15).drop(), Drop::kBadChunk);
}

TEST(Fault, SurvivesTheWireAndRefusesNonsense) {
  Fault fault{.kind = Fault::Kind::kDeadline, .usual_rank = 4, .usual = {.count = 9}};
  Wire wire(Fault::kBytes);
  WriteFault(fault, wire);
  EXPECT_FALSE(ParseFault(wire)) << "it names nobody";
  for (const size_t rank : {1, 7, 8, 9, 255}) fault.ranks[rank] = true;
  WriteFault(fault, wire);
  EXPECT_EQ(*ParseFault(wire), fault);
  EXPECT_EQ(DescribeRanks(fault.ranks), "ranks 1, 7-9, 255");
  EXPECT_FALSE(ParseFault(Bytes(wire).subspan(1)));
}

TEST(Arp, AnswersARequest) {
  const Wire request = FromHex(
      "ffffffffffff 020000000002 0806 0001 0800 06 04 0001 020000000002 c6120002 000000000000 "
      "c6120001");
  const Parsed<Arp> arp = ParseArp(request);
  ASSERT_TRUE(arp);
  Wire reply(kArpFrameBytes);
  WriteArpReply(*arp, {2, 0, 0, 0, 0, 1}, reply);
  EXPECT_EQ(reply, FromHex("020000000002 020000000001 0806 0001 0800 06 04 0002 020000000001 "
                           "c6120001 020000000002 c6120002"));
  for (size_t size = 0; size < request.size(); ++size)
    EXPECT_FALSE(ParseArp(Bytes(request).first(size)));
}

}  // namespace
}  // namespace weft::test
