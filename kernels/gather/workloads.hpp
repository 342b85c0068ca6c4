#pragma once

#include <memory>

#include "kernels/gather/csr/plan.hpp"

// These create Gather's workloads, over a window and over a matrix. With `paired`, A and B are one
// array of pairs.
namespace memstrata::gather {

std::unique_ptr<Workload> create_plain(const indexed::Shape& shape, std::uint64_t seed);
std::unique_ptr<Workload> create_tuned(const indexed::Shape& shape, const Machine& machine,
                                       std::uint64_t seed);
std::unique_ptr<Workload> create_paired(const indexed::Shape& shape, const Machine& machine,
                                        std::uint64_t seed);

std::unique_ptr<Workload> create_plain(const RepeatedMatrix& repeated, std::uint64_t seed);
std::unique_ptr<Workload> create_tuned(const RepeatedMatrix& repeated, const BlockLimits& limits,
                                       const std::vector<RowPlan>& plans, const Device& device,
                                       bool paired, std::uint64_t seed);

// This takes U = F = 1 and a real scalar. `slices` are those of one copy of the matrix.
std::unique_ptr<Workload> create_sliced(const RepeatedMatrix& repeated,
                                        const sparse::HostSlicedEll& slices, indexed::Fields fields,
                                        bool paired, std::uint64_t seed);

// Only a build with Kokkos Kernels defines these.
std::unique_ptr<Workload> create_spmv(const indexed::Shape& shape, std::uint64_t seed);
std::unique_ptr<Workload> create_spmv(const RepeatedMatrix& repeated, std::uint64_t seed);

}  // namespace memstrata::gather
