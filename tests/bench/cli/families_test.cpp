// A family that is declared wrongly does not compile, or does not start.

#include <gmock/gmock.h>

#include "bench/cli/selection.hpp"
#include "kernels/families.hpp"

namespace memstrata {
namespace {

constexpr Axis op{.name = "op", .words = {"read", "write"}};

template <std::size_t Length>
struct Literal {
  constexpr Literal(const char (&letters)[Length]) { std::copy_n(letters, Length, text); }
  char text[Length]{};
};

template <Literal word>
constexpr bool op_has = requires {
  typename std::integral_constant<std::size_t, op[word.text].axis.size()>;
};

static_assert(op_has<"write"> && !op_has<"wirte">);
static_assert(!std::is_constructible_v<Setting, Axis, const char (&)[6]>);

std::string fault_of(const std::vector<Axis>& axes) {
  try {
    check_families(
        {{.name = "F", .axes = axes, .plan = [](Point&, const Setup&) { return Plan{}; }}});
    return "";
  } catch (const std::logic_error& error) {
    return error.what();
  }
}

TEST(Declarations, FaultsAreNamedAtTheStart) {
  using ::testing::HasSubstr;
  EXPECT_EQ(fault_of({op}), "");
  EXPECT_THAT(fault_of({{.name = "op", .words = {"read"}, .defaults = "raed"}}),
              HasSubstr("did you mean read"));
  EXPECT_THAT(fault_of({{.name = "n", .max = 8, .defaults = "9"}}), HasSubstr("out of range"));
  EXPECT_THAT(fault_of({{.name = "n", .max = 8}}), HasSubstr("n has no default"));
  EXPECT_THAT(fault_of({{.name = "n", .defaults = "1"}}), HasSubstr("n takes no values"));
  EXPECT_THAT(fault_of({{.name = "op", .words = {"Read"}}}), HasSubstr("lower case"));
  EXPECT_THAT(fault_of({{.name = "a/b", .words = {"x"}}}), HasSubstr("name of its own"));
  EXPECT_THAT(fault_of({op, op}), HasSubstr("name of its own"));
  EXPECT_THROW(check_families({{.name = "F"}}), std::logic_error);
  EXPECT_NO_THROW(check_families(all_families()));
}

TEST(Declarations, AWordOrValueThatIsNotThereIsNeverSilent) {
  EXPECT_THROW(Setting(op, std::string("wirte")), std::logic_error);
  EXPECT_THROW(Point().word(op), std::logic_error);
  EXPECT_THROW(workload_of({.reset = [] {}, .run = [] {}}), std::logic_error);
}

}  // namespace
}  // namespace memstrata
