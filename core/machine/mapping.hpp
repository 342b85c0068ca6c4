#pragma once

#include <cstddef>
#include <optional>

namespace memstrata {

// Host memory that no one has touched, so that the size of its pages can still be chosen.
class Mapping {
 public:
  // Throws std::bad_alloc.
  Mapping(std::size_t bytes, bool huge_pages);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  void* data() const { return data_; }

  // Of its touched pages, by Linux's own count; empty if that cannot be read.
  std::optional<double> share_in_huge_pages() const;

 private:
  std::size_t length_;
  void* start_;
  void* data_;
};

}  // namespace memstrata
