#pragma once

#include "core/family.hpp"

namespace memstrata::transfer {

Family family();

}  // namespace memstrata::transfer
