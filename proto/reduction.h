// The element types and operators of a reduction, numbered as on the wire.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weft {

enum class DataType : uint8_t { kInt32 = 0x04, kFloat32 = 0x0a, kBfloat16 = 0x10, kFloat16 = 0x11 };
enum class ReduceOp : uint8_t { kMin = 0, kMax = 1, kSum = 2 };

struct DataTypeInfo {
  DataType id;
  std::string_view name;
  size_t bytes;
};
inline constexpr auto kDataTypes = std::to_array<DataTypeInfo>({
    {DataType::kFloat32, "float32", 4},
    {DataType::kBfloat16, "bfloat16", 2},
    {DataType::kFloat16, "float16", 2},
    {DataType::kInt32, "int32", 4},
});

struct ReduceOpInfo {
  ReduceOp id;
  std::string_view name;
};
inline constexpr auto kReduceOps = std::to_array<ReduceOpInfo>({
    {ReduceOp::kSum, "sum"},
    {ReduceOp::kMin, "min"},
    {ReduceOp::kMax, "max"},
});

template <typename Info, size_t kSize>
constexpr const Info* FindInfo(const std::array<Info, kSize>& table, decltype(Info::id) id) {
  for (const Info& info : table) {
    if (info.id == id) return &info;
  }
  return nullptr;
}

// Null for a code that Weft does not implement.
constexpr const DataTypeInfo* InfoOf(DataType type) { return FindInfo(kDataTypes, type); }
constexpr const ReduceOpInfo* InfoOf(ReduceOp op) { return FindInfo(kReduceOps, op); }

}  // namespace weft
