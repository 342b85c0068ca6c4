#pragma once

#include "core/family/family.hpp"

namespace memstrata::buffer_alloc {

Family family();

}  // namespace memstrata::buffer_alloc
