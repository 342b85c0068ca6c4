#include "bench/judge/health.hpp"

#include <gmock/gmock.h>

#include <functional>
#include <map>

#include "bench/judge/baseline.hpp"
#include "core/base/errors.hpp"
#include "tests/bench/judge/synthetic_runs.hpp"

namespace memstrata::judge {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// The health suite on a node whose GPUs are joined by switches. JSON text in it ends with a comma,
// and takes the place of the usual keys.
struct GpuNode {
  int gpus = 4;
  std::map<int, std::string> facts;  // GPU -1 stands for all.
  std::string context;
  // Returns the share of the usual rate in the case `Dram`, `ToGpu`, `ToHost` or `Peer`.
  std::function<double(std::string_view, int)> speed = [](auto, int) { return 1.0; };
  std::string fields;  // Every row has these.
  int hosts = 0;       // If this is above 0, it is a job with a rank for each GPU of each host.

  std::string facts_of(int index) const {
    const int gpu = index % gpus;
    std::vector<std::string> peers;
    for (int peer = 0; peer < gpus; ++peer) {
      if (peer != gpu) peers.push_back(std::to_string(peer));
    }
    const auto own = [this](int key) { return facts.contains(key) ? facts.at(key) : ""; };
    return fmt::format(
        R"({} {} "gpu": {}, "gpu_uuid": "GPU-{}", "gpu_name": "H", "gpu_memory_bytes": 8e10,
        "gpu_link_generation": 5, "gpu_link_width": 16, "gpu_link_max_generation": 5,
        "gpu_link_max_width": 16, "gpu_nvlinks_active": 18, "gpu_peers": [{}],
        "gpu_power_limit_watts": 700, "gpu_default_power_limit_watts": 700, "gpu_ecc_corrected": 0,
        "gpu_ecc_uncorrected": 0, "gpu_ecc_corrected_aggregate": 0, "gpu_row_remap_failed": false,
        "gpu_ecc_uncorrected_aggregate": 0, "gpu_row_remap_pending": false, "visible_gpu_count": {},
        "host_gpu_count": {}, "host_cpu_count": 64, "host_installed_bytes": 1e12)",
        own(index), own(-1), gpu, index, joined(peers, ","), gpus, gpus);
  }

  std::string row(const char* name, const char* part, int gpu) const {
    std::string keys =
        fmt::format(R"({} "family": "{}", "part": "{}", "saturates": true,)", fields, name, part);
    double share = speed(name, gpu);
    if (hosts > 0) {
      std::vector<std::string> values;
      values.reserve(static_cast<std::size_t>(hosts) * gpus);
      for (int rank = 0; rank < hosts * gpus; ++rank) {
        values.push_back(fmt::format("{}", 50e9 * speed(name, rank)));
      }
      keys += fmt::format(R"("rank_values": [{}],)", joined(values, ","));
    } else if (part == std::string_view("peer_link")) {
      keys += fmt::format(R"("peer": {}, "path": "NVLink",)", (gpu + 1) % gpus);
    }
    keys += fmt::format(R"("peak_fraction": {0}, "link_fraction": {0},)", 0.81 * share);
    if (gpu == 0) return synthetic::rows(name, {50e9 * share}, keys + R"("axes": {},)");
    keys += fmt::format(R"("gpu": {0}, "axes": {{"gpu": {0}}},)", gpu);
    return synthetic::rows(fmt::format("{}/gpu:{}", name, gpu), {50e9 * share}, keys);
  }

  judge::Run run() const {
    std::vector<std::string> rows;
    for (int gpu = 0; gpu < (hosts > 0 ? 1 : gpus); ++gpu) {
      rows.insert(rows.end(), {row("Dram", "gpu_memory", gpu), row("ToGpu", "link", gpu),
                               row("ToHost", "link", gpu)});
      if (gpus > 1) rows.push_back(row("Peer", "peer_link", gpu));
    }
    std::vector<std::string> entries;
    for (int index = hosts > 0 ? 0 : 1; index < std::max(hosts, 1) * gpus; ++index) {
      entries.push_back(fmt::format(R"({{"rank": {}, "host": "n{}", {}}})", index, index / gpus,
                                    facts_of(index)));
    }
    return synthetic::run_of(
        rows, fmt::format(R"({} {}, "backend": "cuda", "host_name": "n0", "{}": [{}],)", context,
                          facts_of(0), hosts > 0 ? "ranks" : "other_gpus", joined(entries, ",")));
  }
};

