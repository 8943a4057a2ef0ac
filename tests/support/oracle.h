// A scalar reading of the rules of reduction, which shares no code with the product.
#pragma once

#include <cstring>
#include <span>
#include <utility>

#include "tests/support/oracle_exact.h"
#include "tests/support/oracle_formats.h"

namespace oracle {

struct Element {
  uint64_t bits = 0;
  uint32_t location = 0;  // Only for minloc and maxloc.
};

// The ranks of each branch that has any, all in order.
using Branches = std::vector<std::vector<int>>;

inline Branches BranchesOf(int ranks, const std::vector<int>& branch_of_rank = {}) {
  Branches branches;
  for (int rank = 0; rank < ranks; ++rank) {
    const size_t branch = branch_of_rank.empty() ? 0 : branch_of_rank[rank];
    branches.resize(std::max(branches.size(), branch + 1));
    branches[branch].push_back(rank);
  }
  std::erase(branches, std::vector<int>());
  return branches;
}

inline void Write(Type type, Op op, Element element, uint8_t* out, uint8_t padding = 0) {
  const size_t bytes = BytesOf(type, op);
  if (HasLocation(op)) {
    std::memset(out, padding, bytes);
    for (size_t i = 0; i < 4; ++i) out[bytes / 2 + i] = element.location >> (8 * i);
  }
  for (size_t i = 0, end = BytesOf(type); i < end; ++i) out[i] = element.bits >> (8 * i);
}

inline bool Less(Type type, uint64_t a, uint64_t b) {
  if (!IsFloat(type)) return IsSigned(type) ? SignExtend(type, a) < SignExtend(type, b) : a < b;
  const double x = Decode(type, a);
  const double y = Decode(type, b);
  return x < y || (x == y && std::signbit(x) && !std::signbit(y));
}

inline Element Extreme(Type type, bool least, std::span<const Element> elements) {
  const auto is_nan = [&](Element e) { return IsFloat(type) && std::isnan(Decode(type, e.bits)); };
  const auto beats = [&](Element a, Element b) {
    if (is_nan(a) != is_nan(b)) return is_nan(a);
    if (is_nan(a) || a.bits == b.bits) return a.location < b.location;
    return Less(type, a.bits, b.bits) == least;
  };
  Element best = *std::min_element(elements.begin(), elements.end(), beats);
  if (is_nan(best)) best.bits = LayoutOf(type).nan();
  return best;
}

inline uint64_t ReduceIntegers(Type type, Op op, std::span<const Element> elements) {
  uint64_t sum = 0, product = 1, any = 0, all = ~uint64_t{0}, odd = 0, truths = 0;
  for (const Element& element : elements) {
    sum += element.bits;
    product *= element.bits;
    any |= element.bits;
    all &= element.bits;
    odd ^= element.bits;
    truths += element.bits != 0 ? 1 : 0;
  }
  if (op == Op::kProduct) return product;
  if (op == Op::kBitOr) return any;
  if (op == Op::kBitAnd) return all;
  if (op == Op::kBitXor) return odd;
  if (op == Op::kLogicalOr) return truths > 0 ? 1 : 0;
  if (op == Op::kLogicalAnd) return truths == elements.size() ? 1 : 0;
  if (op == Op::kLogicalXor) return truths % 2;
  if (op != Op::kAverage) return sum;
  sum &= AllOnes(type);
  return IsSigned(type) ? SignExtend(type, sum) / std::ssize(elements) : sum / elements.size();
}

template <typename Accumulator>
uint64_t ReduceFloats(Type type, Op op, std::span<const Element> elements,
                      const Branches& branches) {
  // Starting from these changes no value, not even a zero's sign.
  const Accumulator neutral = op == Op::kProduct ? 1.0F : -0.0F;
  Accumulator total = neutral;
  for (const std::vector<int>& branch : branches) {
    Accumulator partial = neutral;
    for (const int rank : branch) {
      const auto value = static_cast<Accumulator>(Decode(type, elements[rank].bits));
      partial = op == Op::kProduct ? partial * value : partial + value;
    }
    total = op == Op::kProduct ? total * partial : total + partial;
  }
  if (op == Op::kAverage) total /= static_cast<Accumulator>(elements.size());
  return Encode(type, total);
}

// One element from each rank, in rank order.
inline Element Reduce(Type type, Op op, std::span<const Element> elements,
                      const Branches& branches) {
  if (op == Op::kMin || op == Op::kMinLoc) return Extreme(type, true, elements);
  if (op == Op::kMax || op == Op::kMaxLoc) return Extreme(type, false, elements);
  if (!IsFloat(type)) return {ReduceIntegers(type, op, elements) & AllOnes(type)};
  if (op == Op::kExactSum) {
    ExactSum sum(type);
    for (const Element& element : elements) sum.Add(element.bits);
    return {std::move(sum).Round()};
  }
  return {type == Type::kFloat64 ? ReduceFloats<double>(type, op, elements, branches)
                                 : ReduceFloats<float>(type, op, elements, branches)};
}

// A call's inputs on all ranks, as a function of its seed, and the result that they must give.
// With `branch_of_rank`, each branch is folded first, and then the branches by rising number.
class Tensors {
 public:
  Tensors(Type type, Op op, int ranks, uint64_t seed, const std::vector<int>& branch_of_rank = {})
      : type_(type),
        op_(op),
        ranks_(ranks),
        seed_(seed),
        branches_(BranchesOf(ranks, branch_of_rank)),
        special_(SpecialValues(type)) {}

