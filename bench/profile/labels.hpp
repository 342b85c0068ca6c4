#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// A program's labels as people read them.
namespace memstrata::profile {

// Returns valid UTF-8 in which control characters, marks of direction and invalid bytes are written
// out, as in \x1b.
std::string safe_text(std::string_view text);

// Returns a label as safe text. Kokkos names a kernel without a label after its functor's type, and
// such a name is demangled.
std::string readable_label(std::string_view label);

// Returns the columns that safe text takes on a terminal, or a little more.
std::size_t width_of(std::string_view text);

// Returns safe text in at most so many columns. It always abridges Kokkos' own labels. If need be,
// it drops the arguments of templates and functions, and then the middle.
std::string shortened(const std::string& text, std::size_t columns);

}  // namespace memstrata::profile
