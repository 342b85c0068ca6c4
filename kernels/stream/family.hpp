#pragma once

#include "core/family/family.hpp"

namespace memstrata::stream {

Family family();

}  // namespace memstrata::stream
