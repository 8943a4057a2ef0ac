#include "dataplane/switch/queue_buffers.h"

namespace weft {
namespace {

// Only those that are used become resident.
constexpr size_t kBuffers = 32768;
// Of those, the ones that forwarded traffic leaves for collectives.
constexpr size_t kForCollectives = kBuffers / 4;

}  // namespace

QueueBuffers::QueueBuffers(size_t reserved)
    : reserved_(reserved),
      pool_(HeapPool::Create(kBuffers + reserved).value()),
      holders_(kBuffers + reserved) {}

Packet QueueBuffers::Allocate(const Pod& pod, bool collective, bool alone) {
  const uint32_t sdi = pod.plan().sdi;
  const auto found = held_.find(sdi);
  const size_t held = found != held_.end() ? found->second : 0;
  const bool entitled = collective && (alone || held < pod.reserved_buffers);
  const size_t to_leave = reserved_ + (collective ? 0 : kForCollectives) + (alone ? 0 : held);
  if (!entitled && pool_->available() <= to_leave) return {};

  Packet buffer = pool_->Allocate();
  if (!buffer) return {};
  ++held_[sdi];
  HolderOf(buffer.token()) = sdi;
  const MutableBytes bytes = buffer.bytes();
  return {bytes, *this, buffer.Disown()};
}

void QueueBuffers::Release(void* token) {
  const auto held = held_.find(HolderOf(token));
  if (--held->second == 0) held_.erase(held);
  pool_->Release(token);
}

}  // namespace weft
