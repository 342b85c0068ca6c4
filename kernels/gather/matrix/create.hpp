#pragma once

#include <cstdint>
#include <memory>

#include "core/family/workload.hpp"
#include "core/machine/machine.hpp"
#include "kernels/gather/matrix/blocks.hpp"

// One factory per variant.
namespace memstrata::gather {

std::unique_ptr<Workload> create_plain(const MatrixCase& one, std::uint64_t seed);
std::unique_ptr<Workload> create_tuned(const MatrixCase& one, const BlockLimits& limits,
                                       const Device& device, std::uint64_t seed);
std::unique_ptr<Workload> create_paired(const MatrixCase& one, const BlockLimits& limits,
                                        const Device& device, std::uint64_t seed);

// Defined only in a build with Kokkos Kernels.
std::unique_ptr<Workload> create_spmv(const MatrixCase& one, std::uint64_t seed);

}  // namespace memstrata::gather