// Returns a speed at which the cases whose names start so are slow on these GPUs.
auto slow(std::string_view prefix, const std::vector<int>& gpus, double share) {
  return [=](std::string_view name, int gpu) {
    return name.starts_with(prefix) && std::ranges::count(gpus, gpu) > 0 ? share : 1;
  };
}

// Each finding is "cause part GPU-3", or has the host's name, and ends with ? if it is undecided.
std::vector<std::string> found(const judge::Run& run, const References& references = {}) {
  std::vector<std::string> lines;
  for (const HealthFinding& finding : check_health(run, references)) {
    lines.push_back(fmt::format("{} {} {}{}", name_of(finding.cause), name_of(finding.part),
                                finding.gpu_uuid.empty() ? finding.host : finding.gpu_uuid,
                                finding.answer == Answer::regression ? "" : "?"));
    EXPECT_TRUE(could_show(run, finding) || finding.answer != Answer::regression) << lines.back();
  }
  return lines;
}

std::vector<std::string> found(const GpuNode& node) { return found(node.run()); }

std::vector<std::string> found(const GpuNode& node, const GpuNode& baseline) {
  const judge::Run expected = baseline.run();
  return found(node.run(), {.baseline = &expected});
}

GpuNode with(int gpu, const std::string& facts) { return {.facts = {{gpu, facts}}}; }

TEST(Health, SoundNodesHaveNoFinding) {
  for (const int gpus : {1, 2, 8}) {
    EXPECT_THAT(found({.gpus = gpus}), IsEmpty());
    EXPECT_THAT(found({.gpus = gpus, .hosts = 3}, {.gpus = gpus}), IsEmpty());
  }
  const judge::Run real = read_run(synthetic::test_file("data/released-h100.json"));
  EXPECT_THAT(found(real, {.baseline = &real}), IsEmpty());
  EXPECT_THAT(found(real), IsEmpty());
}

TEST(Health, ErrorsOfMemoryAreNamedForAnyGpuAndRank) {
  for (const auto& [facts, cause] : std::map<std::string, std::string>{
           {R"("gpu_ecc_uncorrected": 1,)", "uncorrected_ecc"},
           {R"("gpu_ecc_uncorrected_aggregate": 3,)", "uncorrected_ecc"},
           {R"("gpu_ecc_corrected": 1000,)", "corrected_ecc_flood"},
           {R"("gpu_row_remap_failed": true,)", "remap_failed"},
           {R"("gpu_row_remap_pending": true,)", "remap_pending"}}) {
    EXPECT_THAT(found(with(2, facts)), ElementsAre(cause + " gpu_memory GPU-2"));
    EXPECT_THAT(found({.facts = {{6, facts}}, .hosts = 2}),
                ElementsAre(cause + " gpu_memory GPU-6"));
  }
  EXPECT_THAT(found(with(2, R"("gpu_ecc_corrected": 999,)")), IsEmpty());
  EXPECT_EQ(check_health(with(2, R"("gpu_row_remap_failed": true,)").run()).at(0).describe(),
            "the memory of GPU 2 (GPU-2) on n0: a row remap failed; replace the GPU");
  EXPECT_THAT([] { with(2, R"("gpu_ecc_uncorrected": "12",)").run(); },
              testing::ThrowsMessage<UsageError>(HasSubstr("'gpu_ecc_uncorrected' is not")));
}

