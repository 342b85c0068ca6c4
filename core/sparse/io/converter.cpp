// Runs bench_convert.py on a file that needs another project's library, and reads its output. The
// script is compiled in, so that every program that links this has it, wherever it is installed.

#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/base/words.hpp"
#include "core/sparse/io/readers.hpp"

namespace memstrata::sparse {
namespace {

constexpr const char* converter_script =
#include <bench_convert.inc>
    ;

// The output starts with this header. Then come 32-bit row offsets, 32-bit column indices, and the
// points as doubles, axis after axis. `write_converted` in the script writes it.
constexpr std::string_view converted_magic = "memstrata mesh 1";
struct ConvertedHeader {
  std::array<char, converted_magic.size()> magic;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t entries;
  std::int64_t dimensions;  // A matrix has 0. Otherwise rows are elements, and columns are nodes.
};

using ReadBytes = std::function<std::size_t(std::span<char>)>;

Converted read_converted(const input::File& file, const ReadBytes& read,
                         const MemoryCheck& shortage) {
  const auto require = [&file](bool holds) {
    if (!holds) file.refuse("its converted form is truncated or damaged");
  };
  const auto fill = [&](auto items) {
    const std::span bytes(reinterpret_cast<char*>(items.data()), items.size_bytes());
    require(read(bytes) == bytes.size());
  };
  ConvertedHeader header{};
  fill(std::span(&header, 1));
  const auto [least, most] = std::minmax({header.rows, header.columns, header.entries});
  require(std::ranges::equal(header.magic, converted_magic) && least >= 1 &&
          most <= max_matrix_size && header.dimensions >= 0 && header.dimensions <= max_dimensions);
  const std::int64_t coordinates = header.dimensions * header.columns;
  DeclaredSize size{header.rows, header.columns, header.entries};
  if (coordinates > 0) {
    // The entries of a mesh's matrix are not known yet, but each node has one.
    size = {.rows = header.columns,
            .columns = header.columns,
            .stored = header.columns,
            .mesh_bytes = size.reading_bytes() + 8 * coordinates};
  }
  if (const auto problem = size_problem(size, shortage)) file.refuse(*problem);

  Sparsity pattern{header.columns, parallel::zeros<std::uint32_t>(header.rows + 1)};
  fill(std::span(pattern.row_offsets));
  require(pattern.row_offsets.front() == 0 && pattern.row_offsets.back() == header.entries &&
          std::ranges::is_sorted(pattern.row_offsets));
  pattern.column_indices = parallel::zeros<std::uint32_t>(header.entries);
  fill(std::span(pattern.column_indices));
  require(std::ranges::max(pattern.column_indices) < header.columns);
  if (coordinates == 0) return {std::move(pattern), {}};
  std::vector<double> by_axis(coordinates);
  fill(std::span(by_axis));
  require(std::ranges::all_of(by_axis, [](double value) { return std::isfinite(value); }));
  return {std::move(pattern), points_from(static_cast<int>(header.dimensions), std::move(by_axis))};
}

using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

void require_system(const input::File& file, bool succeeded) {
  if (!succeeded) file.refuse(fmt::format("cannot convert it: {}", std::strerror(errno)));
}

// Such a file has no name, so nothing is left behind, however the process ends.
Stream memory_file(const input::File& file) {
  Stream stream(fdopen(memfd_create("bench-convert", MFD_CLOEXEC), "w+"), std::fclose);
  require_system(file, stream != nullptr);
  return stream;
}

// Returns the file's bytes in a form in which the libraries can seek.
Stream seekable(input::File& file) {
  if (const auto path = file.plain_path()) {
    Stream stream(std::fopen(path->c_str(), "re"), std::fclose);
    require_system(file, stream != nullptr);
    return stream;
  }
  Stream copy = memory_file(file);
  std::string block(mib, '\0');
  while (const std::size_t count = file.read_bytes(block))
    require_system(file, std::fwrite(block.data(), 1, count, copy.get()) == count);
  require_system(file, std::fseek(copy.get(), 0, SEEK_SET) == 0);
  return copy;
}

// Returns the wait status of the script, run on these standard streams.
int run_converter(const input::File& file, const std::array<std::FILE*, 3>& streams) {
  const char* const chosen = std::getenv("MEMSTRATA_PYTHON");
  std::string python = chosen != nullptr && *chosen != '\0' ? chosen : "python3";
  // With -c, Python would import from the working folder, where a file might be named gmsh.py.
  std::string code =
      std::string("import sys; sys.path[:] = filter(None, sys.path)\n") + converter_script;
  std::string run_code = "-c";
  std::string standard_input = "-";
  const std::array<char*, 5> arguments{python.data(), run_code.data(), code.data(),
                                       standard_input.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int s = 0; s < 3; ++s) posix_spawn_file_actions_adddup2(&actions, fileno(streams.at(s)), s);
  // If this signal were ignored, the child could not be waited for.
  struct sigaction handling {};
  sigaction(SIGCHLD, nullptr, &handling);
  if (handling.sa_handler == SIG_IGN) std::signal(SIGCHLD, SIG_DFL);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, python.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    file.refuse(
        fmt::format("this format is read by Python 3.9 or later, but {} cannot be started "
                    "({}); install it, or name another in MEMSTRATA_PYTHON",
                    python, std::strerror(error)));
  }
  int status = 0;
  while (waitpid(child, &status, 0) != child) require_system(file, errno == EINTR);
  return status;
}

[[noreturn]] void refuse_conversion(const input::File& file, int status, std::FILE* messages) {
  if (WIFSIGNALED(status)) {
    file.refuse(fmt::format("the library that reads it stopped ({}); is the file damaged?",
                            strsignal(WTERMSIG(status))));
  }
  std::string text(64 * kib, '\0');
  require_system(file, std::fseek(messages, 0, SEEK_SET) == 0);
  text.resize(std::fread(text.data(), 1, text.size(), messages));
  const std::string cause = printable(split(input::trimmed(text), '\n').back());
  constexpr std::string_view own = "bench-convert: -: ";
  if (cause.starts_with(own)) file.refuse(cause.substr(own.size()));
  file.refuse(
      fmt::format("the Python that converts it exited with code {}; MEMSTRATA_PYTHON names "
                  "another, of version 3.9 or later. Its last message: {}",
                  WEXITSTATUS(status), cause));
}

}  // namespace

