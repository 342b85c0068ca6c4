#include "core/base/units.hpp"

#include <gtest/gtest.h>

#include "core/base/sizes.hpp"

namespace memstrata {

TEST(Units, NumbersHaveFourDigits) {
  EXPECT_EQ(format_number(0.093421), "0.09342");
  EXPECT_EQ(format_number(27.5), "27.50");
  EXPECT_EQ(format_number(33450.2), "33450");
}

TEST(Units, BytesAreBinaryWhereThatIsExact) {
  EXPECT_EQ(format_bytes(2 * gib), "2 GiB");
  EXPECT_EQ(format_bytes(3 * mib / 2), "1.5 MiB");
  EXPECT_EQ(format_bytes(280'000'000), "280 MB");
}

TEST(Units, SecondsTakeTheNearestUnit) {
  EXPECT_EQ(format_seconds(93.42e-6), "93.42 us");
  EXPECT_EQ(format_seconds(1.5), "1.500 s");
}

TEST(Sizes, OverflowSaturates) {
  EXPECT_EQ(saturating_product({tib, tib}), overflowed);
  EXPECT_EQ(saturating_sum({overflowed, 1}), overflowed);
  EXPECT_EQ(saturating_product({tib, 4}), 4 * tib);
}

}  // namespace memstrata
