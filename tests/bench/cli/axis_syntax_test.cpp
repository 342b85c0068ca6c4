#include "bench/cli/axis_syntax.hpp"

#include <gmock/gmock.h>

#include <random>

#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"

namespace memstrata {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr Axis count{.name = "N", .max = 1'000'000'000, .words = {"auto"}};
constexpr Axis bytes{.name = "size", .kind = Axis::Kind::bytes, .max = tib};

std::vector<std::int64_t> numbers(const Axis& axis, const std::string& text) {
  std::vector<std::int64_t> result;
  for (const Choice& choice : parse_choices(axis, text)) {
    result.push_back(std::get<std::int64_t>(std::get<Value>(choice)));
  }
  return result;
}

TEST(AxisSyntax, ListsAndRanges) {
  EXPECT_THAT(numbers(count, "1, 2.5e1 ,1E7"), ElementsAre(1, 25, 10'000'000));
  EXPECT_THAT(numbers(count, "1..70x4"), ElementsAre(1, 4, 16, 64));
  EXPECT_THAT(numbers(count, "8..16+4"), ElementsAre(8, 12, 16));
  EXPECT_THAT(numbers(count, "1..3"), ElementsAre(1, 2, 3));
  EXPECT_THAT(numbers(count, "1e+1..1e+2x10"), ElementsAre(10, 100));
}

TEST(AxisSyntax, Units) {
  EXPECT_THAT(numbers(bytes, "2GiB,1.5 kib,4.35MB"), ElementsAre(2 * gib, 1536, 4'350'000));
  EXPECT_THAT(numbers(bytes, "1KiB..4KiB"), ElementsAre(1024, 2048, 4096));
  EXPECT_THAT(parse_choices(bytes, "50%"), ElementsAre(Choice(Share{0.5})));
  EXPECT_THAT(parse_choices(count, "AUTO"), ElementsAre(Choice(Value("auto"))));
}

TEST(AxisSyntax, RefusalsNameTheCauseAndTheRange) {
  const std::vector<std::pair<std::string, std::string>> causes = {
      {"0", "out of range"},     {"-1", "out of range"},        {"1e999", "out of range"},
      {"12abc", "not a number"}, {"1.5", "not a whole"},        {"nan", "not a number"},
      {"1,,2", "missing"},       {"8..4", "ends before"},       {"1..4x1", "a step"},
      {"1..1e9", "more than"},   {"atuo", "did you mean auto"}, {"1GiB", "not a number"}};
  for (const auto& row : causes) {
    const auto parse = [&row] { parse_choices(count, row.first); };
    EXPECT_THAT(parse, ThrowsMessage<UsageError>(HasSubstr(row.second))) << row.first;
    EXPECT_THAT(parse, ThrowsMessage<UsageError>(HasSubstr("takes 1 to 1000000000 or auto")));
  }
}

TEST(AxisSyntax, AnyTextGivesAllowedValuesOrAUsageError) {
  const std::vector<std::string> pieces = {"1", "20", "0", "..", ".", "x", "+",
                                           "-", "e",  ",", "kb", "%", " ", "GiB"};
  std::mt19937 random(1);
  int accepted = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string text;
    for (auto left = random() % 7; left > 0; --left) text += pieces[random() % pieces.size()];
    try {
      for (const Choice& choice : parse_choices(bytes, text)) {
        const auto* value = std::get_if<Value>(&choice);
        ASSERT_TRUE(value == nullptr || bytes.allows(std::get<std::int64_t>(*value))) << text;
      }
      ++accepted;
    } catch (const UsageError&) {
    }
  }
  EXPECT_GT(accepted, 100);
}

}  // namespace
}  // namespace memstrata
