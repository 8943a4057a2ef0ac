#include "control/fabric/secrets.h"

#include <absl/strings/escaping.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <stdexcept>

namespace weft {

std::string NewKey() {
  std::string key(32, '\0');
  if (RAND_priv_bytes(reinterpret_cast<uint8_t*>(key.data()), static_cast<int>(key.size())) != 1)
    throw std::runtime_error("OpenSSL has no random numbers");
  return key;
}

std::string NewSecretText() { return absl::BytesToHexString(NewKey()); }

std::string Sha256(const std::string& secret) {
  std::string hash(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const uint8_t*>(secret.data()), secret.size(),
         reinterpret_cast<uint8_t*>(hash.data()));
  return hash;
}

}  // namespace weft
