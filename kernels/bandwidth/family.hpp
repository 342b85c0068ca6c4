#pragma once

#include "core/family.hpp"

namespace memstrata::bandwidth {

Family family();

}  // namespace memstrata::bandwidth
