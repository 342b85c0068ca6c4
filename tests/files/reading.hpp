#pragma once

#include <string>

#include "core/family/footprint.hpp"
#include "kernels/gather/matrix/market.hpp"
#include "kernels/pattern/config.hpp"
#include "kernels/pattern/spatter_file.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/scratch_folder.hpp"

// The readers, on a file with the given text.
namespace memstrata::testing {

inline input::File file_with(const std::string& text, const input::Progress& progress = {}) {
  static const ScratchFolder folder;
  std::filesystem::remove(folder.path() / "input");  // Truncating it would wait for the disk.
  folder.write("input", text);
  return input::File((folder.path() / "input").string(), "", progress);
}

inline gather::Matrix matrix_from(const std::string& text) {
  input::File file = file_with(text);
  return gather::read_matrix_market(file, [](const gather::MarketHeader& header) {
    return memory_shortage({.pageable = header.reading_bytes()}, cpu_machine(4 * mib));
  });
}

inline pattern::SpatterFile patterns_from(const std::string& text) {
  input::File file = file_with(text);
  return pattern::read_spatter_file(file, 64 * mib);
}

// `keys` are the inside of one object.
inline pattern::Config config_from(const std::string& keys) {
  return pattern::configure(patterns_from("[{" + keys + "}]").entries.at(0));
}

}  // namespace memstrata::testing
