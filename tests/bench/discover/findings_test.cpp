#include "bench/discover/findings.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <sstream>

#include "kernels/common/levels.hpp"
#include "tests/bench/discover/stored_curves.hpp"
#include "tests/support/machines.hpp"

namespace memstrata::discover {
namespace {

using hierarchy::Curve;
using hierarchy::find_steps;
using hierarchy::Step;

Curve curve_of(const std::function<double(double)>& ns_at) {
  Curve curve;
  for (std::int64_t size = 4 * kib; size <= 64 * mib; size *= 2) {
    for (const std::int64_t at : {size, size * 3 / 2}) curve[at] = ns_at(static_cast<double>(at));
  }
  return curve;
}

TEST(Steps, ASpikeIsNoStepAndMovesNone) {
  const Curve level = curve_of([](double) { return 4; });
  const Curve stepped = curve_of([](double size) { return size <= mib ? 4 : 40; });
  for (const auto& [size, ns] : level) {
    Curve spiked = level;
    spiked[size] *= 10;
    EXPECT_TRUE(find_steps(spiked, {}).empty()) << size;
    // A spike just before a step cannot be told from it.
    if (size == mib) continue;
    spiked = stepped;
    spiked[size] *= 10;
    const std::vector<Step> steps = find_steps(spiked, {});
    ASSERT_EQ(steps.size(), 1U) << size;
    EXPECT_EQ(steps[0].size, mib);
    EXPECT_TRUE(steps[0].is_clear && !steps[0].is_open);
  }
}

TEST(Steps, RandomReplacementGivesAClearStepAndARampDoesNot) {
  const std::vector<Step> gentle =
      find_steps(curve_of([](double size) { return 4 + 36 * std::max(0.0, 1 - mib / size); }), {});
  ASSERT_EQ(gentle.size(), 1U);
  EXPECT_TRUE(gentle[0].is_clear);
  EXPECT_EQ(gentle[0].size, mib);
  const Curve ramp =
      curve_of([](double size) { return 4 + 9 * std::max(0.0, std::log2(size) - 14); });
  for (const Step& step : find_steps(ramp, {})) EXPECT_FALSE(step.is_clear);
  EXPECT_TRUE(find_steps(curve_of([](double size) { return std::sqrt(size); }), {}).empty());
  // A coarse sweep has a clear step, unless it leaves a wide gap there.
  Curve coarse = {{256, 9.6}, {512, 9.5}, {1024, 9.8}, {2048, 14.4}, {4096, 21.8}, {8192, 26.5}};
  EXPECT_TRUE(find_steps(coarse, {}).at(0).is_clear);
  coarse = {{256, 9.6}, {512, 9.5}, {8192, 26.5}, {16384, 26.5}};
  EXPECT_FALSE(find_steps(coarse, {}).at(0).is_clear);
  EXPECT_TRUE(find_steps({}, {}).empty());
  EXPECT_TRUE(find_steps({{kib, 1}}, {}).empty());
}

TEST(Probes, ALineOrFetchWithoutAClearJumpIsNotFound) {
  const Step step{.low = 4, .high = 20};
  EXPECT_EQ(find_line_bytes({{32, 12}, {64, 19}, {128, 6}, {256, 4}}, step), 64);
  EXPECT_FALSE(find_line_bytes({{32, 4}, {64, 5}, {128, 4}, {256, 4}}, step));
  EXPECT_FALSE(find_line_bytes({{32, 19}, {64, 20}, {128, 20}, {256, 19}}, step));
  EXPECT_FALSE(find_line_bytes({{32, 20}, {64, 19}, {128, 16}, {256, 8}}, step));
  EXPECT_FALSE(find_line_bytes({}, step));
  EXPECT_EQ(find_fetch_bytes({{16, 11}, {32, 11}, {64, 19}, {128, 20}, {256, 60}}), 64);
  EXPECT_FALSE(find_fetch_bytes({{16, 11}, {32, 11}, {64, 12}, {128, 11}, {256, 30}}));
  EXPECT_FALSE(find_fetch_bytes({{16, 11}, {32, 20}, {64, 11}, {128, 20}, {256, 20}}));
}

std::int64_t bytes_in(const std::string& text) {
  const std::size_t unit = std::string("KMG").find(text.back());
  return std::llround(std::ldexp(std::stod(text), unit > 2 ? 0 : 10 * static_cast<int>(unit + 1)));
}

// Reads the form that stored_curves.hpp describes.
Observations observed(const std::string& text) {
  Observations observations;
  std::istringstream words(text);
  std::string family;
  Point point;
  for (std::string word; words >> word;) {
    const std::size_t mark = word.find_first_of("=:");
    const std::string left = word.substr(0, mark);
    const std::string right = word.substr(mark + 1);
    if (mark == std::string::npos) {
      family = word;
      point = {};
    } else if (word[mark] == ':') {
      point.set({family == "CacheLine" ? hierarchy::axis::stride : hierarchy::axis::size,
                 bytes_in(left)});
      observations.add(family, {point, {{"latency_ns", std::stod(right)}}});
    } else if (left == "pages" || left == "probe") {
      point.set({left == "pages" ? hierarchy::axis::pages : hierarchy::axis::probe, right});
    } else {
      point.set(
          {left == "lines" ? hierarchy::axis::lines : hierarchy::axis::size, bytes_in(right)});
    }
  }
  return observations;
}

TEST(StoredCurves, AnH100HasAnL2InTwoPartsAndTwoTlbs) {
  const Hierarchy found = infer_hierarchy(observed(h100_curves), testing::gpu_machine().device);
  ASSERT_EQ(found.caches.size(), 3U);
  EXPECT_EQ(found.caches[0].usable_bytes(), 220 * kib);
  EXPECT_EQ(found.caches[0].line_bytes, 128);
  EXPECT_EQ(found.caches[0].fetch_bytes, 32);
  EXPECT_EQ(found.caches[1].usable_bytes(), 23 * mib);
  EXPECT_EQ(found.caches[2].usable_bytes(), 48 * mib);
  EXPECT_EQ(found.caches[2].line_bytes, 128);
  EXPECT_EQ(found.caches[2].fetch_bytes, 64);
  const std::vector<hierarchy::Tlb>& tlbs = found.tlbs.at(0).levels;
  ASSERT_EQ(tlbs.size(), 2U);
  EXPECT_EQ(tlbs[0].step.size, 256 * mib);
  EXPECT_NEAR(tlbs[0].miss_ns(), 10, 0.5);
  EXPECT_EQ(tlbs[1].step.size, 64 * gib);
}

TEST(StoredCurves, AVirtualEpycHasSmallPagesBehindItsHugeOnes) {
  const Hierarchy found = infer_hierarchy(observed(epyc_curves), testing::cpu_machine().device);
  ASSERT_EQ(found.caches.size(), 3U);
  EXPECT_EQ(found.caches[0].usable_bytes(), 48 * kib);
  EXPECT_EQ(found.caches[1].usable_bytes(), 768 * kib);
  EXPECT_EQ(found.caches[2].usable_bytes(), 28 * mib);
  for (const FoundCache& cache : found.caches) EXPECT_EQ(cache.fetch_bytes, 64);
  EXPECT_EQ(found.caches[0].suspected_line_bytes, 64);
  // L3 behaves as if its lines were pairs, but no control confirms that here.
  EXPECT_EQ(found.caches[2].suspected_line_bytes, 128);
  EXPECT_FALSE(found.caches[2].line_bytes);
  ASSERT_EQ(found.tlbs.size(), 2U);
  for (const hierarchy::Tlbs& tlbs : found.tlbs) {
    ASSERT_EQ(tlbs.levels.size(), 2U);
    EXPECT_EQ(tlbs.levels[0].step.size, 96 * 4 * kib);
  }
  EXPECT_NE(hierarchy::describe_tlbs(found.tlbs).find("hypervisor"), std::string::npos);
}

TEST(StoredCurves, AConfirmedLineOfTwiceTheClaimMayBeAPrefetchedPair) {
  const Device device = testing::cpu_machine().device;
  const Hierarchy unconfirmed = infer_hierarchy(observed(epyc_curves), device);
  EXPECT_EQ(describe_doubled_lines(unconfirmed, device), "");
  const std::string control = "CacheLine probe=line size=21M 64:19";
  const Hierarchy found = infer_hierarchy(observed(epyc_curves + control), device);
  ASSERT_EQ(found.caches.at(2).line_bytes, 128);
  EXPECT_TRUE(
      describe_doubled_lines(found, device).starts_with("  The line of L3 may be two of 64 B"));
}

TEST(StoredCurves, ABusyVirtualXeonGetsNothingOfTheL3ThatItClaims) {
  Device xeon = testing::cpu_machine().device;
  xeon.caches = {{1, 48 * kib, 16}, {2, 2 * mib, 16}, {3, 105 * mib, 1}};
  const Hierarchy found = infer_hierarchy(observed(xeon_curves), xeon);
  ASSERT_EQ(found.caches.size(), 3U);
  EXPECT_EQ(found.caches[0].usable_bytes(), 48 * kib);
  EXPECT_EQ(found.caches[1].usable_bytes(), 2 * mib);
  EXPECT_FALSE(found.caches[2].usable_bytes());
  ASSERT_EQ(found.tlbs.size(), 2U);
  for (const hierarchy::Tlbs& tlbs : found.tlbs) ASSERT_EQ(tlbs.levels.size(), 2U);
  EXPECT_EQ(found.tlbs[0].levels[0].step.size, 384 * kib);
  EXPECT_EQ(found.tlbs[0].levels[1].step.size, 6 * mib);
  EXPECT_EQ(found.tlbs[0].levels[1].step.next_size, 2048 * 4 * kib);
  EXPECT_EQ(found.tlbs[1].levels[0].step.size, 64 * mib);
  EXPECT_EQ(found.tlbs[1].levels[1].step.size, 1536 * mib);
}

}  // namespace
}  // namespace memstrata::discover
