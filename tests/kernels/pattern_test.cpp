#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "kernels/pattern/arrays.hpp"
#include "tests/kernels/harness.hpp"
#include "tests/support/patterns.hpp"

namespace memstrata::pattern {
namespace {

using testing::config_from;

const std::vector<std::string> kernels = {"gather", "scatter", "gs", "multigather", "multiscatter"};

enum class Fault {
  none,
  idle,
  wrong_load,
  wrong_store,
  stray_store,
  last_repetition_missing,
  no_wrap
};

// Runs Spatter's loops backwards, so that other stores win than in the real kernel.
void faulty_pass(const Arrays& arrays, Fault fault) {
  if (fault == Fault::idle) return;
  const Config& config = arrays.config;
  const auto source = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), arrays.source);
  const auto target = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), arrays.target);
  if (!config.stores) Kokkos::deep_copy(target, 0);
  for (Index i = config.count - (fault == Fault::last_repetition_missing ? 2 : 1); i >= 0; --i) {
    for (Index j = config.length - 1; j >= 0; --j) {
      const Index dense = j + config.length * (fault == Fault::no_wrap ? 0 : i % config.wrap);
      Index from = config.loads ? (*config.loads)[j] + config.loads->delta * i : dense;
      Index to = config.stores ? (*config.stores)[j] + config.stores->delta * i : dense;
      if (i == 0 && j == 0 && fault == Fault::wrong_load) ++from;
      if (i == 0 && j == 0 && fault == Fault::wrong_store) ++to;
      target(to) = source(from) + (config.stores ? 0 : target(to));
    }
  }
  if (fault == Fault::stray_store) target(1) = source(0);
  Kokkos::deep_copy(arrays.target, target);
}

TEST(Pattern, TheCheckCatchesEveryFault) {
  // Only even words are stored to, most of them several times.
  const std::string keys =
      R"("pattern": [0, 4, 8, 4, 2], "delta": 2, "delta-scatter": 2, "count": 50,
      "pattern-gather": [0, 2, 4, 2], "pattern-scatter": [0, 2, 4, 2], "wrap": 7, "kernel": )";
  for (const std::string& kernel : kernels) {
    const Config config = config_from(keys + std::string("\"").append(kernel).append("\""));
    const Layout layout = choose_layout(config, testing::this_machine());
    for (const Fault fault : {Fault::none, Fault::idle, Fault::wrong_load, Fault::wrong_store,
                              Fault::stray_store, Fault::last_repetition_missing, Fault::no_wrap}) {
      const bool passed = testing::passes(make_workload(
          config, layout, 1, [fault](const Arrays& arrays) { faulty_pass(arrays, fault); }));
      const bool harmless = fault == Fault::none || (fault == Fault::no_wrap && kernel == "gs");
      EXPECT_EQ(passed, harmless) << kernel << " fault " << static_cast<int>(fault);
    }
  }
}

Config random_config(std::mt19937& random) {
  const auto pick = [&random](const std::vector<Index>& values) {
    return values[random() % values.size()];
  };
  const Index length = pick({1, 3, 16, 100, 256, 700});
  Entry entry{{{key::kernel, kernels[random() % kernels.size()]},
               {key::count, pick({1, 2, 15, 97, 300})},
               {key::wrap, pick({1, 1, 2, 7, 1000})}}};
  // With the largest delta no two repetitions collide, so the check sees every store of a run.
  for (const Axis& delta : {key::delta, key::delta_gather, key::delta_scatter})
    entry.values.set({delta, pick({0, 1, 8, length})});
  for (const Axis& indices : {key::pattern, key::pattern_gather, key::pattern_scatter}) {
    std::vector<Index> values(length);
    const bool repeats = random() % 2 == 0;
    for (Index j = 0; j < length; ++j)
      values[j] = repeats ? static_cast<Index>(random() % length) : length - 1 - j;
    entry.patterns[indices.name] = std::make_shared<const Indices>(list_of(values));
  }
  return configure(entry);
}

TEST(Pattern, AnyConfigPassesInAnyLayoutAndIsPoisonedAgain) {
  std::mt19937 random(1);
  const Machine machine = testing::this_machine();
  for (int trial = 0; trial < 200; ++trial) {
    Config config = random_config(random);
    config.atomic_writes = config.stores && trial % 3 == 0;
    Layout chosen = choose_layout(config, machine);
    chosen.needs_trial = trial % 20 == 0;
    // This layout takes the GPU's kernel, which runs on a CPU too.
    Layout teams = chosen;
    teams.stages_stores = false;
    teams.folds = !config.stores && config.wrap == 1;
    if (!on_gpu) teams.warp = 32;
    teams.team_size = on_gpu ? 3 * teams.warp : teams.folds ? teams.warp : 1;
    teams.run = static_cast<Index>(1 + random() % 20);
    teams.groups = divide_up(divide_up(config.count, teams.repetitions), teams.run);

    for (const Layout& layout : {chosen, teams}) {
      const auto workload = create_workload(config, layout, trial);
      ASSERT_TRUE(testing::passes(workload)) << "trial " << trial;

      workload->reset();
      ASSERT_TRUE(workload->verify());
    }
  }
}

