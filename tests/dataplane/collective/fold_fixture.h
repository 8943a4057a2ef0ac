// Runs Fold at each vector width, on one level or two, and compares it with the oracle.
#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "dataplane/collective/fold.h"
#include "tests/support/oracle.h"

namespace weft::fold_testing {

using oracle::Op;
using oracle::Type;
using Buffer = std::vector<uint8_t>;
// The elements that the ranks have at one position.
using Column = std::vector<oracle::Element>;

// The instruction sets that this CPU has.
inline std::vector<int64_t> Targets() {
#ifdef HWY_COMPILE_ONLY_STATIC
  return {HWY_STATIC_TARGET};
#else
  static const std::vector<int64_t> kTargets = hwy::SupportedAndGeneratedTargets();
  return kTargets;
#endif
}

class UsingTarget {
 public:
  explicit UsingTarget(int64_t target) { Choose(target); }
  ~UsingTarget() { Choose(0); }

 private:
  static void Choose([[maybe_unused]] int64_t target) {
#ifndef HWY_COMPILE_ONLY_STATIC
    hwy::SetSupportedTargetsForTest(target);
#endif
  }
};

struct Reduction {
  Type type;
  Op op;

  size_t element_bytes() const { return oracle::BytesOf(type, op); }
  size_t partial_bytes() const { return PartialBytes(Step(1).type, Step(1).op); }
  FoldStep Step(size_t ranks, bool from_partials = false, bool to_partials = false) const {
    return {static_cast<DataType>(type), static_cast<ReduceOp>(op), static_cast<uint32_t>(ranks),
            from_partials, to_partials};
  }
  friend std::ostream& operator<<(std::ostream& out, Reduction reduction) {
    const FoldStep step = reduction.Step(1);
    return out << InfoOf(step.type)->name << " " << InfoOf(step.op)->name;
  }
};

inline std::vector<Reduction> AllReductions() {
  std::vector<Reduction> all;
  for (const Type type : oracle::kTypes) {
    for (const Op op : oracle::kOps) {
      if (oracle::Supports(type, op)) all.push_back({type, op});
    }
  }
  return all;
}

// The output has no room to spare, so that a sanitizer sees a write past it.
inline Buffer FoldOn(int64_t target, const FoldStep& step, const std::vector<Buffer>& buffers) {
  const size_t element = ElementBytes(step.type, step.op);
  const size_t partial = PartialBytes(step.type, step.op);
  const size_t count = buffers[0].size() / (step.from_partials ? partial : element);
  std::vector<const uint8_t*> inputs(buffers.size());
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = buffers[i].data();
  Buffer out(count * (step.to_partials ? partial : element), 0xee);
  const UsingTarget chosen(target);
  Fold(step, inputs, count, out.data());
  return out;
}

// Inputs for all ranks, and what the oracle makes of them.
class Case {
 public:
  Case(Reduction reduction, std::vector<Column> columns)
      : reduction_(reduction),
        columns_(std::move(columns)),
        bytes_(reduction.element_bytes()),
        tensors_(columns_[0].size(), Buffer(columns_.size() * bytes_)) {
    for (size_t i = 0; i < columns_.size(); ++i) {
      for (size_t rank = 0; rank < tensors_.size(); ++rank) {
        oracle::Write(reduction.type, reduction.op, columns_[i][rank], &tensors_[rank][i * bytes_],
                      0xf1 + rank);
      }
    }
  }

  const std::vector<Buffer>& tensors() const { return tensors_; }

  Buffer Expected(const std::vector<int>& branch_of_rank = {}) const {
    const auto [type, op] = reduction_;
    const oracle::Branches branches = oracle::BranchesOf(std::ssize(tensors_), branch_of_rank);
    Buffer expected(tensors_[0].size());
    for (size_t i = 0; i < columns_.size(); ++i)
      oracle::Write(type, op, oracle::Reduce(type, op, columns_[i], branches),
                    &expected[i * bytes_]);
    return expected;
  }

  // Partials must be the same at every width, so one width finishes what any other made.
  void Check(const std::vector<int>& branch_of_rank, const Buffer& expected) const {
    const bool two_levels = !branch_of_rank.empty();
    const std::vector<Buffer> partials =
        two_levels ? Partials(Targets()[0], branch_of_rank) : std::vector<Buffer>();
    for (const int64_t target : Targets()) {
      SCOPED_TRACE(testing::Message() << reduction_ << " on " << hwy::TargetName(target) << ", "
                                      << partials.size() << " branches");
      if (two_levels && target != Targets()[0]) {
        ASSERT_TRUE(Partials(target, branch_of_rank) == partials);
      }
      Compare(FoldOn(target, reduction_.Step(tensors_.size(), two_levels),
                     two_levels ? partials : tensors_),
              expected);
    }
  }
  void Check(const std::vector<int>& branch_of_rank = {}) const {
    Check(branch_of_rank, Expected(branch_of_rank));
  }

  void Compare(const Buffer& got, const Buffer& expected) const {
    if (got == expected) return;
    const size_t i = (std::ranges::mismatch(got, expected).in1 - got.begin()) / bytes_;
    testing::Message inputs;
    for (const auto [bits, location] : columns_[i])
      inputs << std::hex << " " << bits << "@" << location;
    EXPECT_EQ(Buffer(&got[i * bytes_], &got[i * bytes_] + bytes_),
              Buffer(&expected[i * bytes_], &expected[i * bytes_] + bytes_))
        << "element " << i << " of" << inputs;
  }

 private:
  std::vector<Buffer> Partials(int64_t target, const std::vector<int>& branch_of_rank) const {
    std::vector<Buffer> partials;
    for (const std::vector<int>& ranks : oracle::BranchesOf(std::ssize(tensors_), branch_of_rank)) {
      std::vector<Buffer> inputs(ranks.size());
      for (size_t i = 0; i < ranks.size(); ++i) inputs[i] = tensors_[ranks[i]];
      partials.push_back(FoldOn(target, reduction_.Step(tensors_.size(), false, true), inputs));
    }
    return partials;
  }

  Reduction reduction_;
  std::vector<Column> columns_;
  size_t bytes_;
  std::vector<Buffer> tensors_;
};

// Each rank's branch: runs of `run` ranks, dealt in turn to `branches`.
inline std::vector<int> Dealt(int ranks, int branches, int run = 1) {
  std::vector<int> branch_of_rank(ranks);
  for (int rank = 0; rank < ranks; ++rank) branch_of_rank[rank] = rank / run % branches;
  return branch_of_rank;
}

}  // namespace weft::fold_testing
