#pragma once

#include <string>

namespace weft {

// 256 random bits, as they are or in hexadecimal.
std::string NewKey();
std::string NewSecretText();

// A secret has too many bits to guess, so it needs no salt and no slow hash.
std::string Sha256(const std::string& secret);

}  // namespace weft
