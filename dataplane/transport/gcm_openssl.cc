#include <openssl/evp.h>

#include <algorithm>
#include <memory>

#include "dataplane/transport/gcm.h"

namespace weft {
namespace {

// One use of the thread's context. That lies on the heap, and so in core dumps: it keeps no key
// between uses.
class Operation {
 public:
  Operation(const Gcm::Key& key, const Gcm::Iv& iv, Bytes aad, bool encrypt)
      : context_(ThreadContext()), ok_(Start(key.bytes.data(), iv.data(), encrypt)) {
    Update(aad, nullptr);
  }
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation() {
    static constexpr DomainKeys::Key kZeros{};
    Start(kZeros.data(), nullptr, true);
  }

  void Update(Bytes in, uint8_t* out) {
    int written = 0;
    ok_ = ok_ && (in.empty() || EVP_CipherUpdate(context_, out, &written, in.data(),
                                                 static_cast<int>(in.size())) == 1);
  }
  void MoveIcv(int direction, uint8_t* icv) {
    ok_ = ok_ && EVP_CIPHER_CTX_ctrl(context_, direction, kIcvBytes, icv) == 1;
  }
  void Finish() {
    int written = 0;
    uint8_t nothing = 0;
    ok_ = ok_ && EVP_CipherFinal_ex(context_, &nothing, &written) == 1;
  }
  bool ok() const { return ok_; }

 private:
  static EVP_CIPHER_CTX* ThreadContext() {
    using Context = std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)>;
    thread_local const Context kContext = [] {
      Context context(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
      if (context &&
          EVP_CipherInit_ex(context.get(), EVP_aes_256_gcm(), nullptr, nullptr, nullptr, 1) != 1) {
        context.reset();
      }
      return context;
    }();
    return kContext.get();
  }
  bool Start(const uint8_t* key, const uint8_t* iv, bool encrypt) {
    return context_ != nullptr &&
           EVP_CipherInit_ex(context_, nullptr, nullptr, key, iv, encrypt ? 1 : 0) == 1;
  }

  EVP_CIPHER_CTX* const context_;
  bool ok_;
};

class OpenSslGcm final : public Gcm {
 public:
  void Expand(const DomainKeys::Key& key, Key& out) const override {
    std::ranges::copy(key, out.bytes.begin());
  }

  bool Encrypt(const Key& key, const Iv& iv, Bytes aad, Bytes headers, Bytes payload,
               uint8_t* out) const override {
    Operation operation(key, iv, aad, true);
    operation.Update(headers, out);
    operation.Update(payload, out + headers.size());
    operation.Finish();
    operation.MoveIcv(EVP_CTRL_AEAD_GET_TAG, out + headers.size() + payload.size());
    return operation.ok();
  }

  bool Decrypt(const Key& key, const Iv& iv, Bytes aad, Bytes sealed, uint8_t* out) const override {
    std::array<uint8_t, kIcvBytes> icv;
    std::ranges::copy(sealed.last(kIcvBytes), icv.begin());
    Operation operation(key, iv, aad, false);
    operation.Update(sealed.first(sealed.size() - kIcvBytes), out);
    operation.MoveIcv(EVP_CTRL_AEAD_SET_TAG, icv.data());
    operation.Finish();
    return operation.ok();
  }
};

}  // namespace

const Gcm& Gcm::OpenSsl() {
  static const OpenSslGcm kGcm;
  return kGcm;
}

#if !defined(__x86_64__)
const Gcm& Gcm::Fastest() { return OpenSsl(); }
#endif

}  // namespace weft
