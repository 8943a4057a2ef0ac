#include <intel-ipsec-mb.h>
#include <openssl/crypto.h>

#include "dataplane/transport/gcm.h"

namespace weft {
namespace {

static_assert(sizeof(gcm_key_data) <= sizeof(Gcm::Key));

class IpsecMbGcm final : public Gcm {
 public:
  // Never freed, since a thread may still be sealing while the process exits.
  IpsecMbGcm() : manager_(alloc_mb_mgr(0)) {
    if (manager_ != nullptr) init_mb_mgr_auto(manager_, &architecture_);
  }
  bool usable() const { return architecture_ >= IMB_ARCH_SSE; }

  void Expand(const DomainKeys::Key& key, Key& out) const override {
    IMB_AES256_GCM_PRE(manager_, key.data(), reinterpret_cast<gcm_key_data*>(&out));
  }

  bool Encrypt(const Key& key, const Iv& iv, Bytes aad, Bytes headers, Bytes payload,
               uint8_t* out) const override {
    const auto* data = reinterpret_cast<const gcm_key_data*>(&key);
    gcm_context_data context;
    IMB_AES256_GCM_INIT(manager_, data, &context, iv.data(), aad.data(), aad.size());
    for (const Bytes part : {headers, payload}) {
      if (part.empty()) continue;
      IMB_AES256_GCM_ENC_UPDATE(manager_, data, &context, out, part.data(), part.size());
      out += part.size();
    }
    IMB_AES256_GCM_ENC_FINALIZE(manager_, data, &context, out, kIcvBytes);
    return true;
  }

  bool Decrypt(const Key& key, const Iv& iv, Bytes aad, Bytes sealed, uint8_t* out) const override {
    gcm_context_data context;
    std::array<uint8_t, kIcvBytes> icv{};
    IMB_AES256_GCM_DEC(manager_, reinterpret_cast<const gcm_key_data*>(&key), &context, out,
                       sealed.data(), sealed.size() - kIcvBytes, iv.data(), aad.data(), aad.size(),
                       icv.data(), icv.size());
    return CRYPTO_memcmp(icv.data(), sealed.last(kIcvBytes).data(), kIcvBytes) == 0;
  }

 private:
  IMB_MGR* const manager_;
  IMB_ARCH architecture_ = IMB_ARCH_NONE;
};

}  // namespace

const Gcm& Gcm::Fastest() {
  static const IpsecMbGcm kGcm;
  return kGcm.usable() ? kGcm : OpenSsl();
}

}  // namespace weft
