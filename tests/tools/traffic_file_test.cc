#include "tools/sim/traffic_file.h"

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include <algorithm>

namespace weft {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// Three lines of header, then the flows and the triggers.
std::string File(const std::string& flows, const std::string& triggers = "") {
  return absl::StrCat("Nodes 4\nConnections ", std::count(flows.begin(), flows.end(), '\n'),
                      "\nTriggers ", std::count(triggers.begin(), triggers.end(), '\n'), "\n",
                      flows, triggers);
}

Traffic Parsed(const std::string& text) {
  const absl::StatusOr<Traffic> traffic = ParseTraffic(text, "t.cm");
  EXPECT_TRUE(traffic.ok()) << traffic.status();
  return traffic.value_or(Traffic());
}

void ExpectRefused(const std::string& text, int line, const std::string& words) {
  const absl::Status status = ParseTraffic(text, "t.cm").status();
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << words;
  EXPECT_THAT(std::string(status.message()),
              AllOf(StartsWith(absl::StrCat("t.cm:", line, ": ")), HasSubstr(words)));
}

TEST(TrafficFile, StartsArePicosecondsUnlessTheyHaveAUnit) {
  const Traffic traffic =
      Parsed(File("0->1 start 2500000 size 10\n3->2 id 1 size 5000000000 start 7us prio 2\n"));
  EXPECT_EQ(traffic.nodes, 4);
  EXPECT_THAT(traffic.flows,
              ElementsAre(Flow{0, 1, 2500ns, 10, 2}, Flow{3, 2, 7us, 5000000000, 1}));
  ExpectRefused(File("0->1 start 0 size 1\n0->1 start 10 size 1\n"), 5, "write 10us");
}

TEST(TrafficFile, TriggerIdsBecomeIndexes) {
  const Traffic traffic =
      Parsed(File("0->1 id 1 start 0 size 1 send_done_trigger 9 recv_done_trigger 9\n"
                  "1->2 id 2 trigger 9 size 1 send_done_trigger 5\n"
                  "2->3 id 3 trigger 5 size 1\n",
                  "trigger id 5 multishot\ntrigger id 9 barrier count 2\n"));
  EXPECT_THAT(traffic.flows, ElementsAre(Flow{0, 1, 0ns, 1, 1, std::nullopt, 1, 1},
                                         Flow{1, 2, 0ns, 1, 2, 1, 0}, Flow{2, 3, 0ns, 1, 3, 0}));
  EXPECT_THAT(traffic.triggers,
              ElementsAre(Trigger{5, Trigger::kMultishot, 1}, Trigger{9, Trigger::kBarrier, 2}));
}

TEST(TrafficFile, AFlowThatWouldNeverStartIsRefused) {
  const std::string flows =
      "0->1 start 0 size 1 send_done_trigger 1\n1->2 trigger 1 size 1\n2->3 trigger 1 size 1\n";
  Parsed(File(flows, "trigger id 1 oneshot\n"));
  ExpectRefused(File(flows, "trigger id 1 multishot\n"), 6, "never start");
  ExpectRefused(File(flows, "trigger id 1 barrier count 2\n"), 5, "never start");
  ExpectRefused(File("0->1 trigger 1 size 1 send_done_trigger 1\n", "trigger id 1 oneshot\n"), 4,
                "never start");
}

TEST(TrafficFile, HowItWasSavedDoesNotMatter) {
  EXPECT_EQ(Parsed("\xef\xbb\xbf# one flow\rNODES\t4\r\n\r\nconnections  1\r\nFailures 0\r\n"
                   " 0 -> 1 Start 0.0 size 8 # the last"),
            Parsed(File("0->1 start 0 size 8\n")));
}

TEST(TrafficFile, MistakesGetTheirLineAndARemedy) {
  ExpectRefused("", 1, "no flow");
  ExpectRefused(std::string("\xff\xfeN\0o\0", 6), 1, "UTF-8");
  ExpectRefused("0->1 start 0 size 1", 1, "before Nodes");
  ExpectRefused("Nodes 4097", 1, "to 4096");
  ExpectRefused("Nodes 4\nConections 1", 2, "did you mean Connections?");
  ExpectRefused("Nodes 4\nConnections 2\n0->1 start 0 size 1", 2,
                "declares 2 connections and has 1");
  ExpectRefused("Nodes 4\nFailures 1", 2, "not supported");
  ExpectRefused(File("0->4 start 0 size 1\n"), 4, "from 0 to 3");
  ExpectRefused(File("1->1 start 0 size 1\n"), 4, "to itself");
  ExpectRefused(File("0->1 start 0\n"), 4, "no size");
  ExpectRefused(File("0->1 start 0 size\n"), 4, "no value");
  ExpectRefused(File("0->1 start 0 size 1M\n"), 4, "whole number");
  ExpectRefused(File("0->1 start -1 size 1\n"), 4, "not a time");
  ExpectRefused(File("0->1 size 1\n"), 4, "a start or a trigger");
  ExpectRefused(File("0->1 trigger 3 size 1\n"), 4, "no trigger 3");
  ExpectRefused(File("0->1 id 1 start 0 size 1\n0->2 id 1 start 0 size 1\n"), 5, "on line 4");
  ExpectRefused(File("0->1 start 0 size 1\n", "trigger id 1 barrier\n"), 5, "count");
}

}  // namespace
}  // namespace weft
