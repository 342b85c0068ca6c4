#include <gmock/gmock.h>

#include <random>
#include <set>

#include "core/base/errors.hpp"
#include "tests/support/patterns.hpp"

namespace memstrata::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::vector<std::int64_t> indices(const pattern::Access& access) {
  std::vector<std::int64_t> result(access.length());
  for (std::int64_t j = 0; j < access.length(); ++j) result[j] = access[j];
  return result;
}

TEST(Spatter, Generators) {
  const auto values = [](const char* text) { return pattern::parse_indices(text).values; };
  EXPECT_THAT(values("UNIFORM:4:3"), ElementsAre(0, 3, 6, 9));
  EXPECT_THAT(values("MS1:6:4:10"), ElementsAre(0, 1, 2, 3, 13, 14));
  EXPECT_THAT(values("MS1:5:1,3:10"), ElementsAre(0, 10, 11, 21, 22));
  EXPECT_THAT(values("MS1:5:0,3:10,20"), ElementsAre(9, 10, 11, 31, 32));
  EXPECT_THAT(values("LAPLACIAN:1:2:10"), ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(values("LAPLACIAN:3:1:10"), ElementsAre(0, 90, 99, 100, 101, 110, 200));
}

TEST(Spatter, AGeneratorsDeltaWins) {
  const auto delta = [](const std::string& text) {
    return config_from(R"("delta": 5, "pattern": ")" + text + '"').loads->delta;
  };
  EXPECT_EQ(delta("UNIFORM:4:3"), 5);
  EXPECT_EQ(delta("UNIFORM:4:3:7"), 7);
  EXPECT_EQ(delta("UNIFORM:4:3:NR"), 12);
  EXPECT_EQ(delta("MS1:4:1:3"), 5);
  EXPECT_EQ(delta("LAPLACIAN:2:1:10"), 1);
}

TEST(Spatter, DefaultsAndByteCounts) {
  const auto plain = config_from(R"("pattern": [4, 0, 9])");
  EXPECT_FALSE(plain.stores);
  EXPECT_EQ(plain.loads->delta, 8);
  EXPECT_EQ(plain.work().bytes, 8 * 3 * 1024);
  EXPECT_EQ(plain.work().passes, 10);
  const auto both = config_from(
      R"("kernel": "gs", "pattern-gather": [0, 1], "pattern-scatter": [5, 3], "delta-scatter": 2)");
  EXPECT_EQ(both.work().bytes, 8 * 4 * 1024);
  EXPECT_EQ(both.stores->array_words(both.count), 5 + 2 * 1023 + 1);
  const auto nested =
      config_from(R"("kernel": "multiscatter", "pattern": [4, 0, 9], "pattern-scatter": [2, 0])");
  EXPECT_THAT(indices(*nested.stores), ElementsAre(9, 4));
  EXPECT_EQ(nested.work().bytes, 8 * 2 * 1024);
}

TEST(Spatter, SizeAndBoundary) {
  const auto config =
      config_from(R"("pattern": [3, 12, 25, 9], "pattern-size": 3, "boundary": 10)");
  EXPECT_THAT(indices(*config.loads), ElementsAre(3, 2, 5));
  EXPECT_EQ(config.loads->array_words(1), 6);
  EXPECT_THAT(indices(*config_from(R"("pattern": [4062500000])").loads), ElementsAre(1));
}

TEST(Spatter, DistinctWordsAreThoseOfASet) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::string keys = R"("delta": )" + std::to_string(random() % 9) + R"(, "pattern": [0)";
    for (auto left = random() % 6; left > 0; --left) keys += ',' + std::to_string(random() % 40);
    const pattern::Access access = *config_from(keys + ']').loads;
    const auto count = static_cast<std::int64_t>(1 + random() % 9);
    std::set<std::int64_t> words;
    for (std::int64_t i = 0; i < count; ++i) {
      for (const std::int64_t index : indices(access)) words.insert(index + access.delta * i);
    }
    ASSERT_EQ(access.distinct_words(count), std::ssize(words)) << keys;
  }
}

TEST(Spatter, SpellingDoesNotMatter) {
  const std::string clean =
      patterns_from(R"([{"kernel":"scatter","pattern":[0,2,4],"count":100}])").digest;
  for (const char* text :
       {"\xef\xbb\xbf// mine\r[\r\n\r\n{ \"Count\" :\t1e2, /* ! */ \"KERNEL\": \"Scatter\", "
        "\"pattern\": [-0, 2.0, 0.4E1]}]\n",
        R"([{"kernel":"scatter","pattern":" 0, +2 ,4","count":100.0,"wrap":1,"name":"x"}])",
        R"([{"kernel":"scatter","pattern":"uniform : 3 : 2","count":"100"}])"}) {
    EXPECT_EQ(patterns_from(text).digest, clean) << text;
  }
  for (const char* text : {R"([{"kernel":"scatter","pattern":[0,4,2],"count":100}])",
                           R"([{"kernel":"scatter","pattern":"UNIFORM:3:2:NR","count":100}])",
                           R"([{"kernel":"scatter","pattern":[0,2,4],"count":101}])"}) {
    EXPECT_NE(patterns_from(text).digest, clean) << text;
  }
}