TEST(Pattern, AGpuStagesShuffledStoresAndWritesNoOtherWord) {
  if (!on_gpu) GTEST_SKIP() << "a CPU runs this as emulated_gpu_test";
  std::mt19937 random(1);
  for (const auto& [length, delta, count] :
       {std::array<Index, 3>{273, 273, 21}, {200, 401, 37}, {1500, 1600, 3}}) {
    std::vector<Index> values(delta);
    std::iota(values.begin(), values.end(), 0);
    for (const bool shuffled : {false, true}) {
      if (shuffled) std::ranges::shuffle(values, random);
      const auto indices =
          std::make_shared<const Indices>(list_of({values.begin(), values.begin() + length}));
      for (const char* kernel : {"scatter", "gs"}) {
        Entry entry{{{key::kernel, kernel},
                     {key::count, count},
                     {key::wrap, 2},
                     {key::delta, delta},
                     {key::delta_scatter, delta},
                     {key::local_work_size, 128}}};
        for (const Axis& side : {key::pattern, key::pattern_gather, key::pattern_scatter})
          entry.patterns[side.name] = indices;
        const Config config = configure(entry);
        const Layout layout = choose_layout(config, testing::this_machine());
        EXPECT_EQ(layout.stages_stores, shuffled) << kernel << " " << length;
        EXPECT_TRUE(testing::passes(create_workload(config, layout, 1))) << kernel << " " << length;
      }
    }
  }
}

// Returns runs of consecutive words with gaps between them, and no word twice.
std::vector<Index> random_runs(std::mt19937& random, Index length) {
  const unsigned longest = 1U << random() % 12;
  std::vector<Index> values;
  for (auto word = static_cast<Index>(random() % 8); std::ssize(values) < length; ++word) {
    values.push_back(word);
    if (random() % longest == 0) word += static_cast<Index>(random() % 20);
  }
  return values;
}

