#include "core/machine/dimms.hpp"

#include <algorithm>
#include <fstream>
#include <map>
#include <set>
#include <string>

#include "core/base/text.hpp"
#include "core/base/words.hpp"

namespace memstrata {
namespace {

using Dimm = std::map<std::string, std::string>;

// Lines are E:MEMORY_DEVICE_<number>_<key>=<value>.
std::map<std::string, Dimm> read_dimms(const std::filesystem::path& file) {
  constexpr std::string_view start = "E:MEMORY_DEVICE_";
  std::map<std::string, Dimm> dimms;
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t key = line.find('_', start.size());
    const std::size_t value = line.find('=');
    if (!line.starts_with(start) || value == std::string::npos || key > value) continue;
    dimms[line.substr(0, key)][line.substr(key + 1, value - key - 1)] = line.substr(value + 1);
  }
  return dimms;
}

// Of "P0_Node0_Channel1_Dimm0" or "P1 CHANNEL A", all up to the channel's letter or number.
std::string channel_in(const std::string& locator) {
  const std::string text = lower_case(locator);
  const std::size_t word = text.find("channel");
  if (word == std::string::npos) return "";
  const std::size_t name = text.find_first_not_of(" _-", word + 7);
  if (name == std::string::npos) return "";
  return text.substr(0, std::min(text.find_first_of(" _-", name), text.find("dimm", name)));
}

}  // namespace

std::optional<double> read_dimm_peak(const std::filesystem::path& root) {
  std::map<std::string, double> channels;
  std::set<std::string> slots;
  for (auto& [number, dimm] : read_dimms(root / "run/udev/data/+dmi:id")) {
    if (input::whole_number(dimm["SIZE"]).value_or(0) <= 0) continue;
    std::string channel = channel_in(dimm["BANK_LOCATOR"]);
    if (channel.empty()) channel = channel_in(dimm["LOCATOR"]);
    const double transfers = 1e6 * input::real_number(dimm["CONFIGURED_SPEED_MTS"]).value_or(0);
    // Two DIMMs in one slot mean that the names do not tell the sockets apart.
    if (channel.empty() || transfers <= 0 || dimm["DATA_WIDTH"] != "64" ||
        !slots.insert(dimm["BANK_LOCATOR"] + '/' + dimm["LOCATOR"]).second) {
      return {};
    }
    channels[channel] = 8 * transfers;
  }
  double peak = 0;
  for (const auto& channel : channels) peak += channel.second;
  return channels.empty() ? std::nullopt : std::optional(peak);
}

}  // namespace memstrata