  // The padding of pairs is not zero. `first` is the index of the first element, here and below.
  void Fill(int rank, uint8_t* out, size_t count, size_t first = 0) const {
    const size_t bytes = BytesOf(type_, op_);
    for (size_t i = 0; i < count; ++i)
      Write(type_, op_, At(rank, first + i), out + i * bytes, 0xa5 + rank);
  }

  size_t CountWrong(const uint8_t* result, size_t count, size_t first = 0) const {
    const size_t bytes = BytesOf(type_, op_);
    std::vector<Element> elements(ranks_);
    std::array<uint8_t, 16> expected{};
    size_t wrong = 0;
    for (size_t i = 0; i < count; ++i) {
      for (int rank = 0; rank < ranks_; ++rank) elements[rank] = At(rank, first + i);
      Write(type_, op_, Reduce(type_, op_, elements, branches_), expected.data());
      wrong += std::memcmp(result + i * bytes, expected.data(), bytes) != 0 ? 1 : 0;
    }
    return wrong;
  }

  // Mostly ordinary values, and now and then a special one.
  Element At(int rank, size_t index) const {
    const uint64_t dice = Mix((seed_ * 257 + rank) * 0x9e3779b97f4a7c15 + index);
    const uint64_t random = Mix(dice);
    const auto location = static_cast<uint32_t>(HasLocation(op_) ? dice >> 8 : 0);
    if (dice >> 55 == 0) return {special_[random % special_.size()], location};
    // Few values make ties.
    if (HasLocation(op_) && index % 2 == 0) return {Ordinary(Mix(random % 3 + index), 0), location};
    return {Ordinary(random, static_cast<uint32_t>(dice)), location};
  }

 private:
  static uint64_t Mix(uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  }

  uint64_t Ordinary(uint64_t random, uint32_t dice) const {
    return (IsFloat(type_) ? OrdinaryFloat(random, dice) : OrdinaryInteger(random, dice)) &
           AllOnes(type_);
  }

  // Values of like size, whose sum depends on the order and whose product stays near 1.
  uint64_t OrdinaryFloat(uint64_t random, uint32_t dice) const {
    if (op_ == Op::kExactSum && dice % 128 == 0) return random;
    const Layout layout = LayoutOf(type_);
    const uint64_t binades = op_ == Op::kProduct ? 2 : 8;
    const uint64_t varied = random & (layout.sign() | (binades * layout.smallest_normal() - 1));
    return varied + (layout.bias() + 1 - binades) * layout.smallest_normal();
  }

  // Few ranks have a value that would settle the result alone.
  uint64_t OrdinaryInteger(uint64_t random, uint32_t dice) const {
    const bool rare = dice % (ranks_ + 1) == 0;
    const uint64_t bit = uint64_t{1} << random % (8 * BytesOf(type_));
    if (op_ == Op::kProduct) return rare ? random : random | 1;
    if (op_ == Op::kBitOr) return rare ? random : 0;
    if (op_ == Op::kBitAnd) return rare ? random : ~uint64_t{0};
    if (op_ == Op::kLogicalOr) return rare ? bit : 0;
    if (op_ == Op::kLogicalAnd) return rare ? 0 : bit;
    if (op_ == Op::kLogicalXor) return dice % 2 * bit;
    return random;
  }

  Type type_;
  Op op_;
  int ranks_;
  uint64_t seed_;
  Branches branches_;
  std::vector<uint64_t> special_;
};

}  // namespace oracle
