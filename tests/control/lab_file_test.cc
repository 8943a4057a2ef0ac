#include "control/fabric/lab_file.h"

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "control/fabric/lab_limits.h"
#include "control/fabric/quantities.h"
#include "control/fabric/shapes.h"

namespace weft {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

const std::string kStar = "fabric: {shape: star, hosts: 2}\n";
const std::string kNodes =
    "nodes:\n  a: {kind: switch}\n  b: {kind: switch}\n  x: {kind: host}\n  y: {kind: host}\n";
const std::string kGraph =
    kNodes + "links:\n- endpoints: [x, a]\n- endpoints: [y, b]\n- endpoints: [a, b]\n";

Topology Lab(const std::string& text) {
  const absl::StatusOr<Topology> lab = ParseLab(text, "labs/t.yaml");
  EXPECT_TRUE(lab.ok()) << lab.status();
  return lab.value_or(Topology());
}

void ExpectRefused(const std::string& text, int line, const std::string& words) {
  const absl::Status status = ParseLab(text, "t.yaml").status();
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << words;
  EXPECT_THAT(std::string(status.message()),
              AllOf(StartsWith(absl::StrCat("t.yaml:", line, ": ")), HasSubstr(words)));
}

TEST(LabFile, APathThatOutlastsTheTtlIsRefused) {
  std::string nodes = "nodes:\n  x: {kind: host}\n";
  std::string links = "links:\n";
  for (int i = 1; i <= 64; ++i) {
    if (i == 64) Lab(nodes + links);
    absl::StrAppend(&nodes, "  s", i, ": {kind: switch}\n");
    absl::StrAppend(&links, "- endpoints: [", i == 1 ? "x" : absl::StrCat("s", i - 1), ", s", i,
                    "]\n");
  }
  ExpectRefused(nodes + links, 66, "from s1 to s64 has over 63 switches");
}

TEST(Quantities, RatesAreDecimalBits) {
  for (const char* text : {"10G", "10g", "10 Gbps", "10Gb/s", "10 Gbit/s", "10GBIT", "10Gb", "1e10",
                           "10000M", "0.01T", "10\u00a0Gb/s"}) {
    EXPECT_EQ(ParseRate(text).value_or(0), 1e10) << text;
  }
  for (const char* text : {"10GB/s", "10GB", "10GBps", "10Gi", "100", "-1G", "G", "", "2,5G", "inf",
                           "1e999G", "1.2.3G", "5bps"}) {
    EXPECT_FALSE(ParseRate(text).ok()) << text;
  }
  EXPECT_EQ(ParseRate(DescribeRate(0)).value(), 0);
  EXPECT_EQ(DescribeRate(2.5e9), "2.5 Gb/s");
}

TEST(Quantities, TimesNeedAUnit) {
  for (const char* text : {"1us", "1 µs", "1μs", "1US", "1000ns", "0.001 ms", "1e-6s"}) {
    EXPECT_EQ(ParseTime(text).value_or(0ns), 1us) << text;
  }
  for (const char* text : {"5", "-1us", "1m", "us", "1e30s"}) EXPECT_FALSE(ParseTime(text).ok());
  EXPECT_EQ(ParseTime("0").value(), 0ns);
}

TEST(Quantities, AShareNeedsItsPercentSignFromOneUp) {
  for (const char* text : {"0.7%", "0.7 %", "0.007", "7e-3", ".7%"}) {
    EXPECT_EQ(ParseShare(text).value_or(0), 0.007) << text;
  }
  for (const char* text : {"1", "10", "100%", "-1%", "%", "nan"}) {
    EXPECT_FALSE(ParseShare(text).ok()) << text;
  }
}

TEST(Shapes, AClosFillsItsLeavesInOrder) {
  const Topology lab = Clos(2, 1, 2, {});
  EXPECT_THAT(lab.nodes,
              ElementsAre("host0", "host1", "host2", "host3", "leaf0", "leaf1", "spine0"));
  EXPECT_THAT(lab.links[2].ends, ElementsAre(Topology::End{2, "eth0"}, Topology::End{5, "host2"}));
  EXPECT_THAT(lab.links[5].ends,
              ElementsAre(Topology::End{5, "spine0"}, Topology::End{6, "leaf1"}));
}

TEST(LabFile, EveryKeyIsReadAndWrittenBack) {
  Topology expected = Clos(2, 2, 1, {100e9, 1us, 20ns, 0.001, 0.002, 0.003});
  expected.name = "null";
  expected.links[3].model.bits_per_second = 25e9;
  expected.mtu = 1500;
  expected.trimming = false;
  expected.trimmed_share = 0.5;
  expected.congestion = Congestion::kBoth;
  expected.paths = Paths::kReps;
  expected.base_rtt = 12us;
  EXPECT_EQ(Lab(R"(name: "null"
fabric: {shape: clos, leaves: 2, spines: 2, hosts_per_leaf: 1, planes: 1}
links: {rate: 100G, delay: 1us, jitter: 20ns, loss: 0.1%, corruption: 0.2%, duplication: 0.003}
overrides: [{endpoints: [spine1, leaf0], rate: 25G}]
switches: {trimming: false, congestion: both, trimmed_share: 50%, base_rtt: 12us}
hosts: {paths: reps}
mtu: 1500)"),
            expected);
  expected.links[0].model = {.bits_per_second = 100e9 / 3, .loss = 1e-9 / 3};
  EXPECT_EQ(Lab(ToYaml(expected)), expected);
}

TEST(LabFile, TheNameComesFromTheFileAndIsSafe) {
  EXPECT_EQ(Lab(kStar).name, "t");
  EXPECT_EQ(ParseLab(kStar, "/x/.my lab.yaml")->name, "my-lab");
  ExpectRefused(kStar + "name: ../x", 2, "cannot be a name");
  ExpectRefused(kStar + "name: \"a\\e[2J\"", 2, "a\\033[2J");
}

TEST(LabFile, HowItWasSavedDoesNotMatter) {
  const std::string plain = kStar + "links: {rate: 10G}\n";
  std::string utf16 = "\xff\xfe";
  for (const char letter : plain) utf16 += {letter, '\0'};
  for (const std::string& text :
       {"\xef\xbb\xbf" + plain, utf16,
        std::string("# a\rfabric:\u00a0{shape: star, hosts: 2}\rlinks: {rate: 10G}"),
        "---\n" + plain + "---\n", plain + "overrides:\nhosts:\n",
        std::string(
            "\r\nFabric:\r\n  SHAPE: Star\r\n\r\n  hosts: '2'\r\nlinks: {Rate: 10 Gbps}")}) {
    EXPECT_EQ(Lab(text), Lab(plain)) << text;
  }
}

TEST(LabFile, ExplicitNodesPutHostsFirstAndNameTheirPorts) {
  const Topology lab =
      Lab(kGraph + "- {endpoints: [A, \"b:a\"], rate: 1G}\n" + "link_defaults: {rate: 2G}\n" +
          "overrides: [{endpoints: [\"a:b\", b], delay: 1us}]");
  EXPECT_THAT(lab.nodes, ElementsAre("x", "y", "a", "b"));
  EXPECT_THAT(lab.links[0].ends, ElementsAre(Topology::End{0, "eth0"}, Topology::End{2, "x"}));
  EXPECT_THAT(lab.links[2].ends, ElementsAre(Topology::End{2, "b"}, Topology::End{3, "eth1"}));
  EXPECT_THAT(lab.links[3].ends, ElementsAre(Topology::End{2, "eth1"}, Topology::End{3, "a"}));
  EXPECT_EQ(lab.links[2].model, (LinkModel{2e9, 1us}));
  EXPECT_EQ(lab.links[3].model, (LinkModel{1e9}));
}

TEST(LabFile, ContainerlabsLayoutAndAliasesWork) {
  EXPECT_EQ(Lab(R"(links: {rate: 1G}
topology:
  nodes: {host0: &host {kind: host}, host1: *host, switch0: {kind: switch}}
  links: [{endpoints: ["host0:eth0", "switch0:host0"]}, {endpoints: [host1, switch0]}])"),
            Lab(kStar + "links: {rate: 1G}"));
}

TEST(LabFile, BadKeysAndValuesGetTheirLineAndARemedy) {
  ExpectRefused("", 1, "neither fabric nor nodes");
  ExpectRefused(kStar + "lniks: {}", 2, "did you mean links?");
  ExpectRefused(kStar + "mtu: 1500\nMTU: 1500", 3, "also given on line 2");
  ExpectRefused(kStar + "mtu: 1111", 2, "from 1112 to 9000");
  ExpectRefused(kStar + "mtu:\n\nname: a", 2, "has no value");
  ExpectRefused(kStar + "links:\n  rate: 10GB/s", 3, "means bytes");
  ExpectRefused(kStar + "links:\n  delay: 5", 3, "has no unit");
  ExpectRefused(kStar + "links:\n  loss: 1", 3, "no percent sign");
  ExpectRefused(kStar + "links: {rate:1G}", 2, "space after the colon");
  ExpectRefused(kStar + "links: {rate: 1G", 2, "not YAML");
  ExpectRefused(kStar + "---\n" + kStar, 3, "second YAML document");
  ExpectRefused(kStar + kNodes, 2, "fabric makes the nodes");
  ExpectRefused("fabric: {shape: torus, x: 2}", 1, "not supported");
  ExpectRefused("fabric: {shape: star, hosts: 2, planes: 2}", 1, "not supported");
  ExpectRefused("fabric: {shape: clos, leaves: 2}", 1, "spines is missing");
  ExpectRefused(kStar + "overrides:\n- endpoints: [host0, host1]", 3, "no link joins");
  ExpectRefused(kStar + "overrides:\n- endpoints: [host0, swich0]", 3, "did you mean switch0?");
  ExpectRefused(kGraph + "overrides:\n- endpoints: [a, b]\n- endpoints: [b, a]", 12, "line 11");
}

TEST(LabFile, BadGraphsGetTheirLineAndARemedy) {
  ExpectRefused(kGraph + "- endpoints: [a, a]", 10, "to itself");
  ExpectRefused(kGraph + "- endpoints: [x, b]", 10, "has a link already");
  ExpectRefused(kGraph + "- endpoints: [a]", 10, "a link has two");
  ExpectRefused(kGraph + "- endpoints: [a:p, b]\n- endpoints: [a:p, b]", 11, "used on line 10");
  ExpectRefused(kNodes + "links:\n- endpoints: [x, y]", 7, "both hosts");
  ExpectRefused(kNodes + "links:\n- endpoints: [x, a]", 5, "y has no link");
  ExpectRefused(kNodes + "links:\n- endpoints: [x, a]\n- endpoints: [y, b]", 3, "no path");
  ExpectRefused(kNodes + "  X: {kind: host}\nlinks: []", 6, "also on line 4");
  ExpectRefused("nodes: {x: {kind: host}}\nlinks: []", 1, "no switch");
  ExpectRefused("nodes: {x: {kind: linux}}\nlinks: []", 1, "choose host or switch");
}

TEST(LabFile, TheLargestLabIsReadBack) {
  Topology lab = Clos(512, 56, 8, {100e9, 1us});
  lab.name = "t";
  ASSERT_EQ(lab.hosts, kMostLabHosts);
  ASSERT_EQ(lab.links.size(), kMostLabLinks);
  EXPECT_TRUE(Lab(ToYaml(lab)) == lab);
}

TEST(LabFile, WhatIsPastALimitIsRefused) {
  ExpectRefused("fabric: {shape: star, hosts: 4097}", 1, "to 4096");
  ExpectRefused("fabric: {shape: clos, leaves: 512, spines: 57, hosts_per_leaf: 8}", 1, "32768");
  ExpectRefused(std::string(kMostLabFileBytes + 1, '\n'), 1, "over 16 MiB");
  ExpectRefused(std::string(10000, '['), 1, "nest");
  ExpectRefused(std::string(kMostLabFileBytes, '['), 1, "brackets");
  ExpectRefused("a: &a [*a]", 1, "its own anchor");
  ExpectRefused(",", 1, "YAML");
  std::string bomb = "a0: &a0 [x]\n";
  for (int level = 1; level < 12; ++level) {
    absl::StrAppend(&bomb, "a", level, ": &a", level, " [");
    for (int copy = 0; copy < 10; ++copy) absl::StrAppend(&bomb, "*a", level - 1, ", ");
    bomb += "]\n";
  }
  ExpectRefused(bomb, 7, "aliases");
  EXPECT_THAT(std::string(ReadLab("/dev/zero").status().message()), HasSubstr("over 16 MiB"));
  EXPECT_THAT(std::string(ReadLab("/").status().message()), HasSubstr("Is a directory"));
}

}  // namespace
}  // namespace weft
