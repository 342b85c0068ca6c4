#include "bench/results/results.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>
#include <fstream>

#include "bench/results/baseline.hpp"

namespace memstrata {
namespace {

TEST(Rows, RepetitionsAreFollowedByTheirStatistics) {
  const Case one;
  std::vector<Outcome> outcomes;
  for (const double value : {1, 6, 2}) {
    outcomes.push_back({.seconds = 10 * value,
                        .counters = {{"rate", value}, {"zero", 0}, {"some_mask", 4}},
                        .iterations = 10});
  }
  const std::vector<Row> rows = rows_of(one, outcomes, 0.1);
  const std::vector<std::pair<std::string, double>> expected = {{"", 1},
                                                                {"", 6},
                                                                {"", 2},
                                                                {"mean", 3},
                                                                {"median", 2},
                                                                {"stddev", std::sqrt(7)},
                                                                {"cv", std::sqrt(7) / 3}};
  ASSERT_EQ(rows.size(), expected.size());
  for (std::size_t r = 0; r < rows.size(); ++r) {
    EXPECT_EQ(rows[r].statistic, expected[r].first);
    EXPECT_DOUBLE_EQ(rows[r].seconds, expected[r].second);
    EXPECT_DOUBLE_EQ(rows[r].counters.at("rate"), expected[r].second);
    EXPECT_EQ(rows[r].counters.at("zero"), 0);
    EXPECT_EQ(rows[r].counters.contains("some_mask"), r < 3);
    EXPECT_EQ(rows[r].stands_for_case(), r == 4);
  }
}

TEST(Rows, ALateFailureStandsForAllRepetitions) {
  const Case one;
  const std::vector<Row> rows =
      rows_of(one,
              {{.seconds = 1, .counters = {{"rate", 1}}, .iterations = 1},
               {Status::failed, "wrong", 1, {{"rate", 2}, {"rank_min", 2}}}},
              0.1);
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows[0].status, Status::failed);
  EXPECT_EQ(rows[0].counters, (Counters{{"rank_min", 2}}));
}

TEST(Baseline, CasesAreMatchedAsTheAnalysisMatchesThem) {
  const char* path = std::getenv("MATCHING");
  ASSERT_NE(path, nullptr);
  const Json examples = Json::parse(std::ifstream(path));
  ASSERT_FALSE(examples.empty());
  for (const Json& example : examples) {
    EXPECT_EQ(match_cases(example.at("baseline"), example.at("run")),
              (example.at("matches").get<std::map<std::string, std::string>>()))
        << example.at("rule");
  }
}

}  // namespace
}  // namespace memstrata
