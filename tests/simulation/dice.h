// Random faults and calls, from the network's one seed.
#pragma once

#include "tests/simulation/caller.h"
#include "tests/simulation/network.h"

namespace weft::test {

template <typename T>
T Pick(Network& network, std::initializer_list<T> choices) {
  return choices.begin()[network.random()() % choices.size()];
}

inline Faults RandomFaults(Network& network) {
  using std::chrono::microseconds;
  return {.loss = Pick(network, {0.0, 0.01, 0.1, 0.3}),
          .duplication = Pick(network, {0.0, 0.02, 0.3}),
          .corruption = Pick(network, {0.0, 0.02}),
          .delay = microseconds(Pick(network, {1, 20, 3000})),
          .jitter = microseconds(Pick(network, {0, 10, 200, 5000})),
          .straggling = Pick(network, {0.0, 0.01})};
}

// Of a size near a packet, near the window, or beyond it.
inline ScriptedCall RandomCall(Network& network, size_t ranks, size_t chunk_bytes, size_t window) {
  using enum Collective;
  ScriptedCall call{Pick(network, {kAllReduce, kAllReduce, kAllReduce, kReduce, kBroadcast,
                                   kBarrier, kReduceScatter, kAllGather, kAllToAll})};
  if (call.collective == kBarrier) return call;
  while (network.Chance(0.6) || !Supports(call.type, call.op)) {
    call.type = oracle::kTypes[network.random()() % oracle::kTypes.size()];
    call.op = oracle::kOps[network.random()() % oracle::kOps.size()];
  }
  // The oracle takes long over many narrow elements, and a tree over exact ones.
  const size_t packet =
      chunk_bytes /
      (call.op == oracle::Op::kExactSum ? 64 : std::max<size_t>(BytesOf(call.type, call.op), 4));
  const size_t long_call = window < 10 ? 5 * window * packet : 3 * window * packet / 2;
  call.count = Pick<size_t>(network, {1, 2, 13, 131, packet, window * packet, long_call});
  if (call.count > packet && call.collective > kBroadcast) call.count = call.count / ranks + 1;
  call.count += network.random()() % 3 - 1;
  call.root = network.random()() % ranks;
  return call;
}

// What may differ between the ranks of one call.
inline void Vary(Network& network, std::vector<ScriptedCall>& script) {
  for (ScriptedCall& call : script) {
    call.in_place = network.Chance(0.5);
    call.overlaps = network.Chance(0.3);
    call.misalignment = network.random()() % 8;
    if (network.Chance(0.1)) call.pause_before = network.UpTo(std::chrono::milliseconds(400));
  }
}

}  // namespace weft::test
