#include "dataplane/port/shm_port.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <future>

#include "dataplane/port/sleep.h"
#include "tests/support/frames.h"

namespace weft::test {
namespace {

constexpr IpAddress kIp{0x0a000002};

Frame FrameWith(Payload payload) {
  return {.head_storage = {1},
          .tail_storage = {2},
          .head_bytes = kPayloadOffset,
          .tail_bytes = kCrcBytes,
          .payload = payload};
}

class ShmLink : public testing::Test {
 protected:
  void SetUp() override {
    const std::string path = testing::TempDir() + "weft-shm-test-" + std::to_string(getpid());
    const MessageSocket listener = MessageSocket::Listen(path).value();
    auto attached =
        std::async(std::launch::async, [&] { return ShmPort::Attach(path, kIp, "c0ffee", 9000); });
    MessageSocket socket = listener.Accept().value();
    unlink(path.c_str());
    pollfd readable{socket.fd(), POLLIN};
    poll(&readable, 1, -1);
    const auto request = std::get<LinkRequest>(ShmPort::ReadRequest(socket).value());
    EXPECT_EQ(request.ip, kIp);
    EXPECT_EQ(request.ticket, "c0ffee");
    near = ShmPort::Grant(std::move(socket), kIp, 9000, pool).value();
    host = attached.get().value();
  }

  std::shared_ptr<ShmPool> pool = ShmPool::Create(2).value();
  std::unique_ptr<ShmPort> near;
  std::unique_ptr<ShmPort> host;
  std::array<Packet, shm::kBuffers> packets;
};

TEST_F(ShmLink, KeptPacketsStayWholeWhileOthersAreReused) {
  const Wire first(8192, 7);
  const Wire little(8, 8);
  host->Send(std::array{FrameWith({first}), FrameWith({little})});
  ASSERT_EQ(near->Receive(packets), 2);
  const Packet kept = std::move(packets[0]);
  const Packet kept_short = std::move(packets[1]);
  for (size_t i = 0; i < 5 * shm::kBuffers; ++i) {
    host->Send(std::array{FrameWith({Wire(i % 40, 9)})});
    ASSERT_EQ(near->Receive(packets), 1);
  }
  packets[0].Reset();
  EXPECT_EQ(Wire(kept.bytes().begin(), kept.bytes().end()), Flatten(FrameWith({first})));
  EXPECT_EQ(Wire(kept_short.bytes().begin(), kept_short.bytes().end()),
            Flatten(FrameWith({little})));
  EXPECT_EQ(near->lent(), 2);
}

TEST_F(ShmLink, AFullLinkDropsAndCounts) {
  near->Send(std::vector<Frame>(shm::kBuffers + 3, FrameWith({})));
  EXPECT_EQ(near->drops()[Drop::kPortFull], 3);
  EXPECT_EQ(host->Backlog(), 1);
  EXPECT_EQ(host->Receive(packets), shm::kBuffers);
  EXPECT_EQ(host->Backlog(), 0);
}

TEST_F(ShmLink, ASharedResultOutlivesItsSlotAndCannotDrainThePool) {
  size_t shared = 0;
  for (uint8_t value = 0; value < 20; ++value) {
    const Packet result = pool->buffers().Allocate();
    ASSERT_TRUE(result);
    std::fill_n(result.bytes().begin(), 1024, value);
    near->Send(std::array{FrameWith({result.bytes().first(1024), &result})});
  }
  ASSERT_EQ(host->Receive(packets), 20);
  for (uint8_t value = 0; value < 20; ++value) {
    const Bytes apart = packets[value].detached();
    shared += apart.empty() ? 0 : 1;
    EXPECT_EQ(apart.empty() ? packets[value].bytes()[kPayloadOffset] : apart[0], value);
  }
  EXPECT_EQ(shared, 4);
}

TEST_F(ShmLink, AFrameWakesASleeperAndSoDoesTheEndOfThePeer) {
  const std::array<Port*, 1> ports = {near.get()};
  auto sleeper =
      std::async(std::launch::async, [&] { PortSleeper().Sleep(ports, {}, kNever, {}); });
  host->Send(std::array{FrameWith({})});
  sleeper.get();
  EXPECT_EQ(near->Receive(packets), 1);
  host.reset();
  while (near->wake_fd() >= 0) PortSleeper().Sleep(ports, {}, kNever, {});
}

TEST(ShmGuards, AHostileHostCannotMakeTheSwitchReadOrWriteOutsideItsLink) {
  const std::shared_ptr<ShmPool> pool = ShmPool::Create(2).value();
  auto [own, theirs] = MessageSocket::Pair().value();
  const auto port = ShmPort::Grant(std::move(own), kIp, 9000, pool).value();
  const FileDescriptor link_file = theirs.Receive().value().attachment;
  const FileDescriptor pool_file = theirs.Receive().value().attachment;
  EXPECT_NE(ftruncate(link_file.get(), 0), 0);
  EXPECT_FALSE(Mapping::Shared(pool_file, kBufferBytes).ok());
  const Mapping memory = Mapping::Shared(link_file, sizeof(shm::Link)).value();
  auto& link = *reinterpret_cast<shm::Link*>(memory.data());

  std::array<Packet, 8> packets;
  link.to_switch.filled[0].descriptor = {shm::kBuffers, 64, 0, 0, 1};
  link.to_switch.filled[1].descriptor = {0, kMaxFrameBytes + 1, 0, 0, 1};
  link.to_switch.filled[2].descriptor = {0, 102, 1024, 0, 1};
  link.to_switch.filled[3].descriptor = {0, 64, 0, 0, 2};  // Of another lap.
  EXPECT_EQ(port->Receive(packets), 0);
  EXPECT_EQ(port->drops()[Drop::kBadDescriptor], 3);

  link.to_host.returned[0] = 99'999;
  link.to_host.returned[1] = 7;
  link.to_host.returned_count = 2;
  port->Send(std::array{FrameWith({Wire(1024)})});
  EXPECT_EQ(port->drops()[Drop::kBadDescriptor], 5);
}

}  // namespace
}  // namespace weft::test
