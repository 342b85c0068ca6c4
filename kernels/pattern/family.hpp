#pragma once

#include "core/family/family.hpp"

namespace memstrata::pattern {

Family family();

}  // namespace memstrata::pattern
