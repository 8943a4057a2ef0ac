#pragma once

#include <string>

#include "proto/chunk.h"

namespace weft {

// The payload of a result that ends a group.
struct Fault {
  enum class Kind : uint8_t { kMismatch = 1, kDeadline = 2 };
  static constexpr size_t kBytes = 72;

  Kind kind = Kind::kMismatch;
  RankSet ranks;            // Those that differ, or those that are missing.
  uint16_t usual_rank = 0;  // One rank that made the `usual` call.
  Signature usual;
  Signature odd;  // In a mismatch, the call of the lowest of `ranks`.
  bool operator==(const Fault&) const = default;
};

Parsed<Fault> ParseFault(Bytes payload);
void WriteFault(const Fault& fault, MutableBytes out);

// kMaxFanIn if there is none.
size_t Lowest(const RankSet& ranks);
// "rank 3", or "ranks 1, 4-7".
std::string DescribeRanks(const RankSet& ranks);
// "all-reduce (sum of 1024 float32)", "broadcast (8 int8 from rank 2)", or "barrier".
std::string Describe(const Signature& signature);
// What differs between the calls of a mismatch, and on which ranks.
std::string DescribeMismatch(const Fault& fault);

}  // namespace weft
