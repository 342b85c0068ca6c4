#include "core/base/trial.hpp"

#include <gtest/gtest.h>

namespace memstrata {

TEST(Trial, NeitherAColdStartNorOneDisturbanceDecides) {
  int turns = 0;
  const auto run = [&turns](std::size_t candidate, int passes) {
    if (candidate != 1) return passes * 1.01e-4;
    ++turns;
    return passes * 1e-4 + (turns == 1 || turns == 5 ? 0.05 : 0);
  };
  EXPECT_EQ(fastest_of(3, run), 1U);
}

TEST(Trial, LongPassesAreRunOnce) {
  int passes_run = 0;
  const auto run = [&passes_run](std::size_t candidate, int passes) {
    passes_run += passes;
    return passes * (candidate == 2 ? 4.0 : 5.0);
  };
  EXPECT_EQ(fastest_of(3, run), 2U);
  EXPECT_EQ(passes_run, 3);
}

}  // namespace memstrata
