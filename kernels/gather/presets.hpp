#pragma once

#include <string>
#include <vector>

#include "core/machine/machine.hpp"
#include "kernels/gather/shape.hpp"

namespace memstrata::gather {

std::vector<std::string> preset_names();

// The preset at full size, with double scalars.
Shape preset(const std::string& name);

// `shape.N`, halved until the case fits the device. `as_matrix` is for the spmv variant.
std::int64_t fitting_entities(Shape shape, bool as_matrix, const Device& device);

// `shape.R`, lowered on a CPU so that an iteration takes about a second at most.
std::int64_t fitting_passes(const Shape& shape, const Device& device);

}  // namespace memstrata::gather
