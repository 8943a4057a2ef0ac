#include "dataplane/transport/packet_key.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include <algorithm>
#include <memory>

namespace weft {

bool Kdf(const DomainKeys::Key& key, std::string_view label, Bytes context, KeyMaterial& out) {
  constexpr size_t kBlockBytes = 16;
  static constexpr std::array<uint8_t, 1> kSeparator{};
  static constexpr std::array<uint8_t, 2> kOutputBits = {0x01, 0x60};
  static EVP_MAC* const kCmac = EVP_MAC_fetch(nullptr, "CMAC", nullptr);
  if (kCmac == nullptr) return false;
  // Made for each use, since freeing it is what wipes the key from the heap.
  const std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> mac(EVP_MAC_CTX_new(kCmac),
                                                                      EVP_MAC_CTX_free);
  const std::array<OSSL_PARAM, 2> cipher = {
      OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_CIPHER, const_cast<char*>("AES-256-CBC"), 0),
      OSSL_PARAM_construct_end()};
  if (!mac || EVP_MAC_init(mac.get(), key.data(), key.size(), cipher.data()) != 1) return false;

  const Bytes label_bytes(reinterpret_cast<const uint8_t*>(label.data()), label.size());
  for (size_t offset = 0; offset < out.size(); offset += kBlockBytes) {
    const auto block = static_cast<uint8_t>(1 + offset / kBlockBytes);
    if (offset > 0 && EVP_MAC_init(mac.get(), nullptr, 0, nullptr) != 1) return false;
    for (const Bytes part :
         {Bytes(&block, 1), label_bytes, Bytes(kSeparator), context, Bytes(kOutputBits)}) {
      if (EVP_MAC_update(mac.get(), part.data(), part.size()) != 1) return false;
    }
    size_t written = 0;
    if (EVP_MAC_final(mac.get(), &out[offset], &written, kBlockBytes) != 1) return false;
  }
  return true;
}

bool PacketKey::Derive(const Gcm& gcm, const DomainKeys::Key& domain_key, uint32_t source,
                       const TssHeader& header) {
  std::array<uint8_t, 10> context;
  StoreBe<uint16_t>(context, 0, header.epoch);
  StoreBe<uint32_t>(context, 2, RekeyOf(header.counter));
  StoreBe<uint32_t>(context, 6, source);
  KeyMaterial material{};
  DomainKeys::Key raw;
  const bool derived = Kdf(domain_key, "U1", context, material);
  std::copy_n(material.begin(), raw.size(), raw.begin());
  std::copy_n(material.begin() + raw.size(), iv_mask.size(), iv_mask.begin());
  gcm.Expand(raw, key);
  OPENSSL_cleanse(material.data(), material.size());
  OPENSSL_cleanse(raw.data(), raw.size());
  return derived;
}

Gcm::Iv PacketKey::IvOf(uint32_t source, const TssHeader& header) const {
  Gcm::Iv iv;
  StoreBe<uint32_t>(iv, 0, source ^ LoadBe<uint32_t>(iv_mask, 0));
  StoreBe<uint64_t>(iv, 4, header.tsc() ^ LoadBe<uint64_t>(iv_mask, 4));
  return iv;
}

void PacketKey::Wipe() { OPENSSL_cleanse(this, sizeof *this); }

}  // namespace weft
