#pragma once

#include "dataplane/transport/sealer.h"
#include "tests/support/frames.h"
#include "tests/support/keys.h"

namespace weft::test {

inline std::unique_ptr<SecureDomain> DomainWith(uint32_t sdi, const DomainKeys& keys,
                                                const Gcm& gcm = Gcm::Fastest()) {
  std::unique_ptr<SecureDomain> domain = SecureDomain::Create(sdi, 4, gcm).value();
  domain->SetKeys(keys);
  return domain;
}

// Addressed as on a lab's links. Empty if the sealer refuses.
inline Wire SealedFrameOf(Path path, const Outbound& packet, Sealer& sealer, SecureDomain& domain) {
  Frame frame;
  path.sealed = true;
  Compose(path, packet, frame);
  sealer.StartBurst();
  if (sealer.Seal(domain, {&frame, 1}) == 0) return {};
  WriteMacs(VirtualMac(path.destination.ip), VirtualMac(path.source), frame.head_storage);
  return Flatten(frame);
}

inline std::optional<TssHeader> TssIn(const Wire& wire) {
  TssHeader header;
  return ParseTss(Bytes(wire).subspan(kEnvelopeBytes), header) ? std::nullopt
                                                               : std::optional(header);
}

// What a member that holds the first key of the frame's domain could do after changing it.
inline void RepairIcv(Wire& wire) {
  constexpr size_t kClearBytes = kEnvelopeBytes + kTssBytes;
  const std::optional<TssHeader> header = TssIn(wire);
  if (!header || !header->ssi || wire.size() < kClearBytes + kIcvBytes) return;
  const Gcm& gcm = Gcm::Fastest();
  PacketKey key;
  if (!key.Derive(gcm, KeyOf(header->sdi, 0), *header->ssi, *header)) std::abort();
  const Bytes aad = Bytes(wire).subspan(kIpSourceOffset, kAadBytes);
  // Encrypting twice gives the same ciphertext, and its ICV.
  for (int pass = 0; pass < 2; ++pass) {
    const Wire text(wire.begin() + kClearBytes, wire.end() - kIcvBytes);
    if (!gcm.Encrypt(key.key, key.IvOf(*header->ssi, *header), aad, text, {}, &wire[kClearBytes])) {
      std::abort();
    }
  }
}

}  // namespace weft::test
