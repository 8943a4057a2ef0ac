#include "tools/bench/pattern.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace weft::bench {
namespace {

using enum ReduceOp;

constexpr size_t kPeriod = 4099;

bool IsSum(ReduceOp op) { return op == kSum || op == kExactSum || op == kAverage; }
bool IsUnsigned(const DataTypeInfo& type) { return type.name.starts_with('u'); }

// Of a whole number that the type holds, and whose sums the accumulator holds.
int SmallValueBits(const DataTypeInfo& type) {
  return type.bytes == 8 ? 40 : 4 * static_cast<int>(type.bytes);
}

// Rounds to nearest even. The value must be in range.
uint64_t EncodeFloat(double value, const DataTypeInfo& type) {
  if (value == 0) return 0;
  const int sign_bit = 8 * static_cast<int>(type.bytes) - 1;
  const int fraction_bits = sign_bit - type.exponent_bits;
  const int least_normal = 2 - (1 << (type.exponent_bits - 1));
  const int exponent = std::max(std::ilogb(value), least_normal);
  const uint64_t significand = std::llrint(std::ldexp(std::abs(value), fraction_bits - exponent));
  // The significand's leading one, and any carry from rounding, add to the exponent.
  return (value < 0 ? uint64_t{1} << sign_bit : 0) +
         (static_cast<uint64_t>(exponent - least_normal) << fraction_bits) + significand;
}

// Calls visit(offset in the tensor, offset in the period, bytes) for each stretch of the tensor.
template <typename Visit>
void ForEachStretch(size_t tensor_bytes, size_t element_bytes, size_t first, Visit visit) {
  size_t phase = first % kPeriod * element_bytes;
  for (size_t done = 0; done < tensor_bytes; phase = 0) {
    const size_t bytes = std::min(kPeriod * element_bytes - phase, tensor_bytes - done);
    visit(done, phase, bytes);
    done += bytes;
  }
}

}  // namespace

Pattern::Pattern(DataType type, ReduceOp op, int ranks, uint32_t salt)
    : type_(*InfoOf(type)),
      op_(op),
      ranks_(ranks),
      salt_(salt),
      element_bytes_(ElementBytes(type, op)) {
  for (size_t index = 0; index < kPeriod; ++index) {
    Value total = Input(0, index);
    for (int rank = 1; rank < ranks; ++rank) total = Combine(total, Input(rank, index));
    Append(Finish(total), expected_);
  }
}

uint64_t Pattern::Random(int rank, size_t index) const {
  uint64_t mixed = (uint64_t{salt_} << 32 | static_cast<uint64_t>(rank) << 16 | index) + 1;
  for (int round = 0; round < 3; ++round) mixed = (mixed ^ mixed >> 31) * 0x9e3779b97f4a7c15;
  return mixed ^ mixed >> 32;
}

// Where many values would overflow or hide each other, eight ranks at a time have one.
bool Pattern::TakesPart(int rank, size_t index) const {
  if ((IsSum(op_) && type_.bytes > 1) || op_ == kBitXor || op_ == kLogicalXor) return true;
  return (rank + 8 * index) % ranks_ < 8;
}

Pattern::Value Pattern::Input(int rank, size_t index) const {
  const uint64_t random = Random(rank, index);
  const auto any = static_cast<int64_t>(random);
  const auto sparse = static_cast<int64_t>(random & std::rotl(random, 21) & std::rotl(random, 42));
  const bool takes_part = TakesPart(rank, index);
  const bool decides = takes_part && random >> 61 == 0;
  const int64_t span = int64_t{1} << SmallValueBits(type_);
  const int64_t lowest = IsUnsigned(type_) ? 0 : -span / 2;
  int64_t small = lowest + (any & (span - 1));
  switch (op_) {
    case kProduct: {
      constexpr std::array kFactors = {0.5, 0.75, 1.5, 2.0, -0.5, -0.75, -1.5, -2.0};
      return takes_part ? Value{any | 1, kFactors[random % kFactors.size()]} : Value{1, 1};
    }
    case kLogicalOr:
      return {decides ? any | 2 : 0};
    case kLogicalAnd:
      return {decides ? 0 : any | 2};
    case kLogicalXor:
      return {any < 0 ? 0 : any | 2};
    case kBitOr:
      return {takes_part ? sparse : 0};
    case kBitAnd:
      return {takes_part ? ~sparse : -1};
    case kBitXor:
      return {any};
    case kMin:
    case kMinLoc:
      if (!takes_part) small = lowest + span - 1;
      break;
    case kMax:
    case kMaxLoc:
      if (!takes_part) small = lowest;
      break;
    case kAverage:
      // The quotient of small bytes would mostly be 0.
      if (type_.bytes == 1 && !type_.is_float()) return {any};
      [[fallthrough]];
    case kSum:
    case kExactSum:
      if (!takes_part) small = 0;
  }
  return {small, static_cast<double>(small), static_cast<uint32_t>(random >> 41)};
}

