#pragma once

#include <utility>
#include <vector>

#include "dataplane/base/time.h"

namespace weft {

// Picks the cores for a thread that polls for messages, in a lab with more processes than cores.
// It has a say only while the traffic is so fast that the cores are its limit.
class CoreChoice {
 public:
  CoreChoice(std::vector<int> for_streams, std::vector<int> for_round_trips)
      : for_streams_(std::move(for_streams)), for_round_trips_(std::move(for_round_trips)) {}

  // Call after each poll, with all the bytes that have moved so far. True when enough has happened
  // for a choice.
  bool OnPoll(size_t completions, uint64_t bytes_moved) {
    completions_ += completions;
    bytes_ = bytes_moved;
    if (completions > 0) ++polls_;
    return polls_ >= kPolls || is_stream();
  }

  // Empty to leave it to the kernel.
  std::vector<int> Choose(Time now) {
    std::vector<int> cpus;
    if (now - std::exchange(chosen_at_, now) < kWithin) {
      const bool in_turns = !is_stream() && completions_ <= kCompletionsOfARoundTrip * polls_;
      cpus = in_turns ? for_round_trips_ : for_streams_;
    }
    bytes_before_ = bytes_;
    polls_ = completions_ = 0;
    return cpus;
  }

 private:
  static constexpr uint64_t kBytes = 8 << 20;
  static constexpr size_t kPolls = 512;
  static constexpr size_t kCompletionsOfARoundTrip = 2;
  static constexpr Duration kWithin = std::chrono::milliseconds(10);

  bool is_stream() const { return bytes_ - bytes_before_ >= kBytes; }

  std::vector<int> for_streams_;
  std::vector<int> for_round_trips_;
  Time chosen_at_;
  uint64_t bytes_before_ = 0;
  uint64_t bytes_ = 0;
  size_t polls_ = 0;
  size_t completions_ = 0;
};

}  // namespace weft
