#include "tools/cli/values.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <cmath>

#include "control/fabric/user_input.h"
#include "tools/bench/names.h"

namespace weft {
namespace {

constexpr size_t kMostSizes = 100'000;
constexpr double kLargestSize = 0x1p48;

template <typename Info, size_t kSize, typename Alias>
absl::StatusOr<std::vector<decltype(Info::id)>> Choose(const std::string& text, const char* what,
                                                       const std::array<Info, kSize>& table,
                                                       Alias alias) {
  const std::string name = Plain(text);
  std::vector<decltype(Info::id)> chosen;
  std::string known;
  for (const Info& info : table) {
    if (name == "all" || name == info.name || name == alias(info)) chosen.push_back(info.id);
    absl::StrAppend(&known, std::string(alias(info)), ", ");
  }
  if (!chosen.empty()) return chosen;
  return absl::InvalidArgumentError(
      absl::StrCat("Weft has no ", what, " \"", text, "\"; choose ", known, "or all"));
}

}  // namespace

absl::StatusOr<uint64_t> ParseSize(const std::string& text) {
  const std::string plain = Plain(text);
  absl::string_view rest = plain;
  const bool binary = absl::ConsumeSuffix(&rest, "ib");
  if (!binary) absl::ConsumeSuffix(&rest, "b");
  const size_t unit = rest.empty() ? std::string::npos : std::string_view("kmg").find(rest.back());
  const bool has_unit = unit != std::string::npos;
  if (has_unit) rest.remove_suffix(1);
  double number = 0;
  if (absl::SimpleAtod(rest, &number) && (has_unit || !binary)) {
    if (has_unit) number = std::ldexp(number, 10 * static_cast<int>(unit + 1));
    if (number >= 0 && number < kLargestSize) return static_cast<uint64_t>(number);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("\"", text, "\" is not a size; write one such as 8, 64K, 1.5M or 1G"));
}

absl::StatusOr<std::vector<DataType>> ParseTypes(const std::string& text) {
  return Choose(text, "type", kDataTypes,
                [](const DataTypeInfo& info) { return bench::NcclName(info.id); });
}

absl::StatusOr<std::vector<ReduceOp>> ParseOps(const std::string& text) {
  return Choose(text, "operator", kReduceOps, [](const ReduceOpInfo& info) { return info.name; });
}

absl::StatusOr<std::vector<bench::Reduction>> PairUp(const std::vector<DataType>& types,
                                                     const std::vector<ReduceOp>& ops) {
  std::vector<bench::Reduction> pairs;
  for (const DataType type : types) {
    for (const ReduceOp op : ops) {
      if (ElementBytes(type, op) > 0) pairs.push_back({type, op});
    }
  }
  if (!pairs.empty()) return pairs;
  return BadInput("there is no ", std::string(InfoOf(ops.at(0))->name), " of ",
                  std::string(bench::NcclName(types.at(0))),
                  "; that operator takes only integers, such as -d int32");
}

absl::StatusOr<int> ParseRoot(const std::string& text) {
  int root = kEveryRoot;
  if (Plain(text) == "all" || (absl::SimpleAtoi(text, &root) && root >= kEveryRoot)) return root;
  return BadInput(Quoted(text), " is not a root; write a rank, or all");
}

absl::StatusOr<std::vector<uint64_t>> SizeSweep(uint64_t least, uint64_t most, uint64_t step,
                                                uint64_t factor) {
  if (least > most) {
    return absl::InvalidArgumentError(
        absl::StrCat("the first size (-b ", least, ") is above the last (-e ", most, ")"));
  }
  std::vector<uint64_t> sizes;
  for (uint64_t size = least; size <= most;
       size = factor > 1 ? std::max<uint64_t>(size * factor, 1) : size + step) {
    if (sizes.size() == kMostSizes) {
      return absl::InvalidArgumentError(
          absl::StrCat("that is over ", kMostSizes, " sizes; raise -i, or use -f 2"));
    }
    sizes.push_back(size);
  }
  return sizes;
}

std::string ShellQuoted(const std::string& text) {
  return "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'";
}

}  // namespace weft
