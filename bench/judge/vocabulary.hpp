#pragma once

#include <array>
#include <string_view>

// The words of a result that the harness writes and the judge reads.
namespace memstrata::judge {

enum class Status { passed, failed, skipped };
enum class SkipCause { unknown, process_limit, memory, unsupported };

// A row exercises a part up to `cores`. Only a verdict is about a GPU or a host as a whole.
enum class Part { gpu_memory, socket_memory, link, peer_link, cores, gpu, host };

inline bool is_link(Part part) { return part == Part::link || part == Part::peer_link; }

// What decided an entry of the context's `verdict`.
enum class Source { health, failed, comparable_parts, baseline, soak, topology };

// These return the spelling of the JSON. That of `unknown` is empty.
std::string_view name_of(Status status);
std::string_view name_of(SkipCause cause);
std::string_view name_of(Part part);
std::string_view name_of(Source source);

// A counter that marks a measurement as doubtful.
struct Flag {
  std::string_view counter;
  std::string_view note;     // A table of bench says this beside the case.
  std::string_view meaning;  // A legend says this.
};

inline constexpr std::array<Flag, 11> known_flags = {{
    {"disturbed", "disturbed by other work",
     "other work ran on its cores, or on its GPU, during the timing"},
    {"narrow_link", "on a link below its width or generation",
     "the GPU's link had less than its full width or generation"},
    {"narrow_vectors", "not compiled for this CPU's widest vectors; see MEMSTRATA_NATIVE",
     "the kernel was compiled for narrower vectors than the CPU has"},
    {"like_next_level", "no faster than the next level",
     "the metric is no better than the next level's, and may belong to that level"},
    {"throttled", "throttled", "power or heat held the clock down during the timing"},
    {"energy_throttled", "throttled in the energy window",
     "power or heat held the clock down while energy was measured"},
    {"unsteady", "unsteady", "power or temperature had not settled"},
    {"meters_disagree", "the meters disagree", "the energy counter and the power sensor disagree"},
    {"below_noise", "below the meter's noise",
     "the energy, or the marginal energy, is no larger than its uncertainty"},
    {"shrunk_into_cache", "shrunk to fit memory, so a cache holds part of it",
     "the case shrank to fit the memory, so a cache holds part of it"},
    {"above_peak", "ABOVE THE HARDWARE'S PEAK",
     "the metric exceeds the hardware's limit, so it is wrong"},
}};

}  // namespace memstrata::judge
