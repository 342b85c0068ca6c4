// Reads a matrix as PETSc's MatView writes it to a binary viewer. All integers are big-endian, and
// 4 or 8 bytes wide: the class, the rows, the columns, the entries, each row's length, and each
// entry's column. The values follow, and then perhaps more objects.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/parallel.hpp"
#include "core/sparse/io/readers.hpp"

namespace memstrata::sparse {
namespace {

constexpr std::int64_t petsc_matrix_class = 1'211'216;
constexpr std::int64_t petsc_dense_format = -1;

std::int64_t big_endian(std::string_view bytes) {
  std::uint64_t bits = 0;
  for (const char byte : bytes) bits = bits << 8U | static_cast<unsigned char>(byte);
  return bytes.size() == 4 ? static_cast<std::int32_t>(bits) : static_cast<std::int64_t>(bits);
}

// Returns the width of the integers, if the bytes start with the class of a PETSc object.
std::optional<std::size_t> petsc_integer_bytes(std::string_view bytes) {
  constexpr std::int64_t first_class = 1'211'211;
  constexpr std::int64_t classes = 32;
  for (const std::size_t width : {4, 8}) {
    const std::int64_t number = bytes.size() < width ? 0 : big_endian(bytes.substr(0, width));
    if (number >= first_class && number < first_class + classes) return width;
  }
  return {};
}

class PetscReader {
 public:
  explicit PetscReader(input::File& file)
      : file_(file), width_(petsc_integer_bytes(file.first_bytes()).value_or(4)) {}

  // Passes each of the next `count` integers to `take`, with its index.
  template <class Take>
  void read_integers(std::int64_t count, const char* part, const Take& take) {
    for (std::int64_t index = 0; index < count;) {
      const std::int64_t group =
          std::min<std::int64_t>(count - index, std::ssize(block_) / integer_bytes());
      const std::string_view bytes = read(group * width_);
      if (bytes.size() < group * width_) refuse_end(part);
      for (std::size_t at = 0; at < bytes.size(); at += width_)
        take(index++, big_endian(bytes.substr(at, width_)));
    }
  }

  // The file does not say how wide a value is. With the right width, the values are followed by
  // the end of the file or by another object.
  void skip_values(std::int64_t count) {
    std::int64_t done = 0;
    for (const std::int64_t value_bytes : {2, 4, 8, 16, 32}) {
      const std::int64_t end = count * value_bytes;
      while (done < end) {
        const std::string_view bytes = read(std::min<std::int64_t>(end - done, std::ssize(block_)));
        if (bytes.empty()) refuse_end("values");
        done += std::ssize(bytes);
      }
      // The next width's values must not be overrun, which matters with a few entries.
      const std::string_view next = read(std::min<std::int64_t>(8, end));
      done += std::ssize(next);
      if (next.empty() || petsc_integer_bytes(next)) return;
    }
    file_.refuse("more follows the PETSc matrix than its values; is it damaged?");
  }

  std::int64_t integer_bytes() const { return static_cast<std::int64_t>(width_); }

  [[noreturn]] void refuse_end(const char* part) const {
    file_.refuse(fmt::format("the PETSc file ends in its matrix's {}; is it truncated?", part));
  }

 private:
  std::string_view read(std::size_t bytes) {
    return {block_.data(), file_.read_bytes({block_.data(), bytes})};
  }

  input::File& file_;
  std::size_t width_;
  std::string block_ = std::string(64 * kib, '\0');
};

DeclaredSize read_petsc_header(const input::File& file, PetscReader& reader) {
  std::vector<std::int64_t> header;
  const auto keep = [&header](std::int64_t, std::int64_t number) { header.push_back(number); };
  reader.read_integers(1, "header", keep);
  if (header[0] != petsc_matrix_class) {
    file.refuse(
        "the first object of this PETSc file is no matrix; write the matrix to a file of its own");
  }
  reader.read_integers(3, "header", keep);
  const DeclaredSize size{header[1], header[2], header[3]};
  if (size.stored == petsc_dense_format)
    file.refuse("a dense PETSc matrix has no indices to gather; convert it to MATAIJ");
  const auto [least, most] = std::minmax({size.rows, size.columns, size.stored});
  if (least < 1 || most > max_matrix_size) {
    file.refuse(fmt::format("the PETSc matrix is {} by {} with {} entries; each must be 1 to {}",
                            size.rows, size.columns, size.stored, max_matrix_size));
  }
  if (file.size() && *file.size() < reader.integer_bytes() * (size.rows + size.stored))
    reader.refuse_end("indices");
  return size;
}

}  // namespace

bool is_petsc(std::string_view first_bytes) { return petsc_integer_bytes(first_bytes).has_value(); }

Matrix read_petsc(input::File& file, const MemoryCheck& shortage) {
  PetscReader reader(file);
  const DeclaredSize size = read_petsc_header(file, reader);
  if (const auto problem = size_problem(size, shortage)) file.refuse(*problem);
  Sparsity pattern{size.columns, parallel::zeros<std::uint32_t>(size.rows + 1),
                   parallel::zeros<std::uint32_t>(size.stored)};
  const auto require_lengths = [&](bool add_up) {
    if (add_up) return;
    file.refuse(fmt::format(
        "the row lengths of the PETSc matrix do not add up to its {} entries; is it damaged?",
        size.stored));
  };
  reader.read_integers(size.rows, "row lengths", [&](std::int64_t row, std::int64_t length) {
    require_lengths(length >= 0 && length <= size.stored - pattern.row_offsets[row]);
    pattern.row_offsets[row + 1] = static_cast<std::uint32_t>(pattern.row_offsets[row] + length);
  });
  require_lengths(pattern.row_offsets.back() == size.stored);
  reader.read_integers(size.stored, "indices", [&](std::int64_t entry, std::int64_t column) {
    if (column < 0 || column >= size.columns) {
      file.refuse(fmt::format("the column index {} is out of range; PETSc's columns are 0 to {}",
                              column, size.columns - 1));
    }
    pattern.column_indices[entry] = static_cast<std::uint32_t>(column);
  });
  reader.skip_values(size.stored);
  return Matrix(std::move(pattern));
}

}  // namespace memstrata::sparse
