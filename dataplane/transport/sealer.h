#pragma once

#include "dataplane/transport/secure_domain.h"

namespace weft {

// Encrypts all that one thread sends, in any domain. Its one counter never restarts and its
// incarnation is never given out again, so no nonce repeats whatever becomes of the keys.
class Sealer {
 public:
  static constexpr size_t kMostFrames = 256;  // Between two calls of StartBurst.

  explicit Sealer(Incarnation incarnation, uint64_t first_counter = 0)
      : incarnation_(incarnation), counter_(first_counter) {}

  // Ciphertext is written to buffers of `pool`, which a port may then share and need not copy. It
  // must outlive the sealer.
  void UseBuffersOf(BufferPool& pool) { pool_ = &pool; }

  // Takes back the buffers of the frames sealed so far. The last goes first, so that the next burst
  // gets the same ones, while they are cached.
  void StartBurst() {
    while (!ciphertexts_.empty()) ciphertexts_.pop_back();
  }
  // Takes frames composed for a sealed path. Those that it cannot seal are dropped and counted, and
  // it returns how many are left, at the front.
  size_t Seal(SecureDomain& domain, std::span<Frame> frames);

  // The domains whose keys have become due for rotation.
  bool has_wishes() const { return !wishes_.empty(); }
  std::vector<uint32_t> TakeWishes() { return std::exchange(wishes_, {}); }
  Incarnation incarnation() const { return incarnation_; }
  const DropCounters& drops() const { return drops_; }

 private:
  MaybeDrop Seal(SecureDomain& domain, Frame& frame);
  Packet* AllocateCiphertext();

  const Incarnation incarnation_;
  uint64_t counter_;
  std::unique_ptr<HeapPool> own_pool_;  // Made at its first use, unless there is another.
  BufferPool* pool_ = nullptr;
  std::vector<Packet> ciphertexts_;  // Frames point to these, so it never grows by moving.
  std::vector<uint32_t> wishes_;
  DropCounters drops_;
};

}  // namespace weft
