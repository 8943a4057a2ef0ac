// Short stories about messages, between two endpoints in virtual time.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "tests/simulation/message_node.h"

namespace weft::test {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr EndpointAddress kA{{0x0a000001}, kUetPort + 3};
constexpr EndpointAddress kB{{0x0a000002}, kUetPort + 31};
constexpr uint32_t kAllRights = WEFT_READABLE | WEFT_WRITABLE;

Wire Counting(size_t bytes) {
  Wire wire(bytes);
  for (size_t i = 0; i < bytes; ++i) wire[i] = i % 251;
  return wire;
}

class Messages : public testing::Test {
 protected:
  Messages() {
    network.tap = [this](const Wire& wire) {
      sent.push_back(wire);
      return !(drop && drop(wire));
    };
  }

  void Post(MessageNode& node, weft_request request, Wire& buffer) {
    request.buffer = buffer.data();
    request.length = buffer.size();
    if (!IsReceive(request.verb)) request.peer = ToHandle(&node == &b ? kA : kB);
    node.Post(request);
  }

  weft_completion Await(MessageNode& node) {
    EXPECT_TRUE(network.RunUntil([&] { return !node.completions.empty(); }));
    const weft_completion done = node.completions.at(0);
    node.completions.erase(node.completions.begin());
    return done;
  }

  weft_completion Do(const weft_request& request, Wire& buffer) {
    Post(a, request, buffer);
    return Await(a);
  }

  template <typename Header>
  std::vector<Header> Sent() {
    std::vector<Header> headers;
    for (const Wire& wire : sent) {
      Inbound inbound;
      if (Unseal(wire, {}, inbound)) continue;
      if constexpr (std::is_same_v<Header, SesRequest> || std::is_same_v<Header, SesResponse>) {
        if (const auto* header = std::get_if<Header>(&inbound.ses.header))
          headers.push_back(*header);
      } else if (const auto* header = std::get_if<Header>(&inbound.pds.header)) {
        headers.push_back(*header);
      }
    }
    return headers;
  }

  // The target's value after the operation, and the one fetched.
  template <typename T>
  std::pair<T, T> Atomic(weft_atomic op, weft_datatype type, T target, T operand, T compare = 0) {
    const uint64_t own_key =
        b.messenger().Register({reinterpret_cast<uint8_t*>(&target), sizeof target}, kAllRights);
    T fetched{};
    a.Post({.verb = WEFT_FETCH_ATOMIC,
            .peer = b.address(),
            .buffer = &operand,
            .length = sizeof(T),
            .key = own_key,
            .atomic = op,
            .type = type,
            .compare = &compare,
            .result = &fetched});
    EXPECT_EQ(Await(a).result, WEFT_OK);
    EXPECT_TRUE(b.messenger().Deregister(own_key).ok());
    return {target, fetched};
  }

