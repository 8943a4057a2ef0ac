#pragma once

#include <memory>
#include <vector>

#include "dataplane/base/os.h"
#include "dataplane/base/packet.h"
#include "dataplane/base/status.h"

namespace weft {

// A pool that needs no DPDK. The buffer released last goes out first, while it is cached. One
// that is never used costs no memory.
template <size_t kBytes>
class BasicHeapPool final : public BufferPool {
 public:
  static absl::StatusOr<std::unique_ptr<BasicHeapPool>> Create(size_t buffers) {
    WEFT_ASSIGN_OR_RETURN(Mapping memory, Mapping::Private(buffers * kBytes));
    return std::make_unique<BasicHeapPool>(std::move(memory));
  }

  explicit BasicHeapPool(Mapping memory)
      : memory_(std::move(memory)), capacity_(memory_.size() / kBytes) {
    holders_.reserve(capacity_);
    free_.reserve(capacity_);
  }

  Packet Allocate() override {
    if (free_.empty()) {
      if (holders_.size() == capacity_) return {};
      free_.push_back(memory_.data() + holders_.size() * kBytes);
      holders_.push_back(0);
    }
    uint8_t* buffer = free_.back();
    free_.pop_back();
    HoldersOf(buffer) = 1;
    return {{buffer, kBytes}, *this, buffer};
  }
  // Another handle on a buffer of this pool, which stays in use until both are gone.
  Packet Share(const Packet& packet) {
    ++HoldersOf(packet.token());
    return {packet.bytes(), *this, packet.token()};
  }
  void Release(void* token) override {
    if (--HoldersOf(token) == 0) free_.push_back(static_cast<uint8_t*>(token));
  }

  size_t in_use() const override { return holders_.size() - free_.size(); }
  size_t available() const { return capacity_ - in_use(); }
  size_t OffsetOf(const void* byte) const {
    return static_cast<const uint8_t*>(byte) - memory_.data();
  }

 private:
  uint32_t& HoldersOf(void* token) { return holders_[OffsetOf(token) / kBytes]; }

  Mapping memory_;
  const size_t capacity_;
  std::vector<uint32_t> holders_;  // For each buffer that has ever been used.
  std::vector<uint8_t*> free_;
};

using HeapPool = BasicHeapPool<kBufferBytes>;

}  // namespace weft
