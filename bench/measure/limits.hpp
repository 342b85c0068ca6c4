#pragma once

#include <exception>

#include "core/family/workload.hpp"

// The limits that `ulimit` or a scheduler has put on this process.
namespace memstrata {

// Makes a write beyond the limit of file size fail instead of kill, and keeps malloc from holding
// address space that the cases need. Comes before any other thread.
void adapt_to_limits();

// Under a limit, what malloc has kept from one case would count against the next.
void release_freed_memory();

// If the error means that a limit of memory or threads was reached: that, in the program's own
// words.
Problem exhausted_resource(const std::exception& error);

}  // namespace memstrata
