#pragma once

#include "dataplane/base/heap_pool.h"
#include "dataplane/transport/framing.h"
#include "dataplane/transport/source_table.h"

namespace weft {

// One endpoint's hold on a secure domain: the keys, and the buffers that its packets are decrypted
// into. Both are left out of core dumps. A packet that does not authenticate changes nothing here.
class SecureDomain {
 public:
  // A PSN comes round again after 2^32 packets, long after this has refused the old one.
  static constexpr uint64_t kLongestLag = uint64_t{1} << 30;

  // At most `buffers` opened packets can be kept at once. They must go before the domain does.
  static absl::StatusOr<std::unique_ptr<SecureDomain>> Create(uint32_t sdi, size_t buffers,
                                                              const Gcm& gcm = Gcm::Fastest());
  ~SecureDomain();

  void SetKeys(const DomainKeys& keys);

  // Like Unseal, for a frame whose envelope has been read. It replaces `packet` by its plaintext.
  // Of a trimmed packet it decrypts the PDS header, which nothing vouches for.
  MaybeDrop Open(const Envelope& envelope, Packet& packet, Inbound& out);

  // For the domain's one Sealer. Sets the association number of a header that has an SSI. Null
  // with no key to send under.
  const PacketKey* SendingKey(uint32_t ssi, TssHeader& header);
  // True for the packet after which the key is due to be rotated.
  bool CountSealed() {
    return ++sealed_ >= rotate_after_ && rotate_after_ > 0 && !std::exchange(worn_, true);
  }

  uint32_t sdi() const { return sdi_; }
  const Gcm& gcm() const { return gcm_; }
  size_t buffers_in_use() const { return plaintext_ ? plaintext_->in_use() : 0; }
  size_t sources_known() const { return sources_.size(); }

 private:
  struct Secrets {
    DomainKeys domain;
    PacketKey sending;
    PacketKey unproven;  // Of a source whose first packet is being checked.
  };

  SecureDomain(uint32_t sdi, size_t buffers, const Gcm& gcm, Mapping memory);
  MaybeDrop OpenTrimmed(const PacketKey& key, const Gcm::Iv& iv, Bytes sealed, Inbound& out) const;
  Packet AllocatePlaintext();

  const uint32_t sdi_;
  const size_t buffers_;
  const Gcm& gcm_;
  const Mapping memory_;
  Secrets& secrets_;
  SourceTable sources_;
  std::unique_ptr<HeapPool> plaintext_;  // Made for the first packet.

  std::optional<uint32_t> sending_rekey_;  // Empty until that key is derived.
  uint64_t rotate_after_ = 0;
  uint64_t sealed_ = 0;
  bool worn_ = false;
};

// Whose traffic something is.
struct Tenant {
  uint32_t sdi = 0;
  SecureDomain* domain = nullptr;  // Null if the CRC is all that protects it.

  uint32_t sealed_in() const { return domain != nullptr ? sdi : 0; }
  bool operator==(const Tenant&) const = default;
};

// Why a packet that is sealed in `sdi`, or in none, is not for a tenant that expects another.
inline Drop MismatchOf(uint32_t sdi) { return sdi == 0 ? Drop::kNotSealed : Drop::kWrongDomain; }

}  // namespace weft
