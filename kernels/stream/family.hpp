#pragma once

#include "core/family.hpp"

namespace memstrata::stream {

Family family();

}  // namespace memstrata::stream
