#include "tools/bench/transport/contents.h"

#include <bit>
#include <cstring>

namespace weft::bench::transport {
namespace {

static_assert(std::endian::native == std::endian::little, "a short word keeps its low bits");

// The finaliser of SplitMix64.
uint64_t Mix(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

// Only a message's last word can be short. The constant size makes the usual copy one instruction.
void Store(uint64_t value, MutableBytes message, size_t word) {
  const size_t left = message.size() - 8 * word;
  left >= 8 ? std::memcpy(&message[8 * word], &value, 8)
            : std::memcpy(&message[8 * word], &value, left);
}

// What a short word lacks comes from `value`.
uint64_t LoadOver(uint64_t value, Bytes message, size_t word) {
  const size_t left = message.size() - 8 * word;
  left >= 8 ? std::memcpy(&value, &message[8 * word], 8)
            : std::memcpy(&value, &message[8 * word], left);
  return value;
}

bool Holds(uint64_t value, Bytes message, size_t word) {
  return LoadOver(value, message, word) == value;
}

}  // namespace

Contents::Contents(const Trial& trial, Flow flow)
    : seed_(Mix(Mix(trial.salt) + static_cast<uint64_t>(flow.from * kMostRanks + flow.to))),
      slots_(trial.slots),
      // What is read stands still, and a RUDI write may land again on top of the next one.
      same_each_time_(trial.op == Op::kRead || (trial.mode == Mode::kRudi && !trial.echoed())),
      words_((trial.bytes + 7) / 8),
      stride_words_(trial.stamp_every_bytes / 8),
      stamps_((words_ + stride_words_ - 2) / stride_words_ + 1),
      sequence_mask_(trial.bytes >= 8 ? UINT64_MAX : (uint64_t{1} << 8 * trial.bytes) - 1) {}

uint64_t Contents::Noise(size_t word) const { return Mix(seed_ + word); }

uint64_t Contents::StampValue(uint64_t sequence, size_t word) const {
  return Noise(word) + (same_each_time_ ? sequence % slots_ : sequence);
}

void Contents::Fill(uint64_t sequence, MutableBytes message) const {
  const uint64_t slot = sequence % slots_;
  for (size_t word = 0; word < words_; ++word) Store(Noise(word) + slot, message, word);
  Stamp(sequence, message);
}

void Contents::Stamp(uint64_t sequence, MutableBytes message) const {
  for (size_t stamp = 0; stamp < stamps_; ++stamp) {
    Store(StampValue(sequence, WordOfStamp(stamp)), message, WordOfStamp(stamp));
  }
}

void Contents::Spoil(uint64_t sequence, MutableBytes message) const {
  for (size_t stamp = 0; stamp < stamps_; ++stamp) {
    Store(~StampValue(sequence, WordOfStamp(stamp)), message, WordOfStamp(stamp));
  }
}

uint64_t Contents::SequenceOf(Bytes message) const {
  return (LoadOver(0, message, 0) - Noise(0)) & sequence_mask_;
}

size_t Contents::FindWrongStamp(uint64_t sequence, Bytes message, size_t stamp) const {
  for (; stamp < stamps_; ++stamp) {
    if (!Holds(StampValue(sequence, WordOfStamp(stamp)), message, WordOfStamp(stamp))) break;
  }
  return stamp;
}

bool Contents::IsRight(uint64_t sequence, Bytes message) const {
  const uint64_t slot = sequence % slots_;
  for (size_t word = 0; word + 1 < words_; ++word) {
    const bool is_stamp = (word & (stride_words_ - 1)) == 0;
    if (!is_stamp && !Holds(Noise(word) + slot, message, word)) return false;
  }
  return StampsAreRight(sequence, message);
}

}  // namespace weft::bench::transport
