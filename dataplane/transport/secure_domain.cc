#include "dataplane/transport/secure_domain.h"

#include <openssl/crypto.h>

#include <algorithm>

namespace weft {
namespace {

using Aad = std::array<uint8_t, kAadBytes>;

// Made of what has been read once, so a peer who shares the buffer cannot change it after a check.
Aad AadOf(const Envelope& envelope, Bytes datagram) {
  Aad aad;
  StoreBe<uint32_t>(aad, 0, envelope.source.value);
  StoreBe<uint32_t>(aad, 4, envelope.destination.value);
  StoreBe<uint16_t>(aad, 8, envelope.source_port);
  StoreBe<uint16_t>(aad, 10, envelope.destination_port);
  StoreBe<uint32_t>(aad, 12, (kUdpBytes + envelope.datagram_bytes) << 16);
  std::copy_n(datagram.begin(), kTssBytes, aad.end() - kTssBytes);
  return aad;
}

}  // namespace

absl::StatusOr<std::unique_ptr<SecureDomain>> SecureDomain::Create(uint32_t sdi, size_t buffers,
                                                                   const Gcm& gcm) {
  if (sdi == 0 || sdi > kLargestSdi) {
    return absl::InvalidArgumentError(std::to_string(sdi) + " is not the id of a secure domain");
  }
  WEFT_ASSIGN_OR_RETURN(Mapping memory, Mapping::Private(sizeof(Secrets)));
  return std::unique_ptr<SecureDomain>(new SecureDomain(sdi, buffers, gcm, std::move(memory)));
}

SecureDomain::SecureDomain(uint32_t sdi, size_t buffers, const Gcm& gcm, Mapping memory)
    : sdi_(sdi),
      buffers_(buffers),
      gcm_(gcm),
      memory_(std::move(memory)),
      secrets_(*new (memory_.data()) Secrets{}) {}

SecureDomain::~SecureDomain() { OPENSSL_cleanse(&secrets_, sizeof secrets_); }

void SecureDomain::SetKeys(const DomainKeys& keys) {
  DomainKeys& held = secrets_.domain;
  const uint8_t sending = keys.sending % 2;
  bool sends_as_before = sending == held.sending;
  for (size_t slot = 0; slot < held.keys.size(); ++slot) {
    DomainKeys::Key& key = held.keys[slot];
    if (keys.accepted[slot] == held.accepted[slot] &&
        (!keys.accepted[slot] || CRYPTO_memcmp(&key, &keys.keys[slot], sizeof key) == 0)) {
      continue;
    }
    sources_.DropSlot(slot);
    sends_as_before &= slot != sending;
    held.accepted[slot] = keys.accepted[slot];
    OPENSSL_cleanse(&key, sizeof key);
    if (keys.accepted[slot]) key = keys.keys[slot];
  }
  held.sending = sending;
  rotate_after_ = keys.rotate_after;
  secrets_.unproven.Wipe();
  if (sends_as_before) return;
  secrets_.sending.Wipe();
  sending_rekey_.reset();
  sealed_ = 0;
  worn_ = false;
}

const PacketKey* SecureDomain::SendingKey(uint32_t ssi, TssHeader& header) {
  const DomainKeys& held = secrets_.domain;
  if (!held.accepted[held.sending]) return nullptr;
  header.association_number = held.sending != 0;
  if (sending_rekey_ != RekeyOf(header.counter)) {
    sending_rekey_.reset();
    if (!secrets_.sending.Derive(gcm_, held.keys[held.sending], ssi, header)) return nullptr;
    sending_rekey_ = RekeyOf(header.counter);
  }
  return &secrets_.sending;
}

MaybeDrop SecureDomain::Open(const Envelope& envelope, Packet& packet, Inbound& out) {
  if (!packet.detached().empty()) return Drop::kNotSealed;
  const Bytes datagram = packet.bytes().first(envelope.frame_bytes()).subspan(kEnvelopeBytes);
  if (!IsSealed(datagram)) return Drop::kNotSealed;
  if (datagram.size() < kTssBytes) return Drop::kTruncatedPds;
  const Aad aad = AadOf(envelope, datagram);
  TssHeader header;
  if (const MaybeDrop drop = ParseTss(Bytes(aad).last(kTssBytes), header)) return drop;
  if (header.sdi != sdi_) return Drop::kWrongDomain;
  if (!header.ssi) return Drop::kUnsupported;
  const uint32_t ssi = *header.ssi;
  const size_t slot = header.association_number ? 1 : 0;
  if (!secrets_.domain.accepted[slot]) return Drop::kNoKey;

  out.envelope = envelope;
  out.sdi = sdi_;
  out.incarnation = Incarnation{header.epoch} << 32 | ssi;
  SourceTable::Source* source = sources_.Find(out.incarnation);
  if (source != nullptr && header.counter + kLongestLag < source->newest_counter) {
    return Drop::kStaleCounter;
  }
  const PacketKey* key = source != nullptr ? sources_.KeyOf(*source, header) : nullptr;
  if (key == nullptr) {
    if (!secrets_.unproven.Derive(gcm_, secrets_.domain.keys[slot], ssi, header)) {
      return Drop::kNoKey;
    }
    key = &secrets_.unproven;
  }
  const Gcm::Iv iv = key->IvOf(ssi, header);
  const Bytes sealed = datagram.subspan(kTssBytes);
  if (envelope.trimmed()) return OpenTrimmed(*key, iv, sealed, out);

  if (sealed.size() <= kIcvBytes) return Drop::kTruncatedPds;
  if (envelope.frame_bytes() > kMaxFrameBytes) return Drop::kOversized;
  Packet plaintext = AllocatePlaintext();
  if (!plaintext) return Drop::kNoBuffer;
  plaintext.Narrow(kFrameHeadroom + kEnvelopeBytes, sealed.size() - kIcvBytes);
  if (!gcm_.Decrypt(key->key, iv, aad, sealed, plaintext.bytes().data())) {
    return Drop::kBadIcv;
  }
  if (key == &secrets_.unproven) source = sources_.Add(out.incarnation, header, *key);
  if (source == nullptr) return Drop::kNoBuffer;
  sources_.OnPacket(*source, header.counter);
  packet = std::move(plaintext);
  return ReadHeaders(packet.bytes(), packet.bytes(), out);
}

MaybeDrop SecureDomain::OpenTrimmed(const PacketKey& key, const Gcm::Iv& iv, Bytes sealed,
                                    Inbound& out) const {
  // In counter mode, encrypting again decrypts. The ICV that this makes is of no use.
  const Bytes kept = sealed.first(std::min(sealed.size(), kTrimmedDatagramBytes));
  std::array<uint8_t, kTrimmedDatagramBytes + kIcvBytes> plain;
  if (!gcm_.Encrypt(key.key, iv, {}, kept, {}, plain.data())) return Drop::kNoKey;
  return ReadTrimmed(Bytes(plain).first(kept.size()), out);
}

Packet SecureDomain::AllocatePlaintext() {
  if (!plaintext_) plaintext_ = HeapPool::Create(buffers_).value_or(nullptr);
  return plaintext_ ? plaintext_->Allocate() : Packet();
}

}  // namespace weft
