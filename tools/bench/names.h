// What the benchmarks' flags and reports call things. The names are nccl-tests', where it has one.
#pragma once

#include <string>

#include "tools/bench/trial.h"

namespace weft::bench {

inline std::string_view NcclName(DataType type) {
  switch (type) {
    case DataType::kFloat32:
      return "float";
    case DataType::kFloat64:
      return "double";
    case DataType::kFloat16:
      return "half";
    case DataType::kFloat8E4m3:
      return "f8e4m3";
    case DataType::kFloat8E5m2:
      return "f8e5m2";
    default:
      return InfoOf(type)->name;
  }
}

inline std::string_view TypeName(const Trial& trial) {
  return trial.collective == Collective::kBarrier ? "none" : NcclName(trial.type);
}

inline std::string_view OpName(const Trial& trial) {
  return InfoOf(trial.collective)->reduces ? InfoOf(trial.op)->name : "none";
}

// The word after `weft bench`.
inline std::string CommandName(Collective collective) {
  std::string name(InfoOf(collective)->name);
  if (name.starts_with("all-")) std::erase(name, '-');
  return name;
}

}  // namespace weft::bench
