#pragma once

#include <memory>
#include <vector>

#include "dataplane/base/os.h"
#include "dataplane/base/packet.h"
#include "dataplane/base/status.h"

namespace weft {

// The pool of a process without DPDK. The buffer released last goes out first, while it is cached.
class HeapPool final : public BufferPool {
 public:
  static absl::StatusOr<std::unique_ptr<HeapPool>> Create(size_t buffers) {
    WEFT_ASSIGN_OR_RETURN(Mapping memory, Mapping::Private(buffers * kBufferBytes));
    return std::unique_ptr<HeapPool>(new HeapPool(std::move(memory), buffers));
  }

  Packet Allocate() override {
    if (free_.empty()) return {};
    uint8_t* buffer = free_.back();
    free_.pop_back();
    return {{buffer, kBufferBytes}, *this, buffer};
  }
  void Release(void* token) override { free_.push_back(static_cast<uint8_t*>(token)); }
  size_t in_use() const override { return buffers_ - free_.size(); }

 private:
  HeapPool(Mapping memory, size_t buffers) : memory_(std::move(memory)), buffers_(buffers) {
    free_.reserve(buffers);
    for (size_t i = buffers; i-- > 0;) free_.push_back(memory_.data() + i * kBufferBytes);
  }

  Mapping memory_;
  size_t buffers_;
  std::vector<uint8_t*> free_;
};

}  // namespace weft