bool is_for_converter(std::string_view first_bytes) {
  // These are the starts of Gmsh's sections, XML, legacy VTK, netCDF, HDF5 and zip.
  constexpr std::array<std::string_view, 9> starts{converted_magic, "$Mesh",    "$Comments",
                                                   "<?xml",         "<VTKFile", "# vtk DataFile",
                                                   "CDF",           "\x89HDF",  "PK\x03\x04"};
  return std::ranges::any_of(starts, [text = input::trimmed(first_bytes)](std::string_view start) {
    return text.starts_with(start);
  });
}

Converted read_through_converter(input::File& file, const MemoryCheck& shortage) {
  if (file.first_bytes().starts_with(converted_magic)) {
    return read_converted(
        file, [&file](std::span<char> into) { return file.read_bytes(into); }, shortage);
  }
  const Stream output = memory_file(file);
  const Stream messages = memory_file(file);
  file.report_progress("converting");
  const int status = run_converter(file, {seekable(file).get(), output.get(), messages.get()});
  if (status != 0) refuse_conversion(file, status, messages.get());
  require_system(file, std::fseek(output.get(), 0, SEEK_SET) == 0);
  const auto read = [&output](std::span<char> into) {
    return std::fread(into.data(), 1, into.size(), output.get());
  };
  return read_converted(file, read, shortage);
}

}  // namespace memstrata::sparse
