#pragma once

#include "core/family/family.hpp"

namespace memstrata::vector_add {

Family family();

}  // namespace memstrata::vector_add
