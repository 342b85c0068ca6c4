#pragma once

#include "core/family/family.hpp"

namespace memstrata::bandwidth {

Family family();

}  // namespace memstrata::bandwidth
