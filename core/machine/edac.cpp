#include "core/machine/edac.hpp"

#include <fstream>
#include <string>

namespace memstrata {
namespace {

// Intel's drivers give a controller a name such as "Skylake Socket#1 IMC#0".
std::optional<int> socket_of_controller(const std::filesystem::path& controller) {
  std::ifstream name(controller / "mc_name");
  for (std::string label; std::getline(name, label, '#');) {
    if (int socket = 0; label.ends_with("Socket") && name >> socket) return socket;
  }
  return {};
}

}  // namespace

std::optional<EdacCounts> read_edac_counts(std::optional<int> socket,
                                           const std::filesystem::path& root) {
  std::optional<EdacCounts> total;
  std::error_code no_driver;
  for (const auto& entry :
       std::filesystem::directory_iterator(root / "sys/devices/system/edac/mc", no_driver)) {
    const std::filesystem::path& controller = entry.path();
    if (!controller.filename().string().starts_with("mc")) continue;
    if (socket && socket_of_controller(controller).value_or(*socket) != *socket) continue;
    EdacCounts counts;
    if (!(std::ifstream(controller / "ce_count") >> counts.corrected) ||
        !(std::ifstream(controller / "ue_count") >> counts.uncorrected)) {
      return {};
    }
    if (!total) total.emplace();
    total->corrected += counts.corrected;
    total->uncorrected += counts.uncorrected;
  }
  return total;
}

}  // namespace memstrata
