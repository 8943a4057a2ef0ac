#include "dataplane/port/mbuf_pool.h"

#include <rte_errno.h>
#include <rte_mbuf.h>

#include "dataplane/port/eal.h"

namespace weft {
namespace {

constexpr size_t kSmallRoomBytes = 128;
constexpr size_t kSmallBuffers = 8191;
constexpr unsigned kCachedBuffers = RTE_MEMPOOL_CACHE_MAX_SIZE;
constexpr size_t kOverheadBytes = 768;  // The mbuf, its headroom and the mempool's padding.

static_assert(MbufPool::kRoomBytes >= kBufferBytes);
static_assert(RTE_PKTMBUF_HEADROOM % kCacheLineBytes == 0);

rte_mempool* NewMempool(const std::string& name, size_t buffers, size_t room_bytes) {
  // A cache may grow to one and a half times its size.
  const auto cached = static_cast<unsigned>(std::min<size_t>(kCachedBuffers, buffers / 2));
  return rte_pktmbuf_pool_create(name.c_str(), buffers, cached, 0,
                                 RTE_PKTMBUF_HEADROOM + room_bytes, SOCKET_ID_ANY);
}

void Fill(rte_mbuf* mbuf, Bytes bytes) {
  std::memcpy(rte_pktmbuf_mtod(mbuf, uint8_t*), bytes.data(), bytes.size());
  mbuf->data_len = bytes.size();
}

}  // namespace

size_t MbufPool::MemoryFor(size_t buffers) {
  return buffers * (kRoomBytes + kOverheadBytes) +
         kSmallBuffers * (kSmallRoomBytes + kOverheadBytes);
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
  if (may_chain && frame.payload.size() >= kWorthChaining && frame.payload_buffer != nullptr &&
      frame.payload_buffer->owner() == this) {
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
  if (rte_pktmbuf_alloc_bulk(small_, segments.data(), segments.size()) != 0) return nullptr;
  const auto [head, payload, tail] = segments;
  Fill(head, frame.head());
  Fill(tail, frame.tail());
  rte_pktmbuf_attach(payload, static_cast<rte_mbuf*>(frame.payload_buffer->token()));
  payload->data_off = frame.payload.data() - static_cast<uint8_t*>(payload->buf_addr);
  payload->data_len = frame.payload.size();
  head->next = payload;
  payload->next = tail;
  head->nb_segs = segments.size();
  head->pkt_len = frame.size();
  return head;
}

}  // namespace weft
