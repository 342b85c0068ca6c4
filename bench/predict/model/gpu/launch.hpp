#pragma once

#include "bench/predict/model/gpu/multiprocessor.hpp"

// Finds the time of a GPU's pass from a sample of its multiprocessors.
namespace memstrata::model::gpu {

// Describes what a pass asks of L2 and DRAM as a whole.
struct Footprint {
  double bytes = 0;  // The pass touches this much.
  // These are the gathered columns of one copy, roughly in the order of their use. Those from
  // `columns` on are padding.
  std::span<const std::uint32_t> column_indices;
  std::int64_t columns = 0;
  double copies = 1;
  Target items;
  bool adds = false;  // The items are added to atomically.
};

// One way to run a pass is a series of launches.
using Launches = std::vector<Kernel>;

struct Pass {
  double seconds = 0;  // This leaves out the gaps between the launches.
  int launches = 0;
  Usage usage;  // Its bytes are those of the whole device.

  // Appends the other's launches, with their work multiplied.
  void add(const Pass& other, double times);
};

// Simulates each of the rivals, and returns the fastest.
Pass fastest_pass(const std::vector<Launches>& rivals, const Footprint& footprint,
                  const Rates& rates);

}  // namespace memstrata::model::gpu
