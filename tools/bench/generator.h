#pragma once

#include "dataplane/endpoint/host.h"
#include "dataplane/port/mbuf_pool.h"
#include "tools/bench/pattern.h"

struct rte_ring;

namespace weft::bench {

// The far end of a worker's ring port: real members that make the same all-reduce again and again,
// and check every result.
class Generator {
 public:
  struct Config {
    GroupPlan plan;
    MacAddress port_mac{};
    DataType type{};
    ReduceOp op{};
    std::optional<DomainKeys> keys;  // If it is encrypted. Member i has the incarnation i + 1.
  };

  Generator(const Config& config, MbufPool& pool);
  ~Generator();

  // Queues the worker's frames for the members. The mbufs stay the caller's.
  void Deliver(std::span<rte_mbuf* const> frames);
  // Puts all that the members can send on the ring, one frame from each in turn, as links of equal
  // speed would.
  absl::Status Generate(rte_ring* ring);

  uint64_t calls_checked() const { return calls_checked_; }
  uint64_t wrong() const { return wrong_; }

 private:
  class Cable;
  struct Rank;

  absl::Status Run(Rank& rank);

  const Config config_;
  MbufPool& pool_;
  const Pattern pattern_;
  std::vector<std::unique_ptr<Rank>> ranks_;
  uint64_t calls_checked_ = 0;
  uint64_t wrong_ = 0;
};

}  // namespace weft::bench
