#pragma once

#include "core/machine/machine.hpp"
#include "kernels/gather/matrix/blocks.hpp"

// A factory for each kernel, over a window and over a matrix. Each has a file of its own, since
// they are slow to compile.
namespace memstrata::gather {

std::unique_ptr<Workload> create_plain(const Shape& shape, std::uint64_t seed);
std::unique_ptr<Workload> create_tuned(const Shape& shape, const Machine& machine,
                                       std::uint64_t seed);
std::unique_ptr<Workload> create_paired(const Shape& shape, const Machine& machine,
                                        std::uint64_t seed);

std::unique_ptr<Workload> create_plain(const MatrixCase& one, std::uint64_t seed);
std::unique_ptr<Workload> create_tuned(const MatrixCase& one, const BlockLimits& limits,
                                       const std::vector<int>& packed_teams, const Device& device,
                                       std::uint64_t seed);
std::unique_ptr<Workload> create_paired(const MatrixCase& one, const BlockLimits& limits,
                                        const std::vector<int>& packed_teams, const Device& device,
                                        std::uint64_t seed);

// Defined only in a build with Kokkos Kernels.
std::unique_ptr<Workload> create_spmv(const Shape& shape, std::uint64_t seed);
std::unique_ptr<Workload> create_spmv(const MatrixCase& one, std::uint64_t seed);

}  // namespace memstrata::gather
