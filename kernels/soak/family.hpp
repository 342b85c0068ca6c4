#pragma once

#include <array>
#include <string_view>

#include "core/base/sizes.hpp"
#include "core/family/family.hpp"
#include "kernels/soak/loads.hpp"

// Soak loads all parts of one device at once, and counts what each of them did.
namespace memstrata::soak {

namespace axis {
inline constexpr Axis load{.name = "load",
                           .meaning = "all parts of the device, or only a GPU's links",
                           .words = {"all", "links"},
                           .defaults = "all"};
inline constexpr Axis size{
    .name = "size",
    .meaning = "the size of the memory that is rewritten",
    .kind = Axis::Kind::bytes,
    .min = mib,
    .max = 64 * tib,
    .default_rule = "3/4 of a GPU's memory; on a CPU, well beyond the caches"};
inline constexpr Axis period{
    .name = "period", .meaning = "the milliseconds of a pass", .max = 10'000, .defaults = "200"};
inline constexpr Axis errors{.name = "errors",
                             .meaning = "a wrong result fails the case, or is only counted",
                             .words = {"fail", "count"},
                             .defaults = "fail",
                             .unnamed = "fail"};
}  // namespace axis

// One of the loads of a case. Its counters are NAME_rate, NAME_seconds and NAME_errors.
struct LoadKind {
  std::string_view name;
  Part part;
  const char* outputs;  // An error is a wrong one of these.

  std::string counter(const char* ending) const { return std::string(name) + '_' + ending; }
};

inline constexpr std::array load_kinds = {
    LoadKind{"memory", Part::memory, "words"},
    LoadKind{"arithmetic", Part::cores, "checksums"},
    LoadKind{"link", Part::link, "words"},
    LoadKind{"peer_link", Part::peer_link, "words"},
};

// A case's loads, in the order of `load_kinds`. It may lack the kernels, and either link.
struct Loads {
  std::optional<std::array<KernelLoad, 2>> kernels;
  std::array<std::optional<LinkLoad>, 2> links;
};

struct PassConfig {
  double seconds = 0;
  bool fails_on_errors = true;  // Otherwise the counters alone report them.
  bool on_gpu = false;
};

std::unique_ptr<Workload> make_workload(Loads loads, const PassConfig& config);

Family family();

}  // namespace memstrata::soak
