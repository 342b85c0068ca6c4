#pragma once

#include <functional>
#include <string>

#include "bench/results/context.hpp"

namespace memstrata {

// As a context has it.
std::string date_now();

// Hands `read` the measurements that bench saved as JSON. `read` refuses them by a runtime_error
// with the cause. That, and whatever else is wrong, becomes a UsageError that names the file.
void read_result(const std::string& path, const std::function<void(const Json&)>& read);

}  // namespace memstrata
