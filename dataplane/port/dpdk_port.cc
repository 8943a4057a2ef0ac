#include "dataplane/port/dpdk_port.h"

#include <absl/strings/str_cat.h>
#include <rte_ethdev.h>

#include "dataplane/base/status.h"
#include "dataplane/port/eal.h"

namespace weft {
namespace {

constexpr size_t kBurst = 128;

absl::Status Check(int result, const char* step, uint16_t device) {
  if (result == 0) return absl::OkStatus();
  return DpdkError(absl::StrCat("cannot ", step, " DPDK port ", device), result);
}

}  // namespace

std::string DpdkPort::AfPacketVdev(size_t index, const std::string& interface) {
  // The driver needs frames to fill a block exactly, and a block to be whole pages.
  constexpr size_t kFrameBytes = 8704, kFramesPerBlock = 56;
  static_assert(kFrameBytes <= MbufPool::kRoomBytes && kDescriptors % kFramesPerBlock == 0);
  return absl::StrCat("net_af_packet", index, ",iface=", interface, ",framesz=", kFrameBytes,
                      ",blocksz=", kFrameBytes * kFramesPerBlock, ",framecnt=", kDescriptors);
}

absl::StatusOr<std::unique_ptr<DpdkPort>> DpdkPort::Open(uint16_t device, size_t mtu,
                                                         MbufPool& pool) {
  rte_eth_dev_info info{};
  rte_ether_addr mac{};
  WEFT_RETURN_IF_ERROR(Check(rte_eth_dev_info_get(device, &info), "query", device));
  WEFT_RETURN_IF_ERROR(Check(rte_eth_macaddr_get(device, &mac), "query", device));

  rte_eth_conf conf{};
  // Never FAST_FREE: results are shared, and frames come from two mempools.
  conf.txmode.offloads = info.tx_offload_capa & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
  // Virtual devices refuse a jumbo MTU, yet carry whatever fits their buffers.
  if (mtu <= info.max_mtu && mtu + RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN <= info.max_rx_pktlen) {
    conf.rxmode.mtu = mtu;
  }
  uint16_t rx_descriptors = kDescriptors;
  uint16_t tx_descriptors = kDescriptors;
  const auto socket = static_cast<unsigned>(rte_eth_dev_socket_id(device));
  WEFT_RETURN_IF_ERROR(Check(rte_eth_dev_configure(device, 1, 1, &conf), "configure", device));
  WEFT_RETURN_IF_ERROR(Check(
      rte_eth_dev_adjust_nb_rx_tx_desc(device, &rx_descriptors, &tx_descriptors), "size", device));
  WEFT_RETURN_IF_ERROR(
      Check(rte_eth_rx_queue_setup(device, 0, rx_descriptors, socket, nullptr, pool.mempool()),
            "set up receiving on", device));
  WEFT_RETURN_IF_ERROR(Check(rte_eth_tx_queue_setup(device, 0, tx_descriptors, socket, nullptr),
                             "set up sending on", device));
  WEFT_RETURN_IF_ERROR(Check(rte_eth_dev_start(device), "start", device));

  // ACKs take descriptors too.
  PortTraits traits{.mac = LoadMac(mac.addr_bytes, 0),
                    .mtu = mtu,
                    .ingress_bytes = rx_descriptors * FrameBytes(PayloadFitting(mtu)) / 2,
                    .burst = kBurst,
                    .must_poll = true};
  return std::unique_ptr<DpdkPort>(
      new DpdkPort(std::move(traits), device, conf.txmode.offloads != 0, pool));
}

DpdkPort::DpdkPort(PortTraits traits, uint16_t device, bool may_chain, MbufPool& pool)
    : Port(std::move(traits)), device_(device), may_chain_(may_chain), pool_(pool) {
  backlog_.reserve(kBacklog);
}

DpdkPort::~DpdkPort() {
  rte_pktmbuf_free_bulk(backlog_.data(), backlog_.size());
  rte_eth_dev_stop(device_);
  rte_eth_dev_close(device_);
}

size_t DpdkPort::Receive(std::span<Packet> packets) {
  Flush();
  std::array<rte_mbuf*, kBurst> mbufs;
  const size_t received =
      rte_eth_rx_burst(device_, 0, mbufs.data(), std::min(packets.size(), kBurst));
  size_t count = 0;
  for (rte_mbuf* mbuf : std::span(mbufs).first(received)) {
    // Buffers take a whole frame of our MTU, so a chain is a longer one.
    if (mbuf->nb_segs > 1) {
      Count(Drop::kOversized);
      rte_pktmbuf_free(mbuf);
      continue;
    }
    packets[count++] = pool_.Adopt(mbuf);
  }
  return count;
}

void DpdkPort::Send(std::span<const Frame> frames) {
  for (const Frame& frame : frames) {
    if (!MakeRoom()) continue;
    if (rte_mbuf* mbuf = pool_.Build(frame, may_chain_)) {
      backlog_.push_back(mbuf);
    } else {
      Count(Drop::kNoBuffer);
    }
  }
  Flush();
}

void DpdkPort::Relay(std::span<Relayed> frames) {
  const auto is_mbuf = [&](const Relayed& frame) { return frame.packet.owner() == &pool_; };
  if (!std::ranges::all_of(frames, is_mbuf)) return Port::Relay(frames);
  for (Relayed& frame : frames) {
    if (!MakeRoom()) continue;
    WriteEnvelope(frame.envelope, frame.packet.bytes());
    backlog_.push_back(static_cast<rte_mbuf*>(frame.packet.Disown()));
  }
  Flush();
}

bool DpdkPort::MakeRoom() {
  if (backlog_.size() == kBacklog) Flush();
  if (backlog_.size() < kBacklog) return true;
  Count(Drop::kPortFull);
  return false;
}

void DpdkPort::Flush() {
  if (backlog_.empty()) return;
  const uint16_t taken = rte_eth_tx_burst(device_, 0, backlog_.data(), backlog_.size());
  backlog_.erase(backlog_.begin(), backlog_.begin() + taken);
}

}  // namespace weft
