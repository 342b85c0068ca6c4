#pragma once

#include <cstdint>
#include <memory>

#include "core/family/workload.hpp"
#include "core/machine/machine.hpp"
#include "kernels/gather/shape.hpp"

// One factory per variant.
namespace memstrata::gather {

std::unique_ptr<Workload> create_plain(const Shape& shape, std::uint64_t seed);
std::unique_ptr<Workload> create_tuned(const Shape& shape, const Machine& machine,
                                       std::uint64_t seed);
std::unique_ptr<Workload> create_paired(const Shape& shape, const Machine& machine,
                                        std::uint64_t seed);

// Defined only in a build with Kokkos Kernels.
std::unique_ptr<Workload> create_spmv(const Shape& shape, std::uint64_t seed);

}  // namespace memstrata::gather
