#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <deque>
#include <mutex>
#include <thread>

#include "tools/bench/statistics.h"
#include "tools/bench/transport/contents.h"
#include "tools/bench/transport/figures.h"
#include "tools/bench/transport/ledger.h"
#include "tools/bench/transport/plan.h"
#include "tools/bench/transport/rank.h"
#include "tools/bench/transport/window.h"

namespace weft::bench::transport {
namespace {

using namespace std::chrono_literals;
using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(TransportFlows, PatternsJoinDistantRanksAndListNoFlowTwice) {
  EXPECT_THAT((Traffic{Pattern::kPair, 8, true}.Flows()), ElementsAre(Flow{0, 7}, Flow{7, 0}));
  EXPECT_THAT((Traffic{Pattern::kIncast, 3}.Flows()), ElementsAre(Flow{1, 0}, Flow{2, 0}));
  EXPECT_THAT((Traffic{Pattern::kPermutation, 4, true}.Flows()),
              ElementsAre(Flow{0, 2}, Flow{1, 3}, Flow{2, 0}, Flow{3, 1}));
  EXPECT_EQ((Traffic{Pattern::kPermutation, 5, true}.Flows().size()), 10);
}

TEST(TransportContents, AnyWrongByteShows) {
  for (const size_t bytes : {1, 2, 7, 8, 9, 64, 65, 203}) {
    const Contents contents({.bytes = bytes, .slots = 4, .stamp_every_bytes = 64}, {1, 0});
    std::vector<uint8_t> message(bytes);
    contents.Fill(2, message);
    contents.Stamp(6, message);
    ASSERT_TRUE(contents.IsRight(6, message)) << bytes;
    EXPECT_EQ(contents.SequenceOf(message), 6);
    EXPECT_FALSE(contents.StampsAreRight(2, message));
    for (size_t i = 0; i < bytes; ++i) {
      message[i] ^= 0x10;
      EXPECT_FALSE(contents.IsRight(6, message)) << i << " of " << bytes;
      const bool in_stamp = i % 64 < 8 || i / 8 == (bytes - 1) / 8;
      EXPECT_EQ(contents.StampsAreRight(6, message), !in_stamp) << i << " of " << bytes;
      message[i] ^= 0x10;
    }
  }
}

TEST(TransportContents, AnotherFlowOrTrialSendsOtherBytes) {
  std::vector<uint8_t> message(32);
  Contents({.bytes = 32}, {1, 0}).Fill(0, message);
  EXPECT_FALSE(Contents({.bytes = 32}, {2, 0}).StampsAreRight(0, message));
  EXPECT_FALSE(Contents({.bytes = 32, .salt = 1}, {1, 0}).StampsAreRight(0, message));
}

uint64_t WrongOfThree(Mode mode, const std::vector<uint64_t>& arrivals) {
  Ledger ledger(mode);
  for (const uint64_t sequence : arrivals) ledger.Record(sequence);
  return ledger.CountWrong(3);
}

TEST(TransportLedger, EachModeIsHeldToItsOwnPromise) {
  EXPECT_EQ(WrongOfThree(Mode::kRud, {2, 0, 1}), 0);
  EXPECT_EQ(WrongOfThree(Mode::kRud, {0, 1, 1}), 2);
  EXPECT_EQ(WrongOfThree(Mode::kRod, {0, 1, 2}), 0);
  EXPECT_GT(WrongOfThree(Mode::kRod, {0, 2, 1}), 0);
  EXPECT_EQ(WrongOfThree(Mode::kUud, {2}), 0);
  EXPECT_EQ(WrongOfThree(Mode::kUud, {2, 2}), 1);
  EXPECT_EQ(WrongOfThree(Mode::kUud, {3}), 1);
  EXPECT_EQ(WrongOfThree(Mode::kUud, {4096}), 1);
}

TEST(TransportLedger, OneByteOfSequenceIsEnough) {
  Ledger ledger(Mode::kRod, 0xff);
  for (uint64_t sequence = 0; sequence < 1000; ++sequence) ledger.Record(sequence & 0xff);
  EXPECT_EQ(ledger.CountWrong(1000), 0);
  EXPECT_EQ(ledger.CountWrong(1001), 1);
}

TEST(TransportWindow, AMessageAcrossTheCloseCountsByItsTimeInside) {
  const Time open{};
  Meter meter(open);
  meter.Record(open + 400ms, 1, open + 1s);
  meter.Record(open + 800ms, 2, open + 1s);
  meter.Record(open + 1600ms, 3, open + 1s);
  meter.Record(open + 1700ms, 9, open + 1s);
  EXPECT_DOUBLE_EQ(meter.messages(), 2.25);
}

class RivalFlows : public testing::Test {
 protected:
  RivalFlows() { notes.Reset(); }

