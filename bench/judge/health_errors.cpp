#include <fmt/format.h>

#include <algorithm>

#include "bench/judge/health.hpp"

// Judges a GPU's counts of ECC errors and its row remaps.
namespace memstrata::judge {
namespace {

void check_uncorrected_errors(const Gpu& gpu, const Gpu& earlier, bool baseline_has_them,
                              std::vector<HealthFinding>& findings) {
  const auto add = [&](std::string message) -> HealthFinding& {
    return findings.emplace_back(
        finding_on(gpu, Cause::uncorrected_ecc, Part::gpu_memory, std::move(message)));
  };
  const double total = gpu.ecc_uncorrected_aggregate.value_or(0);
  const Reading& before = earlier.ecc_uncorrected_aggregate;
  // A remapped row repairs errors in DRAM. Nothing repairs those in SRAM, but a sound card can have
  // had one or two.
  constexpr double few = 2;
  const double in_sram = std::min(gpu.ecc_uncorrected_sram_aggregate.value_or(0), total);
  const double unrepaired = gpu.remapped_rows_uncorrected > 0.0 ? in_sram : total;
  if (gpu.ecc_uncorrected > 0.0) {
    add(
        fmt::format("uncorrected ECC errors since the driver was loaded: {}; reset the GPU, and "
                    "replace it if they return",
                    *gpu.ecc_uncorrected));
  } else if (before && total > *before) {
    add(
        fmt::format("its uncorrected ECC errors rose from {} to {}; reset and test the GPU, and "
                    "then replace it or renew its baseline",
                    *before, total));
  } else if (unrepaired > std::min(in_sram, few) && !baseline_has_them) {
    HealthFinding& finding = add(
        fmt::format("uncorrected ECC errors in its life that no row remap repaired: {}; test the "
                    "GPU, and then replace it or make a baseline on it",
                    unrepaired));
    // They may be years old, and a card that remaps no rows retires pages, which are not read.
    if (unrepaired <= few || !gpu.remap_pending || before) finding.answer = Answer::cannot_tell;
  }
}

void check_corrected_errors(const Gpu& gpu, const Gpu& earlier,
                            std::vector<HealthFinding>& findings) {
  const auto add = [&](double count, const char* period) -> HealthFinding& {
    return findings.emplace_back(finding_on(
        gpu, Cause::corrected_ecc_flood, Part::gpu_memory,
        fmt::format("a flood of {} corrected ECC errors {}; reset the GPU, and replace it if they "
                    "go on",
                    count, period)));
  };
  const double total = gpu.ecc_corrected_aggregate.value_or(0);
  const Reading& before = earlier.ecc_corrected_aggregate;
  if (is_corrected_ecc_flood(gpu.ecc_corrected.value_or(0))) {
    add(*gpu.ecc_corrected, "since the driver was loaded");
  } else if (before && is_corrected_ecc_flood(total - *before)) {
    add(total - *before, "since an earlier run");
  } else if (!before && is_corrected_ecc_flood(total / 100) &&
             gpu.remapped_rows_corrected.value_or(0) == 0) {
    add(total, "in its life, with no row remapped").answer = Answer::cannot_tell;
  }
}

}  // namespace

void check_errors(const Gpu& gpu, const Gpu* in_baseline, const References& references,
                  std::vector<HealthFinding>& findings) {
  const Gpu* earlier = references.earlier_gpu ? references.earlier_gpu(gpu) : nullptr;
  static const Gpu unknown;
  if (earlier == nullptr) earlier = in_baseline != nullptr ? in_baseline : &unknown;
  const bool baseline_has_them = in_baseline != nullptr && in_baseline->ecc_uncorrected_aggregate >=
                                                               gpu.ecc_uncorrected_aggregate;
  check_uncorrected_errors(gpu, *earlier, baseline_has_them, findings);
  check_corrected_errors(gpu, *earlier, findings);
  if (gpu.remap_failed > 0.0) {
    findings.push_back(finding_on(gpu, Cause::remap_failed, Part::gpu_memory,
                                  "a row remap failed; replace the GPU"));
  }
  if (gpu.remap_pending > 0.0) {
    findings.push_back(finding_on(gpu, Cause::remap_pending, Part::gpu_memory,
                                  "a row remap is pending; reset the GPU"));
  }
}

}  // namespace memstrata::judge
