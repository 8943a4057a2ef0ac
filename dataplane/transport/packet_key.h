// From a secure domain's key to the key and IV of one packet.
#pragma once

#include <string_view>

#include "dataplane/transport/gcm.h"
#include "proto/envelope.h"

namespace weft {

// A packet key (32 B), its IV mask (12 B), and 4 B that are not used.
using KeyMaterial = std::array<uint8_t, 48>;

// NIST SP 800-108 in counter mode over AES-256-CMAC. False if the library fails.
[[nodiscard]] bool Kdf(const DomainKeys::Key& key, std::string_view label, Bytes context,
                       KeyMaterial& out);

// A sender's key changes by itself whenever this does: the mask is 0000ffff00000000, the shift 32.
constexpr uint32_t RekeyOf(uint64_t counter) { return counter >> 32; }

// What one sender seals under, in cluster mode. A `source` is its SSI, or else its IPv4 address.
struct PacketKey {
  [[nodiscard]] bool Derive(const Gcm& gcm, const DomainKeys::Key& domain_key, uint32_t source,
                            const TssHeader& header);
  Gcm::Iv IvOf(uint32_t source, const TssHeader& header) const;
  void Wipe();

  Gcm::Key key;
  Gcm::Iv iv_mask;
};

// What the ICV covers of the headers in the clear: from the IP source address through a TSS header
// with an SSI.
inline constexpr size_t kAadBytes = kEnvelopeBytes - kIpSourceOffset + kTssBytes;

}  // namespace weft
