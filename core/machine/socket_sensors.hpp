#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace memstrata {

// Reads what Linux tells of the heat of one CPU socket. What it does not tell is empty.
class SocketSensors {
 public:
  // `cpu` is any CPU of that socket.
  SocketSensors(int socket, int cpu, const std::filesystem::path& sys_folder = "/sys");

  // Returns the package's temperature, from Intel's coretemp or AMD's k10temp.
  std::optional<double> celsius() const;

  // Returns how often heat has throttled the package since the boot. Only Intel's CPUs count that.
  std::optional<std::int64_t> throttle_events() const;

 private:
  std::filesystem::path temperature_file_;
  std::filesystem::path throttle_file_;
};

}  // namespace memstrata
