// The values of flags, as people type them.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "tools/bench/trial.h"

namespace weft {

// "64", "1.5K", "64M", "2 GiB": powers of 1024, in either case.
absl::StatusOr<uint64_t> ParseSize(const std::string& text);

// nccl-tests' names, Weft's own, or "all".
absl::StatusOr<std::vector<DataType>> ParseTypes(const std::string& text);
absl::StatusOr<std::vector<ReduceOp>> ParseOps(const std::string& text);
// Those of their pairs that exist. It is an error if none does.
absl::StatusOr<std::vector<bench::Reduction>> PairUp(const std::vector<DataType>& types,
                                                     const std::vector<ReduceOp>& ops);

// A rank, or kEveryRoot for "all" and for nccl-tests' -1.
inline constexpr int kEveryRoot = -1;
absl::StatusOr<int> ParseRoot(const std::string& text);

// From `least` to `most`: times `factor` if it is above 1, or else plus `step`.
absl::StatusOr<std::vector<uint64_t>> SizeSweep(uint64_t least, uint64_t most, uint64_t step,
                                                uint64_t factor);

// As one word for a shell.
std::string ShellQuoted(const std::string& text);

}  // namespace weft
