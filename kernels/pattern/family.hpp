#pragma once

#include "core/family.hpp"

namespace memstrata::pattern {

Family family();

}  // namespace memstrata::pattern
