#pragma once

#include "core/family/family.hpp"

namespace memstrata::gather {

Family family();

}  // namespace memstrata::gather