Pattern::Value Pattern::Combine(Value a, Value b) const {
  const auto x = static_cast<uint64_t>(a.whole);
  const auto y = static_cast<uint64_t>(b.whole);
  switch (op_) {
    case kProduct:
      return {static_cast<int64_t>(x * y), a.real * b.real};
    case kLogicalOr:
      return {x != 0 || y != 0};
    case kLogicalAnd:
      return {x != 0 && y != 0};
    case kLogicalXor:
      return {(x != 0) != (y != 0)};
    case kBitOr:
      return {a.whole | b.whole};
    case kBitAnd:
      return {a.whole & b.whole};
    case kBitXor:
      return {a.whole ^ b.whole};
    case kMin:
    case kMinLoc:
      return std::pair(a.whole, a.location) < std::pair(b.whole, b.location) ? a : b;
    case kMax:
    case kMaxLoc:
      return std::pair(b.whole, a.location) < std::pair(a.whole, b.location) ? a : b;
    default:
      return {static_cast<int64_t>(x + y), a.real + b.real};
  }
}

Pattern::Value Pattern::Finish(Value total) const {
  if (op_ == kLogicalOr || op_ == kLogicalAnd || op_ == kLogicalXor) return {total.whole != 0};
  if (op_ != kAverage) return total;
  if (type_.bytes == 1) {  // The only sums that wrap.
    total.whole &= 0xff;
    if (!IsUnsigned(type_) && total.whole > 127) total.whole -= 256;
  }
  const float narrow = static_cast<float>(total.real) / static_cast<float>(ranks_);
  return {total.whole / ranks_, type_.bytes == 8 ? total.real / ranks_ : narrow};
}

void Pattern::Append(Value value, std::vector<uint8_t>& out) const {
  const size_t at = out.size();
  out.resize(at + element_bytes_);
  const uint64_t bits = type_.is_float() ? EncodeFloat(value.real, type_) : value.whole;
  for (size_t byte = 0; byte < type_.bytes; ++byte) out[at + byte] = bits >> (8 * byte);
  if (op_ != kMinLoc && op_ != kMaxLoc) return;
  for (size_t byte = 0; byte < sizeof value.location; ++byte)
    out[at + element_bytes_ / 2 + byte] = value.location >> (8 * byte);
}

void Pattern::FillInput(int rank, MutableBytes tensor, size_t first) const {
  std::vector<uint8_t> period;
  for (size_t i = 0; i < kPeriod && period.size() < tensor.size(); ++i)
    Append(Input(rank, (first + i) % kPeriod), period);
  ForEachStretch(tensor.size(), element_bytes_, 0, [&](size_t done, size_t, size_t bytes) {
    std::copy_n(period.begin(), bytes, &tensor[done]);
  });
}

uint64_t Pattern::CountWrong(Bytes tensor, size_t first) const {
  uint64_t wrong = 0;
  ForEachStretch(
      tensor.size(), element_bytes_, first, [&](size_t done, size_t phase, size_t bytes) {
        if (std::memcmp(&tensor[done], &expected_[phase], bytes) == 0) return;
        for (size_t at = 0; at < bytes; at += element_bytes_)
          wrong += std::memcmp(&tensor[done + at], &expected_[phase + at], element_bytes_) != 0;
      });
  return wrong;
}

}  // namespace weft::bench
