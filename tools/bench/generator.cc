#include "tools/bench/generator.h"

#include <rte_mbuf.h>
#include <rte_ring.h>

#include <deque>

#include "dataplane/base/status.h"

namespace weft::bench {

// A member's port, which only queues frames for the generator to move.
class Generator::Cable final : public Port {
 public:
  Cable(IpAddress ip, const MacAddress& far_mac, MbufPool& pool)
      : Port({.mac = VirtualMac(ip), .burst = 8}), far_mac_(far_mac), pool_(pool) {}
  ~Cable() override {
    for (rte_mbuf* mbuf : outgoing) rte_pktmbuf_free(mbuf);
  }

  size_t Receive(std::span<Packet> packets) override {
    size_t count = 0;
    for (; count < packets.size() && !incoming.empty(); incoming.pop_front()) {
      Arrival& arrival = incoming.front();
      packets[count++] = arrival.copy ? std::move(arrival.copy) : Flatten(arrival.frame);
    }
    return count;
  }

  Packet Flatten(const Frame& frame) {
    Packet packet = pool_.Allocate();
    if (!packet) throw std::bad_alloc();
    packet.Narrow(0, frame.size());
    frame.CopyTo(packet.bytes().data());
    return packet;
  }

  void Send(std::span<const Frame> frames) override {
    for (Frame frame : frames) {
      WriteMacs(far_mac_, traits().mac, frame.head_storage);
      if (rte_mbuf* mbuf = pool_.Build(frame, false)) outgoing.push_back(mbuf);
    }
  }

  struct Arrival {
    Frame frame;
    Packet copy;  // Of the whole frame, if its payload would not have lasted.
  };
  std::deque<Arrival> incoming;
  std::deque<rte_mbuf*> outgoing;

 private:
  MacAddress far_mac_;
  MbufPool& pool_;
};

struct Generator::Rank {
  Rank(const Config& config, uint32_t rank, MbufPool& pool)
      : cable(config.plan.members[rank].ip, config.port_mac, pool),
        host({{.address = config.plan.members[rank],
               .seed = rank,
               .sdi = config.keys ? config.plan.sdi : 0,
               .incarnation = rank + 1},
              config.plan,
              rank},
             cable),
        in(size_t{config.plan.window} * config.plan.chunk_bytes),
        out(in.size()) {
    if (config.keys) host.station().SetKeys(*config.keys);
  }

  Cable cable;
  Host host;
  std::vector<uint8_t> in;
  std::vector<uint8_t> out;
  bool has_called = false;
};

Generator::Generator(const Config& config, MbufPool& pool)
    : config_(config),
      pool_(pool),
      pattern_(config.type, config.op, static_cast<int>(config.plan.members.size()), 0) {
  for (uint32_t rank = 0; rank < config.plan.members.size(); ++rank) {
    ranks_.push_back(std::make_unique<Rank>(config, rank, pool));
    pattern_.FillInput(static_cast<int>(rank), ranks_.back()->in);
  }
}

Generator::~Generator() = default;

// Like a NIC, it leaves the worker's cache alone: a result is not copied yet. Its slot keeps it
// until every member has read it. Nothing keeps ciphertext, so that is copied at once.
void Generator::Deliver(std::span<rte_mbuf* const> frames) {
  const auto bytes_of = [](const rte_mbuf* mbuf) {
    return Bytes(rte_pktmbuf_mtod(mbuf, const uint8_t*), mbuf->data_len);
  };
  for (const rte_mbuf* mbuf : frames) {
    Frame frame{.head_bytes = static_cast<uint8_t>(mbuf->data_len)};
    if (mbuf->data_len > frame.head_storage.size())
      throw std::length_error("a result was not chained");
    std::memcpy(frame.head_storage.data(), bytes_of(mbuf).data(), frame.head_bytes);
    if (mbuf->nb_segs > 1) frame.payload.bytes = bytes_of(mbuf->next);
    if (mbuf->nb_segs > 2) {
      frame.tail_bytes = kCrcBytes;
      std::memcpy(frame.tail_storage.data(), bytes_of(mbuf->next->next).data(), kCrcBytes);
    }
    const uint32_t rank = frame.destination().value - config_.plan.members[0].ip.value;
    Cable& cable = ranks_.at(rank)->cable;
    cable.incoming.push_back({frame, config_.keys ? cable.Flatten(frame) : Packet()});
  }
}

absl::Status Generator::Generate(rte_ring* ring) {
  for (const std::unique_ptr<Rank>& rank : ranks_) WEFT_RETURN_IF_ERROR(Run(*rank));
  for (bool moved = true; std::exchange(moved, false);) {
    for (const std::unique_ptr<Rank>& rank : ranks_) {
      std::deque<rte_mbuf*>& queue = rank->cable.outgoing;
      if (queue.empty() || rte_ring_enqueue(ring, queue.front()) != 0) continue;
      queue.pop_front();
      moved = true;
    }
  }
  return absl::OkStatus();
}

absl::Status Generator::Run(Rank& rank) {
  Member& member = rank.host.member();
  do {
    WEFT_RETURN_IF_ERROR(member.status());
    if (member.busy()) continue;
    if (std::exchange(rank.has_called, true)) {
      wrong_ += pattern_.CountWrong(rank.out);
      ++calls_checked_;
      std::fill(rank.out.begin(), rank.out.end(), 0xee);
    }
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the flags admit only real reductions.
    const size_t count = rank.in.size() / ElementBytes(config_.type, config_.op);
    member.Start(Clock::now(), {Collective::kAllReduce, config_.type, config_.op, count,
                                rank.in.data(), rank.out.data()});
  } while (rank.host.RunOnce(Clock::now()));
  return absl::OkStatus();
}

}  // namespace weft::bench
