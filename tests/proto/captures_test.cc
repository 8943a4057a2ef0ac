// Header samples that xdp2's generators made (Tom Herbert, BSD-2-Clause). They are read in place
// from WEFT_CAPTURES, and have neither a payload nor a CRC.
#include <gtest/gtest.h>
#include <pcap/pcap.h>

#include <filesystem>

#include "tests/support/frames.h"

namespace weft::test {
namespace {

struct Sample {
  ParsedPds pds;
  ParsedSes ses;
  MaybeDrop drop;
};

// Numbered from 1, as in Wireshark. Empty if the file is absent.
std::vector<Sample> Read(const std::string& name) {
  const char* directory = std::getenv("WEFT_CAPTURES");
  if (directory == nullptr || !std::filesystem::exists(directory)) return {};
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  const std::unique_ptr<pcap_t, decltype(&pcap_close)> file(
      pcap_open_offline((std::filesystem::path(directory) / name).c_str(), error.data()),
      pcap_close);
  if (file == nullptr) throw std::runtime_error(error.data());
  std::vector<Sample> samples(1);
  pcap_pkthdr header{};
  while (const uint8_t* data = pcap_next(file.get(), &header)) {
    const Bytes frame(data, header.caplen);
    Envelope envelope;
    EXPECT_FALSE(ParseEnvelope(frame, frame.size(), envelope));
    EXPECT_EQ(envelope.destination_port, kUetPort);
    Sample& sample = samples.emplace_back();
    EXPECT_FALSE(ParsePds(frame.subspan(kEnvelopeBytes), sample.pds));
    sample.drop =
        ParseSes(sample.pds.next, frame.subspan(kEnvelopeBytes + sample.pds.bytes), sample.ses);
  }
  return samples;
}

const SesRequest kRead{.opcode = Opcode::kRead,
                       .delivery_complete = true,
                       .relative = true,
                       .end_of_message = true,
                       .start_of_message = true,
                       .message_id = 0x1234,
                       .ri_generation = 0x77,
                       .job_id = 0xabcdef,
                       .pid_on_fep = 0x678,
                       .resource_index = 0x9ab,
                       .initiator = 0xfedcba98,
                       .buffer_offset = 0xfedcba9876543210,
                       .match_bits = 0x1122334455667788,
                       .header_data = 0xaabbddddeeff0011,
                       .request_length = 0x99887766};
const SesResponse kResponse{.list = 3,
                            .opcode = ResponseOpcode::kResponse,
                            .return_code = ReturnCode{9},
                            .message_id = 0x1234,
                            .ri_generation = 0x99,
                            .job_id = 0x654321,
                            .modified_length = 0x09abcdef};

TEST(Captures, PdsRequests) {
  const std::vector<Sample> frames = Read("xdp2-pds-samples.pcap");
  if (frames.empty()) GTEST_SKIP() << "no captures";
  for (size_t number = 1; number <= 5; ++number) {
    PdsRequest expected{.ordered = number >= 4,
                        .retx = true,
                        .clear_psn_offset = 0x1234,
                        .psn = Psn(0x98765432),
                        .spdcid = 0x3456,
                        .target = {.dpdcid = 0x9abc}};
    if (number == 2 || number == 5) expected.target = {true, 0, true, 0x876};
    if (number == 3 || number == 5) expected.credit = {0x77, 0x887766};
    EXPECT_EQ(std::get<PdsRequest>(frames[number].pds.header), expected) << number;
    EXPECT_EQ(std::get<SesRequest>(frames[number].ses.header), kRead) << number;
  }
  EXPECT_TRUE(std::holds_alternative<PdsUud>(frames.at(12).pds.header));
  EXPECT_EQ(std::get<SesRequest>(frames[12].ses.header), kRead);
  EXPECT_EQ(std::get<PdsRudi>(frames.at(13).pds.header).pkt_id, 0x99887766);
}

TEST(Captures, PdsAnswersAndControlPackets) {
  const std::vector<Sample> frames = Read("xdp2-pds-samples.pcap");
  if (frames.empty()) GTEST_SKIP() << "no captures";
  PdsAck ack{
      true,   true,  false, AckRequest::kClear, static_cast<int16_t>(0x8642), Psn(0x2468ace0),
      0x3456, 0x789a};
  EXPECT_EQ(std::get<PdsAck>(frames.at(6).pds.header), ack);
  EXPECT_EQ(std::get<SesResponse>(frames[6].ses.header), kResponse);
  ack.ack_psn_offset = 0x2121;
  ack.cc = {0x87, 0x6789, 0x123456789abcdef0, NsccState{0x99aa, true, 0x7f, 0x887766, 0x8765}};
  EXPECT_EQ(std::get<PdsAck>(frames[7].pds.header), ack);
  EXPECT_EQ(std::get<SesResponse>(frames[7].ses.header), kResponse);
  EXPECT_EQ(frames[8].drop, Drop::kTruncatedSes) << "its ACK_CCX is 8 B shorter than published";

  const auto nack = std::get<PdsNack>(frames[9].pds.header);
  EXPECT_EQ(std::tuple(nack.code, nack.vendor_code, nack.psn, nack.payload),
            std::tuple(NackCode::kInvalidSyn, 0x87, Psn(0x99887766), 0x56789abc));
  const auto credit = std::get<PdsControl>(frames[10].pds.header);
  EXPECT_EQ(std::tuple(credit.type, credit.ordered, credit.probe_opaque, credit.psn, credit.spdcid,
                       credit.target.dpdcid),
            std::tuple(ControlType::kCreditRequest, true, 0x9876, Psn(0xcdef0123), 0xcdef, 0xfedc));
  const auto opening = std::get<PdsControl>(frames.at(11).pds.header);
  EXPECT_EQ(
      std::tuple(opening.type, opening.target.syn, opening.probe_opaque, opening.target.psn_offset),
      std::tuple(ControlType::kNegotiation, true, 0x1234, 0x876));
}

TEST(Captures, SesHeaders) {
  const std::vector<Sample> frames = Read("xdp2-ses-samples.pcap");
  if (frames.empty()) GTEST_SKIP() << "no captures";
  const auto request = [&](size_t number) {
    return std::get<SesRequest>(frames.at(number).ses.header);
  };
  const auto atomic = [&](size_t number) {
    return std::get<AtomicExtension>(frames.at(number).ses.extension);
  };
  EXPECT_EQ(request(1), kRead);
  EXPECT_EQ(std::tuple(request(2).opcode, request(2).payload_length, request(2).message_offset),
            std::tuple(Opcode::kWrite, 0x345, 0x77665544));
  EXPECT_EQ(std::pair(request(3).opcode, request(3).buffer_offset),
            std::pair(Opcode::kDeferrableSend, 0x8765432112345678));
  EXPECT_EQ(atomic(4), (AtomicExtension{AtomicOp{0x0a}, AtomicType{0x0c}, 0xc7}));
  EXPECT_EQ(std::tuple(request(5).request_length, request(5).buffer_offset, request(5).initiator,
                       request(5).match_bits),
            std::tuple(0x1234, 0x9876543298765432, 0x87654321, 0xccbbddeeff009988));
  EXPECT_EQ(atomic(6).operation, AtomicOp{0x11});
  EXPECT_EQ(LoadBe<uint64_t>(atomic(6).compare, 8), 0x2345678923456789);
  EXPECT_EQ(LoadBe<uint64_t>(atomic(6).swap, 0), 0x0123456789abcdef);
  EXPECT_EQ(std::pair(request(7).request_length, request(7).buffer_offset),
            std::pair(0x1234U, 0x9876543298765432));
  EXPECT_EQ(atomic(8), atomic(6));
  EXPECT_EQ(std::get<SesResponse>(frames[9].ses.header).opcode, ResponseOpcode::kWithData);
  const auto data = std::get<SesResponse>(frames[10].ses.header);
  EXPECT_EQ(std::tuple(data.message_id, data.read_request_message_id, data.payload_length,
                       data.modified_length, data.message_offset),
            std::tuple(0x1234, 0x1234, 0x321, 0x87654321, 0x09abcdef));
  EXPECT_EQ(frames.at(11).drop, Drop::kTruncatedSes) << "it lacks its rendezvous extension";
}

}  // namespace
}  // namespace weft::test
