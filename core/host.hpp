#pragma once

#include "core/machine.hpp"

namespace memstrata {

// The CPUs, caches and memory that this job may use.
Device describe_host();

// The CPUs that any thread of this process may run on, such as "0-15".
std::string describe_binding();

}  // namespace memstrata
