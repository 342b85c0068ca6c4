#include "core/base/console.hpp"

#include <gmock/gmock.h>

namespace memstrata {
namespace {

TEST(WrapLines, ContinuesBelowTheLastCell) {
  const std::string word(60, 'w');
  EXPECT_EQ(wrap_lines("short\n  key  " + word + " " + word + "\n"),
            "short\n  key  " + word + "\n       " + word + "\n");
}

TEST(WrapLines, KeepsALongWordWhole) {
  const std::string path(150, 'p');
  EXPECT_EQ(wrap_lines("  " + path), "  " + path);
  EXPECT_EQ(wrap_lines("see " + path + " now"), "see\n  " + path + "\n  now");
}

TEST(FitTable, RepeatsOnlyTheColumnsThatTellRowsApart) {
  const std::string wide(40, 'x');
  const std::string table = fit_table(
      {{"same", "id", wide, wide, "only b"}, {"s", "a", "1", "2", ""}, {"s", "b", "3", "4", "5"}},
      "llrrr", 2);
  EXPECT_TRUE(fits_console(table));
  EXPECT_THAT(table, ::testing::EndsWith("4\n\n  id  only b\n  b        5\n"));
}

TEST(FitTable, NumbersRowsWhoseKeysAreTooWide) {
  const std::string start(200, 'k');
  const std::string table =
      fit_table({{"file", "rate"}, {start + "@1234", "1"}, {start + "@5678", "2"}}, "lr", 1);
  EXPECT_TRUE(fits_console(table));
  EXPECT_THAT(table, ::testing::ContainsRegex("\n  2  k+\\.\\.\\.k+@5678 +2\n"));
}

}  // namespace
}  // namespace memstrata
