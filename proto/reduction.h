// The element types and operators of a reduction, numbered as on the wire.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weft {

enum class DataType : uint8_t {
  kInt8 = 0x00,
  kUint8 = 0x01,
  kInt16 = 0x02,
  kUint16 = 0x03,
  kInt32 = 0x04,
  kUint32 = 0x05,
  kInt64 = 0x06,
  kUint64 = 0x07,
  kFloat32 = 0x0a,
  kFloat64 = 0x0b,
  kBfloat16 = 0x10,
  kFloat16 = 0x11,
  kFloat8E4m3 = 0x12,
  kFloat8E5m2 = 0x13,
};
enum class ReduceOp : uint8_t {
  kMin = 0,
  kMax = 1,
  kSum = 2,
  kAverage = 3,
  kProduct = 4,
  kLogicalOr = 5,
  kLogicalAnd = 6,
  kBitOr = 7,
  kBitAnd = 8,
  kLogicalXor = 9,
  kBitXor = 0x0a,
  kMinLoc = 0x0b,
  kMaxLoc = 0x0c,
  kExactSum = 0xf0,  // From the vendor range.
};

struct DataTypeInfo {
  DataType id;
  std::string_view name;
  size_t bytes;
  int exponent_bits = 0;  // 0 for an integer.

  constexpr bool is_float() const { return exponent_bits > 0; }
};
inline constexpr auto kDataTypes = std::to_array<DataTypeInfo>({
    {DataType::kFloat32, "float32", 4, 8},
    {DataType::kBfloat16, "bfloat16", 2, 8},
    {DataType::kFloat16, "float16", 2, 5},
    {DataType::kFloat64, "float64", 8, 11},
    {DataType::kFloat8E4m3, "float8_e4m3", 1, 4},
    {DataType::kFloat8E5m2, "float8_e5m2", 1, 5},
    {DataType::kInt8, "int8", 1},
    {DataType::kUint8, "uint8", 1},
    {DataType::kInt16, "int16", 2},
    {DataType::kUint16, "uint16", 2},
    {DataType::kInt32, "int32", 4},
    {DataType::kUint32, "uint32", 4},
    {DataType::kInt64, "int64", 8},
    {DataType::kUint64, "uint64", 8},
});

struct ReduceOpInfo {
  ReduceOp id;
  std::string_view name;
  bool only_integers = false;
};
inline constexpr auto kReduceOps = std::to_array<ReduceOpInfo>({
    {ReduceOp::kSum, "sum"},
    {ReduceOp::kProduct, "prod"},
    {ReduceOp::kMin, "min"},
    {ReduceOp::kMax, "max"},
    {ReduceOp::kAverage, "avg"},
    {ReduceOp::kExactSum, "exact"},
    {ReduceOp::kLogicalAnd, "land", true},
    {ReduceOp::kLogicalOr, "lor", true},
    {ReduceOp::kLogicalXor, "lxor", true},
    {ReduceOp::kBitAnd, "band", true},
    {ReduceOp::kBitOr, "bor", true},
    {ReduceOp::kBitXor, "bxor", true},
    {ReduceOp::kMinLoc, "minloc"},
    {ReduceOp::kMaxLoc, "maxloc"},
});

// By code, since every chunk is looked up.
template <typename Info, size_t kSize>
constexpr std::array<const Info*, 256> IndexByCode(const std::array<Info, kSize>& table) {
  std::array<const Info*, 256> index{};
  for (const Info& info : table) index[static_cast<uint8_t>(info.id)] = &info;
  return index;
}
inline constexpr auto kDataTypesByCode = IndexByCode(kDataTypes);
inline constexpr auto kReduceOpsByCode = IndexByCode(kReduceOps);

// Null for a code that Weft does not implement.
constexpr const DataTypeInfo* InfoOf(DataType type) {
  return kDataTypesByCode[static_cast<uint8_t>(type)];
}
constexpr const ReduceOpInfo* InfoOf(ReduceOp op) {
  return kReduceOpsByCode[static_cast<uint8_t>(op)];
}

// The size of what `op` reduces, or 0 if Weft has no such reduction. For minloc and maxloc that is
// a value and a 32-bit location, the narrower padded to the size of the wider.
constexpr size_t ElementBytes(DataType type, ReduceOp op) {
  const DataTypeInfo* of_type = InfoOf(type);
  const ReduceOpInfo* of_op = InfoOf(op);
  if (of_type == nullptr || of_op == nullptr || (of_op->only_integers && of_type->is_float()))
    return 0;
  const bool paired = op == ReduceOp::kMinLoc || op == ReduceOp::kMaxLoc;
  return paired ? 2 * std::max<size_t>(of_type->bytes, 4) : of_type->bytes;
}

}  // namespace weft