std::string repeated(const std::string& text, std::int64_t times) {
  std::string result;
  for (; times > 0; --times) result += text;
  return result;
}

TEST(Spatter, AnArrayThatFitsTheLimitOfBytesIsRead) {
  // The reader has 64 MiB, in which a tree of JSON values would not hold this many.
  constexpr std::int64_t zeros = 700'000;
  input::File file = file_with(R"([{"pattern": [)" + repeated("0,", zeros) + "7]}]");
  const auto read = pattern::read_spatter_file(file, 64 * mib).entries.at(0).patterns.at("pattern");
  EXPECT_EQ(read->values.size(), zeros + 1);
  EXPECT_EQ(read->values.back(), 7);
}

TEST(Spatter, RefusalsNameTheFileThePlaceAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> refusals = {
      {"[]", "the array has no entries"},
      {"{}", "expected a JSON array of objects"},
      {"[\r{\"pattern\": [1,\r2", "line 3: the file ends too early"},
      {"[\n{\"pattern\": [1,]}]", "line 2: invalid JSON"},
      {R"([{"pattern": [1]}] [])", "line 1: invalid JSON"},
      {R"([{"pattern": [1e999]}])", "entry 0: a number is out of range"},
      {std::string(100'000, '['), "entry 0: expected an object"},
      {std::string(5 * mib, ' '), "the file is larger than 4 MiB"},
      {R"([{"pattern": [1]}, {"dleta": 1}])", "entry 1: unknown key 'dleta'"},
      {R"([{"count": 1, "Count": 2}])", "entry 0: key 'count': it is given twice"},
      {R"([{"count": 0}])", "entry 0: key 'count': it takes a whole number, 1 to"},
      {R"([{"count": 1.5}])", "entry 0: key 'count': it takes a whole number"},
      {R"([{"delta": "far"}])", "entry 0: key 'delta': it takes a whole number"},
      {R"([{"kernel": "copy"}])", "entry 0: key 'kernel': it takes gather, scatter"},
      {R"([{"pattern": 4}])", "entry 0: key 'pattern': it takes an array or a string"},
      {R"([{"pattern": []}])", "entry 0: key 'pattern': the pattern is empty"},
      {R"([{"pattern": [[1]]}])",
       "entry 0: nothing but a pattern's array of indices may be nested"},
      {R"([{"count": {"count": 1}}])", "entry 0: nothing but a pattern's array"},
      {R"([{"pattern": [1.5]}])", "entry 0: key 'pattern': an index is a whole number"},
      {R"([{"pattern": [9007199254740993]}])",
       "entry 0: key 'pattern': an index is a whole number"},
      {R"([{"count": [1]}])", "entry 0: key 'count': it takes a whole number"},
      {R"([{"count": 1, "count": 2}])", "entry 0: key 'count': it is given twice"},
      {'[' + repeated("{},", 10'001), "entry 10000: a file has at most 10000 entries"},
      {R"([{"pattern": [)" + repeated("0,", 2 * mib), "the file is larger than 4 MiB"},
      {R"([{"pattern": [1]}, {"pattern": [1, "x", true]}])",
       "entry 1: key 'pattern': an index is a whole number from 0 to 2^53, not 'x'"},
      {R"([{"pattern": [-1]}])", "entry 0: key 'pattern': the index -1 is out of range"},
      {R"([{"pattern": "1,,2"}])", "entry 0: key 'pattern': the index '' is not"},
      {R"([{"pattern": "RANDOM:8"}])", "entry 0: key 'pattern': 'RANDOM' is no generator"},
      {R"([{"pattern": "UNIFORM:1e12:1"}])", "entry 0: key 'pattern': the length '1e12' is not"},
      {R"([{"pattern": "MS1:8:1,2,3:4,5"}])", "entry 0: key 'pattern': 2 gaps for 3 locations"},
      {R"([{"pattern": "MS1:8:0:0"}])", "entry 0: key 'pattern': the index -1 is out of range"},
      {R"([{"pattern": "LAPLACIAN:99:1:99"}])", "entry 0: key 'pattern': its indices exceed"},
      {R"([{}])", "entry 0: the kernel gather needs the key pattern"},
      {R"([{"pattern": [1], "pattern-size": 2}])",
       "entry 0: pattern-size is 2, but pattern has only 1"},
      {R"([{"kernel": "gs", "pattern-gather": [1], "pattern-scatter": [1, 2]}])",
       "entry 0: gs needs patterns of one length"},
      {R"([{"kernel": "multigather", "pattern": [1], "pattern-gather": [1]}])",
       "entry 0: the index 1 of pattern-gather is out of range"}};
  for (const auto& row : refusals) {
    EXPECT_THAT([&row] { patterns_from(row.first); },
                ThrowsMessage<UsageError>(HasSubstr("input: " + row.second)));
  }
}

}  // namespace
}  // namespace memstrata::testing
