#pragma once

#include <string>
#include <string_view>

#include "bench/judge/text.hpp"

// Fits text that holds cases' names and notes into a terminal, without shortening any of it.
namespace memstrata::judge {

// Breaks long lines at spaces, and a name that is longer than a line after one of its slashes.
std::string terminal_text(std::string_view text);

// Returns what `text_table` does, if that fits. Otherwise a last column of text is wrapped, or
// the widest ones leave the table until the rest fits: the first goes above each row, and any other
// below it.
std::string terminal_table(TextRows rows, std::string alignment);

}  // namespace memstrata::judge
