#pragma once

#include <deque>
#include <functional>

#include "dataplane/collective/member.h"
#include "tests/support/oracle.h"

namespace weft::test {

struct ScriptedCall {
  Collective collective = Collective::kAllReduce;
  oracle::Type type = oracle::Type::kFloat32;
  oracle::Op op = oracle::Op::kSum;
  size_t count = 0;
  bool in_place = false;
  size_t misalignment = 0;
  Duration pause_before{};
  uint32_t root = 0;
  bool overlaps = false;  // It starts without waiting for the calls before it.
};

// Makes the calls of its script on a member, and checks each against the oracle.
class Caller {
 public:
  Caller(Time now, Member& member, uint32_t rank, std::vector<int> branch_of_rank);

  // Call before and after each turn of the member.
  void Step(Time now);
  Time NextCall() const;

  // It has made all its calls, or one has failed.
  bool finished() const { return !status().ok() || calls_done_ == script.size(); }
  const absl::Status& status() const { return member_.status(); }
  size_t calls_done() const { return calls_done_; }
  size_t wrong() const { return wrong_; }

  std::vector<ScriptedCall> script;
  std::function<bool(size_t call)> may_start;  // If it is set.

 private:
  // Each is freed when its call ends, so that a sanitizer sees any later touch.
  struct Buffers {
    std::vector<uint8_t> first;
    std::vector<uint8_t> second;
    uint8_t* out = nullptr;
  };

  oracle::Tensors TensorsOf(size_t call) const;
  void Start(Time now, size_t index);
  size_t CountWrong(size_t index, const uint8_t* out) const;

  Member& member_;
  const uint32_t rank_;
  const uint32_t size_;
  const uint32_t seed_;
  const std::vector<int> branch_of_rank_;
  std::deque<Buffers> in_flight_;
  size_t calls_done_ = 0;
  size_t wrong_ = 0;
  Time last_event_;
};

}  // namespace weft::test
