#include "dataplane/port/mbuf_pool.h"

#include <rte_errno.h>
#include <rte_mbuf.h>

#include "dataplane/port/eal.h"

namespace weft {
namespace {

constexpr size_t kSmallRoomBytes = 128;
constexpr size_t kSmallBuffers = 8191;
constexpr unsigned kCachedBuffers = RTE_MEMPOOL_CACHE_MAX_SIZE;
// Without hugepages, DPDK budgets whole pages for an mbuf that is larger than one.
constexpr size_t kLargeMemoryBytes = 3 * 4096, kSmallMemoryBytes = 1024;

static_assert(MbufPool::kRoomBytes >= kBufferBytes);
static_assert(RTE_PKTMBUF_HEADROOM % kCacheLineBytes == 0);

rte_mempool* NewMempool(const std::string& name, size_t buffers, size_t room_bytes) {
  // A cache may grow to one and a half times its size.
  const auto cached = static_cast<unsigned>(std::min<size_t>(kCachedBuffers, buffers / 2));
  // The default ring would hand out the buffer that has been out of the CPU's cache the longest.
  return rte_pktmbuf_pool_create_by_ops(name.c_str(), buffers, cached, 0,
                                        RTE_PKTMBUF_HEADROOM + room_bytes, SOCKET_ID_ANY, "stack");
}

void Fill(rte_mbuf* mbuf, Bytes bytes) {
  std::memcpy(rte_pktmbuf_mtod(mbuf, uint8_t*), bytes.data(), bytes.size());
  mbuf->data_len = bytes.size();
}

// rte_pktmbuf_attach without its atomic count, which took a tenth of a worker's time. Only the
// pool's one thread ever frees these mbufs.
void Attach(rte_mbuf* reference, rte_mbuf* owner) {
  rte_mbuf_refcnt_set(owner, rte_mbuf_refcnt_read(owner) + 1);
  rte_mbuf_iova_set(reference, rte_mbuf_iova_get(owner));
  reference->buf_addr = owner->buf_addr;
  reference->buf_len = owner->buf_len;
  reference->priv_size = owner->priv_size;
  reference->ol_flags = RTE_MBUF_F_INDIRECT;
}

}  // namespace

size_t MbufPool::MemoryFor(size_t buffers) {
  return buffers * kLargeMemoryBytes + kSmallBuffers * kSmallMemoryBytes;
}

absl::StatusOr<std::unique_ptr<MbufPool>> MbufPool::Create(const std::string& name,
                                                           size_t buffers) {
  std::unique_ptr<MbufPool> pool(
      new MbufPool(NewMempool(name, buffers, kRoomBytes),
                   NewMempool(name + "-small", kSmallBuffers, kSmallRoomBytes)));
  if (pool->large_ == nullptr || pool->small_ == nullptr) {
    return DpdkError("cannot make a pool of " + std::to_string(buffers) + " buffers", rte_errno);
  }
  return pool;
}

MbufPool::~MbufPool() {
  rte_mempool_free(large_);
  rte_mempool_free(small_);
}

Packet MbufPool::Allocate() {
  rte_mbuf* mbuf = rte_pktmbuf_alloc(large_);
  if (mbuf == nullptr) return {};
  return {{rte_pktmbuf_mtod(mbuf, uint8_t*), kBufferBytes}, *this, mbuf};
}

void MbufPool::Release(void* token) { rte_pktmbuf_free_seg(static_cast<rte_mbuf*>(token)); }

size_t MbufPool::in_use() const {
  return rte_mempool_in_use_count(large_) + rte_mempool_in_use_count(small_);
}

Packet MbufPool::Adopt(rte_mbuf* mbuf) {
  return {{rte_pktmbuf_mtod(mbuf, uint8_t*), mbuf->data_len}, *this, mbuf};
}

rte_mbuf* MbufPool::Build(const Frame& frame, bool may_chain) {
  constexpr size_t kWorthChaining = 1024;
  if (may_chain && frame.payload.bytes.size() >= kWorthChaining &&
      frame.payload.buffer != nullptr && frame.payload.buffer->owner() == this) {
    return Chain(frame);
  }
  rte_mbuf* mbuf = rte_pktmbuf_alloc(frame.size() <= kSmallRoomBytes ? small_ : large_);
  if (mbuf == nullptr) return nullptr;
  frame.CopyTo(rte_pktmbuf_mtod(mbuf, uint8_t*));
  mbuf->pkt_len = mbuf->data_len = frame.size();
  return mbuf;
}

rte_mbuf* MbufPool::Chain(const Frame& frame) {
  std::array<rte_mbuf*, 3> segments{};
  const uint16_t count = frame.tail().empty() ? 2 : 3;
  if (rte_pktmbuf_alloc_bulk(small_, segments.data(), count) != 0) return nullptr;
  const auto [head, payload, tail] = segments;
  Fill(head, frame.head());
  if (tail != nullptr) Fill(tail, frame.tail());
  Attach(payload, static_cast<rte_mbuf*>(frame.payload.buffer->token()));
  payload->data_off = frame.payload.bytes.data() - static_cast<uint8_t*>(payload->buf_addr);
  payload->data_len = frame.payload.bytes.size();
  head->next = payload;
  payload->next = tail;
  head->nb_segs = count;
  head->pkt_len = frame.size();
  return head;
}

}  // namespace weft
