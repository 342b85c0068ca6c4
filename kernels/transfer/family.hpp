#pragma once

#include "core/family/family.hpp"

namespace memstrata::transfer {

Family family();

}  // namespace memstrata::transfer
