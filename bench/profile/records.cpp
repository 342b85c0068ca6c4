#include "bench/profile/records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

#include "core/base/errors.hpp"

namespace memstrata::profile {
namespace {

namespace fs = std::filesystem;

constexpr const char* tools_variable = "KOKKOS_TOOLS_LIBS";
constexpr const char* older_tools_variable = "KOKKOS_PROFILE_LIBRARY";

// Kokkos 3.4 knows only the older variable, and later ones warn of it. Their code has this message.
bool has_later_kokkos(const std::string& word) {
  std::ifstream file;
  try {
    file.open(find_program(word), std::ios::binary);
  } catch (const CannotStart&) {
    return false;
  }
  constexpr std::ptrdiff_t overlap = 64;
  std::string block(1U << 20U, '\0');
  while (file.read(block.data() + overlap, std::ssize(block) - overlap).gcount() > 0) {
    for (const std::string_view sign :
         {"' and 'KOKKOS_TOOLS_LIBS=", "libkokkoscore.so.4", "libkokkoscore.so.5"}) {
      if (memmem(block.data(), block.size(), sign.data(), sign.size()) != nullptr) return true;
    }
    std::copy_n(block.end() - overlap, overlap, block.begin());
  }
  return false;
}

}  // namespace

Environment environment_with_tool(const Command& command, const fs::path& library, const Log& log) {
  for (const std::string& word : command) {
    if (!word.starts_with("--kokkos-tools-lib")) continue;
    throw UsageError(word + " would load another tool in place of the profiler; leave it out");
  }
  Environment environment = own_environment();
  for (const char* name : {tools_variable, older_tools_variable}) {
    if (!environment[name].empty()) {
      log.note(fmt::format("Kokkos loads only one tool, so this run is without {}={}", name,
                           environment[name]));
    }
    environment[name] = library;
  }
  if (std::ranges::any_of(command, has_later_kokkos)) environment.erase(older_tools_variable);
  environment.erase("KOKKOS_TOOLS_ARGS");
  return environment;
}

RecordFolder::RecordFolder(const fs::path& parent) {
  std::string name = fs::absolute(parent / ".bench-profile-XXXXXX");
  if (mkdtemp(name.data()) == nullptr) {
    throw UsageError(
        fmt::format("cannot make a folder in {}: {}", parent.string(), std::strerror(errno)));
  }
  path_ = name;
}

RecordFolder::~RecordFolder() {
  std::error_code still_in_use;
  fs::remove_all(path_, still_in_use);
}

std::vector<Record> RecordFolder::read(const Log& log) const {
  std::vector<Record> records;
  std::error_code deleted;
  for (const fs::path& file : fs::directory_iterator(path_, deleted)) {
    if (file.extension() != record_ending) continue;
    std::ostringstream contents;
    contents << std::ifstream(file, std::ios::binary).rdbuf();
    try {
      records.push_back(parse_record(contents.view()));
    } catch (const std::runtime_error& fault) {
      log.note(fmt::format("the record of a process is left out: {}", fault.what()));
    }
  }
  std::ranges::sort(records, {}, [](const Record& record) { return record.header.start_ns; });
  return records;
}

}  // namespace memstrata::profile
