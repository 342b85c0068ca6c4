#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <optional>

#include "bench/discover/search.hpp"
#include "bench/modes.hpp"
#include "core/base/console.hpp"
#include "core/base/text.hpp"
#include "kernels/common/levels.hpp"

namespace memstrata::discover {
namespace {

using hierarchy::format_binary;

Observations observations_of(const Results& results) {
  Observations observations;
  for (const std::vector<Row>& rows : results.rows) {
    for (const Row& row : rows) {
      if (row.status == Status::passed && row.statistic.empty())
        observations.add(row.source->family->name, {row.source->point, row.counters});
    }
  }
  return observations;
}

// Returns the first case with huge pages that was skipped, if any.
const Row* refused_huge_pages(const Results& results) {
  for (const std::vector<Row>& rows : results.rows) {
    if (rows.empty() || rows[0].status != Status::skipped) continue;
    if (rows[0].source->point.is(hierarchy::axis::pages["huge"])) return rows.data();
  }
  return nullptr;
}

// A case's best repetition counts, so one that was undisturbed is enough.
bool was_always_disturbed(const std::vector<Row>& rows) {
  return !rows.empty() && std::ranges::all_of(rows, [](const Row& row) {
    const auto flag = row.counters.find("disturbed");
    return !row.statistic.empty() || (flag != row.counters.end() && flag->second > 0);
  });
}

// Returns nothing where the CPUs have no flag that would tell, which only x86 has.
std::optional<bool> has_hypervisor() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("flags")) return line.find(" hypervisor") != std::string::npos;
  }
  return {};
}

// A CPU fetches whole lines, and a GPU may fetch sectors.
std::int64_t claimed_fetch_bytes(const Device& device) {
  return device.sector_bytes > 0 ? device.sector_bytes : device.line_bytes;
}

std::string describe_latency(std::optional<double> ns, std::optional<double> cycles_per_ns) {
  if (!ns) return "not found";
  if (!cycles_per_ns) return fmt::format("{:.1f} ns", *ns);
  return fmt::format("{:.1f} ns, {:3.0f} cycles", *ns, *ns * *cycles_per_ns);
}

std::optional<double> latency_of(const FoundCache& cache) {
  return cache.step ? std::optional(cache.step->low) : std::nullopt;
}

std::string describe_caches(const Hierarchy& found, const Device& device) {
  const auto measured = [](std::optional<std::int64_t> bytes) {
    return bytes ? format_binary(*bytes) : "not found";
  };
  std::vector<std::vector<std::string>> rows = {
      {"Cache", "usable", "claimed", "line", "claimed", "fetch", "claimed", "latency"}};
  for (const FoundCache& cache : found.caches) {
    const auto claim = [&cache](std::int64_t bytes) {
      return cache.claimed_bytes ? format_binary(bytes) : "-";
    };
    rows.push_back(
        {cache.name, measured(cache.usable_bytes()), claim(cache.claimed_bytes.value_or(0)),
         cache.is_near_part ? "-" : measured(cache.line_bytes), claim(device.line_bytes),
         cache.is_near_part ? "-" : measured(cache.fetch_bytes), claim(claimed_fetch_bytes(device)),
         describe_latency(latency_of(cache), found.cycles_per_ns)});
  }
  rows.push_back(
      {"memory", "", "", "", "", "", "", describe_latency(found.memory_ns, found.cycles_per_ns)});
  return align_columns(rows, "lrrrrrrr", "  ");
}

template <class T>
Json or_null(const std::optional<T>& value, bool is_known = true) {
  return value && is_known ? Json(*value) : Json();
}

