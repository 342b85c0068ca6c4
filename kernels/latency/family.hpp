#pragma once

#include "core/family.hpp"

namespace memstrata::latency {

Family family();

}  // namespace memstrata::latency
