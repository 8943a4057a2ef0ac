#include "tools/bench/pattern.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace weft::bench {
namespace {

constexpr size_t kPeriod = 4099;

// The IEEE 754 encoding of a whole number, rounded to nearest even.
uint32_t EncodeFloat(int32_t value, int exponent_bits, int fraction_bits) {
  if (value == 0) return 0;
  const uint32_t size = std::abs(value);
  const int exponent = static_cast<int>(std::bit_width(size)) - 1;
  const auto significand =
      static_cast<uint32_t>(std::lrint(std::ldexp(size, fraction_bits - exponent)));
  const uint32_t biased = exponent + (1U << (exponent_bits - 1)) - 1;
  const uint32_t sign = value < 0 ? 1U << (exponent_bits + fraction_bits) : 0;
  // The significand's leading one, and any carry from rounding, add to the exponent.
  return sign | (((biased - 1) << fraction_bits) + significand);
}

}  // namespace

Pattern::Pattern(DataType type, ReduceOp op, int ranks, uint32_t salt) : type_(type), salt_(salt) {
  for (size_t index = 0; index < kPeriod; ++index) {
    int32_t result = Value(0, index);
    for (int rank = 1; rank < ranks; ++rank) {
      const int32_t value = Value(rank, index);
      if (op == ReduceOp::kSum) result += value;
      if (op == ReduceOp::kMin) result = std::min(result, value);
      if (op == ReduceOp::kMax) result = std::max(result, value);
    }
    Append(result, expected_);
  }
}

int32_t Pattern::Value(int rank, size_t index) const {
  uint64_t mixed =
      (uint64_t{salt_} << 32 | uint64_t{static_cast<uint32_t>(rank)} << 16 | index) + 1;
  for (int round = 0; round < 2; ++round) mixed = (mixed ^ mixed >> 31) * 0x9e3779b97f4a7c15;
  // 16-bit floats hold every whole number to 256; 256 such values sum within float16's range.
  const int bits = InfoOf(type_)->bytes == 2 ? 8 : 16;
  return static_cast<int32_t>(mixed >> (64 - bits)) - (1 << (bits - 1));
}

void Pattern::Append(int32_t value, std::vector<uint8_t>& out) const {
  auto bits = static_cast<uint32_t>(value);
  if (type_ == DataType::kFloat32) bits = EncodeFloat(value, 8, 23);
  if (type_ == DataType::kBfloat16) bits = EncodeFloat(value, 8, 7);
  if (type_ == DataType::kFloat16) bits = EncodeFloat(value, 5, 10);
  for (size_t byte = 0; byte < InfoOf(type_)->bytes; ++byte) out.push_back(bits >> (8 * byte));
}

void Pattern::FillInput(int rank, MutableBytes tensor) const {
  std::vector<uint8_t> period;
  for (size_t index = 0; index < kPeriod && period.size() < tensor.size(); ++index) {
    Append(Value(rank, index), period);
  }
  for (size_t done = 0; done < tensor.size(); done += period.size()) {
    std::copy_n(period.begin(), std::min(period.size(), tensor.size() - done), &tensor[done]);
  }
}

uint64_t Pattern::CountWrong(Bytes tensor) const {
  const size_t element = InfoOf(type_)->bytes;
  uint64_t wrong = 0;
  for (size_t done = 0; done < tensor.size(); done += expected_.size()) {
    const Bytes part = tensor.subspan(done, std::min(expected_.size(), tensor.size() - done));
    if (std::memcmp(part.data(), expected_.data(), part.size()) == 0) continue;
    for (size_t at = 0; at < part.size(); at += element) {
      wrong += std::memcmp(&part[at], &expected_[at], element) != 0 ? 1 : 0;
    }
  }
  return wrong;
}

}  // namespace weft::bench
