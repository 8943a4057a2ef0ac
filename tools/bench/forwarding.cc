#include "tools/bench/forwarding.h"

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_mbuf.h>
#include <rte_ring.h>
#include <rte_udp.h>

#include "control/fabric/shapes.h"
#include "dataplane/base/status.h"
#include "dataplane/port/eal.h"
#include "dataplane/switch/worker.h"
#include "tools/bench/ring_port.h"

namespace weft::bench {
namespace {

constexpr EndpointAddress kSwitch{{198U << 24 | 18U << 16 | 1}};
// From each port in one turn, as a NIC's queue gives them under load.
constexpr size_t kBurst = 32;
constexpr uint8_t kTtl = 64;
constexpr uint32_t kPod = 1;

// DPDK's own header types make and check the frames, so the oracle shares no code with the worker.
struct __attribute__((packed, aligned(2))) Headers {
  rte_ether_hdr ethernet;
  rte_ipv4_hdr ip;
  rte_udp_hdr udp;
  uint32_t uud;    // A PDS header, since the worker looks for a TSS header there.
  uint32_t check;  // Follows from the addresses and ports.
};

uint32_t CheckOf(const Headers& headers) {
  return headers.ip.src_addr * 31 + headers.ip.dst_addr * 17 + headers.udp.src_port;
}

uint32_t WireAddressOf(uint32_t host) { return rte_cpu_to_be_32(kSwitch.ip.value + 1 + host); }

class Hosts {
 public:
  Hosts(size_t frame_bytes, MbufPool& pool) : frame_bytes_(frame_bytes), pool_(pool) {}

  void Add(RingPort rings, Worker& worker) {
    const IpAddress ip{rte_be_to_cpu_32(WireAddressOf(rings_.size()))};
    macs_.push_back(rings.port->traits().mac);
    worker.ports().Add(std::move(rings.port), ip);
    worker.AddMember(kPod, {ip}, "");
    rings_.push_back(std::move(rings));
  }

  void Send() {
    for (uint32_t host = 0; host < rings_.size(); ++host) {
      std::array<rte_mbuf*, kBurst> burst{};
      if (rte_pktmbuf_alloc_bulk(pool_.mempool(), burst.data(), kBurst) != 0)
        throw std::bad_alloc();
      for (rte_mbuf* mbuf : burst) Fill(host, *mbuf);
      rte_ring_enqueue_bulk(rings_[host].to_worker, reinterpret_cast<void**>(burst.data()), kBurst,
                            nullptr);
    }
  }

  // Appends the frames to `sent`, and returns how many of them are right.
  size_t Receive(std::vector<rte_mbuf*>& sent) const {
    size_t right = 0;
    for (uint32_t host = 0; host < rings_.size(); ++host) {
      const size_t first = sent.size();
      rings_[host].Collect(sent);
      right += std::ranges::count_if(std::span(sent).subspan(first),
                                     [&](rte_mbuf* mbuf) { return IsRight(host, *mbuf); });
    }
    return right;
  }

 private:
  void Fill(uint32_t host, rte_mbuf& mbuf) {
    const auto others = static_cast<uint32_t>(rings_.size() - 1);
    const auto ip_bytes = static_cast<uint16_t>(frame_bytes_ - sizeof(rte_ether_hdr));
    mbuf.pkt_len = mbuf.data_len = frame_bytes_;
    Headers& headers = *rte_pktmbuf_mtod(&mbuf, Headers*) = {};
    std::memcpy(&headers.ethernet.dst_addr, macs_[host].data(), macs_[host].size());
    headers.ethernet.ether_type = rte_cpu_to_be_16(RTE_ETHER_TYPE_IPV4);
    headers.ip.version_ihl = RTE_IPV4_VHL_DEF;
    headers.ip.total_length = rte_cpu_to_be_16(ip_bytes);
    headers.ip.time_to_live = kTtl;
    headers.ip.next_proto_id = IPPROTO_UDP;
    headers.ip.src_addr = WireAddressOf(host);
    headers.ip.dst_addr = WireAddressOf((host + 1 + random_() % others) % rings_.size());
    headers.ip.hdr_checksum = ChecksumOf(headers);
    headers.udp.src_port = random_();
    headers.udp.dst_port = rte_cpu_to_be_16(kUetPort);
    headers.udp.dgram_len = rte_cpu_to_be_16(ip_bytes - sizeof(rte_ipv4_hdr));
    headers.uud = rte_cpu_to_be_32(6U << 27);
    headers.check = CheckOf(headers);
  }

  // 0 if the header's own is right.
  static uint16_t ChecksumOf(const Headers& headers) {
    const rte_ipv4_hdr ip = headers.ip;
    return rte_ipv4_cksum(&ip);
  }

  bool IsRight(uint32_t host, const rte_mbuf& mbuf) const {
    const Headers& headers = *rte_pktmbuf_mtod(&mbuf, const Headers*);
    return mbuf.pkt_len == frame_bytes_ && headers.ip.dst_addr == WireAddressOf(host) &&
           headers.ip.time_to_live == kTtl - 1 && ChecksumOf(headers) == 0 &&
           headers.check == CheckOf(headers) &&
           std::memcmp(&headers.ethernet.src_addr, macs_[host].data(), macs_[host].size()) == 0;
  }

  const size_t frame_bytes_;
  MbufPool& pool_;
  std::vector<RingPort> rings_;
  std::vector<MacAddress> macs_;
  std::minstd_rand random_;
};

}  // namespace

absl::StatusOr<ForwardingResult> MeasureForwarding(uint32_t ports, size_t frame_bytes,
                                                   double seconds) {
  constexpr size_t kBuffers = 8192;
  WEFT_RETURN_IF_ERROR(StartEal({.memory_bytes = MbufPool::MemoryFor(kBuffers)}));
  WEFT_ASSIGN_OR_RETURN(const auto pool, MbufPool::Create("frames", kBuffers));
  const auto worker =
      std::make_unique<Worker>(WorkerConfig{Star(ports, {}), kSwitch, ports}, pool.get());
  WEFT_RETURN_IF_ERROR(worker->AddPod({.sdi = kPod, .open = true}));
  Hosts hosts(frame_bytes, *pool);
  for (uint32_t port = 0; port < ports; ++port) {
    WEFT_ASSIGN_OR_RETURN(RingPort rings, RingPort::Open(port, kLargestMtu, *pool));
    hosts.Add(std::move(rings), *worker);
  }

  std::vector<rte_mbuf*> sent;
  uint64_t offered = 0;
  uint64_t right = 0;
  Duration busy{};
  for (const Time start = Clock::now(); Seconds(Clock::now() - start) < seconds;
       offered += ports * kBurst) {
    hosts.Send();
    const Time turn = Clock::now();
    // A NIC's driver frees sent frames on the worker's time, so this does too.
    rte_pktmbuf_free_bulk(sent.data(), sent.size());
    worker->RunOnce(turn);
    busy += Clock::now() - turn;
    sent.clear();
    right += hosts.Receive(sent);
  }
  rte_pktmbuf_free_bulk(sent.data(), sent.size());
  return ForwardingResult{static_cast<double>(right) / Seconds(busy), offered - right};
}

}  // namespace weft::bench
