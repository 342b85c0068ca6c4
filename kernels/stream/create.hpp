#pragma once

#include <memory>

#include "core/family/workload.hpp"
#include "core/machine/machine.hpp"
#include "kernels/stream/operations.hpp"

// One factory per variant.
namespace memstrata::stream {

std::unique_ptr<Workload> create_plain(const Case& stream);
std::unique_ptr<Workload> create_tuned(const Case& stream, const Machine& machine);

// Defined only in a build with Kokkos Kernels.
std::unique_ptr<Workload> create_kokkos_kernels(const Case& stream);

}  // namespace memstrata::stream
