#pragma once

#include <array>

#include "dataplane/transport/keys.h"
#include "proto/tss.h"

namespace weft {

// AES-256-GCM, from one library or another. Any thread may use it.
class Gcm {
 public:
  // A key in the form that the library wants.
  struct alignas(64) Key {
    std::array<uint8_t, 1024> bytes;
  };
  using Iv = std::array<uint8_t, 12>;

  // intel-ipsec-mb where the build and the CPU have it, which is four times as fast. Else OpenSSL.
  static const Gcm& Fastest();
  static const Gcm& OpenSsl();

  virtual void Expand(const DomainKeys::Key& key, Key& out) const = 0;
  // Writes the ciphertext of `headers` and `payload`, then the ICV. False if the library fails.
  [[nodiscard]] virtual bool Encrypt(const Key& key, const Iv& iv, Bytes aad, Bytes headers,
                                     Bytes payload, uint8_t* out) const = 0;
  // `sealed` ends with the ICV. False if that is wrong, and `out` is then not to be read.
  [[nodiscard]] virtual bool Decrypt(const Key& key, const Iv& iv, Bytes aad, Bytes sealed,
                                     uint8_t* out) const = 0;

 protected:
  ~Gcm() = default;
};

}  // namespace weft
