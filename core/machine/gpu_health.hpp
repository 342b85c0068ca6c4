#pragma once

#include <cstdint>
#include <optional>

namespace memstrata {

// A PCIe link.
struct Link {
  unsigned generation = 0;
  unsigned width = 0;

  bool operator==(const Link&) const = default;

  bool is_below(const Link& best) const {
    return generation < best.generation || width < best.width;
  }
};

// What a GPU says of itself. What it does not tell is empty.
struct GpuHealth {
  std::optional<Link> best_link;  // that the card and its slot allow
  // Since the driver was loaded.
  std::optional<std::uint64_t> corrected_errors;
  std::optional<std::uint64_t> uncorrected_errors;
  // A bad row of memory is replaced at the next reset of the card, or there was no spare for it.
  std::optional<bool> remap_pending;
  std::optional<bool> remap_failed;
  std::optional<double> power_limit_watts;
  std::optional<double> default_power_limit_watts;
};

}  // namespace memstrata