Json to_json(const Hierarchy& found, const Device& device) {
  Json caches = Json::array();
  for (const FoundCache& cache : found.caches) {
    const bool is_claimed = cache.claimed_bytes.has_value();
    caches.push_back(
        {{"name", cache.name},
         {"usable_bytes", or_null(cache.usable_bytes())},
         {"line_bytes", or_null(cache.line_bytes)},
         {"fetch_bytes", or_null(cache.fetch_bytes)},
         {"latency_ns", or_null(latency_of(cache))},
         {"claimed_bytes", or_null(cache.claimed_bytes)},
         {"claimed_line_bytes", or_null<int>(device.line_bytes, is_claimed)},
         {"claimed_fetch_bytes", or_null<std::int64_t>(claimed_fetch_bytes(device), is_claimed)}});
  }
  Json tlbs = Json::array();
  for (const hierarchy::Tlbs& of_pages : found.tlbs) {
    int level = 0;
    for (const hierarchy::Tlb& tlb : of_pages.levels) {
      tlbs.push_back({{"level", ++level},
                      {"pages", or_null<std::string>(of_pages.pages, !of_pages.pages.empty())},
                      {"reach_bytes", or_null<std::int64_t>(tlb.step.size, tlb.step.is_clear)},
                      {"miss_ns", or_null<double>(tlb.miss_ns(), tlb.step.is_clear)},
                      {"miss_is_lower_bound", tlb.step.is_open}});
    }
  }
  return {{"caches", caches}, {"memory_latency_ns", or_null(found.memory_ns)}, {"tlbs", tlbs}};
}

class DiscoverMode final : public Mode {
 public:
  Problem why_not_under_mpi() const override {
    return "--suite=discover describes one device; start it as one process";
  }

  std::optional<std::vector<Request>> requests(const Setup& setup) override {
    return search_.emplace(setup.machine.device).next_stage({});
  }

  std::vector<Request> follow_up(const Results& so_far) override {
    if (!search_) return {};
    if (refused_huge_pages(so_far) != nullptr) search_->give_up_huge_pages();
    return search_->next_stage(observations_of(so_far));
  }

  bool replaces_tables() const override { return true; }

  void conclude(const Measured& measured, Conclusion& conclusion) override {
    const Results& results = measured.results;
    const Device& device = measured.setup.machine.device;
    const Hierarchy found = infer_hierarchy(observations_of(results), device);
    Json& saved = conclusion.context["discovered"] = to_json(found, device);
    std::string text =
        '\n' + describe_caches(found, device) + describe_doubled_lines(found, device);
    if (!device.is_gpu) {
      const std::optional<bool> is_virtual = has_hypervisor();
      saved["virtual_cpus"] = or_null(is_virtual);
      if (is_virtual.value_or(true)) {
        text += fmt::format(
            "  These CPUs {} virtual. The caches that virtual CPUs claim are often not the real "
            "ones, and other guests may use a part of them.\n",
            is_virtual ? "are" : "may be");
      }
    }
    text += '\n' + hierarchy::describe_tlbs(found.tlbs);
    if (const Row* refused = refused_huge_pages(results)) {
      saved["huge_pages_refused"] = refused->message;
      text += fmt::format("  Huge pages were asked for and not granted at {}: {}.\n",
                          refused->source->point.describe({hierarchy::axis::size}),
                          printable(refused->message));
    }
    if (const auto disturbed = std::ranges::count_if(results.rows, was_always_disturbed)) {
      text +=
          fmt::format("\n  Other work disturbed {} of the {} cases, so these values may be off.\n",
                      disturbed, results.rows.size());
    }
    conclusion.text = wrap_lines(text);
    // The tables that would show these cases are not printed.
    for (const std::vector<Row>& rows : results.rows) {
      if (!rows.empty() && rows[0].status == Status::failed)
        conclusion.notes.push_back(rows[0].source->name + " failed: " + rows[0].message);
    }
  }

 private:
  std::optional<Search> search_;
};

}  // namespace
}  // namespace memstrata::discover

namespace memstrata {

std::unique_ptr<Mode> make_discover_mode() { return std::make_unique<discover::DiscoverMode>(); }

}  // namespace memstrata
