// Trees, the hosts, and the moves between them, with the real controller.
#include <gmock/gmock.h>

#include "control/fabric/shapes.h"
#include "tests/simulation/dice.h"
#include "tests/simulation/whole_lab.h"
#include "tests/support/seeds.h"

namespace weft::test {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;
using std::chrono::seconds;
using testing::HasSubstr;
using Ranks = std::vector<WholeLab::Rank*>;

constexpr NodeId kMain = WholeLab::kMain;
const std::vector<NodeId> kEight = {0, 1, 2, 3, 4, 5, 6, 7};

// Two switches with a cable between them, so that a leaf is also the root.
Topology BackToBack() {
  Topology lab{.name = "pair", .nodes = {"a", "b", "c", "d", "e", "left", "right"}, .hosts = 5};
  for (NodeId host = 0; host < 5; ++host)
    lab.links.push_back({{{{host, "0"}, {5 + host % 2, std::to_string(host)}}}});
  lab.links.push_back({{{{5, "up"}, {6, "up"}}}});
  return lab;
}

void ExpectAllRight(const Ranks& ranks) {
  for (const WholeLab::Rank* rank : ranks) {
    EXPECT_EQ(rank->status(), absl::OkStatus());
    EXPECT_EQ(rank->calls_done(), rank->script.size());
    EXPECT_EQ(rank->wrong(), 0);
  }
}

void ExpectAllFailed(const Ranks& ranks, absl::StatusCode code, const std::string& text) {
  for (const WholeLab::Rank* rank : ranks) {
    EXPECT_EQ(rank->status().code(), code);
    EXPECT_THAT(std::string(rank->status().message()), HasSubstr(text));
  }
}

void Finish(Network& network, WholeLab& lab) {
  ASSERT_TRUE(network.RunUntil([&] { return lab.AllGone(); })) << "a rank hangs";
  network.RunFor(seconds(15));
  EXPECT_EQ(lab.Held(), 0) << lab.Status().DebugString();
}

WholeLab::Config RandomLab(Network& network) {
  const LinkModel link{.bits_per_second = Pick(network, {0.0, 0.0, 1e9})};
  WholeLab::Config config{.encrypted = network.Chance(0.2),
                          .slots = Pick<size_t>(network, {1, 3, 7, 12, 4096, 4096}),
                          .window = Pick<uint32_t>(network, {1, 2, 3, 4, 5, 8}),
                          .control_delay = microseconds(Pick(network, {5, 200, 20'000}))};
  const int shape = Pick(network, {0, 1, 2, 2, 3, 4});
  config.direct = shape == 0;
  config.topology = shape == 0   ? Star(5, {})
                    : shape == 1 ? Star(5, link)
                    : shape == 2 ? Clos(2, 2, 3, link)
                    : shape == 3 ? Clos(3, 3, 2, link)
                                 : BackToBack();
  config.spines_apart = network.Chance(0.7);
  return config;
}

// Each host has one process, which takes turns between its groups. They overlap.
Ranks AddRandomGroups(Network& network, WholeLab& lab, const WholeLab::Config& config) {
  Ranks all;
  std::map<NodeId, std::shared_ptr<Ranks>> by_host;
  const size_t calls = 2 + network.random()() % 3;
  for (int groups = Pick(network, {1, 1, 2, 3}); groups > 0; --groups) {
    std::vector<NodeId> hosts(config.topology.hosts);
    std::iota(hosts.begin(), hosts.end(), 0);
    std::ranges::shuffle(hosts, network.random());
    hosts.resize(Pick<size_t>(network, {1, 2, 3, 4, hosts.size(), hosts.size()}));
    std::vector<ScriptedCall> script(calls);
    for (ScriptedCall& call : script) call = RandomCall(network, hosts.size(), 1024, config.window);
    const Ranks group =
        lab.AddGroup(hosts, script, network.Chance(0.1) ? control::HOST : control::AUTO);
    for (size_t i = 0; i < group.size(); ++i) {
      Vary(network, group[i]->script);
      std::shared_ptr<Ranks>& process = by_host[hosts[i]];
      if (!process) process = std::make_shared<Ranks>();
      group[i]->may_start = [process, own = process->size()](size_t call) {
        for (size_t other = 0; other < process->size(); ++other) {
          const WholeLab::Rank& rank = *(*process)[other];
          const size_t due = call + (other < own ? 1 : 0);
          if (other != own && !rank.gone() && rank.calls_done() < due) return false;
        }
        return true;
      };
      process->push_back(all.emplace_back(group[i]));
    }
  }
  return all;
}

struct Tally {
  int moves_in_calls = 0;
  int moves_of_finished_ranks = 0;
  int to_hosts = 0;
  int back_to_switches = 0;
  int seeds_with_failed_calls = 0;
};

void RunSeed(uint64_t seed, Tally& tally) {
  Network network(seed, {});
  network.faults = RandomFaults(network);
  // A frame crosses this network up to four times.
  network.faults.loss /= 2;
  const WholeLab::Config config = RandomLab(network);
  WholeLab lab(network, config);
  const Ranks ranks = AddRandomGroups(network, lab, config);
  const auto any_rank = [&] { return ranks[network.random()() % ranks.size()]; };

  // In most seeds there is always a way in the end, and then every call must succeed.
  const bool cruel = network.Chance(0.3);
  if (!cruel) network.RunUntil([&] { return lab.AllFormed(); });
  const bool restarts_controller = cruel || network.Chance(0.15);
  std::vector<NodeId> switches(lab.apart().begin(), lab.apart().end());
  if (cruel || !restarts_controller) switches.push_back(kMain);
  const Duration pace = network.faults.delay + network.faults.jitter + config.control_delay / 4;
  for (int events = Pick(network, {1, 2, 4, 8}); events > 0; --events) {
    network.RunFor(network.UpTo(pace * Pick(network, {1, 6, 30})));
    const uint64_t die = network.random()() % 10;
    if (die == 0 && cruel) {
      any_rank()->Kill();
    } else if (die == 1 && cruel) {
      any_rank()->linger = {};
    } else if (WholeLab::Rank* rank = any_rank(); die == 2 && rank->formed()) {
      network.Stall(rank->ip(), network.UpTo(milliseconds(Pick(network, {2, 500, 20'000}))));
    } else if (die <= 4 && restarts_controller && (cruel || lab.AllFormed())) {
      // A rank that leaves while it is away counts as dead.
      if (cruel || std::ranges::none_of(ranks, &WholeLab::Rank::gone)) lab.RestartController();
    } else if (!switches.empty()) {
      const NodeId node = switches[network.random()() % switches.size()];
      lab.KillSwitch(node);
      network.RunFor(network.UpTo(pace * Pick(network, {0, 10})));
      if (network.Chance(0.6)) lab.StartSwitch(node);
    }
  }
  if (!cruel || network.Chance(0.7)) {
    network.RunFor(network.UpTo(pace * 30));
    if (!config.direct || network.Chance(0.5)) lab.StartSwitch(kMain);
    if (!lab.apart().empty()) lab.StartSwitch(*lab.apart().rbegin());
  }

  ASSERT_TRUE(network.RunUntil([&] { return lab.AllGone(); })) << "a rank hangs";
  lab.StartSwitch(kMain);
  Finish(network, lab);
  if (!cruel) ExpectAllRight(ranks);
  bool failed = false;
  for (const WholeLab::Rank* rank : ranks) {
    EXPECT_EQ(rank->wrong(), 0);
    EXPECT_FALSE(absl::IsInternal(rank->status())) << rank->status();
    failed |= !rank->status().ok();
    tally.moves_in_calls += rank->moves_in_calls;
    tally.moves_of_finished_ranks +=
        std::max<int>(std::ssize(rank->plans) - 1, 0) - rank->moves_in_calls;
    for (size_t i = 1; i < rank->plans.size(); ++i) {
      if (rank->plans[i].on_hosts() != rank->plans[i - 1].on_hosts())
        ++(rank->plans[i].on_hosts() ? tally.to_hosts : tally.back_to_switches);
    }
  }
  tally.seeds_with_failed_calls += failed ? 1 : 0;
}

TEST(Recovery, NoSeedGivesAWrongResultAHangOrALeak) {
  Tally tally;
  for (const uint64_t seed : SeedsToRun()) {
    EXPECT_NO_THROW(RunSeed(seed, tally));
    ASSERT_FALSE(HasFailure()) << "replay with WEFT_SEED=" << seed;
  }
  for (const auto& [name, count] : {std::pair("moves_in_calls", tally.moves_in_calls),
                                    {"moves_between_calls", tally.moves_of_finished_ranks},
                                    {"to_hosts", tally.to_hosts},
                                    {"back_to_switches", tally.back_to_switches},
                                    {"seeds_with_failed_calls", tally.seeds_with_failed_calls}}) {
    RecordProperty(name, count);
    EXPECT_GE(count, SeedsToRun().size() / 50) << name;
  }
}

TEST(Trees, AnUplinkCarriesOnePartialAndEverySpineAShare) {
  Network network(1, {});
  const Topology clos = Clos(2, 2, 4, {});
  WholeLab lab(network, {.topology = clos, .mtu = 9000, .window = 8});
  constexpr size_t kCount = 1 << 16;
  const Ranks ranks = lab.AddGroup(kEight, {{.count = kCount}});
  Finish(network, lab);
  ExpectAllRight(ranks);
  for (HopId hop = 0; hop < 2 * clos.links.size(); ++hop) {
    const auto& ends = clos.links[hop / 2].ends;
    const double share = std::min(ends[0].node, ends[1].node) < clos.hosts ? 1 : 0.5;
    EXPECT_NEAR(lab.worker().forwarder().counters(hop).bytes / (4.0 * kCount), share, 0.03) << hop;
  }
}

TEST(Trees, ExactSumsAreRightOnEveryShape) {
  std::vector<ScriptedCall> script;
  script.reserve(oracle::kTypes.size());
  for (const oracle::Type type : oracle::kTypes)
    script.push_back({.type = type, .op = oracle::Op::kExactSum, .count = 300});
  for (const Topology& shape :
       {Star(8, {}), Clos(2, 2, 4, {}), Clos(3, 1, 3, {}), Clos(8, 2, 1, {})}) {
    for (const control::Algorithm algorithm : {control::SWITCH, control::HOST}) {
      Network network(1, {});
      WholeLab lab(network, {.topology = shape});
      const Ranks ranks = lab.AddGroup(kEight, script, algorithm);
      Finish(network, lab);
      ExpectAllRight(ranks);
    }
  }
}

TEST(Trees, NameTheRanksThatDisagreeOrAreMissing) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Network network(seed, {.loss = 0.02, .jitter = microseconds(50)});
    WholeLab lab(network,
                 {.topology = Clos(4, 2, 2, {}), .spines_apart = true, .deadline = seconds(9)});
    const control::Algorithm algorithm = seed % 2 == 0 ? control::SWITCH : control::HOST;
    const std::vector<ScriptedCall> script = {{.count = 2000},
                                              {.collective = Collective::kReduce, .count = 3000}};
    const Ranks odd = lab.AddGroup(kEight, script, algorithm);
    const size_t culprit = seed / 2 % 8;
    odd[culprit]->script[1].root = 5;
    Ranks late = lab.AddGroup(kEight, script, algorithm);
    // A whole leaf, halves of two others, and a rank that comes late but in time.
    for (const int rank : {2, 3, 4, 6}) late[rank]->script[1].pause_before = seconds(60);
    late[7]->script[1].pause_before = seconds(4);
    Finish(network, lab);
    ExpectAllFailed(odd, absl::StatusCode::kFailedPrecondition,
                    "on the root: rank " + std::to_string(culprit) +
                        " called reduce (sum of 3000 float32 to rank 5), but");
    ExpectAllFailed(late, absl::StatusCode::kDeadlineExceeded,
                    "to rank 0) waited for ranks 2-4, 6");
    for (const WholeLab::Rank* rank : odd) EXPECT_EQ(rank->calls_done(), 1);
  }
}

class Moves : public testing::Test {
 protected:
  // Returns in the middle of a long call that is in place.
  void Begin(const WholeLab::Config& config, control::Algorithm algorithm = control::AUTO) {
    lab.emplace(network, config);
    ranks = lab->AddGroup(
        {0, 1, 2, 3},
        {{.count = 40'000, .in_place = true}, {.count = 9, .pause_before = seconds(20)}},
        algorithm);
    network.RunUntil([&] { return lab->AllFormed(); });
    network.RunFor(microseconds(100));
    ASSERT_EQ(ranks[0]->calls_done(), 0);
  }
  control::FabricStatus::Group Group() { return lab->Status().groups(0); }

  Network network{1, {}};
  std::optional<WholeLab> lab;
  Ranks ranks;
};

TEST_F(Moves, ToTheHostsAndBackWhenTheSwitchReturns) {
  Begin({.topology = Star(4, {}), .direct = true});
  lab->KillSwitch(kMain);
  network.RunFor(seconds(1));
  EXPECT_EQ(ranks[0]->calls_done(), 1);
  EXPECT_EQ(Group().algorithm(), "host");
  EXPECT_EQ(Group().reason(), "the switch at 10.0.0.1:4793 died");
  const Ranks newcomers = lab->AddGroup({0, 1}, {{.count = 5000}});
  network.RunFor(seconds(1));
  ExpectAllRight(newcomers);
  lab->StartSwitch(kMain);
  network.RunFor(seconds(1));
  EXPECT_EQ(Group().algorithm(), "switch");
  Finish(network, *lab);
  ExpectAllRight(ranks);
}

TEST_F(Moves, OffASpineAndBackOntoIt) {
  Begin({.topology = Clos(2, 2, 2, {}), .spines_apart = true, .encrypted = true});
  EXPECT_EQ(Group().stripes(), 2);
  lab->KillSwitch(*lab->apart().begin());
  network.RunFor(seconds(1));
  EXPECT_EQ(std::pair(ranks[0]->calls_done(), Group().stripes()), std::pair(1UL, 1U));
  lab->StartSwitch(*lab->apart().begin());
  network.RunFor(seconds(1));
  EXPECT_EQ(Group().stripes(), 2);
  Finish(network, *lab);
  ExpectAllRight(ranks);
}

TEST_F(Moves, WithNoWayLeftCallsNameTheSwitchAtTheDeadline) {
  for (const bool direct : {false, true}) {
    network = Network(1, {});
    Begin({.topology = Star(4, {}), .direct = direct, .deadline = seconds(10)},
          direct ? control::SWITCH : control::AUTO);
    lab->KillSwitch(kMain);
    network.RunFor(milliseconds(9900));
    EXPECT_EQ(Group().algorithm(), "none");
    EXPECT_EQ(ranks[0]->status(), absl::OkStatus());
    network.RunFor(milliseconds(500));
    ExpectAllFailed(ranks, absl::StatusCode::kUnavailable,
                    "the deadline of 10s passed after the switch at 10.0.0.1:4793 died");
    Finish(network, *lab);
  }
}

TEST_F(Moves, ADeadlineRunsOnlyWhileACallWaits) {
  Begin({.topology = Star(4, {}), .deadline = seconds(5)});
  network.RunFor(seconds(1));
  lab->KillSwitch(kMain);
  network.RunFor(seconds(21));
  lab->StartSwitch(kMain);
  Finish(network, *lab);
  ExpectAllRight(ranks);
}

TEST_F(Moves, ARankThatHasFinishedAndIsLeavingStillServes) {
  lab.emplace(network, WholeLab::Config{.topology = Star(4, {})});
  ranks = lab->AddGroup({0, 1}, {{.count = 1000, .in_place = true}});
  network.tap = [&](const Wire& wire) {
    return LoadBe<uint32_t>(wire, kIpDestinationOffset) != ranks[1]->ip().value;
  };
  network.RunFor(seconds(1));
  ASSERT_EQ(std::pair(ranks[0]->calls_done(), ranks[1]->calls_done()), std::pair(1UL, 0UL));
  lab->KillSwitch(kMain);
  network.tap = nullptr;
  lab->StartSwitch(kMain);
  Finish(network, *lab);
  ExpectAllRight(ranks);
}

TEST_F(Moves, IntoRoomThatAnotherGroupLeaves) {
  Begin({.topology = Star(4, {}), .slots = 3});  // Less than a whole window.
  const Ranks second =
      lab->AddGroup({0, 1}, {{.count = 9}, {.count = 9, .pause_before = seconds(40)}});
  const Ranks refused = lab->AddGroup({0, 1}, {{.count = 9}}, control::SWITCH);
  Finish(network, *lab);
  ExpectAllRight(second);
  ASSERT_EQ(second[0]->plans.size(), 2);
  EXPECT_TRUE(second[0]->plans[0].on_hosts() && !second[0]->plans[1].on_hosts());
  ExpectAllFailed(refused, absl::StatusCode::kResourceExhausted, "no room for a group of 2");
}

}  // namespace
}  // namespace weft::test
