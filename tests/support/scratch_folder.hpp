#pragma once

#include <filesystem>
#include <fstream>
#include <random>
#include <string>

namespace memstrata::testing {

class ScratchFolder {
 public:
  ScratchFolder() { std::filesystem::create_directory(path_); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name) << text;
  }

 private:
  std::filesystem::path path_ = std::filesystem::temp_directory_path() /
                                ("memstrata-" + std::to_string(std::random_device()()));
};

}  // namespace memstrata::testing
