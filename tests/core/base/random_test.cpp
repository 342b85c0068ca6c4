#include "core/base/random.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <set>

#include "core/base/permutation.hpp"

namespace memstrata {

TEST(Random, DependsOnSeedSequenceAndIndex) {
  const std::uint64_t value = Random(1, 0).bits(5);
  EXPECT_EQ(Random(1, 0).bits(5), value);
  EXPECT_NE(Random(2, 0).bits(5), value);
  EXPECT_NE(Random(1, 1).bits(5), value);
  EXPECT_NE(Random(1, 0).bits(5 + (std::int64_t{1} << 32)), value);
}

TEST(Random, BelowIsUniform) {
  std::array<int, 7> counts{};
  for (int i = 0; i < 70'000; ++i) ++counts.at(Random(1, 0).below(i, counts.size()));
  for (const int count : counts) EXPECT_NEAR(count, 10'000, 400);
}

TEST(Random, RealsAreNeverSmallAndOfBothSigns) {
  double sum = 0;
  for (int i = 0; i < 10'000; ++i) {
    const auto value = Random(1, 0).real<float>(i);
    ASSERT_NEAR(std::abs(value), 1.5, 0.5);
    sum += value;
  }
  EXPECT_NEAR(sum, 0, 600);
}

TEST(Permutation, VisitsEveryValueOnceWithNoStride) {
  for (const std::int64_t count : {1, 8, 17, 1000, 4096}) {
    const Permutation order(count, 3);
    std::set<std::int64_t> values;
    std::set<std::int64_t> strides;
    for (std::int64_t k = 0; k < count; ++k) {
      values.insert(order(k));
      strides.insert(order((k + 1) % count) - order(k));
    }
    EXPECT_EQ(values.size(), count);
    EXPECT_EQ(*values.rbegin(), count - 1);
    EXPECT_GE(strides.size(), count / 2);
  }
}

}  // namespace memstrata
