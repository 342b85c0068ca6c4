#include "tests/fuzz/properties.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "bench/cli/selection.hpp"
#include "core/base/errors.hpp"
#include "core/base/text.hpp"
#include "tests/support/patterns.hpp"

namespace memstrata::testing {
namespace {

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

template <class Parse, class Check>
bool refused_or_sound(const Parse& parse, const Check& check) {
  std::optional<decltype(parse())> result;
  try {
    result.emplace(parse());
  } catch (const UsageError& error) {
    require(std::string_view(error.what()).size() < 1000, "a refusal is short");
    return false;
  }
  check(*result);
  return true;
}

void check_matrix(const sparse::Matrix& matrix) {
  const sparse::Totals& totals = matrix.totals;
  require(matrix.row_offsets.front() == 0 && matrix.row_offsets.back() == totals.entries,
          "rows hold all entries");
  require(std::is_sorted(matrix.row_offsets.begin(), matrix.row_offsets.end()), "offsets ascend");
  require(std::isfinite(matrix.mean_distance + matrix.row_length_stddev), "statistics are finite");
  std::string clean = "%%MatrixMarket matrix coordinate pattern general\n" +
                      std::to_string(totals.rows) + ' ' + std::to_string(totals.columns) + ' ' +
                      std::to_string(totals.entries) + '\n';
  for (std::int64_t i = 0; i < totals.rows; ++i) {
    for (std::uint32_t entry = matrix.row_offsets[i]; entry < matrix.row_offsets[i + 1]; ++entry) {
      clean +=
          std::to_string(i + 1) + ' ' + std::to_string(matrix.column_indices[entry] + 1) + '\n';
    }
  }
  input::File file = file_with(clean);
  const auto again = sparse::read_mesh(file, [](const auto& /*header*/) { return Problem(); });
  require(again.digest == matrix.digest, "a clean copy is the same matrix");
}

void check_config(const pattern::Config& config) {
  require(config.length > 0 && config.wrap > 0 && config.wrap <= config.count,
          "sizes are positive");
  for (const auto& side : {config.loads, config.stores}) {
    if (!side) continue;
    require(side->length() == config.length, "both sides have one length");
    for (std::int64_t j = 0; j < config.length; ++j) {
      require((*side)[j] >= 0 && (*side)[j] <= side->outer.largest, "accesses stay in the array");
    }
    require(side->array_words(config.count) > side->outer.largest,
            "the array's size does not wrap");
  }
}

void check_selection(const Selection& selection) {
  for (const Axis& axis : selection.family->axes) {
    if (!selection.choices.contains(axis.name)) continue;
    for (const Choice& choice : selection.choices.at(axis.name)) {
      if (const auto* share = std::get_if<Share>(&choice)) {
        require(share->fraction > 0 && share->fraction <= 1, "a share is a share");
      } else if (const auto* number = std::get_if<std::int64_t>(&std::get<Value>(choice))) {
        require(axis.takes_numbers() && axis.allows(*number), "numbers are allowed");
      } else {
        const std::string word = to_text(std::get<Value>(choice));
        require(axis.takes_text() ? !word.empty() : axis.words.contains(word), "words are allowed");
      }
    }
  }
}

}  // namespace

bool holds_for_matrix(const std::string& text) {
  return refused_or_sound([&] { return matrix_from(text); }, check_matrix);
}

bool holds_for_spatter_file(const std::string& text) {
  return refused_or_sound([&] { return patterns_from(text); },
                          [](const pattern::SpatterFile& file) {
                            for (const pattern::Entry& entry : file.entries) {
                              check_config(pattern::configure(entry, std::ssize(file.entries)));
                            }
                          });
}

bool holds_for_pattern(const std::string& text) {
  return refused_or_sound([&] { return pattern::parse_indices(text); },
                          [](const pattern::Indices& indices) {
                            if (indices.text.empty()) return;
                            const pattern::Indices again = pattern::parse_indices(indices.text);
                            require(again.values == indices.values &&
                                        again.delta == indices.delta && again.text == indices.text,
                                    "a pattern's name is that pattern");
                          });
}

bool holds_for_selection(const std::string& text) {
  static const std::vector<Family> families = {
      {.name = "F",
       .axes = {{.name = "n", .max = 1'000'000'000, .words = {"auto"}},
                {.name = "size", .kind = Axis::Kind::bytes, .max = tib},
                {.name = "op", .words = {"add", "copy"}},
                {.name = "file", .text = "a path"},
                {.name = "any", .min = 0, .max = std::int64_t{1} << 53}}}};
  return refused_or_sound([&] { return parse_selections(split(text, ' '), families); },
                          [](const std::vector<Selection>& selections) {
                            std::for_each(selections.begin(), selections.end(), check_selection);
                          });
}

}  // namespace memstrata::testing

// libFuzzer calls this. Every parser gets every input, so that the examples serve as a corpus.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace memstrata::testing;
  const std::string text(data, size);
  for (const auto holds :
       {holds_for_matrix, holds_for_spatter_file, holds_for_pattern, holds_for_selection}) {
    holds(text);
  }
  return 0;
}
