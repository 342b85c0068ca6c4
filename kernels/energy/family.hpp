#pragma once

#include "core/family/family.hpp"

namespace memstrata::energy {

Family family();

}  // namespace memstrata::energy
