#include "proto/fault.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <vector>

namespace weft {
namespace {

constexpr size_t kUsualRankOffset = 2, kUsualOffset = 8, kOddOffset = 24, kRanksOffset = 40;
static_assert(kRanksOffset + kMaxFanIn / 8 == Fault::kBytes);

Signature LoadSignature(Bytes bytes, size_t offset) {
  return Unpack({LoadBe<uint64_t>(bytes, offset), LoadBe<uint64_t>(bytes, offset + 8)});
}

void StoreSignature(MutableBytes out, size_t offset, const Signature& signature) {
  const SignatureWords words = Pack(signature, 0);
  StoreBe<uint64_t>(out, offset, words.inc_info);
  StoreBe<uint64_t>(out, offset + 8, words.header_data);
}

template <typename Code>
std::string NameOf(Code code) {
  const auto* info = InfoOf(code);
  return info != nullptr ? std::string(info->name) : absl::StrCat("code ", static_cast<int>(code));
}

std::string Differences(const Signature& a, const Signature& b) {
  if (a.collective != b.collective) return "collective";
  std::vector<std::string> fields;
  if (a.count != b.count) fields.emplace_back("count");
  if (a.type != b.type) fields.emplace_back("type");
  if (a.op != b.op) fields.emplace_back("operator");
  if (a.root != b.root) fields.emplace_back("root");
  if (a.csn != b.csn) fields.emplace_back("order of calls");
  return fields.empty() ? "chunk size" : absl::StrJoin(fields, " and ");
}

}  // namespace

size_t Lowest(const RankSet& ranks) {
  size_t rank = 0;
  while (rank < ranks.size() && !ranks[rank]) ++rank;
  return rank;
}

Parsed<Fault> ParseFault(Bytes payload) {
  if (payload.size() != Fault::kBytes) return Drop::kBadChunk;
  Fault fault{.kind = static_cast<Fault::Kind>(payload[0]),
              .usual_rank = LoadBe<uint16_t>(payload, kUsualRankOffset),
              .usual = LoadSignature(payload, kUsualOffset),
              .odd = LoadSignature(payload, kOddOffset)};
  for (size_t rank = 0; rank < kMaxFanIn; ++rank) {
    fault.ranks[rank] = (payload[kRanksOffset + rank / 8] >> rank % 8 & 1) != 0;
  }
  const bool known = fault.kind == Fault::Kind::kMismatch || fault.kind == Fault::Kind::kDeadline;
  if (!known || fault.ranks.none()) return Drop::kBadChunk;
  return fault;
}

void WriteFault(const Fault& fault, MutableBytes out) {
  std::fill_n(out.begin(), Fault::kBytes, 0);
  out[0] = static_cast<uint8_t>(fault.kind);
  StoreBe<uint16_t>(out, kUsualRankOffset, fault.usual_rank);
  StoreSignature(out, kUsualOffset, fault.usual);
  StoreSignature(out, kOddOffset, fault.odd);
  for (size_t rank = 0; rank < kMaxFanIn; ++rank) {
    out[kRanksOffset + rank / 8] |= FlagIf(fault.ranks[rank], 1U << rank % 8);
  }
}

std::string DescribeRanks(const RankSet& ranks) {
  std::vector<std::string> runs;
  for (size_t first = 0; first < ranks.size(); ++first) {
    if (!ranks[first]) continue;
    size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1]) ++last;
    runs.push_back(last == first ? absl::StrCat(first) : absl::StrCat(first, "-", last));
    first = last;
  }
  return absl::StrCat(ranks.count() == 1 ? "rank " : "ranks ", absl::StrJoin(runs, ", "));
}

std::string Describe(const Signature& signature) {
  if (signature.collective == Collective::kBarrier) return "barrier";
  const CollectiveInfo* info = InfoOf(signature.collective);
  if (info == nullptr) return NameOf(signature.collective);
  std::string text = absl::StrCat(std::string(info->name), " (");
  if (info->reduces) absl::StrAppend(&text, NameOf(signature.op), " of ");
  absl::StrAppend(&text, signature.count, " ", NameOf(signature.type));
  if (info->rooted)
    absl::StrAppend(&text, info->reduces ? " to" : " from", " rank ", signature.root);
  return text + ")";
}

std::string DescribeMismatch(const Fault& fault) {
  std::string text =
      absl::StrCat("ranks disagree on the ", Differences(fault.usual, fault.odd), ": rank ",
                   Lowest(fault.ranks), " called ", Describe(fault.odd), ", but rank ",
                   fault.usual_rank, " called ", Describe(fault.usual));
  if (fault.ranks.count() > 1) {
    absl::StrAppend(&text, "; ", DescribeRanks(fault.ranks), " differ from rank ",
                    fault.usual_rank);
  }
  return text;
}

}  // namespace weft