  Network network{3, {}};
  MessageNode a{network, kA};
  MessageNode b{network, kB};
  std::vector<Wire> sent;
  std::function<bool(const Wire&)> drop;
  Wire region = Wire(5000);
  uint64_t key = b.messenger().Register(region, kAllRights | WEFT_IDEMPOTENT);
};

TEST_F(Messages, AWriteIsOneMessageWithTheFullAddressInEveryPacket) {
  Wire data = Counting(2500);
  EXPECT_EQ(
      Do({.verb = WEFT_WRITE, .flags = WEFT_IMMEDIATE, .key = key, .offset = 10, .immediate = 99},
         data)
          .length,
      2500);
  EXPECT_EQ(Wire(region.begin() + 10, region.begin() + 2510), data);
  const weft_completion notice = Await(b);
  EXPECT_EQ(std::tuple(notice.verb, notice.immediate, notice.length, notice.peer),
            std::tuple(WEFT_REMOTE_WRITE, 99, 2500, a.address()));
  std::vector<std::tuple<bool, bool, uint32_t>> places;
  for (const SesRequest& request : Sent<SesRequest>()) {
    EXPECT_EQ(std::tuple(request.match_bits, request.buffer_offset, request.request_length,
                         request.job_id),
              std::tuple(key, 10, 2500, kJob));
    places.emplace_back(request.start_of_message, request.end_of_message, request.message_offset);
  }
  EXPECT_THAT(places, ElementsAre(std::tuple(true, false, 0), std::tuple(false, false, 1024),
                                  std::tuple(false, true, 2048)));
}

TEST_F(Messages, ReadDataComesBackOnTheSamePdcOrInTheAck) {
  std::ranges::copy(Counting(5000), region.begin());
  Wire data(2048);
  Do({.verb = WEFT_READ, .key = key}, data);
  EXPECT_EQ(data, Counting(2048));
  const auto requests = Sent<PdsRequest>();
  ASSERT_EQ(requests.size(), 4);
  EXPECT_EQ(requests[2].target, PdcTarget{.dpdcid = requests[0].spdcid});
  EXPECT_EQ(requests[2].psn, requests[0].psn) << "the return direction starts at the same PSN";
  EXPECT_EQ(b.station().endpoint().pdcs_in_use(), 1);

  Wire little(16);
  Do({.verb = WEFT_READ, .key = key}, little);
  EXPECT_EQ(little, Counting(16));
  EXPECT_EQ(Sent<PdsRequest>().size(), 5);
}

TEST_F(Messages, AGuaranteedResponseIsKeptUntilClearedAndNeverMadeAgain) {
  EXPECT_EQ(Atomic<int32_t>(WEFT_ATOMIC_SUM, WEFT_INT32, 1, 1).first, 2);
  int dropped = 0;
  drop = [&](const Wire& wire) { return HeaderIn<PdsAck>(wire) && dropped++ < 12; };
  sent.clear();
  EXPECT_EQ(Atomic<int32_t>(WEFT_ATOMIC_SUM, WEFT_INT32, 40, 2), std::pair(42, 40));
  EXPECT_GT(Sent<PdsRequest>().size(), 1) << "it was sent again";
  const PdsAck ack = Sent<PdsAck>().back();
  EXPECT_EQ(ack.request, AckRequest::kClear);
  EXPECT_EQ(ack.ack_psn_offset, 1) << "the cumulative ACK stops below it";
  network.RunFor(seconds(1));
  EXPECT_EQ(Sent<PdsControl>().back().type, ControlType::kClearCommand);
}

TEST_F(Messages, ASackIsNotTakenForTheResponse) {
  Wire data(8);
  Do({.verb = WEFT_NO_OP}, data);
  bool dropped = false;
  drop = [&](const Wire& wire) { return HeaderIn<PdsAck>(wire) && !std::exchange(dropped, true); };
  Post(a, {.verb = WEFT_WRITE, .key = key + 1}, data);
  Post(a, {.verb = WEFT_WRITE, .key = key}, data);
  EXPECT_EQ(Await(a).result, WEFT_OK);
  EXPECT_EQ(Await(a).result, WEFT_ERR_REFUSED);
  EXPECT_EQ(Sent<PdsControl>().at(0).type, ControlType::kAckRequest);
}

TEST_F(Messages, EachAtomicOperationHasItsDefinedResult) {
  const std::vector<std::pair<weft_atomic, int>> results = {
      {WEFT_ATOMIC_MIN, 10},      {WEFT_ATOMIC_MAX, 12},      {WEFT_ATOMIC_SUM, 22},
      {WEFT_ATOMIC_DIFF, 2},      {WEFT_ATOMIC_PROD, 120},    {WEFT_ATOMIC_LOR, 1},
      {WEFT_ATOMIC_LAND, 1},      {WEFT_ATOMIC_BOR, 14},      {WEFT_ATOMIC_BAND, 8},
      {WEFT_ATOMIC_LXOR, 0},      {WEFT_ATOMIC_BXOR, 6},      {WEFT_ATOMIC_READ, 12},
      {WEFT_ATOMIC_WRITE, 10},    {WEFT_ATOMIC_CSWAP, 12},    {WEFT_ATOMIC_CSWAP_NE, 10},
      {WEFT_ATOMIC_CSWAP_LE, 10}, {WEFT_ATOMIC_CSWAP_LT, 10}, {WEFT_ATOMIC_CSWAP_GE, 12},
      {WEFT_ATOMIC_CSWAP_GT, 12}, {WEFT_ATOMIC_MSWAP, 14}};
  for (const auto& [op, result] : results) {
    SCOPED_TRACE(op);
    EXPECT_EQ(Atomic<uint8_t>(op, WEFT_UINT8, 12, 10, 5),
              (std::pair<uint8_t, uint8_t>(result, 12)));
    EXPECT_EQ(Atomic<int64_t>(op, WEFT_INT64, 12, 10, 5),
              (std::pair<int64_t, int64_t>(result, 12)));
  }
  EXPECT_EQ(Atomic<uint32_t>(WEFT_ATOMIC_CSWAP, WEFT_UINT32, 0x01020304, 9, 0x01020304).first, 9);
  EXPECT_EQ(Atomic<int16_t>(WEFT_ATOMIC_MIN, WEFT_INT16, 5, -300).first, -300);
  EXPECT_EQ(Atomic<uint16_t>(WEFT_ATOMIC_PROD, WEFT_UINT16, 65535, 65535).first, 1);
  EXPECT_EQ(Atomic<int8_t>(WEFT_ATOMIC_SUM, WEFT_INT8, 127, 1).first, -128);
  EXPECT_EQ(Atomic<int32_t>(WEFT_ATOMIC_SUM, WEFT_INT32, INT32_MAX, 1).first, INT32_MIN);
  EXPECT_EQ(Atomic<float>(WEFT_ATOMIC_SUM, WEFT_FLOAT32, 1.5, 0.25), std::pair(1.75F, 1.5F));
  EXPECT_EQ(Atomic<double>(WEFT_ATOMIC_CSWAP_GT, WEFT_FLOAT64, -1, 7, 0).first, 7);
}

TEST_F(Messages, AtomicOperandsAreBigEndianAndMayFillManyPackets) {
  std::vector<uint32_t> operands(1000, 0x01020304);
  a.Post({.verb = WEFT_ATOMIC,
          .peer = b.address(),
          .buffer = operands.data(),
          .length = 4000,
          .key = key,
          .atomic = WEFT_ATOMIC_SUM,
          .type = WEFT_UINT32});
  EXPECT_EQ(Await(a).result, WEFT_OK);
  EXPECT_EQ(Wire(&sent[0][kPayloadOffset], &sent[0][kPayloadOffset + 8]),
            FromHex("02050000 01020304"));
  EXPECT_EQ(std::memcmp(region.data(), operands.data(), 4000), 0);
  EXPECT_EQ(region[4000], 0);
}

TEST_F(Messages, WildcardTagsFollowTheOrderOfPosting) {
  std::array<Wire, 3> boxes = {Wire(1), Wire(1), Wire(1)};
  Post(b, {.verb = WEFT_TAGGED_RECEIVE, .tag = 0x20, .ignore = 0x0f}, boxes[0]);
  Post(b, {.verb = WEFT_TAGGED_RECEIVE, .peer = ToHandle({{9}}), .ignore = ~uint64_t{0}}, boxes[1]);
  Post(b, {.verb = WEFT_TAGGED_RECEIVE, .ignore = ~uint64_t{0}}, boxes[2]);
  for (const uint8_t tag : {0x31, 0x2c, 0x2d}) {
    Wire data = {tag};
    Do({.verb = WEFT_TAGGED_SEND, .mode = WEFT_ROD, .tag = tag}, data);
  }
  EXPECT_THAT(boxes, ElementsAre(Wire{0x2c}, Wire{0}, Wire{0x31}));
  EXPECT_EQ(b.completions.size(), 2);
  EXPECT_EQ(Sent<SesResponse>().back().list, kOverflowList);
}

TEST_F(Messages, UnexpectedSendsOfSeveralPacketsCompleteManyToARoundTrip) {
  network.faults.delay = milliseconds(5);
  Wire data = Counting(3000);
  for (int i = 0; i < 200; ++i) Post(a, {.verb = WEFT_SEND}, data);
  network.RunFor(milliseconds(100));
  EXPECT_EQ(a.completions.size(), 200);
}

TEST_F(Messages, LostResponsesAreAskedForTogether) {
  network.faults.delay = milliseconds(5);
  drop = [&, seen = 0](const Wire& wire) mutable {
    Inbound inbound;
    return !Unseal(wire, {}, inbound) && inbound.envelope.source == kB.ip && ++seen < 200 &&
           seen % 5 == 0;
  };
  Wire data(8);
  for (int i = 0; i < 200; ++i) Post(a, {.verb = WEFT_SEND}, data);
  network.RunFor(milliseconds(150));
  EXPECT_EQ(a.completions.size(), 200) << "39 were lost, and this is 15 round trips";
}

TEST_F(Messages, ATargetThatIsClosingSaysSo) {
  b.messenger().Close(network.now());
  Wire data(10);
  EXPECT_EQ(Do({.verb = WEFT_WRITE, .key = key}, data).result, WEFT_ERR_RANK_LOST);
  EXPECT_EQ(Do({.verb = WEFT_SEND}, data).result, WEFT_ERR_RANK_LOST);
}

TEST_F(Messages, ALongSendWaitsAtItsSenderUntilTheTargetIsReadyToRestart) {
  Wire data = Counting(3'000'000);
  Post(a, {.verb = WEFT_SEND}, data);
  network.RunFor(seconds(5));
  EXPECT_TRUE(a.completions.empty());
  EXPECT_LT(Sent<SesRequest>().size(), 1100) << "no more than a window went out";
  EXPECT_TRUE(Sent<SesRequest>().back().end_of_message);
  sent.clear();

  Wire box(data.size());
  Post(b, {.verb = WEFT_RECEIVE}, box);
  EXPECT_EQ(Await(a).length, data.size());
  EXPECT_EQ(box, data);
  const auto requests = Sent<SesRequest>();
  EXPECT_EQ(std::pair(requests[0].opcode, requests[0].request_length),
            std::pair(Opcode::kReadyToRestart, 3'000'000U));
  EXPECT_EQ(requests[1].buffer_offset, requests[0].match_bits) << "both tokens";
}

TEST_F(Messages, AShortReceiveTakesTheStartAndSaysSo) {
  for (const uint32_t flags : {0U, uint32_t{WEFT_DEFERRABLE}}) {
    for (const bool early : {false, true}) {
      for (const size_t room : {0, 1500}) {
        Wire data = Counting(4000);
        Wire box(room);
        Post(a, {.verb = WEFT_SEND, .flags = flags}, data);
        if (early) network.RunFor(milliseconds(1));
        Post(b, {.verb = WEFT_RECEIVE}, box);
        const weft_completion done = Await(b);
        EXPECT_EQ(std::pair(done.result, done.length), std::pair(WEFT_ERR_TRUNCATED, room));
        EXPECT_EQ(box, Counting(room));
        EXPECT_EQ(Await(a).result, WEFT_OK);
      }
    }
  }
}

TEST_F(Messages, SendsPastTheRoomForUnexpectedOnesWaitAndLoseNothing) {
  constexpr uint64_t kSends = 300;  // Of 64 KiB, against room for 16 MiB.
  for (const weft_mode mode : {WEFT_RUD, WEFT_ROD}) {
    Wire data = Counting(65536);
    Wire box(data.size());
    for (uint64_t i = 0; i < kSends; ++i)
      Post(a, {.verb = WEFT_SEND, .mode = mode, .flags = WEFT_IMMEDIATE, .immediate = i}, data);
    network.RunFor(milliseconds(10));
    EXPECT_EQ(a.completions.size(), 256);
    std::vector<uint64_t> order;
    for (uint64_t i = 0; i < kSends; ++i) {
      Post(b, {.verb = WEFT_RECEIVE}, box);
      order.push_back(Await(b).immediate);
      ASSERT_EQ(box, data);
    }
    if (mode == WEFT_RUD) std::ranges::sort(order);
    for (uint64_t i = 0; i < kSends; ++i)
      ASSERT_EQ(std::pair(order[i], Await(a).result), std::pair(i, WEFT_OK));
    sent.clear();
  }
}

TEST_F(Messages, NoticesThatNobodyPollsHoldBackTheirWrites) {
  b.polls = false;
  Wire data(1);
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < 3000; ++i)
      Post(a, {.verb = WEFT_WRITE, .flags = WEFT_IMMEDIATE, .key = key}, data);
    network.RunFor(milliseconds(5));
  }
  EXPECT_THAT(a.completions.size(), testing::AllOf(testing::Gt(3000), testing::Le(4096)));
  b.polls = true;
  EXPECT_TRUE(network.RunUntil([&] { return b.completions.size() == 6000; }));
}

