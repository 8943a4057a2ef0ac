#include "dataplane/transport/sealer.h"

#include <algorithm>

namespace weft {

size_t Sealer::Seal(SecureDomain& domain, std::span<Frame> frames) {
  size_t sealed = 0;
  for (Frame& frame : frames) {
    if (const MaybeDrop drop = Seal(domain, frame)) {
      drops_.Count(*drop);
    } else if (&frames[sealed++] != &frame) {
      frames[sealed - 1] = frame;
    }
  }
  return sealed;
}

MaybeDrop Sealer::Seal(SecureDomain& domain, Frame& frame) {
  constexpr size_t kClearBytes = kEnvelopeBytes + kTssBytes;
  if (counter_ == kTssCounters) return Drop::kCounterSpent;
  const auto ssi = static_cast<uint32_t>(incarnation_);
  TssHeader header{.sdi = domain.sdi(),
                   .ssi = ssi,
                   .epoch = static_cast<uint16_t>(incarnation_ >> 32),
                   .counter = counter_};
  const PacketKey* key = domain.SendingKey(ssi, header);
  if (key == nullptr) return Drop::kNoKey;

  const auto composed = frame.head_storage;
  const Bytes headers = Bytes(composed).first(frame.head_bytes).subspan(kEnvelopeBytes);
  const Bytes payload = frame.payload.bytes;
  const size_t sealed_bytes = headers.size() + payload.size() + kIcvBytes;
  const MutableBytes head = frame.head_storage;
  WriteTss(header, head.subspan(kEnvelopeBytes));
  frame.tail_bytes = 0;

  MutableBytes out = head.subspan(kClearBytes);
  if (sealed_bytes <= out.size()) {
    frame.head_bytes = kClearBytes + sealed_bytes;
    frame.payload = {};
  } else {
    Packet* buffer = AllocateCiphertext();
    if (buffer == nullptr) return Drop::kNoBuffer;
    // So that the payload's ciphertext is written in whole cache lines.
    out = buffer->bytes().subspan(-headers.size() % kCacheLineBytes, sealed_bytes);
    frame.head_bytes = kClearBytes;
    frame.payload = {out, buffer};
  }
  ++counter_;
  if (!domain.gcm().Encrypt(key->key, key->IvOf(ssi, header),
                            head.subspan(kIpSourceOffset, kAadBytes), headers, payload,
                            out.data())) {
    return Drop::kNoKey;
  }
  if (domain.CountSealed()) wishes_.push_back(domain.sdi());
  return std::nullopt;
}

Packet* Sealer::AllocateCiphertext() {
  if (pool_ == nullptr) {
    own_pool_ = HeapPool::Create(kMostFrames).value_or(nullptr);
    pool_ = own_pool_.get();
  }
  if (pool_ == nullptr || ciphertexts_.size() == kMostFrames) return nullptr;
  ciphertexts_.reserve(kMostFrames);
  Packet buffer = pool_->Allocate();
  return buffer ? &ciphertexts_.emplace_back(std::move(buffer)) : nullptr;
}

}  // namespace weft
