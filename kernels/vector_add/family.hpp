#pragma once

#include "core/family.hpp"

namespace memstrata::vector_add {

Family family();

}  // namespace memstrata::vector_add
