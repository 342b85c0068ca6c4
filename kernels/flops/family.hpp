#pragma once

#include "core/family.hpp"

namespace memstrata::flops {

Family family();

}  // namespace memstrata::flops
