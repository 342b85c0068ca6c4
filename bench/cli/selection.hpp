#pragma once

#include <map>
#include <string>
#include <vector>

#include "bench/cli/axis_syntax.hpp"
#include "core/family/family.hpp"

namespace memstrata {

// A family named on the command line, with the values given for its axes.
struct Selection {
  const Family* family = nullptr;
  std::map<std::string_view, std::vector<Choice>> choices;
  std::string word;  // The word that began it, which may be the whole name of a case.
};

// Throws std::logic_error for a family that is declared wrongly, whether it is to run or not.
void check_families(const std::vector<Family>& families);

// Whether the word is a family's name, or that of one of its cases.
bool starts_selection(const std::string& word, const std::vector<Family>& families);

// Parses `Family [value...] [axis=values...]`, any number of times, and whole case names.
std::vector<Selection> parse_selections(const std::vector<std::string>& words,
                                        const std::vector<Family>& families);

}  // namespace memstrata
