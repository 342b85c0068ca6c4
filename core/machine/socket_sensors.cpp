#include "core/machine/socket_sensors.hpp"

#include <fstream>
#include <map>
#include <string>

namespace memstrata {
namespace {

std::string sensor_text(const std::filesystem::path& file) {
  std::string line;
  std::ifstream stream(file);
  std::getline(stream, line);
  return line;
}

std::optional<std::int64_t> sensor_number(const std::filesystem::path& file) {
  std::int64_t number = 0;
  return std::ifstream(file) >> number ? std::optional(number) : std::nullopt;
}

}  // namespace

SocketSensors::SocketSensors(int socket, int cpu, const std::filesystem::path& sys_folder)
    : throttle_file_(sys_folder / "devices/system/cpu" / ("cpu" + std::to_string(cpu)) /
                     "thermal_throttle/package_throttle_count") {
  // k10temp names no socket, but its PCI devices are in the order of the sockets.
  std::map<std::filesystem::path, std::filesystem::path> by_device;
  std::error_code missing;
  for (const auto& item :
       std::filesystem::directory_iterator(sys_folder / "class/hwmon", missing)) {
    const std::filesystem::path& chip = item.path();
    const std::string driver = sensor_text(chip / "name");
    if (driver == "k10temp") {
      by_device[std::filesystem::read_symlink(chip / "device", missing).filename()] = chip;
    } else if (driver == "coretemp" &&
               sensor_text(chip / "temp1_label") == "Package id " + std::to_string(socket)) {
      temperature_file_ = chip / "temp1_input";
    }
  }
  if (socket < std::ssize(by_device)) {
    temperature_file_ = std::next(by_device.begin(), socket)->second / "temp1_input";
  }
}

std::optional<double> SocketSensors::celsius() const {
  const auto millidegrees = sensor_number(temperature_file_);
  return millidegrees ? std::optional(static_cast<double>(*millidegrees) / 1000) : std::nullopt;
}

std::optional<std::int64_t> SocketSensors::throttle_events() const {
  return sensor_number(throttle_file_);
}

}  // namespace memstrata
