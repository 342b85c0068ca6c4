#include "core/base/parallel.hpp"

#include <gmock/gmock.h>

#include <stdexcept>
#include <string>

namespace memstrata::parallel {
namespace {

TEST(Parallel, EachIndexIsVisitedOnce) {
  for (const std::int64_t count : {0, 1, 7, 8, 1001}) {
    std::vector<int> visits(count);
    for_each(
        count, [&](std::int64_t i) { ++visits[i]; }, 7);
    EXPECT_EQ(visits, std::vector<int>(count, 1));
    EXPECT_EQ(sum(
                  count, [](std::int64_t i) { return i; }, 7),
              count * (count - 1) / 2);
  }
}

TEST(Parallel, ALoopInsideALoopRunsOnOneThreadWithTheSameResult) {
  const auto harmonic = [] {
    return sum(
        100'000, [](std::int64_t i) { return 1 / static_cast<double>(i + 1); }, 100);
  };
  const auto inner = map_ranges(
      2, [&](auto, auto) { return std::pair(threads(), harmonic()); }, 1);
  EXPECT_THAT(inner, ::testing::Each(std::pair(1, harmonic())));
}

TEST(Parallel, TheExceptionOfTheLowestTaskIsThrown) {
  const auto fail_from_40 = [](std::int64_t task) {
    if (task >= 40) throw std::runtime_error(std::to_string(task));
  };
  const int before = threads();
  EXPECT_THAT([&] { for_tasks(1000, fail_from_40); },
              ::testing::ThrowsMessage<std::runtime_error>(::testing::StrEq("40")));
  EXPECT_EQ(threads(), before);
}

TEST(Parallel, ALargeVectorIsAllZeros) {
  EXPECT_TRUE(zeros<std::uint64_t>(1'000'003) == std::vector<std::uint64_t>(1'000'003));
}

}  // namespace
}  // namespace memstrata::parallel
