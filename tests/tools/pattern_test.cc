#include "tools/bench/pattern.h"

#include <gtest/gtest.h>

#include "tests/support/oracle.h"

namespace weft::bench {
namespace {

using Buffer = std::vector<uint8_t>;

// A stretch of a pattern's inputs that crosses the end of its period.
class Stretch {
 public:
  static constexpr size_t kFirst = 4000, kCount = 256;

  Stretch(oracle::Type type, oracle::Op op, int ranks)
      : type_(type),
        op_(op),
        bytes_(oracle::BytesOf(type, op)),
        pattern_(static_cast<DataType>(type), static_cast<ReduceOp>(op), ranks, 1),
        inputs_(ranks, Buffer(kCount * bytes_)) {
    for (int rank = 0; rank < ranks; ++rank) pattern_.FillInput(rank, inputs_[rank], kFirst);
  }

  // What the pattern says of the oracle's result for these ranks, in this order.
  uint64_t CountWrong(const std::vector<int>& ranks, const std::vector<int>& branch_of_rank = {},
                      size_t first = kFirst) const {
    const oracle::Branches branches = oracle::BranchesOf(std::ssize(ranks), branch_of_rank);
    Buffer result(kCount * bytes_);
    std::vector<oracle::Element> elements(ranks.size());
    for (size_t at = 0; at < result.size(); at += bytes_) {
      for (size_t i = 0; i < ranks.size(); ++i) {
        const uint8_t* from = &inputs_[ranks[i]][at];
        std::memcpy(&elements[i].bits, from, oracle::BytesOf(type_));
        if (oracle::HasLocation(op_)) std::memcpy(&elements[i].location, from + bytes_ / 2, 4);
      }
      oracle::Write(type_, op_, oracle::Reduce(type_, op_, elements, branches), &result[at]);
    }
    return pattern_.CountWrong(result, first);
  }

 private:
  oracle::Type type_;
  oracle::Op op_;
  size_t bytes_;
  Pattern pattern_;
  std::vector<Buffer> inputs_;
};

template <typename Check>
void ForEachReduction(Check check) {
  for (const oracle::Type type : oracle::kTypes) {
    for (const oracle::Op op : oracle::kOps) {
      SCOPED_TRACE(testing::Message() << InfoOf(static_cast<DataType>(type))->name << " "
                                      << InfoOf(static_cast<ReduceOp>(op))->name);
      if (oracle::Supports(type, op)) check(type, op);
    }
  }
}

TEST(Pattern, AcceptsTheOraclesResultInAnyOrderAndGrouping) {
  ForEachReduction([](oracle::Type type, oracle::Op op) {
    const bool may_leave_the_range = op == oracle::Op::kAverage || op == oracle::Op::kProduct;
    for (const int ranks : {1, 7, may_leave_the_range ? 256 : 20}) {
      std::vector<int> backwards;
      std::vector<int> branch_of_rank;
      for (int rank = ranks - 1; rank >= 0; --rank) {
        backwards.push_back(rank);
        branch_of_rank.push_back(rank % 3);
      }
      EXPECT_EQ(Stretch(type, op, ranks).CountWrong(backwards, branch_of_rank), 0) << ranks;
    }
  });
}

TEST(Pattern, ShowsAMissingDoubledOrMisplacedContribution) {
  ForEachReduction([](oracle::Type type, oracle::Op op) {
    using enum oracle::Op;
    const Stretch stretch(type, op, 10);
    EXPECT_GT(stretch.CountWrong({0, 1, 2, 3, 4, 5, 6, 7, 8}), 0);
    EXPECT_GT(stretch.CountWrong({1, 1, 2, 3, 4, 5, 6, 7, 8, 9}), 0);
    EXPECT_GT(stretch.CountWrong({0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, {}, Stretch::kFirst + 64), 50);
    if (op == kSum || op == kExactSum || op == kProduct || op == kBitXor || op == kLogicalXor) {
      EXPECT_GT(stretch.CountWrong({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 4}), 50);
    }
  });
}

TEST(Pattern, CountsEachWrongElementOfALongTensor) {
  const Pattern pattern(DataType::kInt16, ReduceOp::kMaxLoc, 1, 0);
  Buffer tensor(9000 * 8);
  pattern.FillInput(0, tensor, 77);
  EXPECT_EQ(pattern.CountWrong(tensor, 77), 0) << "one rank's input is the result";
  tensor[0] ^= 1;
  tensor[4] ^= 1;
  tensor.back() ^= 1;
  EXPECT_EQ(pattern.CountWrong(tensor, 77), 2);
}

}  // namespace
}  // namespace weft::bench
