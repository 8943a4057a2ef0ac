#pragma once

#include <optional>

#include "proto/bytes.h"

namespace weft {

// A payload's share of the CRC-32C of any packet that ends with it. With it, a payload that goes
// to many receivers is read once.
class PayloadCrc {
 public:
  // Empty unless the payload has one of kPayloadSizes.
  static std::optional<PayloadCrc> Of(Bytes payload);

 private:
  friend uint32_t Crc32c(Bytes headers, PayloadCrc payload);
  PayloadCrc(uint32_t remainder, uint8_t size_index)
      : remainder_(remainder), size_index_(size_index) {}

  uint32_t remainder_;
  uint8_t size_index_;
};

// The CRC-32C of `headers` followed by the payload.
uint32_t Crc32c(Bytes headers, Bytes payload);
uint32_t Crc32c(Bytes headers, PayloadCrc payload);

}  // namespace weft
