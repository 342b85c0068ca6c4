#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// These functions fit tables and paragraphs into a terminal.
namespace memstrata {

inline constexpr std::size_t console_width = 100;

// Returns whether no line of the text is longer than `console_width`.
bool fits_console(std::string_view text);

// Breaks the lines that are too long, at spaces. In a line of a table, whose cells are two or more
// spaces apart, the text continues below the start of its last cell.
std::string wrap_lines(std::string_view text);

// Aligns a table as `align_columns` does. Its first row holds the headings, and its first
// `key_columns` say what each row is. A table that is too wide is split into several, each of which
// repeats enough of those columns to tell the rows apart.
std::string fit_table(std::vector<std::vector<std::string>> rows, std::string alignment,
                      std::size_t key_columns, std::string_view indent = "  ");

}  // namespace memstrata
