#pragma once

#include "core/family/family.hpp"

namespace memstrata::flops {

Family family();

}  // namespace memstrata::flops
