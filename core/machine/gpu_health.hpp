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

  // Returns the rate of one direction, less the line code but with the packets' headers.
  double bytes_per_second() const {
    const double transfers = generation < 3 ? 2.5e9 * generation : 1e9 * (1U << generation);
    const double code = generation < 3 ? 8.0 / 10 : generation < 6 ? 128.0 / 130 : 242.0 / 256;
    return width * transfers * code / 8;
  }
};

// Holds what the driver says of a GPU. What it does not tell is empty.
struct GpuHealth {
  std::optional<Link> best_link;  // The card and its slot allow this link.
  // These volatile ECC counts start at 0 when the driver is loaded.
  std::optional<std::uint64_t> corrected_errors;
  std::optional<std::uint64_t> uncorrected_errors;
  // A bad row of memory is replaced at the next reset of the card, or there was no spare for it.
  std::optional<bool> remap_pending;
  std::optional<bool> remap_failed;
  std::optional<double> power_limit_watts;
  std::optional<double> default_power_limit_watts;
  // These four count over the card's life.
  std::optional<std::uint64_t> corrected_errors_aggregate;
  std::optional<std::uint64_t> uncorrected_errors_aggregate;
  std::optional<std::uint64_t> uncorrected_errors_in_sram;  // These are among the aggregate ones.
  std::optional<unsigned> remapped_rows_corrected;
  std::optional<unsigned> remapped_rows_uncorrected;
  std::optional<unsigned> pcie_replays;  // The link had to send this many packets again.
  std::optional<double> celsius;
  std::optional<double> memory_celsius;
  std::optional<int> nvlinks;  // This counts the card's NVLinks, whether connected or not.
  std::optional<int> active_nvlinks;
};

}  // namespace memstrata
