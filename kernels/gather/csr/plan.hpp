#pragma once

#include <cstdint>
#include <vector>

#include "kernels/common/indexed/row_plan.hpp"
#include "kernels/common/indexed/work.hpp"

// What Gather's tuned kernels choose for a matrix in CSR.
namespace memstrata::gather {

using indexed::Block;
using indexed::BlockLimits;
using indexed::core_block_entries;
using indexed::RepeatedMatrix;
using indexed::RowPlan;

// A core adds up this many entries at a time.
inline constexpr int core_batch = 4;

// Returns how many entries a GPU's lane keeps in flight. `single` means U = F = 1.
constexpr int row_batch(bool complex, bool single) { return complex && !single ? 2 : 4; }

// Tells whether it then gets by with the registers of full occupancy.
constexpr bool is_lean(bool complex, bool single) { return single && !complex; }

BlockLimits block_limits(const sparse::Matrix& matrix, const Device& device);

// Returns the plans that are worth a trial. A CPU has one, which says nothing.
std::vector<RowPlan> row_plans(const RepeatedMatrix& repeated, const Machine& machine);

// Tells whether a row's columns lie so far apart that a core prefetches their values.
bool prefetches(const RepeatedMatrix& repeated, const Device& device);

// Tells whether they lie so far apart that a GPU's cache miss should fetch a single sector.
bool fetches_single_sectors(const RepeatedMatrix& repeated, const Device& device);

}  // namespace memstrata::gather
