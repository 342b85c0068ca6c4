#pragma once

#include "core/family.hpp"

namespace memstrata::gather {

Family family();

}  // namespace memstrata::gather