TEST_F(Messages, RodGoesBackOnceForOneLossAndKeepsToOnePath) {
  Wire data = Counting(5000);
  Do({.verb = WEFT_NO_OP, .mode = WEFT_ROD}, data);
  int requests = 0;
  drop = [&](const Wire& wire) { return HeaderIn<PdsRequest>(wire) && ++requests == 2; };
  Do({.verb = WEFT_WRITE, .mode = WEFT_ROD, .key = key}, data);
  EXPECT_EQ(region, data);
  EXPECT_EQ(a.station().Stats().sender.retransmissions, 4);
  const PdsNack nack = Sent<PdsNack>().at(0);
  EXPECT_EQ(std::pair(nack.code, Psn(nack.payload)),
            std::pair(NackCode::kRodOutOfOrder, Sent<PdsRequest>()[2].psn));
  std::set<uint16_t> entropy;
  for (const Wire& wire : sent) {
    if (HeaderIn<PdsRequest>(wire)) entropy.insert(LoadBe<uint16_t>(wire, kUdpOffset));
  }
  EXPECT_EQ(entropy.size(), 1);
}

TEST_F(Messages, RudiIsAnsweredPacketByPacketAndLeavesNoStateAtItsTarget) {
  Wire data = Counting(3000);
  bool dropped = false;
  drop = [&](const Wire& wire) {
    return HeaderIn<PdsRudi>(wire)->is_response && !std::exchange(dropped, true);
  };
  EXPECT_EQ(Do({.verb = WEFT_WRITE, .mode = WEFT_RUDI, .key = key}, data).result, WEFT_OK);
  const auto packets = Sent<PdsRudi>();
  ASSERT_EQ(packets.size(), 8);
  EXPECT_EQ(packets[6], (PdsRudi{.retx = true, .pkt_id = packets[0].pkt_id}));
  EXPECT_EQ(b.station().endpoint().pdcs_in_use(), 0);
}

