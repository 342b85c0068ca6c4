#pragma once

#include "core/family/family.hpp"

namespace memstrata::memory_type {

Family family();

}  // namespace memstrata::memory_type
