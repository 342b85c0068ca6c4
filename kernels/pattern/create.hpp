#pragma once

#include <cstdint>
#include <memory>

#include "core/family/workload.hpp"
#include "kernels/pattern/layout.hpp"

namespace memstrata::pattern {

std::unique_ptr<Workload> create_workload(const Config& config, const Layout& layout,
                                          std::uint64_t seed);

}  // namespace memstrata::pattern