TEST(Health, OldErrorsCountOnlyIfTheyRoseOrWereNotRepaired) {
  const auto errors = [](int count, int remapped) {
    return with(1, fmt::format(R"("gpu_ecc_uncorrected_aggregate": {},
                                  "gpu_remapped_rows_uncorrected": {},)",
                               count, remapped));
  };
  EXPECT_THAT(found(errors(5, 1)), IsEmpty());
  EXPECT_THAT(found(errors(5, 1), errors(4, 1)), ElementsAre("uncorrected_ecc gpu_memory GPU-1"));
  EXPECT_THAT(found(errors(1, 0)), ElementsAre("uncorrected_ecc gpu_memory GPU-1?"));
  EXPECT_THAT(found(errors(5, 0), errors(5, 0)), IsEmpty());

  const auto in_sram = [&errors](int sram, int count, int remapped) {
    GpuNode node = errors(count, remapped);
    node.facts[1] += fmt::format(R"("gpu_ecc_uncorrected_sram_aggregate": {},)", sram);
    return node;
  };
  EXPECT_THAT(found(in_sram(2, 2, 0)), IsEmpty());
  EXPECT_THAT(found(in_sram(2, 7, 1)), IsEmpty());
  EXPECT_THAT(found(in_sram(1, 2, 0)), ElementsAre("uncorrected_ecc gpu_memory GPU-1?"));
  EXPECT_THAT(found(in_sram(3, 7, 1)), ElementsAre("uncorrected_ecc gpu_memory GPU-1"));
  EXPECT_THAT(found(in_sram(2, 2, 0), in_sram(1, 1, 0)),
              ElementsAre("uncorrected_ecc gpu_memory GPU-1"));

  // An earlier run is a later reading than the baseline.
  const judge::Run baseline = errors(4, 1).run();
  const judge::Run earlier = errors(5, 1).run();
  const auto earlier_gpu = [&earlier](const Gpu& gpu) { return earlier.gpu_numbered(gpu.place); };
  EXPECT_THAT(found(earlier, {.baseline = &baseline, .earlier_gpu = earlier_gpu}), IsEmpty());

  const auto corrected = [](int count) {
    return with(1, fmt::format(R"("gpu_ecc_corrected_aggregate": {},)", count));
  };
  EXPECT_THAT(found(corrected(5000)), IsEmpty());
  EXPECT_THAT(found(corrected(5000), corrected(4500)), IsEmpty());
  EXPECT_THAT(found(corrected(5000), corrected(0)),
              ElementsAre("corrected_ecc_flood gpu_memory GPU-1"));
  EXPECT_THAT(found(corrected(100'000)), ElementsAre("corrected_ecc_flood gpu_memory GPU-1?"));
}

TEST(Health, HeatAndSlowdownsAreFaultsAndThePowerCapIsNone) {
  const auto throttled = [](int mask) {
    return GpuNode{.gpus = 1,
                   .fields = fmt::format(R"("throttled": 1, "throttle_reasons": {},)", mask)};
  };
  for (const int mask : {0x8, 0x20, 0x44, 0x80}) {
    EXPECT_THAT(found(throttled(mask), throttled(mask)), ElementsAre("throttled gpu GPU-0"));
  }
  EXPECT_THAT(found(throttled(0x4)), IsEmpty());
  EXPECT_THAT(found(throttled(0)), ElementsAre("throttled gpu GPU-0?"));
  EXPECT_THAT(found({.fields = R"("rank_throttle_reasons": [0, 4, 64, 0],)", .hosts = 1}),
              ElementsAre("throttled gpu GPU-2"));
}

TEST(Health, ALowPowerLimitIsAFaultUnlessTheSiteHasIt) {
  const std::string capped = R"("gpu_power_limit_watts": 400,)";
  EXPECT_THAT(found(with(3, capped)), ElementsAre("low_power_limit gpu GPU-3"));
  EXPECT_THAT(found(with(3, R"("gpu_power_limit_watts": 600,)")), IsEmpty());
  EXPECT_THAT(found(with(-1, capped)), IsEmpty());
  EXPECT_THAT(found(with(-1, capped), {}), testing::SizeIs(4));
  EXPECT_THAT(found(with(-1, R"("gpu_power_limit_watts": 200,)")),
              testing::Contains("low_power_limit gpu GPU-3?"));
  const GpuNode alone{.gpus = 1, .facts = {{0, capped}}};
  EXPECT_THAT(found(alone), ElementsAre("low_power_limit gpu GPU-0"));
  EXPECT_THAT(found(alone, alone), IsEmpty());
  const Gpu peer{.power_limit_watts = 400};
  EXPECT_THAT(found(alone.run(), {.peer_gpu = [&peer](const Gpu&) { return &peer; }}), IsEmpty());
}

TEST(Health, APartFarBelowItsLimitNeedsNoBaseline) {
  GpuNode node{.gpus = 1, .speed = slow("Dram", {0}, 0.37)};
  EXPECT_THAT(found(node), ElementsAre("below_limit gpu_memory GPU-0"));
  EXPECT_THAT(found(node, node), ElementsAre("below_limit gpu_memory GPU-0"));
  EXPECT_FALSE(is_near_limit(node.run().cases[0]));
  EXPECT_TRUE(is_near_limit(GpuNode{}.run().cases[0]));

  for (const char* doubt : {R"("build_type": "Debug",)", R"("kokkos_tool_loaded": true,)",
                            R"("runtime_variables": {"CUDA_INJECTION64_PATH": "ncu"},)"}) {
    node.context = doubt;
    EXPECT_THAT(found(node), ElementsAre("below_limit gpu_memory GPU-0?")) << doubt;
  }
  node.context = R"("gpu_name": "H MIG 1g.10gb",)";
  node.facts[0] = node.context;
  EXPECT_THAT(found(node), IsEmpty());
  node = {.gpus = 1, .speed = node.speed, .fields = R"("other_processes": 1,)"};
  EXPECT_THAT(found(node), ElementsAre("below_limit gpu_memory GPU-0?"));
  node.fields = R"("shrunk_into_cache": 1,)";
  EXPECT_THAT(found(node), IsEmpty());
}

TEST(Health, OneLowReadingOfALinkMayBeChance) {
  const auto links = [](const char* prefix, double share) {
    return found({.gpus = 1, .speed = slow(prefix, {0}, share)});
  };
  EXPECT_THAT(links("To", 0.75), IsEmpty());
  EXPECT_THAT(links("ToHost", 0.45), ElementsAre("below_limit link GPU-0?"));
  EXPECT_THAT(links("To", 0.45), ElementsAre("below_limit link GPU-0"));
  EXPECT_THAT(links("ToHost", 0.24), ElementsAre("below_limit link GPU-0"));
}

TEST(Health, RanksMayShareASwitch) {
  const auto job = [](const std::vector<int>& ranks, double share, int hosts = 1) {
    return GpuNode{.speed = slow("To", ranks, share), .hosts = hosts};
  };
  EXPECT_THAT(found(job({0, 1, 2, 3}, 0.5)), IsEmpty());
  EXPECT_THAT(found(job({0, 1, 2, 3}, 0.24)), testing::Each(testing::EndsWith("?")));
  EXPECT_THAT(found(job({0, 1, 2, 3}, 0.24), job({0, 1, 2, 3}, 0.24)), IsEmpty());
  EXPECT_THAT(found(job({2, 3}, 0.52)), ElementsAre("below_comparable_parts link GPU-2?",
                                                    "below_comparable_parts link GPU-3?"));
  EXPECT_THAT(found(job({2}, 0.52)), ElementsAre("below_comparable_parts link GPU-2"));
  EXPECT_THAT(found(job({2, 3, 6, 7}, 0.52, 2)), IsEmpty());
  EXPECT_THAT(found(job({6}, 0.52, 2)), ElementsAre("below_comparable_parts link GPU-6"));
}

TEST(Health, APartFarBelowComparableOnesIsNamedAlone) {
  EXPECT_THAT(found({.speed = slow("Dram", {2}, 0.9)}), IsEmpty());
  EXPECT_THAT(found({.speed = slow("Dram", {2}, 0.8)}),
              ElementsAre("below_comparable_parts gpu_memory GPU-2"));
  EXPECT_THAT(found({.speed = slow("Dram", {0, 1}, 0.8)}), testing::SizeIs(2));
  // GPU 1 copies to GPU 2, and that one to GPU 3.
  EXPECT_THAT(found({.speed = slow("Peer", {1, 2}, 0.6)}),
              ElementsAre("below_comparable_parts peer_link GPU-2"));
  EXPECT_THAT(found({.speed = slow("Peer", {7, 4}, 0.6), .hosts = 2}),
              ElementsAre("below_comparable_parts peer_link GPU-4"));
  const GpuNode slow_slot{.speed = slow("To", {1}, 0.6)};
  EXPECT_THAT(found(slow_slot, {}), ElementsAre("below_comparable_parts link GPU-1"));
  EXPECT_THAT(found(slow_slot, slow_slot), IsEmpty());
}

TEST(Health, TheEndWithMoreSlowPathsIsAtFault) {
  using Ends = std::vector<int>;
  EXPECT_THAT(gpus_at_fault({{0, 1, true}, {0, 2, true}, {1, 2, false}, {3, 4, true}}),
              ElementsAre(Ends{0}, Ends{0}, Ends{}, Ends{3, 4}));
}

TEST(Health, ANarrowLinkIsAFaultUnlessItsReferenceHasOne) {
  const std::string narrow = R"("gpu_link_width": 8,)";
  EXPECT_THAT(found(with(1, narrow)), ElementsAre("narrow_link link GPU-1"));
  EXPECT_THAT(found(with(1, R"("gpu_link_generation": 3,)")),
              ElementsAre("narrow_link link GPU-1"));
  EXPECT_THAT(found({.gpus = 1, .facts = {{0, narrow}}}), ElementsAre("narrow_link link GPU-0"));
  EXPECT_THAT(found(with(-1, narrow)), IsEmpty());
  EXPECT_THAT(found({.facts = {{1, narrow}, {-1, R"("gpu_link_width": null,)"}}}),
              ElementsAre("narrow_link link GPU-1"));
  EXPECT_THAT(found(with(1, narrow), with(1, narrow)), IsEmpty());
  EXPECT_THAT(found(with(2, narrow), with(1, narrow)), ElementsAre("narrow_link link GPU-2"));
  EXPECT_THAT(found(with(-1, narrow), {}), testing::SizeIs(4));
  EXPECT_THAT(found({.facts = {{1, narrow}, {5, narrow}}, .hosts = 2}), IsEmpty());
  EXPECT_THAT(found({.facts = {{5, narrow}}, .hosts = 2}), ElementsAre("narrow_link link GPU-5"));
}

TEST(Health, PeersExplainANarrowLinkOnlyDownToHalf) {
  const auto among_peers = [](const std::string& facts, double width_of_slot_3) {
    const Gpu wide{.link_generation = 5, .link_width = 16};
    const Gpu narrow{.link_generation = 5, .link_width = width_of_slot_3};
    const auto peer = [&](const Gpu& gpu) { return gpu.place == 3 ? &narrow : &wide; };
    const bool hides = facts.find("host_gpu_count") != std::string::npos;
    return found(with(hides ? 0 : 3, facts).run(), {.peer_gpu = peer});
  };
  EXPECT_THAT(among_peers(R"("gpu_link_width": 8,)", 8), IsEmpty());
  EXPECT_THAT(among_peers(R"("gpu_link_width": 4,)", 4), ElementsAre("narrow_link link GPU-3?"));
  const std::string in_part_of_a_host = R"("gpu_link_width": 8, "host_gpu_count": 8,)";
  EXPECT_THAT(among_peers(in_part_of_a_host, 8), IsEmpty());
  EXPECT_THAT(among_peers(in_part_of_a_host, 16), ElementsAre("narrow_link link GPU-0"));
}

TEST(Health, AReleasedFileHasTheSuiteOfItsCommand) {
  const auto older = [](const char* name, const std::string& words) {
    return synthetic::run_of({synthetic::rows(name, {1})}, R"("command_line": [)" + words + "],");
  };
  const judge::Run baseline = older("A", R"("--suite", "Health")");
  EXPECT_THAT(why_not_comparable(baseline, older("B", R"("--suite=accept")")).value_or(""),
              HasSubstr("of the health suite, and this run of the accept suite"));
  EXPECT_EQ(why_not_comparable(baseline, older("A", R"("--suite=accept")")), std::nullopt);
  EXPECT_EQ(why_not_comparable(baseline, older("B", R"("--suite=health")")), std::nullopt);
  EXPECT_EQ(why_not_comparable(baseline, older("B", R"("B")")), std::nullopt);
}

TEST(Health, AGpuThatLostItsConnectionsIsNamedAndNotItsPeers) {
  const GpuNode cut_off{.facts = {{2, R"("gpu_nvlinks_active": 0, "gpu_peers": [],)"},
                                  {-1, R"("gpu_nvlinks_active": 12, "gpu_peers": [0, 1],)"}}};
  const auto named = ElementsAre("fewer_nvlinks peer_link GPU-2", "fewer_peers peer_link GPU-2");
  EXPECT_THAT(found(cut_off), named);
  EXPECT_THAT(found(cut_off, {}), named);
  EXPECT_THAT(found(cut_off, cut_off), IsEmpty());
  // Nothing but its links tells which end of the one slow path is at fault.
  EXPECT_THAT(
      found({.facts = {{2, R"("gpu_nvlinks_active": 0,)"}}, .speed = slow("Peer", {1}, 0.45)}),
      ElementsAre("fewer_nvlinks peer_link GPU-2", "below_comparable_parts peer_link GPU-2"));
  EXPECT_THAT(found(with(-1, R"("gpu_peers": [],)"), {}), testing::SizeIs(4));

  const std::string unbridged = R"("gpu_nvlinks_active": 0, "gpu_peers": [],)";
  EXPECT_THAT(found(with(-1, unbridged)), IsEmpty());
  GpuNode odd{.gpus = 3, .facts = {{2, unbridged}, {-1, R"("gpu_peers": [0],)"}}};
  EXPECT_THAT(found(odd), testing::Contains("fewer_nvlinks peer_link GPU-2"));
  odd.fields = R"("path": "PCIe switch",)";
  EXPECT_THAT(found(odd), IsEmpty());
}

TEST(Health, TheBaselineIsTheSpecification) {
  EXPECT_THAT(found({.gpus = 3}, {}), ElementsAre("fewer_gpus host n0"));
  EXPECT_THAT(found({.gpus = 2, .facts = {{0, R"("host_gpu_count": 4,)"}}}, {}), IsEmpty());
  EXPECT_THAT(found(with(0, R"("host_cpu_count": 62,)"), {}), ElementsAre("fewer_cpus host n0"));
  EXPECT_THAT(found(with(0, R"("host_installed_bytes": 9.79e11,)"), {}),
              ElementsAre("less_host_memory host n0"));
  EXPECT_THAT(found(with(0, R"("host_installed_bytes": 9.95e11,)"), {}), IsEmpty());
  const judge::Run baseline = GpuNode{}.run();
  const auto small = check_health(
      with(0, R"("host_cpu_count": 1, "host_installed_bytes": 68719476736,)").run(), {&baseline});
  EXPECT_THAT(small.at(0).message, HasSubstr("64.0 GiB of memory, and the baseline has 931.3 GiB"));
  EXPECT_THAT(small.at(1).message, HasSubstr("it has 1 CPU, and the baseline has 64 CPUs"));
  EXPECT_THAT(found(with(3, R"("gpu_memory_bytes": 6.4e10,)"), {}),
              ElementsAre("less_gpu_memory gpu_memory GPU-3"));
  EXPECT_THAT(found(with(0, R"("host_cpu": "another", "host_cpu_count": 32,)"), {}), IsEmpty());
}

TEST(Health, TheHostsOfAJobSpecifyEachOther) {
  const std::string small = R"("host_installed_bytes": 5e11,)";
  EXPECT_THAT(found({.gpus = 1, .facts = {{1, small}}, .hosts = 3}),
              ElementsAre("less_host_memory host n1"));
  EXPECT_THAT(found({.gpus = 1, .facts = {{1, small}}, .hosts = 2}),
              ElementsAre("less_host_memory host n1?"));
}

TEST(Health, CudaThatCannotStartKeepsItsMessage) {
  const judge::Run run = synthetic::run_of({}, R"("cuda_error": "system not yet initialized",)");
  EXPECT_THAT(check_health(run).at(0).message, HasSubstr("system not yet initialized"));
  EXPECT_THAT(found({.facts = {{5, R"("cuda_error": "no",)"}}, .hosts = 2}),
              ElementsAre("cuda_error host n1"));
  EXPECT_THROW(require_baseline(run), UsageError);
  EXPECT_THROW(synthetic::run_of({}), UsageError);
}

TEST(Health, ARunThatLacksAGpuOrWasDisturbedClearsNothing) {
  const HealthFinding finding = check_health(GpuNode{.speed = slow("Dram", {3}, 0.3)}.run()).at(0);
  EXPECT_TRUE(could_show(GpuNode{}.run(), finding));
  EXPECT_FALSE(could_show(GpuNode{.gpus = 3}.run(), finding));
  EXPECT_FALSE(could_show(GpuNode{.fields = R"("other_processes": 1,)"}.run(), finding));
}

TEST(Health, OneGpuOfSeveralIsCheckedOnlyIfItWasAskedFor) {
  const judge::Run baseline = GpuNode{}.run();
  const auto answer = [&baseline](const std::string& context) {
    judge::Run run = GpuNode{.context = context}.run();
    std::erase_if(run.cases, [](const CaseResult& result) { return result.gpu.has_value(); });
    return check_baseline(baseline, run, {}).answer();
  };
  EXPECT_EQ(answer(R"("command_line": ["bench", "--device=0"],)"), Answer::pass);
  EXPECT_EQ(answer(""), Answer::regression);
}

TEST(Health, FilesOfAnOlderReleaseShowTheirLimits) {
  const auto older = [](double triad, double link) {
    return synthetic::run_of(
        {synthetic::rows("Stream/op:triad/variant:tuned", {triad},
                         R"("dram_bytes_per_second": 1,)"),
         synthetic::rows("Stream/op:write/variant:plain", {1e11}, R"("dram_bytes_per_second": 1,)"),
         synthetic::rows("Transfer/direction:h2d/size:536870912/engine:copy/memory:pinned", {link},
                         R"("link_generation": 5, "link_width": 16,)")},
        R"("backend": "cuda", "device_uuid": "GPU-0", "peak_bytes_per_second": 3e12,)");
  };
  EXPECT_THAT(found(older(2.7e12, 39e9)), IsEmpty());
  EXPECT_THAT(found(older(0.9e12, 39e9)), ElementsAre("below_limit gpu_memory GPU-0"));
  EXPECT_THAT(found(older(2.7e12, 12e9)), ElementsAre("below_limit link GPU-0"));
}

TEST(Health, VerdictsOfAnOlderReleaseGetTheirKeys) {
  const judge::Run run =
      synthetic::run_of({synthetic::rows("Transfer/direction:peer/peer:0/gpu:2", {1})},
                        R"json("backend": "cuda", "device_uuid": "GPU-b",
      "other_gpus": [{"gpu": 0, "gpu_uuid": "GPU-a"}, {"gpu": 2, "gpu_uuid": "GPU-c"}], "verdict": [
      {"part": "the paths from GPU 2", "verdict": "suspect", "reasons": ["1 (-50.0% in speed)"]},
      {"part": "the link of GPU 1 to the host", "verdict": "suspect", "reasons": ["under load PCIe"]},
      {"part": "the memory of node 3 (socket 1)", "verdict": "suspect", "reasons": ["wrong"]}],)json");
  std::vector<std::string> keys;
  keys.reserve(run.verdicts.size());
  for (const RecordedVerdict& verdict : run.verdicts) {
    keys.push_back(fmt::format("{} {} {} {}", name_of(verdict.kind), verdict.gpu_uuid,
                               verdict.numa_node.value_or(-1), name_of(verdict.source)));
  }
  EXPECT_THAT(keys, ElementsAre("peer_link GPU-c -1 comparable_parts", "link GPU-b -1 health",
                                "socket_memory  3 failed"));
  EXPECT_EQ(run.gpu_of(run.cases[0])->uuid, "GPU-c");
  EXPECT_EQ(run.cases[0].peer, 0);
}

}  // namespace
}  // namespace memstrata::judge
