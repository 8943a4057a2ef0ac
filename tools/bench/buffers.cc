#include "tools/bench/buffers.h"

#include <algorithm>
#include <cstring>

namespace weft::bench {

Buffers::Buffers(const Trial& trial, int rank) : trial_(trial), rank_(rank) {
  const size_t block = trial.block_bytes();
  const size_t in_bytes = trial.collective == Collective::kAllGather ? block : trial.bytes();
  const size_t out_bytes = trial.collective == Collective::kReduceScatter ? block : trial.bytes();
  // Never empty, since some libraries refuse a null buffer even for no elements.
  storage_.resize((trial.in_place ? trial.bytes() : in_bytes) + 1);
  if (trial.in_place) {
    const auto part = [&](size_t bytes) {
      return MutableBytes(storage_).subspan(bytes < trial.bytes() ? rank * block : 0, bytes);
    };
    in_ = part(in_bytes);
    out_ = part(out_bytes);
  } else {
    separate_output_.resize(out_bytes + 1);
    in_ = {storage_.data(), in_bytes};
    out_ = {separate_output_.data(), out_bytes};
  }
}

void Buffers::Fill(const Pattern& pattern) {
  std::ranges::fill(out_, 0xee);
  pattern.FillInput(rank_, in_);
}

uint64_t Buffers::CountWrong(const Pattern& pattern) const {
  const size_t own_block = rank_ * trial_.count;
  switch (trial_.collective) {
    case Collective::kAllReduce:
      return pattern.CountWrong(out_);
    case Collective::kReduce:
      return rank_ == trial_.root ? pattern.CountWrong(out_) : 0;
    case Collective::kReduceScatter:
      return pattern.CountWrong(out_, own_block);
    case Collective::kBroadcast:
      return CountMiscopied(pattern, trial_.root, 0, out_);
    default:
      break;
  }
  const size_t first = trial_.collective == Collective::kAllToAll ? own_block : 0;
  const size_t block = trial_.block_bytes();
  uint64_t wrong = 0;
  for (int source = 0; source < trial_.blocks(); ++source) {
    wrong += CountMiscopied(pattern, source, first, out_.subspan(source * block, block));
  }
  return wrong;
}

uint64_t Buffers::CountMiscopied(const Pattern& pattern, int source, size_t first,
                                 Bytes copy) const {
  constexpr size_t kBytesAtATime = 1 << 20;
  const size_t element = trial_.element_bytes();
  std::vector<uint8_t> expected;
  uint64_t wrong = 0;
  for (size_t done = 0; done < copy.size(); done += expected.size()) {
    expected.resize(std::min(kBytesAtATime, copy.size() - done));
    pattern.FillInput(source, expected, first + done / element);
    if (std::memcmp(&copy[done], expected.data(), expected.size()) == 0) continue;
    for (size_t at = 0; at < expected.size(); at += element) {
      wrong += std::memcmp(&copy[done + at], &expected[at], element) != 0 ? 1 : 0;
    }
  }
  return wrong;
}

}  // namespace weft::bench
