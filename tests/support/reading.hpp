#pragma once

#include <string>

#include "core/family/footprint.hpp"
#include "core/sparse/io/mesh_file.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/scratch_folder.hpp"

// Runs the readers on a file with the given text.
namespace memstrata::testing {

inline input::File file_with(const std::string& text, const input::Progress& progress = {}) {
  static const ScratchFolder folder;
  std::filesystem::remove(folder.path() / "input");  // Truncating it would wait for the disk.
  folder.write("input", text);
  return input::File((folder.path() / "input").string(), "", progress);
}

inline sparse::Matrix matrix_from(const std::string& text) {
  input::File file = file_with(text);
  const auto shortage = [](const sparse::DeclaredSize& header) {
    return memory_shortage({.pageable = header.reading_bytes()}, cpu_machine(4 * mib));
  };
  return sparse::read_mesh(file, shortage).matrix;
}

inline sparse::Coordinates coordinates_from(const std::string& text) {
  input::File file = file_with(text);
  return sparse::read_coordinates(file);
}

}  // namespace memstrata::testing
