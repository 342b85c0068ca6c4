#pragma once

#include "core/family.hpp"

namespace memstrata::energy {

Family family();

}  // namespace memstrata::energy