TEST_F(Messages, ADatagramIsSentOnceAndDeliveredAtMostOnce) {
  Wire data = Counting(100);
  std::array<Wire, 2> boxes = {Wire(100), Wire(100)};
  for (Wire& box : boxes) Post(b, {.verb = WEFT_RECEIVE}, box);
  network.faults.loss = 1;
  EXPECT_EQ(Do({.verb = WEFT_SEND, .mode = WEFT_UUD}, data).result, WEFT_OK);
  network.faults = {.duplication = 1};
  Do({.verb = WEFT_SEND, .mode = WEFT_UUD}, data);
  network.RunFor(seconds(10));
  EXPECT_EQ(sent.size(), 2);
  ASSERT_EQ(b.completions.size(), 1);
  EXPECT_EQ(b.completions[0].peer, a.address());
}

TEST_F(Messages, ARegionThatGoesInTheMiddleOfAReadIsNotTouchedAgain) {
  for (const weft_mode mode : {WEFT_RUD, WEFT_ROD, WEFT_RUDI}) {
    auto memory = std::make_unique<Wire>(100'000);
    const uint64_t doomed = b.messenger().Register(*memory, WEFT_READABLE | WEFT_IDEMPOTENT);
    Wire data(memory->size());
    sent.clear();
    drop = [](const Wire& wire) { return wire.size() > 1024; };
    Post(a, {.verb = WEFT_READ, .mode = mode, .key = doomed}, data);
    network.RunFor(milliseconds(1));
    ASSERT_TRUE(b.messenger().Deregister(doomed).ok());
    memory.reset();
    drop = nullptr;
    sent.clear();
    EXPECT_THAT(Await(a).error, HasSubstr("no region with that key"));
    for (const Wire& wire : sent) EXPECT_LT(wire.size(), 200);
  }
}

TEST_F(Messages, SilenceFailsBothEndsAtTheDeadlineAndNotBefore) {
  Wire data(50'000);
  Wire box(data.size());
  int packets = 0;
  drop = [&](const Wire& /*wire*/) { return ++packets > 3; };
  Post(b, {.verb = WEFT_RECEIVE}, box);
  const Time start = network.now();
  EXPECT_THAT(Do({.verb = WEFT_SEND}, data).error,
              HasSubstr("deadline of 10m passed with no progress from 10.0.0.2:4824"));
  EXPECT_GE(network.now() - start, std::chrono::minutes(10));
  EXPECT_EQ(Await(b).result, WEFT_ERR_DEADLINE);
  EXPECT_LE(network.now() - start, std::chrono::minutes(12));

  drop = nullptr;
  Post(b, {.verb = WEFT_RECEIVE}, box);
  EXPECT_EQ(Do({.verb = WEFT_SEND}, data).result, WEFT_OK) << "on a new PDC";
}

TEST_F(Messages, APeerThatHasGoneFailsWhatWaitsForItButItsMessagesStay) {
  Wire data = Counting(10);
  Wire box(10);
  Do({.verb = WEFT_TAGGED_SEND, .tag = 1}, data);
  Post(b, {.verb = WEFT_TAGGED_RECEIVE, .peer = a.address(), .tag = 2}, box);
  b.messenger().OnGone(a.address(), WEFT_ERR_RANK_LOST, "rank 0 died");
  EXPECT_STREQ(Await(b).error, "rank 0 died");
  Post(b, {.verb = WEFT_TAGGED_RECEIVE, .peer = a.address(), .tag = 1}, box);
  EXPECT_EQ(Await(b).result, WEFT_OK);
  Post(b, {.verb = WEFT_SEND}, data);
  EXPECT_EQ(Await(b).result, WEFT_ERR_RANK_LOST);
}

TEST_F(Messages, AnotherJobNeedsBothEndsToAllowIt) {
  MessageNode stranger(network, {{0x0a000003}}, {{kJob + 1, 1024}});
  const uint64_t open_key = b.messenger().Register(region, kAllRights | WEFT_ANY_JOB);
  Wire data(8);
  const auto error_of = [&](const weft_request& request) {
    Post(stranger, request, data);
    const char* error = Await(stranger).error;
    return std::string(error != nullptr ? error : "");
  };
  EXPECT_THAT(error_of({.verb = WEFT_WRITE, .key = open_key}), HasSubstr("another job"));
  EXPECT_THAT(error_of({.verb = WEFT_WRITE, .flags = WEFT_OTHER_JOB, .key = key}),
              HasSubstr("does not admit"));
  EXPECT_THAT(error_of({.verb = WEFT_SEND, .flags = WEFT_OTHER_JOB}), HasSubstr("does not admit"));
  EXPECT_EQ(error_of({.verb = WEFT_WRITE, .flags = WEFT_OTHER_JOB, .key = open_key}), "");
}

TEST(Requests, ABadOneIsNamedBeforeAnythingIsSent) {
  uint64_t word = 0;
  const auto complaint = [&](weft_request request) {
    if (request.peer == 0) request.peer = ToHandle(kB);
    if (request.length != 9) request.buffer = &word;
    return std::string(CheckRequest(request, 1024).message());
  };
  EXPECT_THAT(complaint({.verb = WEFT_REMOTE_WRITE}), HasSubstr("cannot be posted"));
  EXPECT_THAT(complaint({.verb = WEFT_READ, .flags = WEFT_IMMEDIATE}), HasSubstr("flags 0x1"));
  EXPECT_THAT(complaint({.peer = 5}), HasSubstr("not the address"));
  EXPECT_THAT(complaint({.length = size_t{1} << 32}), HasSubstr("4 GiB"));
  EXPECT_THAT(complaint({.length = 9}), HasSubstr("NULL"));
  EXPECT_THAT(complaint({.mode = WEFT_UUD, .length = 1025}), HasSubstr("at most 1024"));
  EXPECT_THAT(complaint({.verb = WEFT_WRITE, .mode = WEFT_UUD}), HasSubstr("only WEFT_SEND"));
  EXPECT_THAT(complaint({.mode = WEFT_RUDI}), HasSubstr("RUDI carries only"));
  EXPECT_THAT(complaint({.verb = WEFT_READ, .mode = WEFT_RUDI, .key = 1}),
              HasSubstr("WEFT_IDEMPOTENT"));
  EXPECT_THAT(complaint({.verb = WEFT_ATOMIC, .length = 6, .type = WEFT_INT32}),
              HasSubstr("whole elements"));
  EXPECT_THAT(complaint({.verb = WEFT_ATOMIC, .atomic = WEFT_ATOMIC_BOR, .type = WEFT_FLOAT32}),
              HasSubstr("no atomic"));
  EXPECT_THAT(complaint({.verb = WEFT_FETCH_ATOMIC, .length = 1}), HasSubstr("result is NULL"));
}

}  // namespace
}  // namespace weft::test
