#pragma once

#include "core/family/family.hpp"

namespace memstrata::latency {

Family family();

}  // namespace memstrata::latency
