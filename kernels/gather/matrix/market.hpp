#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "core/base/file.hpp"
#include "kernels/gather/matrix/matrix.hpp"

// Matrix Market's coordinate format.
namespace memstrata::gather {

// A line's words, up to a comment.
struct Words {
  explicit Words(std::string_view line);

  std::array<std::string_view, 6> first;
  std::size_t count = 0;
};

// In lower case. Comments and blank lines may come first. `form` is what a message asks for.
std::string find_banner(input::File& file, const char* form);

struct MarketHeader {
  std::string field;
  std::size_t values = 0;  // of an entry, after its row and column
  bool mirrored = false;   // an entry off the diagonal stands for two
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t stored = 0;
  std::int64_t line = 0;  // of the sizes

  std::int64_t most_entries() const { return mirrored ? 2 * stored : stored; }
  std::int64_t reading_bytes() const {
    return 8 * stored + 4 * most_entries() + 8 * rows + columns / 8;
  }
};

// Reads the banner and the sizes. Refuses more entries than the file has room for.
MarketHeader read_market_header(input::File& file);

// `shortage` says why memory cannot hold such a matrix, before anything is allocated.
Matrix read_matrix_market(input::File& file,
                          const std::function<Problem(const MarketHeader&)>& shortage);

}  // namespace memstrata::gather
