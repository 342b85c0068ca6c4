#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace memstrata {

// Returns the bytes of a NUMA node that nothing holds, not even the page cache. `root` is the
// folder that holds sys/.
std::optional<std::int64_t> read_free_bytes_of_node(int node,
                                                    const std::filesystem::path& root = "/");

// Asks that host arrays lie on certain NUMA nodes, and finds out whether they do.
class PlacedPages {
 public:
  PlacedPages() = default;
  PlacedPages(const PlacedPages&) = delete;
  PlacedPages& operator=(const PlacedPages&) = delete;
  ~PlacedPages();

  // Equal shares of the array go to `nodes`, in order. Best before its pages are touched.
  void place(const void* array, std::size_t bytes, const std::vector<int>& nodes);

  // Throws Unavailable unless 99% of a sample of the pages lie where they should. A full node does
  // not refuse pages; Linux takes them from another.
  void confirm() const;

 private:
  struct Region {
    const char* first;
    std::size_t bytes;
    int node;
  };

  std::vector<Region> regions_;
};

}  // namespace memstrata
