#include "dataplane/switch/shm_server.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <numeric>

#include "control/fabric/shapes.h"
#include "dataplane/port/shm_port.h"
#include "tests/simulation/cluster.h"

namespace weft::test {
namespace {

constexpr uint32_t kPod = 2;
constexpr EndpointAddress kMember{{kSwitch.ip.value + 1}};

size_t ResultPoolsMapped() {
  std::ifstream maps("/proc/self/maps");
  size_t count = 0;
  for (std::string line; std::getline(maps, line);) {
    count += line.find("weft-results") != std::string::npos ? 1 : 0;
  }
  return count;
}

// A worker on its own thread, with real links. The parameter is whether its pod is encrypted.
class ShmServerTest : public testing::TestWithParam<bool> {
 protected:
  ShmServerTest() {
    loop.Execute([&](Worker& own) {
      own.SetIncarnation(1);
      EXPECT_TRUE(own.AddPod({kPod, GetParam()}).ok());
      own.SetKeys(kPod, KeysAt(kPod));
      own.AddMember(kPod, kMember, "c0ffee");
    });
    server.emplace(MessageSocket::Listen(path).value(), kSwitch.ip, kLargestMtu, loop);
  }
  ~ShmServerTest() override {
    server.reset();
    loop.Stop();
    unlink(path.c_str());
  }

  const std::string path = testing::TempDir() + "weft-server-test-" + std::to_string(getpid());
  Worker worker{{Star(1, {}), kSwitch, 1}, nullptr};
  WorkerLoop loop{worker, false};
  std::jthread thread{[this] { loop.Run(); }};
  std::optional<ShmServer> server;
};
INSTANTIATE_TEST_SUITE_P(Encrypted, ShmServerTest, testing::Bool());

TEST_P(ShmServerTest, OnlyAMemberWithItsTicketAttachesAndReduces) {
  EXPECT_THAT(std::string(ShmPort::Attach(path, kMember.ip, "c0ffef", 9000).status().message()),
              testing::HasSubstr("no member has that ticket"));
  EXPECT_FALSE(ShmPort::Attach(path, kSwitch.ip, "c0ffee", 9000).ok());
  EXPECT_EQ(ResultPoolsMapped(), 0);
  const auto replaced = ShmPort::Attach(path, kMember.ip, "c0ffee", 9000).value();
  EXPECT_EQ(ResultPoolsMapped(), GetParam() ? 0 : 2);
  const auto port = ShmPort::Attach(path, kMember.ip, "c0ffee", 9000).value();

  const GroupPlan plan{1, 1, 8, 8192, std::chrono::seconds(30), 0, {}, kPod, {kMember}, {kSwitch}};
  loop.Execute([&](Worker& own) { EXPECT_TRUE(own.AddGroup(plan).ok()); });
  const TransportConfig transport{.address = kMember,
                                  .fabric = {.plan = {kSwitch.ip}},
                                  .sdi = GetParam() ? kPod : 0,
                                  .incarnation = 2};
  Host host({transport, plan, 0}, *port);
  DomainKeys keys = KeysAt(kPod);
  keys.rotate_after = 10;
  host.station().SetKeys(keys);
  std::vector<int32_t> in(100'001);
  std::vector<int32_t> out(in.size());
  std::iota(in.begin(), in.end(), 1);
  host.member().Start(Clock::now(), {Collective::kAllReduce, DataType::kInt32, ReduceOp::kSum,
                                     in.size(), in.data(), out.data()});
  while (host.member().busy()) {
    if (!host.RunOnce(Clock::now())) std::this_thread::yield();
  }
  EXPECT_EQ(host.member().status(), absl::OkStatus());
  EXPECT_EQ(out, in);
  EXPECT_EQ(host.station().TakeRotationWish(), GetParam());
  EXPECT_FALSE(host.station().TakeRotationWish());
}

}  // namespace
}  // namespace weft::test
