#include "core/machine/powercap.hpp"

#include <charconv>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace memstrata {
namespace {

namespace fs = std::filesystem;

template <class T>
T read_file(const fs::path& path) {
  T value{};
  if (std::ifstream(path) >> value) return value;
  throw std::runtime_error("cannot read " + path.string() + ", which is usually for root only");
}

// A zone intel-rapl:A:B belongs to intel-rapl:A, whose name is "package-N" or "package-N-die-M".
std::optional<int> socket_of_zone(const fs::path& zone) {
  const std::string own = zone.filename();
  const std::string top = own.substr(0, own.find(':', own.find(':') + 1));
  const auto name = read_file<std::string>(zone.parent_path() / top / "name");
  constexpr std::string_view start = "package-";
  int socket = 0;
  if (!name.starts_with(start)) return {};
  std::from_chars(name.data() + start.size(), name.data() + name.size(), socket);
  return socket;
}

struct Zone {
  fs::path counter;
  std::int64_t range = 0;
  std::int64_t last = 0;
};

}  // namespace

EnergyMeter open_powercap(const fs::path& folder, std::optional<int> socket) {
  std::vector<Zone> zones;
  MeterCoverage coverage;
  std::error_code missing;
  for (const auto& item : fs::directory_iterator(folder, missing)) {
    const fs::path& entry = item.path();
    // Zones overlap: core and uncore lie within a package, psys spans everything, and
    // intel-rapl-mmio repeats a package. Only dram lies outside. AMD's zones have Intel's names.
    if (!entry.filename().string().starts_with("intel-rapl:")) continue;
    const auto name = read_file<std::string>(entry / "name");
    if (!name.starts_with("package") && name != "dram") continue;
    if (socket && socket_of_zone(entry) != *socket) continue;
    (name == "dram" ? coverage.dram : coverage.cpu) = true;
    zones.push_back({entry / "energy_uj", read_file<std::int64_t>(entry / "max_energy_range_uj"),
                     read_file<std::int64_t>(entry / "energy_uj")});
  }
  if (!coverage.cpu) throw std::runtime_error(folder.string() + " has no CPU package's zone");
  const auto read = [zones, microjoules = std::int64_t{0}]() mutable {
    for (Zone& zone : zones) {
      const auto now = read_file<std::int64_t>(zone.counter);
      microjoules += now - zone.last + (now < zone.last ? zone.range : 0);
      zone.last = now;
    }
    return Reading{.joules = static_cast<double>(microjoules) * 1e-6};
  };
  return {read, coverage};
}

}  // namespace memstrata
