#pragma once

#include <memory>

#include "dataplane/port/mbuf_pool.h"
#include "dataplane/port/port.h"

namespace weft {

// One queue pair of a DPDK Ethernet device, for the lcore's thread alone.
class DpdkPort final : public Port {
 public:
  static constexpr size_t kDescriptors = 448;
  static constexpr size_t kBacklog = 256;
  // The most buffers that the device and the port keep from the pool.
  static constexpr size_t kBuffersKept = 2 * kDescriptors + kBacklog;

  // The --vdev that makes device number `index` of a kernel interface.
  static std::string AfPacketVdev(size_t index, const std::string& interface);

  // Configures and starts the device. `pool` must outlive the port.
  static absl::StatusOr<std::unique_ptr<DpdkPort>> Open(uint16_t device, size_t mtu,
                                                        MbufPool& pool);
  ~DpdkPort() override;

  size_t Receive(std::span<Packet> packets) override;
  void Send(std::span<const Frame> frames) override;
  void Relay(std::span<Relayed> frames) override;

 private:
  DpdkPort(PortTraits traits, uint16_t device, bool may_chain, MbufPool& pool);
  bool MakeRoom();
  void Flush();

  const uint16_t device_;
  const bool may_chain_;
  MbufPool& pool_;
  std::vector<rte_mbuf*> backlog_;  // What the device has not taken yet.
};

}  // namespace weft
