#include "tests/stand_in/node.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>

namespace memstrata::stand_in {
namespace {

using Settings = std::map<std::string, double, std::less<>>;

// The defaults describe a sound node with one H100. A speed is a share of the hardware's limit.
Settings default_settings() {
  return {{"gpus", 1},
          {"host", 0},        // It seeds the noise, and is a part of each UUID.
          {"noise", 0.002},   // The time of each copy varies by up to this share.
          {"cuda_error", 0},  // Every call of the runtime returns this error.
          {"context_error", 0},
          {"compute_mode", 0},  // It is a cudaComputeMode.
          {"other_processes", 0},
          {"in_module", 0},  // The GPU shares a module with a Grace CPU.

          {"memory_gib", 80},
          {"memory_speed", 0.9},
          {"link_generation", 5},
          {"link_width", 16},
          {"max_link_width", 16},
          {"link_speed", 0.87},
          {"switch_gbs", 90},  // The GPU's PCIe switch carries this much in each direction.
          {"pcie_replays", 0},
          {"nvlinks", 18},
          {"nvlinks_down", 0},
          {"nvlink_speed", 0.78},
          {"has_nvswitch", 1},  // Without it, a GPU's links go to the other GPUs in turn.
          {"has_bridges", 0},   // With it, all of a GPU's links go to its neighbour.
          {"peer_access", 1},

          {"throttle_reasons", 1},  // NVML's first bit says only that the GPU is idle.
          {"clock_mhz", 1980},
          {"power_limit", 700},
          {"celsius", 41},
          {"memory_celsius", 48},

          {"ecc_corrected", 0},
          {"ecc_uncorrected", 0},
          {"earlier_ecc_corrected", 0},  // Only the aggregate counts include these two.
          {"earlier_ecc_uncorrected", 0},
          {"earlier_ecc_uncorrected_sram", 0},  // So many of those were in SRAM.
          {"ecc_corrected_per_copy", 0},
          {"ecc_uncorrected_per_copy", 0},
          {"remapped_corrected", 0},
          {"remapped_uncorrected", 0},
          {"remap_pending", 0},
          {"remap_failed", 0},
          {"corrupts", 0},       // One bit is wrong in each copy that the GPU makes.
          {"sticky_error", 0}};  // The GPU's first copy leaves its context with this error.
}

[[noreturn]] void refuse(std::string_view word) {
  std::fprintf(stderr, "the stand-in has no setting %s\n", std::string(word).c_str());
  std::_Exit(99);
}

std::string variable(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

Settings parse_settings(const std::string& text) {
  Settings settings = default_settings();
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    const std::size_t equals = word.find('=');
    const std::string name = word.substr(0, word.find_first_of("@="));
    if (equals == std::string::npos || !settings.contains(name)) refuse(word);
    settings[word.substr(0, equals)] = std::stod(word.substr(equals + 1));
  }
  return settings;
}

std::filesystem::path contexts_folder(int gpu) {
  return std::filesystem::path(variable("STAND_IN_FOLDER")) / uuid_of(gpu);
}

}  // namespace

double setting(std::string_view name, int gpu) {
  static std::mutex mutex;
  static std::string text;
  static Settings settings = default_settings();
  const std::lock_guard lock(mutex);
  if (text != variable("STAND_IN")) settings = parse_settings(text = variable("STAND_IN"));
  auto found = settings.find(std::string(name) + '@' + std::to_string(gpu));
  if (found == settings.end()) found = settings.find(name);
  if (found == settings.end()) refuse(name);
  return found->second;
}

int whole_setting(std::string_view name, int gpu) { return static_cast<int>(setting(name, gpu)); }

// As in CUDA, an entry is an index or the start of a UUID, and an invalid one ends the list.
std::vector<int> visible_gpus() {
  std::vector<int> all(whole_setting("gpus"));
  std::ranges::generate(all, [gpu = 0]() mutable { return gpu++; });
  if (std::getenv("CUDA_VISIBLE_DEVICES") == nullptr) return all;
  std::vector<int> visible;
  std::istringstream entries(variable("CUDA_VISIBLE_DEVICES"));
  for (std::string entry; std::getline(entries, entry, ',');) {
    const auto named = std::ranges::find_if(all, [&entry](int gpu) {
      return entry.starts_with("GPU-") ? uuid_of(gpu).starts_with(entry)
                                       : entry == std::to_string(gpu);
    });
    if (named == all.end()) break;
    visible.push_back(*named);
  }
  return visible;
}

std::string uuid_of(int gpu) {
  std::array<char, 48> text{};
  std::snprintf(text.data(), text.size(), "GPU-%04x%04x-0000-0000-0000-000000000000",
                whole_setting("host"), gpu);
  return text.data();
}

void set_has_context(int gpu, bool has_context) {
  activity_on(gpu).has_context = has_context;
  if (variable("STAND_IN_FOLDER").empty()) return;
  std::filesystem::create_directories(contexts_folder(gpu));
  const std::filesystem::path file = contexts_folder(gpu) / std::to_string(getpid());
  if (has_context) {
    const std::ofstream created(file);
  } else {
    std::filesystem::remove(file);
  }
}

std::vector<unsigned> processes_on(int gpu) {
  constexpr unsigned beyond_real_numbers = 1U << 23;
  std::vector<unsigned> processes(whole_setting("other_processes", gpu));
  std::ranges::generate(processes, [number = beyond_real_numbers]() mutable { return number++; });
  if (activity_on(gpu).has_context) processes.push_back(getpid());
  if (variable("STAND_IN_FOLDER").empty()) return processes;
  std::error_code unused;
  for (const auto& file : std::filesystem::directory_iterator(contexts_folder(gpu), unused)) {
    const pid_t process = std::stoi(file.path().filename());
    // The signal 0 only asks whether the process still exists.
    if (process != getpid() && kill(process, 0) == 0) processes.push_back(process);
  }
  return processes;
}

Activity& activity_on(int gpu) {
  static std::array<Activity, 64> activities;
  return activities.at(gpu);
}

std::optional<int> nvlink_end(int gpu, int link) {
  const int gpus = whole_setting("gpus");
  if (setting("has_bridges") != 0) return gpu ^ 1;
  if (gpus == 1 || setting("has_nvswitch") != 0) return {};
  return (gpu + 1 + link % (gpus - 1)) % gpus;
}

int nvlinks_towards(int gpu, int other) {
  int links = 0;
  const int active = whole_setting("nvlinks", gpu) - whole_setting("nvlinks_down", gpu);
  for (int link = 0; link < active; ++link) {
    if (nvlink_end(gpu, link).value_or(other) == other) ++links;
  }
  return links;
}

}  // namespace memstrata::stand_in