TEST(Pattern, CoresMoveAnyRunsWithAndWithoutTheCaches) {
  if (on_gpu) GTEST_SKIP() << "this is the kernel of a CPU";
  std::mt19937 random(1);
  const auto pick = [&random](const std::vector<Index>& values) {
    return values[random() % values.size()];
  };
  int bypassing = 0;
  int prefetching = 0;
  int adjacent = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const Index length = pick({1, 5, 8, 53, 256, 700, 1024, 2500});
    Entry entry{{{key::kernel, kernels[random() % 3]},
                 {key::count, std::max<Index>(pick({1, 900, 7001, 30'000}) / length, 1)},
                 {key::wrap, pick({1, 1, 3, 100, 30'000})}}};
    for (const auto& [indices, delta] :
         {std::pair(key::pattern, key::delta), std::pair(key::pattern_gather, key::delta_gather),
          std::pair(key::pattern_scatter, key::delta_scatter)}) {
      const std::vector<Index> values = random_runs(random, length);
      const Index span = values.back() - values.front() + 1;
      entry.values.set({delta, pick({0, 1, span, span, span + 3, span + 16 * length})});
      entry.patterns[indices.name] = std::make_shared<const Indices>(list_of(values));
    }
    const Config config = configure(entry);
    Machine machine = testing::cpu_machine();
    machine.threads = static_cast<int>(pick({1, 2, 6}));
    machine.device.caches = {{2, pick({kib, gib})}};
    Layout layout = choose_layout(config, machine);
    layout.needs_trial = false;
    layout.steals = trial % 4 == 0;
    const std::vector<Layout> layouts = trial_layouts(config, layout);
    for (const Layout& other : layouts) ASSERT_LE(other.sums(), layout.sums());
    layout = layouts[random() % layouts.size()];
    bypassing += layout.bypasses_cache ? 1 : 0;
    adjacent += layout.adjacent_rounds ? 1 : 0;
    prefetching += layout.prefetches ? 1 : 0;
    ASSERT_TRUE(testing::passes(create_workload(config, layout, trial))) << "trial " << trial;
  }
  EXPECT_GT(adjacent, 10);
  EXPECT_GT(bypassing, 20);
  EXPECT_GT(prefetching, 10);
}

TEST(Pattern, OnlyWordsThatFollowEachOtherOnBothSidesMakeARun) {
  const auto segments = [](const std::string& keys) {
    const Config config = config_from(keys);
    return cut_into_tiles(config, choose_layout(config, testing::cpu_machine())).at(0).segments;
  };
  using Segments = std::vector<Segment>;
  EXPECT_EQ(segments(R"("pattern": [0, 1], "delta": 2)"), Segments({{0, 256, true}}));
  EXPECT_EQ(segments(R"("pattern": [1, 0], "delta": 2)"), Segments({{0, 256, false}}));
  EXPECT_EQ(segments(R"("pattern": [9, 20, 21, 0, 1, 2, 3, 4, 7], "count": 1)"),
            Segments({{0, 3, false}, {3, 5, true}, {8, 1, false}}));
  EXPECT_EQ(segments(R"("kernel": "gs", "pattern-gather": "UNIFORM:6:1", "count": 1,
                        "pattern-scatter": [0, 1, 2, 3, 5, 6])"),
            Segments({{0, 4, true}, {4, 2, false}}));
}

TEST(Pattern, ACoreComputesTheWordsOfATileOnlyIfItHasOneStride) {
  const auto stride = [](const std::string& keys) {
    const Config config = config_from(keys + R"(, "count": 999)");
    const Layout layout = choose_layout(config, testing::cpu_machine());
    EXPECT_TRUE(on_gpu || testing::passes(create_workload(config, layout, 1))) << keys;
    return cut_into_tiles(config, layout).at(0).stride;
  };
  EXPECT_EQ(stride(R"("pattern": [5, 8, 11], "delta": 9)"), 3);
  EXPECT_EQ(stride(R"("pattern": [5, 8, 11], "delta": 9, "kernel": "scatter")"), 3);
  EXPECT_EQ(stride(R"("pattern": "UNIFORM:1100:2:NR")"), 2);
  EXPECT_EQ(stride(R"("pattern": [5, 8, 11], "delta": 10)"), 0);
  EXPECT_EQ(stride(R"("pattern": [5, 9, 11], "delta": 9)"), 0);
}

TEST(Pattern, ACorePrefetchesEveryNewLineOfAPatternThatJumpsBack) {
  const auto tile = [](const std::string& pattern) {
    const Config config = config_from(R"("delta": 2, "count": 1e7, "pattern": )" + pattern);
    return cut_into_tiles(config, choose_layout(config, testing::cpu_machine())).at(0);
  };
  EXPECT_TRUE(tile("[0, 1]").lines.empty());
  EXPECT_TRUE(tile("[9, 0]").lines.empty());

  // The first round has the words up to 355, and the second those up to 611.
  const Tile jumping = tile("[101, 0]");
  ASSERT_FALSE(jumping.lines.empty());
  EXPECT_EQ(jumping.lines.front(), 356);
  EXPECT_EQ(jumping.lines.back(), 611);
  for (std::size_t l = 1; l < jumping.lines.size(); ++l) {
    EXPECT_LE(jumping.lines[l] - jumping.lines[l - 1], line_words);
  }
  EXPECT_LE(jumping.lines.size(), 256 / line_words + 3);
  EXPECT_EQ(jumping.segments.back().prefetched, std::ssize(jumping.lines));
}

TEST(Pattern, ACoreIsTunedByTrialUnlessAPassTakesSeconds) {
  const auto layout = [](const Config& config) {
    return choose_layout(config, testing::cpu_machine());
  };
  EXPECT_FALSE(layout(config_from(R"("pattern": [0, 1], "delta": 0, "count": 1e12)")).needs_trial);
  if (on_gpu) GTEST_SKIP() << "this is the kernel of a CPU";
  const auto check = [&](const std::string& kernel) {
    const Config config =
        config_from(R"("pattern": "UNIFORM:8:8:NR", "count": 9001, "kernel": ")" + kernel + '"');
    const auto workload = create_workload(config, layout(config), 1);
    EXPECT_TRUE(testing::passes(workload)) << kernel;
    EXPECT_TRUE(workload->counters({}).contains("tuning_seconds")) << kernel;
  };
  check("gather");
  check("scatter");
}

TEST(Pattern, CoresStealGroupsOnlyInALongPass) {
  const auto steals = [](const std::string& keys) {
    Machine machine = testing::cpu_machine();
    machine.threads = 4;
    return choose_layout(config_from(keys), machine).steals;
  };
  EXPECT_TRUE(steals(R"("pattern": "UNIFORM:8:1", "delta": 1, "count": 1e6)"));
  EXPECT_FALSE(steals(R"("pattern": "UNIFORM:8:1:NR", "count": 1e5)"));
  EXPECT_TRUE(steals(R"("pattern": "UNIFORM:8:8:NR", "count": 1e5)"));
  EXPECT_TRUE(steals(R"("pattern": "UNIFORM:8:64:NR", "count": 1e4)"));
  EXPECT_FALSE(steals(R"("pattern": [0, 1], "delta": 0, "count": 1e8, "kernel": "scatter")"));
}

TEST(Pattern, ACoreBypassesTheCachesOnlyForWordsThatItStoresOnce) {
  const auto bypasses = [](const std::string& keys) {
    const Config config = config_from(R"("kernel": "scatter", "pattern": "UNIFORM:8:1", )" + keys);
    return choose_layout(config, testing::cpu_machine()).bypasses_cache;
  };
  EXPECT_TRUE(bypasses(R"("delta": 8, "count": 1e7)"));
  EXPECT_FALSE(bypasses(R"("delta": 7, "count": 1e7)"));
  EXPECT_FALSE(bypasses(R"("delta": 8, "count": 1e5)"));
}

TEST(Pattern, ALongShuffledPatternCountsEachWordOnce) {
  std::vector<Index> values(50'000);
  for (Index j = 0; j < std::ssize(values); ++j) values[j] = j * 7919 % 20'000;
  Entry entry{{{key::delta, 100}, {key::count, 3}}};
  entry.patterns[key::pattern.name] = std::make_shared<const Indices>(list_of(values));
  EXPECT_EQ(configure(entry).loads.value().distinct_words(3), 20'200);
}

TEST(Pattern, AGpusRunsAreWholeBatchesAndItsRoundsOfStoresWholeWarps) {
  const auto layout = [](const std::string& keys) {
    return choose_layout(config_from(keys), testing::gpu_machine());
  };
  EXPECT_EQ(layout(R"("pattern": "UNIFORM:16:2:NR", "count": 430000)").run, 32);
  EXPECT_EQ(layout(R"("pattern": [0, 1], "delta": 2, "count": 1e8)").run, 32);
  EXPECT_EQ(layout(R"("pattern": [1, 0], "delta": 2, "count": 1e8)").run, gpu_batch);
  EXPECT_EQ(layout(R"("kernel": "scatter", "pattern": "UNIFORM:53:1:NR", "count": 1e6)").slots,
            53 * 32);
}

TEST(Pattern, FoldedSumsShowAWrongOrAMisplacedIndex) {
  const auto passes_with = [](const std::string& pattern) {
    const Layout layout{
        .slots = 3, .run = 2, .groups = 5, .team_size = 32, .warp = 32, .folds = true};
    const auto kernel = [&pattern](Arrays arrays) {
      const Config other = config_from(R"("count": 9, "pattern": )" + pattern);
      arrays.load_patterns.outer = upload("other", *other.loads, 3);
      run_pass(arrays);
      fence();
    };
    return testing::passes(
        make_workload(config_from(R"("count": 9, "pattern": [0, 3, 5])"), layout, 1, kernel));
  };
  EXPECT_TRUE(passes_with("[0, 3, 5]"));
  EXPECT_FALSE(passes_with("[0, 4, 5]"));
  EXPECT_FALSE(passes_with("[3, 0, 5]"));
}

TEST(Pattern, OnlyAScatterThatSkipsSectorsOfDramKeepsOtherTeamsOut) {
  const auto config = [](const std::string& keys) {
    return config_from(R"("kernel": "scatter", )" + keys);
  };
  const auto unused_scratch = [&config](const std::string& keys) {
    return choose_layout(config(keys), testing::gpu_machine()).unused_scratch;
  };
  EXPECT_GT(unused_scratch(R"("pattern": "UNIFORM:256:8:NR", "count": 1e5)"), 0);
  EXPECT_EQ(unused_scratch(R"("pattern": "UNIFORM:256:8:NR", "count": 100)"), 0);
  EXPECT_EQ(unused_scratch(R"("pattern": "UNIFORM:256:1:4096", "count": 1e5)"), 0);

  const Config thin = config(R"("pattern": "UNIFORM:256:8:NR", "count": 100)");
  Machine small_cache = testing::this_machine();
  if (on_gpu) small_cache.device.caches.back().bytes = kib;
  EXPECT_TRUE(testing::passes(create_workload(thin, choose_layout(thin, small_cache), 1)));
}

TEST(Pattern, TheFootprintHoldsTheSumsOfAnyMachine) {
  for (const char* keys : {R"("pattern": [0], "delta": 0, "count": 1e12)",
                           R"("pattern": [0, 1, 2], "count": 1e6, "wrap": 1e5)",
                           R"("pattern": "UNIFORM:300:1", "count": 1)"}) {
    const Config config = config_from(keys);
    for (const Machine& machine : {testing::cpu_machine(), testing::gpu_machine()}) {
      const Index words =
          config.loads->array_words(config.count) + choose_layout(config, machine).sums();
      EXPECT_LE(word_bytes * words, footprint_of(config).device) << keys;
    }
  }
}

}  // namespace
}  // namespace memstrata::pattern
