#include "dataplane/collective/fold.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cfenv>
#include <functional>

#include "dataplane/collective/stream_copy.h"
#include "tests/support/oracle.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace weft {
namespace {

using oracle::Op;
using oracle::Type;
using Buffer = std::vector<uint8_t>;

constexpr std::array<Type, 4> kTypes = {Type::kFloat32, Type::kBfloat16, Type::kFloat16,
                                        Type::kInt32};
constexpr std::array<Op, 3> kOps = {Op::kSum, Op::kMin, Op::kMax};

// Once for each instruction set that this CPU has.
class FoldTest : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override {
#ifndef HWY_COMPILE_ONLY_STATIC
    hwy::SetSupportedTargetsForTest(GetParam());
#endif
  }
  void TearDown() override {
#ifndef HWY_COMPILE_ONLY_STATIC
    hwy::SetSupportedTargetsForTest(0);
#endif
  }
};

std::vector<int64_t> Targets() {
#ifdef HWY_COMPILE_ONLY_STATIC
  return {HWY_STATIC_TARGET};
#else
  return hwy::SupportedAndGeneratedTargets();
#endif
}

INSTANTIATE_TEST_SUITE_P(, FoldTest, testing::ValuesIn(Targets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

// Folds elements[i][rank] for every i. `around` wraps the call.
void ExpectOracle(Type type, Op op, const std::vector<std::vector<uint32_t>>& elements,
                  const std::function<void(const std::function<void()>&)>& around = {}) {
  const size_t width = oracle::BytesOf(type);
  std::vector<Buffer> tensors(elements[0].size(), Buffer(elements.size() * width));
  std::vector<const uint8_t*> inputs;
  for (size_t rank = 0; rank < tensors.size(); ++rank) {
    for (size_t i = 0; i < elements.size(); ++i)
      std::memcpy(&tensors[rank][i * width], &elements[i][rank], width);
    inputs.push_back(tensors[rank].data());
  }
  Buffer out(tensors[0].size());
  const auto fold = [&] {
    Fold(static_cast<DataType>(type), static_cast<ReduceOp>(op), inputs, out);
  };
  around ? around(fold) : fold();
  for (size_t i = 0; i < elements.size(); ++i) {
    uint32_t got = 0;
    std::memcpy(&got, &out[i * width], width);
    ASSERT_EQ(got, oracle::Reduce(type, op, elements[i]))
        << "type " << static_cast<int>(type) << ", op " << static_cast<int>(op) << " of "
        << testing::PrintToString(elements[i]);
  }
}

std::vector<std::vector<uint32_t>> SpecialTriples(Type type) {
  std::vector<uint32_t> values = oracle::SpecialValues(type);
  values.push_back(oracle::Encode(type, 1.5F));
  std::vector<std::vector<uint32_t>> triples;
  for (const uint32_t a : values) {
    for (const uint32_t b : values) {
      for (const uint32_t c : values) triples.push_back({a, b, c});
    }
  }
  return triples;
}

TEST(Oracle, AgreesWithValuesWorkedByHand) {
  const auto reduce = [](Type type, Op op, std::vector<uint32_t> elements) {
    return oracle::Reduce(type, op, elements);
  };
  EXPECT_EQ(reduce(Type::kBfloat16, Op::kSum, {0x4380, 0x3f80}), 0x4380) << "257 ties to 256";
  EXPECT_EQ(reduce(Type::kBfloat16, Op::kSum, {0x4380, 0x3f80, 0x3f80}), 0x4381) << "rounded once";
  EXPECT_EQ(reduce(Type::kFloat16, Op::kSum, {0x7bff, 0x4c00}), 0x7c00) << "65520 overflows";
  EXPECT_EQ(reduce(Type::kFloat16, Op::kSum, {0x7bff, 0x7bff, 0xfbff}), 0x7bff);
  EXPECT_EQ(reduce(Type::kFloat16, Op::kSum, {0x03ff, 0x0001}), 0x0400);
  EXPECT_EQ(reduce(Type::kFloat32, Op::kSum, {0x4b800000, 0x3f800000, 0x3f800000}), 0x4b800000)
      << "in order";
  EXPECT_EQ(reduce(Type::kFloat32, Op::kMin, {0, 0x80000000}), 0x80000000);
  EXPECT_EQ(reduce(Type::kFloat32, Op::kMax, {0xffc00001, 0x7f800000}), 0x7fc00000);
  EXPECT_EQ(reduce(Type::kInt32, Op::kSum, {0x7fffffff, 1}), 0x80000000);
}

TEST_P(FoldTest, SpecialValuesAtEveryPosition) {
  for (const Type type : kTypes) {
    for (const Op op : kOps) ExpectOracle(type, op, SpecialTriples(type));
  }
}

TEST_P(FoldTest, EverySixteenBitValue) {
  for (const Type type : {Type::kBfloat16, Type::kFloat16}) {
    std::vector<std::vector<uint32_t>> alone;
    std::vector<std::vector<uint32_t>> mixed;
    for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
      alone.push_back({bits});
      // A neighbour makes ties; the third value breaks some.
      mixed.push_back({bits, (bits + 1) & 0xffff, bits % 3 == 0 ? 0 : bits * 40503 & 0xffff});
    }
    for (const Op op : kOps) {
      ExpectOracle(type, op, alone);
      ExpectOracle(type, op, mixed);
    }
  }
}

TEST_P(FoldTest, EveryLengthAndAlignment) {
  for (size_t count = 0; count < 300; ++count) {
    for (const Type type : kTypes) {
      const Op op = kOps[count % kOps.size()];
      const int ranks = std::array{1, 2, 3, 8, 33}[count % 5];
      const oracle::Tensors tensors(type, op, ranks, count);
      const size_t bytes = count * oracle::BytesOf(type);
      std::vector<Buffer> buffers;
      std::vector<const uint8_t*> inputs;
      for (int rank = 0; rank < ranks; ++rank) {
        uint8_t* input = buffers.emplace_back(bytes + rank).data() + rank;
        tensors.Fill(rank, input, count);
        inputs.push_back(input);
      }
      Buffer out(bytes + 2, 0xee);
      Fold(static_cast<DataType>(type), static_cast<ReduceOp>(op), inputs, {out.data() + 1, bytes});
      ASSERT_EQ(tensors.CountWrong(out.data() + 1, count), 0) << count;
      ASSERT_EQ(out.front() + out.back(), 2 * 0xee);
    }
  }
}

TEST_P(FoldTest, TheCallersFloatModeNeitherMattersNorChanges) {
  const auto in_odd_mode = [](const std::function<void()>& fold) {
    std::fenv_t saved;
    std::fegetenv(&saved);
    std::fesetround(FE_UPWARD);
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | 0x8040);  // Flush to zero, and denormals are zero.
#else
    __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1U << 24);
#endif
    fold();
    volatile float tiny = 1e-40F;
    const bool still_flushes = tiny + tiny == 0;
    std::fesetenv(&saved);
    EXPECT_TRUE(still_flushes);
  };
  for (const Type type : kTypes) ExpectOracle(type, Op::kSum, SpecialTriples(type), in_odd_mode);
}

TEST_P(FoldTest, StreamingCopiesExactlyItsBytes) {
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
}  // namespace weft
