#include <gtest/gtest.h>

#include <algorithm>

#include "bench/predict/model/rates.hpp"

namespace memstrata::model {
namespace {

// Returns the means for a cache of 1024 bytes that takes 1 s, before a memory that takes 10 s.
std::map<double, double> two_levels() {
  std::map<double, double> seconds;
  for (int size = 64; size <= 1 << 20; size *= 2) {
    const double hits = std::min(1024.0 / size, 1.0);
    seconds[size] = hits + 10 * (1 - hits);
  }
  return seconds;
}

TEST(Curve, TellsEachLevelsOwnTimeFromTheMeans) {
  const Curve curve(two_levels());
  for (const double near : {0, 100, 1024}) EXPECT_DOUBLE_EQ(curve.at(near), 1);
  for (const double far : {1025.0, 5e4, 1e12}) EXPECT_NEAR(curve.at(far), 10, 0.01);
}

TEST(Curve, IgnoresASizeThatWasDisturbed) {
  auto seconds = two_levels();
  seconds[256] *= 3;
  seconds[8192] *= 2;
  const Curve curve(seconds);
  for (const double near : {200, 400}) EXPECT_DOUBLE_EQ(curve.at(near), 1);
  for (const double far : {6000, 12'000}) EXPECT_NEAR(curve.at(far), 10, 0.01);
}

TEST(Table, IsLinearBetweenItsPointsAndConstantBeyondThem) {
  const Table table = {{2, 10}, {6, 30}};
  EXPECT_EQ(interpolate(table, 0), 10);
  EXPECT_EQ(interpolate(table, 3), 15);
  EXPECT_EQ(interpolate(table, 9), 30);
}

}  // namespace
}  // namespace memstrata::model
