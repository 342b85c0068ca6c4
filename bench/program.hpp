#pragma once

#include <vector>

#include "core/family/family.hpp"

namespace memstrata {

// Runs the whole program with the given families, and returns its exit code.
int run_program(int argc, char** argv, const std::vector<Family>& families);

// Returns the text of the file that the axis names, which is read once and kept for the whole run.
// The case is then named after the file's name and contents, and no output may replace the file.
// Throws UsageError if it cannot be read or is not text.
const std::string& read_file(Point& point, const Axis& axis, const Setup& setup);

// These families measure the limits of the others in the same run. They need memstrata::families.
namespace builtin {
Family bandwidth();
Family flops();
Family stream();
}  // namespace builtin

}  // namespace memstrata
