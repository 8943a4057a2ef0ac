#include <prometheus/text_serializer.h>

#include "control/management/metric_families.h"
#include "control/management/metrics.h"
#include "proto/drop.h"
#include "tests/control/management_fake.h"

namespace weft {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string Scrape(const control::FabricStatus& status) {
  return prometheus::TextSerializer().Serialize(management::MetricFamiliesOf(status));
}

TEST(Metrics, EveryDropReasonHasASeries) {
  const std::string text = Scrape(FakeOperations().Status());
  for (const std::string_view reason : kDropNames) {
    EXPECT_THAT(text, HasSubstr(R"(weft_switch_drops_total{switch="10.0.0.1:4793",reason=")" +
                                std::string(reason) + (reason == "bad_crc" ? "\"} 3" : "\"} 0")));
  }
}

TEST(Metrics, PodsAreNamedAndGroupsOnlyCounted) {
  const std::string text = Scrape(FakeOperations().Status());
  EXPECT_THAT(text, HasSubstr(R"(pod="a",reason="not_member"} 4)"));
  EXPECT_THAT(text, HasSubstr(R"(weft_pod_key_generation{pod="a"} 2)"));
  EXPECT_THAT(text, Not(HasSubstr(R"(weft_pod_key_generation{pod="b"})")));
  EXPECT_THAT(text, HasSubstr(R"(weft_groups{state="forming"} 1)"));
  EXPECT_THAT(text, Not(HasSubstr("\"007\"")));
}

TEST(Metrics, ASilentSwitchIsDownAndItsCountersDoNotFallToZero) {
  control::FabricStatus status = FakeOperations().Status();
  status.mutable_switches(0)->clear_usage();
  EXPECT_THAT(Scrape(status), HasSubstr(R"(weft_switch_up{switch="10.0.0.1:4793"} 0)"));
  EXPECT_THAT(Scrape(status), Not(HasSubstr("_total")));
}

TEST(Metrics, ABadOrTakenAddressIsNamed) {
  FakeOperations fake;
  for (const char* address : {"", "localhost", "65536", "-1", "0s", "0,127.0.0.1:0"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(MetricsServer::Start(address, fake).status())) << address;
  }
  const auto first = MetricsServer::Start(":0", fake);
  ASSERT_TRUE(first.ok()) << first.status();
  const std::string port = std::to_string((*first)->port());
  EXPECT_THAT(std::string(MetricsServer::Start(port, fake).status().message()),
              HasSubstr("127.0.0.1:" + port + ": the port is taken"));
}

}  // namespace
}  // namespace weft
