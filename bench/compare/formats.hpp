#pragma once

#include <array>
#include <string>
#include <vector>

#include "bench/compare/comparison.hpp"
#include "bench/judge/text.hpp"
#include "core/base/output_file.hpp"

// What a comparison shows, and the formats that it is written in.
namespace memstrata::compare {

// A line, and perhaps a table under it whose first row is its head.
struct Block {
  std::string line;
  judge::TextRows rows;
  std::string alignment = "lll";  // An l or an r for each column.
};

// Returns the whole comparison, which ends with the summary by family. Without `every_case`, a long
// list of cases keeps only those that need attention.
std::vector<Block> report_blocks(const Comparison& comparison, bool every_case);

Block context_block(const Comparison& comparison);

// Returns the rows of two profiles. Without `every_case`, those of little time are only counted.
Block profile_block(const Comparison& comparison, bool every_case);

// Returns the metrics and ratios alone, under short names. The last column holds the notes.
Block paper_block(const Comparison& comparison, bool every_case);

struct Format {
  const char* name;
  const char* ending;  // An output's name with this ending chooses the format.
  std::string (*render)(const std::vector<Comparison>& comparisons, bool every_case);
  bool lacks_contexts = false;  // Their differences then go to standard error.
};

// The first is the default.
extern const std::array<Format, 4> formats;

std::string text_block(const Block& block);

// A comparison in any of the formats.
FileKind comparison_kind();

}  // namespace memstrata::compare
