#pragma once

#include <string>
#include <vector>

#include "bench/cli/options.hpp"

namespace memstrata {

std::string program_help(const Options& options, const std::vector<Family>& families);
std::string family_help(const Family& family);

// Returns the end of the message for an option that is none of `known`. It starts with "; ".
std::string option_hint(const std::string& name, const std::vector<std::string>& known);

}  // namespace memstrata
