#include <cfenv>
#include <random>

#include "dataplane/collective/stream_copy.h"
#include "tests/dataplane/collective/fold_fixture.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace weft::fold_testing {
namespace {

Case SpecialTriples(Reduction reduction) {
  std::vector<uint64_t> values = oracle::SpecialValues(reduction.type);
  values.push_back(oracle::IsFloat(reduction.type) ? oracle::Encode(reduction.type, 1.5) : 3);
  constexpr std::array<uint32_t, 5> kLocations = {0x80000000, 0, 0xffffffff, 0x7fffffff, 1};
  std::vector<Column> triples;
  for (const uint64_t a : values) {
    for (const uint64_t b : values) {
      for (const uint64_t c : values) {
        const size_t i = triples.size();
        triples.push_back(
            {{a, kLocations[i % 5]}, {b, kLocations[i / 5 % 5]}, {c, kLocations[i / 25 % 5]}});
      }
    }
  }
  return {reduction, std::move(triples)};
}

Case RandomCase(Reduction reduction, int ranks, size_t count) {
  const oracle::Tensors tensors(reduction.type, reduction.op, ranks, count);
  std::vector<Column> columns(count, Column(ranks));
  for (size_t i = 0; i < count; ++i) {
    for (int rank = 0; rank < ranks; ++rank) columns[i][rank] = tensors.At(rank, i);
  }
  return {reduction, std::move(columns)};
}

uint64_t Reduce(Type type, Op op, const std::vector<uint64_t>& values,
                const std::vector<int>& branch_of_rank = {}) {
  Column column(values.size());
  for (size_t i = 0; i < values.size(); ++i) column[i].bits = values[i];
  return oracle::Reduce(type, op, column, oracle::BranchesOf(std::ssize(values), branch_of_rank))
      .bits;
}

TEST(Oracle, AgreesWithValuesWorkedOnPaper) {
  using enum Type;
  using enum Op;
  struct Example {
    Type type;
    Op op;
    std::vector<uint64_t> values;
    uint64_t result;
    const char* why;
  };
  const std::vector<Example> examples = {
      {kBfloat16, kSum, {0x4380, 0x3f80}, 0x4380, "257 ties to 256"},
      {kBfloat16, kSum, {0x4380, 0x3f80, 0x3f80}, 0x4381, "rounded once"},
      {kFloat16, kSum, {0x7bff, 0x4c00}, 0x7c00, "65520 overflows"},
      {kFloat16, kSum, {0x03ff, 0x0001}, 0x0400, "subnormals are kept"},
      {kFloat16, kAverage, {0x7bff, 0x7bff}, 0x7bff, "divided before the rounding"},
      {kFloat8E4m3, kSum, {0x7e, 0x58}, 0x7e, "464 ties to 448"},
      {kFloat8E4m3, kSum, {0xfe, 0xd9}, 0x7f, "-466 is NaN"},
      {kFloat8E4m3, kProduct, {0x78, 0x01}, 0x30, "256 is finite"},
      {kFloat8E5m2, kSum, {0xfb, 0xec}, 0xfc, "-61440 overflows"},
      {kFloat8E5m2, kProduct, {0x7c, 0x00}, 0x7e, "infinity times 0"},
      {kFloat32, kSum, {0x4b800000, 0x3f800000, 0x3f800000}, 0x4b800000, "in order"},
      {kFloat32, kExactSum, {0x4b800000, 0x3f800000, 0x3f800000}, 0x4b800001, "in no order"},
      {kFloat32, kExactSum, {0x4b800000, 0x3f800000}, 0x4b800000, "a tie"},
      {kFloat32, kExactSum, {0x4b800000, 0x3f800000, 1}, 0x4b800001, "just above a tie"},
      {kFloat32, kExactSum, {0x7f7fffff, 0x7f7fffff, 0xff7fffff}, 0x7f7fffff, "no overflow"},
      {kFloat32, kExactSum, {0x80000000, 0x80000000}, 0x80000000, "only -0"},
      {kFloat32, kExactSum, {0x80000001, 1}, 0, "cancelled"},
      {kFloat32, kMin, {0, 0x80000000}, 0x80000000, "-0 is less"},
      {kFloat32, kMax, {0xffc00001, 0x7f800000}, 0x7fc00000, "NaN wins"},
      {kInt32, kSum, {0x7fffffff, 1}, 0x80000000, "wraps"},
      {kInt8, kAverage, {0x7f, 0x02}, 0xc1, "-127 / 2"},
      {kUint8, kAverage, {0x7f, 0x02}, 0x40, "129 / 2"},
      {kInt16, kLogicalXor, {0x100, 2, 0, 3}, 1, "three truths"},
  };
  for (const Example& e : examples) EXPECT_EQ(Reduce(e.type, e.op, e.values), e.result) << e.why;
  EXPECT_EQ(Reduce(kFloat32, kSum, {0x4b800000, 0x3f800000, 0x3f800000}, {0, 1, 1}), 0x4b800001);
  const Column tied = {{5, 9}, {5, 4}, {3, 1}};
  EXPECT_EQ(oracle::Reduce(kInt8, kMaxLoc, tied, oracle::BranchesOf(3)).location, 4);
}

TEST(Fold, SpecialValuesAtEveryPosition) {
  for (const Reduction reduction : AllReductions()) {
    const Case triples = SpecialTriples(reduction);
    triples.Check();
    triples.Check({0, 1, 1});
  }
}

TEST(Fold, EveryPairOfBytes) {
  std::vector<Column> pairs;
  for (uint32_t i = 0; i <= 0xffff; ++i) pairs.push_back({{i >> 8, i % 3}, {i & 0xff, 1}});
  for (const Type type : {Type::kFloat8E4m3, Type::kFloat8E5m2, Type::kInt8}) {
    for (const Op op : {Op::kSum, Op::kProduct, Op::kAverage, Op::kExactSum, Op::kMin, Op::kMaxLoc})
      Case({type, op}, pairs).Check();
  }
}

TEST(Fold, EveryNarrowFloatAloneAndWithItsNeighbour) {
  for (const Reduction reduction : AllReductions()) {
    const uint64_t last = oracle::AllOnes(reduction.type);
    if (!oracle::IsFloat(reduction.type) || last > 0xffff) continue;
    std::vector<Column> alone;
    std::vector<Column> mixed;
    for (uint64_t bits = 0; bits <= last; ++bits) {
      alone.push_back({{bits}});
      // A neighbour makes ties; the third value breaks some.
      mixed.push_back(
          {{bits, 2}, {(bits + 1) & last, 1}, {bits % 3 == 0 ? 0 : bits * 40503 & last}});
    }
    Case(reduction, std::move(alone)).Check();
    Case(reduction, std::move(mixed)).Check();
  }
}

TEST(Fold, AnyFanInOnOneLevelAndTwo) {
  for (const Reduction reduction : AllReductions()) {
    RandomCase(reduction, 1, 300).Check();
    for (const auto& [ranks, count] : {std::pair(5, 1100), std::pair(256, 70)}) {
      const Case random = RandomCase(reduction, ranks, count);
      random.Check();
      random.Check(Dealt(ranks, 3));
    }
  }
}

// The sanitizers see a read past an input. The guard bytes show a write past the output.
TEST(Fold, EveryLengthAndAlignment) {
  constexpr size_t kLongest = 300;
  for (const Reduction reduction : AllReductions()) {
    const Case whole = RandomCase(reduction, 2, kLongest);
    const Buffer expected = whole.Expected();
    // Past the longest block, which is four vectors.
    const size_t longest = std::min(kLongest, 4 * 64 / reduction.element_bytes() + 40);
    for (const int64_t target : Targets()) {
      const UsingTarget chosen(target);
      for (size_t count = 0; count <= longest; ++count) {
        const size_t bytes = count * reduction.element_bytes();
        const size_t offset = 1 + count % 7;
        Buffer a(offset + bytes), b(3 + bytes), out(offset + bytes + 1, 0xee);
        Buffer wanted = out;
        std::copy_n(whole.tensors()[0].data(), bytes, a.data() + offset);
        std::copy_n(whole.tensors()[1].data(), bytes, b.data() + 3);
        std::copy_n(expected.data(), bytes, wanted.data() + offset);
        const std::array<const uint8_t*, 2> inputs = {a.data() + offset, b.data() + 3};
        Fold(reduction.Step(2), inputs, count, out.data() + offset);
        ASSERT_TRUE(out == wanted) << count << " " << reduction << " " << hwy::TargetName(target);
      }
    }
  }
}

TEST(Fold, LongVectorsInPlace) {
  for (const Reduction reduction : AllReductions()) {
    if (reduction.op != Op::kAverage && reduction.op != Op::kExactSum) continue;
    constexpr size_t kCount = 8500, kFirst = 77;
    const oracle::Tensors tensors(reduction.type, reduction.op, 2, 1);
    Buffer a(kCount * reduction.element_bytes()), b(a.size());
    tensors.Fill(0, a.data(), kCount, kFirst);
    tensors.Fill(1, b.data(), kCount, kFirst);
    EXPECT_GT(tensors.CountWrong(a.data(), 100, kFirst), 50) << reduction;
    Fold(reduction.Step(2), std::array<const uint8_t*, 2>{a.data(), b.data()}, kCount, a.data());
    EXPECT_EQ(tensors.CountWrong(a.data(), kCount, kFirst), 0) << reduction;
  }
}

TEST(Fold, IntegerAveragesTruncateForEveryRankCount) {
  for (const Type type : oracle::kTypes) {
    if (oracle::IsFloat(type)) continue;
    const size_t bytes = oracle::BytesOf(type);
    const uint64_t last = oracle::AllOnes(type);
    for (int64_t ranks = 1; ranks <= 256; ++ranks) {
      // Around the multiples of `ranks` that are nearest to each end of both ranges.
      std::vector<uint64_t> sums = oracle::SpecialValues(type);
      for (const uint64_t edge :
           {last / ranks * ranks, last / 2 / ranks * ranks, uint64_t(ranks)}) {
        for (const uint64_t sum : {edge - 1, edge, edge + 1})
          sums.insert(sums.end(), {sum & last, -sum & last});
      }
      Buffer partial(sums.size() * bytes), expected(partial.size());
      for (size_t i = 0; i < sums.size(); ++i) {
        const uint64_t quotient =
            oracle::IsSigned(type) ? oracle::SignExtend(type, sums[i]) / ranks : sums[i] / ranks;
        oracle::Write(type, Op::kAverage, {sums[i]}, &partial[i * bytes]);
        oracle::Write(type, Op::kAverage, {quotient}, &expected[i * bytes]);
      }
      const Reduction average{type, Op::kAverage};
      for (const int64_t target : Targets())
        ASSERT_EQ(FoldOn(target, average.Step(ranks, true), {partial}), expected)
            << average << ranks;
    }
  }
}

TEST(Fold, PartialsHaveTheirDocumentedBytes) {
  const auto partial = [](Type type, Op op, const Buffer& a, const Buffer& b) {
    return FoldOn(Targets()[0], Reduction{type, op}.Step(9, false, true), {a, b});
  };
  EXPECT_EQ(partial(Type::kBfloat16, Op::kAverage, {0x80, 0x43, 0, 0x40}, {0x80, 0x3f, 0, 0x40}),
            Buffer({0, 0x80, 0x80, 0x43, 0, 0, 0x80, 0x40}))
      << "257 and 4 as float32";
  EXPECT_EQ(partial(Type::kFloat8E5m2, Op::kExactSum, {0x3c}, {0x38}),
            Buffer({0, 0, 0, 0, 0, 0, 0xf8, 0x3f}))
      << "1.5 as float64";
  Buffer minus_two(40, 0xff);
  minus_two.front() = 0xfe;
  minus_two.back() = 0x9f;
  EXPECT_EQ(partial(Type::kFloat32, Op::kExactSum, {1, 0, 0, 0}, {3, 0, 0, 0x80}), minus_two);
  Buffer infinite(264);
  infinite.back() = 0xa0;
  EXPECT_EQ(partial(Type::kFloat64, Op::kExactSum, {0, 0, 0, 0, 0, 0, 0xf0, 0x7f}, Buffer(8)),
            infinite);
}

TEST(Fold, HostilePartialsGiveTheSameBitsAtEveryWidth) {
  std::mt19937 random(1);
  for (const Reduction reduction : AllReductions()) {
    for (const int fan_in : {1, 3, 256}) {
      const size_t count = fan_in == 256 ? 5 : 131;
      std::vector<Buffer> partials(fan_in, Buffer(count * reduction.partial_bytes()));
      for (Buffer& partial : partials) {
        for (size_t i = 0; i < partial.size(); ++i) {
          const size_t index = i / reduction.partial_bytes();
          partial[i] = index < 4 ? std::array{0xff, 0x7f, 0x80, 0x0f}[index] : random();
        }
      }
      const Buffer first = FoldOn(Targets()[0], reduction.Step(256, true), partials);
      for (const int64_t target : Targets()) {
        ASSERT_EQ(FoldOn(target, reduction.Step(256, true), partials), first) << reduction;
      }
      // A lone element comes out unchanged only if its NaN is canonical and its padding zero.
      ASSERT_EQ(FoldOn(Targets()[0], reduction.Step(1), {first}), first) << reduction;
    }
  }
}

// Values of any size that cancel in pairs, round a few that decide the result. In one column of
// four, those are a tie and the least amount that breaks it.
Column CancellingColumn(Type type, size_t ranks, std::mt19937_64& random) {
  const oracle::Layout layout = oracle::LayoutOf(type);
  const uint64_t one = layout.smallest_normal();
  const uint64_t top = 1 + random() % layout.largest();
  const uint64_t span = std::min(top, one << random() % 12);
  const auto any = [&] { return (top - random() % span) | (random() & layout.sign()); };
  Column column = {{any()}, {any()}, {any()}};
  if (random() % 4 == 0) {
    const int step = std::max<int>(top / one, 1) - 1 + layout.least_exponent();
    column = {
        {top}, {oracle::Encode(type, std::ldexp(0.5, step))}, {random() & (layout.sign() | 1)}};
  }
  while (column.size() + 2 <= ranks) {
    const uint64_t bits = any();
    column.insert(column.end(), {{bits}, {bits ^ layout.sign()}});
  }
  column.resize(ranks);
  std::shuffle(column.begin(), column.end(), random);
  return column;
}

void CheckOnEveryTree(const Case& sums) {
  const int ranks = std::ssize(sums.tensors());
  const Buffer expected = sums.Expected();
  sums.Check({}, expected);
  sums.Check(Dealt(ranks, 2, ranks - 1), expected);
  sums.Check(Dealt(ranks, 3), expected);
  sums.Check(Dealt(ranks, ranks, 2), expected);
}

TEST(ExactSum, SumsThatCancelBadlyAreTheSameOnEveryTree) {
  std::mt19937_64 random(2);
  for (const Type type : oracle::kTypes) {
    if (!oracle::IsFloat(type)) continue;
    for (const size_t ranks : {3, 8, 33, 256}) {
      std::vector<Column> columns(20'000 / ranks);
      for (Column& column : columns) column = CancellingColumn(type, ranks, random);
      CheckOnEveryTree(Case({type, Op::kExactSum}, std::move(columns)));
    }
  }
}

// Large values pile up before they cancel, and the last bit of one small value must survive that.
// Its distance from them passes the most that a float64, or two, can bridge.
TEST(ExactSum, KeepsTheLastBitAtEveryDistance) {
  std::mt19937_64 random(3);
  for (const Type type : oracle::kTypes) {
    if (!oracle::IsFloat(type)) continue;
    const oracle::Layout layout = oracle::LayoutOf(type);
    const uint64_t one = layout.smallest_normal();
    for (const size_t ranks : {3, 7, 255}) {
      std::vector<Column> columns;
      for (const uint64_t top : {layout.largest(), layout.largest() / one * 3 / 4 * one - 1}) {
        for (uint64_t distance = 0; distance < std::min<uint64_t>(top / one + 1, 120); ++distance) {
          Column& column = columns.emplace_back(ranks);
          column[0].bits = (top - distance * one) | (distance > 0 ? 1 : 0);
          for (size_t i = 1; i <= ranks / 2; ++i) {
            column[i].bits = top - random() % (one / 4);
            column[i + ranks / 2].bits = column[i].bits | layout.sign();
          }
        }
      }
      columns.emplace_back(ranks, oracle::Element{layout.largest()});
      columns.emplace_back(ranks, oracle::Element{layout.largest() | layout.sign()});
      CheckOnEveryTree(Case({type, Op::kExactSum}, std::move(columns)));
    }
  }
}

TEST(Fold, TheCallersFloatModeNeitherMattersNorChanges) {
  for (const Reduction reduction : AllReductions()) {
    if (!oracle::IsFloat(reduction.type) || oracle::HasLocation(reduction.op)) continue;
    const Case triples = SpecialTriples(reduction);
    const Buffer expected = triples.Expected();
    std::fenv_t saved;
    std::fegetenv(&saved);
    std::fesetround(FE_UPWARD);
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | 0x8040);  // Flush to zero, and denormals are zero.
#else
    __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1U << 24);
#endif
    triples.Check({}, expected);
    volatile float tiny = 1e-40F;
    const volatile bool still_flushes = tiny + tiny == 0;
    std::fesetenv(&saved);
    EXPECT_TRUE(still_flushes);
  }
}

// Its name says which instruction sets the tests above ran on.
class EachTarget : public testing::TestWithParam<int64_t> {};

INSTANTIATE_TEST_SUITE_P(, EachTarget, testing::ValuesIn(Targets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

TEST_P(EachTarget, StreamingCopiesExactlyItsBytes) {
  const UsingTarget chosen(GetParam());
  Buffer from(400);
  for (size_t i = 0; i < from.size(); ++i) from[i] = i % 251 + 1;
  for (size_t offset = 0; offset < 70; ++offset) {
    for (const size_t size : {0, 1, 63, 64, 65, 200, 400}) {
      Buffer got(500);
      Buffer expected = got;
      std::copy_n(from.begin(), size, &expected[offset]);
      StreamCopy(Bytes(from).first(size), &got[offset]);
      FinishStreaming();
      ASSERT_EQ(got, expected);
    }
  }
}

}  // namespace
}  // namespace weft::fold_testing