  const Time open{};
  const Trial trial{.duration = 1s, .least_messages = 4};
  Board::WindowNotes notes;
  Window window{trial, 2, notes, open};
  Meter fast{open};
  Meter slow{open};
};

TEST_F(RivalFlows, RunUntilTheSlowestHasEnoughAndIsPastTheClose) {
  window.Record(fast, open + 2s, 100);
  EXPECT_EQ(window.close(), kNever);
  window.Record(slow, open + 3s, 4);
  EXPECT_EQ(window.close(), open + 3s);
  window.Record(fast, open + 4s, 200);
  EXPECT_TRUE(window.KeepPosting(open + 4s));
  window.Record(slow, open + 5s, 5);
  EXPECT_FALSE(window.KeepPosting(open + 5s));
  EXPECT_DOUBLE_EQ(fast.messages(), 150);
  EXPECT_DOUBLE_EQ(slow.messages(), 4);
}

TEST_F(RivalFlows, DoNotWaitForEverForOneThatIsStarved) {
  window.Record(fast, open + 2s, 100);
  EXPECT_TRUE(window.KeepPosting(open + 12s));
  EXPECT_EQ(window.close(), open + 12s);
  EXPECT_FALSE(window.KeepPosting(open + 23s));
}

TEST(TransportFigures, FlowsShareOneWindowAndRoundsGiveMedians) {
  const Trial trial{.phase = Phase::kStream, .bytes = 125'000, .traffic = {Pattern::kIncast, 3}};
  Figures figures;
  for (const Duration window : {1s, 4s, 2s}) {
    std::vector<RankResult> ranks(3);
    ranks[1].totals = {.wrong = 1, .window = window, .messages = {6000}};
    ranks[2].totals = {.window = window / 2, .messages = {0, 2000}};
    figures.AddTimed(trial, ranks);
  }
  const Bandwidth median = *figures.MedianBandwidth();
  EXPECT_THAT(median.flow_gbps, ElementsAre(DoubleEq(3), DoubleEq(1)));
  EXPECT_DOUBLE_EQ(median.mpps, 0.004);
  EXPECT_DOUBLE_EQ(median.jain_index, 0.8);
  EXPECT_EQ(figures.wrong, 3);
  EXPECT_FALSE(figures.MedianLatency());
  EXPECT_DOUBLE_EQ(JainIndex(std::vector<double>{5, 0, 0, 0}), 0.25);
}

TEST(TransportPlan, AllSkipsWhatNamingRefuses) {
  const std::vector<Mode> all = {Mode::kRud, Mode::kRod, Mode::kRudi, Mode::kUud};
  EXPECT_EQ(PlanCases({.modes = all, .ops = {Op::kRead}}, 1024)->size(), 3);
  EXPECT_EQ(PlanCases({.modes = {Mode::kUud}, .sizes = {512, 1024, 2048}}, 1024)->size(), 2);
  EXPECT_THAT(
      std::string(PlanCases({.modes = {Mode::kUud}, .ops = {Op::kRead}}, 1024).status().message()),
      HasSubstr("use --op send"));
}

TEST(TransportPlan, DepthFallsWithSizeAndFanIn) {
  const auto depth = [](uint64_t bytes, int ranks) {
    return PlanCases({.sizes = {bytes}, .traffic = {Pattern::kIncast, ranks}}, 8192)
        ->at(0)
        .stream->slots;
  };
  EXPECT_THAT((std::array{depth(8, 2), depth(1 << 20, 2), depth(1 << 20, 9), depth(8, 256)}),
              ElementsAre(128, 8, 2, 8));
}

enum class Fault { kNone, kDrop, kRepeat, kLastByte };

// Two ranks in one process. Rank 0's last request of kMessages meets the fault.
struct FaultyFabric {
  static constexpr uint64_t kMessages = 10;

  struct Rank final : Library {
    int rank() const override { return number; }
    std::string description() const override { return "faulty"; }
    uint64_t Register(MutableBytes memory) override {
      region = memory;
      return 1;
    }
    void Deregister() override {}

    bool Post(const Request& request) override {
      const std::lock_guard lock(fabric->mutex);
      Rank& peer = fabric->ranks[request.peer];
      if (IsSend(request.op) && peer.receives.size() < (request.buffer.empty() ? 1 : 2))
        return false;
      const Fault met = number == 0 && ++requests == kMessages ? fabric->fault : Fault::kNone;
      if (met == Fault::kRepeat) peer.Take(request, number);
      if (met != Fault::kDrop) {
        const MutableBytes placed = peer.Take(request, number);
        if (met == Fault::kLastByte) placed.back() ^= 1;
      }
      ready.push_back({Completion::Kind::kRequest, request.context});
      return true;
    }

    // Returns where the data went.
    MutableBytes Take(const Request& request, int sender) {
      const size_t bytes = request.buffer.size();
      MutableBytes place;
      if (IsSend(request.op)) {
        place = receives.front().first.first(bytes);
        ready.push_back({Completion::Kind::kReceive, receives.front().second, sender, bytes});
        receives.pop_front();
      } else {
        place = region.subspan(request.offset, bytes);
      }
      if (request.op == Op::kRead) {
        std::copy(place.begin(), place.end(), request.buffer.begin());
        return request.buffer;
      }
      if (IsAtomic(request.op)) return Apply(request, place);
      std::copy(request.buffer.begin(), request.buffer.end(), place.begin());
      if (request.op == Op::kWriteImmediate)
        ready.push_back({.kind = Completion::Kind::kRemoteWrite, .immediate = request.immediate});
      return place;
    }

    static MutableBytes Apply(const Request& request, MutableBytes place) {
      uint64_t value = 0;
      std::memcpy(&value, request.buffer.data(), 8);
      std::memcpy(request.fetched, place.data(), 8);
      if (request.op != Op::kCompareSwap) value += *request.fetched;
      if (request.op != Op::kCompareSwap || *request.fetched == *request.compare)
        std::memcpy(place.data(), &value, 8);
      return place;
    }

    bool PostReceive(bool /*tagged*/, MutableBytes buffer, void* context) override {
      const std::lock_guard lock(fabric->mutex);
      receives.emplace_back(buffer, context);
      return true;
    }

    std::span<const Completion> Poll(Duration /*timeout*/) override {
      std::this_thread::yield();
      const std::lock_guard lock(fabric->mutex);
      polled = std::exchange(ready, {});
      return polled;
    }

    FaultyFabric* fabric = nullptr;
    int number = 0;
    uint64_t requests = 0;
    MutableBytes region;
    std::deque<std::pair<MutableBytes, void*>> receives;
    std::vector<Completion> ready;
    std::vector<Completion> polled;
  };

  Fault fault;
  std::mutex mutex;
  std::array<Rank, 2> ranks;
};

Figures StreamWith(Fault fault, Op op, Mode mode = Mode::kRud) {
  const Trial trial{.phase = Phase::kStream,
                    .mode = mode,
                    .op = op,
                    .bytes = IsAtomic(op) ? 8U : 100U,
                    .slots = 4,
                    .stamp_every_bytes = 32,
                    .most_messages = FaultyFabric::kMessages,
                    .patience_with_arrivals = 20ms};
  FaultyFabric fabric{fault};
  const auto board = std::make_unique<Board>();
  std::vector<RankResult> results(2);
  for (const int rank : {0, 1}) {
    fabric.ranks[rank].fabric = &fabric;
    fabric.ranks[rank].number = rank;
  }
  std::thread other([&] { results[1] = RunTrial(fabric.ranks[1], *board, trial); });
  results[0] = RunTrial(fabric.ranks[0], *board, trial);
  other.join();
  Figures figures;
  figures.AddTimed(trial, results);
  return figures;
}

TEST(TransportChecks, FailWhenOneRequestGoesWrong) {
  for (size_t number = 0; number < kOpNames.size(); ++number) {
    const auto op = static_cast<Op>(number);
    SCOPED_TRACE(NameOf(op));
    EXPECT_EQ(StreamWith(Fault::kNone, op).wrong, 0);
    EXPECT_GT(StreamWith(Fault::kDrop, op).wrong, 0);
    EXPECT_GT(StreamWith(Fault::kLastByte, op).wrong, 0);
    const bool idempotent = op == Op::kWrite || op == Op::kRead;
    EXPECT_EQ(StreamWith(Fault::kRepeat, op).wrong == 0, idempotent);
  }
}

TEST(TransportChecks, ADatagramMayBeLostButNotRepeated) {
  const Figures lossy = StreamWith(Fault::kDrop, Op::kSend, Mode::kUud);
  EXPECT_EQ(lossy.wrong, 0);
  EXPECT_EQ(lossy.lost, 1);
  EXPECT_DOUBLE_EQ(lossy.bandwidths[0].fewest_messages, FaultyFabric::kMessages - 1);
  EXPECT_EQ(StreamWith(Fault::kRepeat, Op::kSend, Mode::kUud).wrong, 1);
}

}  // namespace
}  // namespace weft::bench::transport
