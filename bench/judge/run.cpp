#include "bench/judge/run.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace memstrata::judge {
namespace {

template <class Enum>
std::string_view spelling(Enum value, std::initializer_list<std::string_view> names) {
  return std::data(names)[static_cast<std::size_t>(value)];
}

}  // namespace

std::string_view name_of(Status status) {
  return spelling(status, {"passed", "failed", "skipped"});
}

std::string_view name_of(SkipCause cause) {
  return spelling(cause, {"", "process_limit", "memory", "unsupported"});
}

std::string_view name_of(Part part) {
  return spelling(part,
                  {"gpu_memory", "socket_memory", "link", "peer_link", "cores", "gpu", "host"});
}

std::string_view name_of(Source source) {
  return spelling(source, {"health", "failed", "comparable_parts", "baseline", "soak", "topology"});
}

std::string_view name_of(Freedom freedom) {
  return spelling(freedom, {"", "repeats", "amount", "choice", "cache"});
}

std::optional<std::int64_t> AxisValue::number() const {
  const auto* const whole = std::get_if<std::int64_t>(&value);
  return whole == nullptr ? std::nullopt : std::optional(*whole);
}

std::string AxisValue::text() const {
  const auto whole = number();
  return whole ? std::to_string(*whole) : std::get<std::string>(value);
}

std::string Rank::describe() const { return fmt::format("rank {} on {}", number, host); }

const AxisValue* CaseResult::axis(std::string_view axis_name) const {
  const auto found = std::ranges::find(axes, axis_name, &AxisValue::name);
  return found == axes.end() ? nullptr : &*found;
}

double CaseResult::counter(std::string_view counter_name) const {
  const auto found = counters.find(counter_name);
  return found == counters.end() ? 0 : found->second;
}

double CaseResult::median(std::string_view counter_name) const {
  const auto found = medians.find(counter_name);
  return found == medians.end() ? counter(counter_name) : found->second;
}

std::vector<std::string_view> CaseResult::flags() const {
  std::vector<std::string_view> set;
  for (const Flag& flag : known_flags) {
    if (counter(flag.counter) != 0) set.push_back(flag.counter);
  }
  return set;
}

bool CaseResult::credible() const {
  return sample && counter("above_peak") == 0 &&
         counter(metric.counter) > counter(metric.counter + "_uncertainty");
}

const std::optional<Sample>& CaseResult::sample_of(std::optional<int> rank) const {
  return rank ? ranks.at(*rank).sample : sample;
}

bool CaseResult::is_rate() const { return metric.counter.ends_with("_per_second"); }

bool CaseResult::is_launch_bound() const {
  const double seconds = counter("seconds_per_pass");
  return seconds > 0 && seconds < 1e-4;
}

std::optional<double> CaseResult::share_of_limit() const {
  // Beside any other metric, such as an energy, the counter is about the case's bandwidth.
  const double share = is_rate() ? counter("peak_fraction") : 0;
  return share > 0 && credible() ? std::optional(share) : std::nullopt;
}

const CaseResult* Run::find(std::string_view case_name) const {
  const auto found = std::ranges::find(cases, case_name, &CaseResult::name);
  return found == cases.end() ? nullptr : &*found;
}

const Gpu* Run::gpu_of(const CaseResult& result, int rank) const {
  if (result.gpu && rank == 0) return gpu_numbered(*result.gpu);
  const bool on_host = result.part == Part::socket_memory ||
                       (result.part == Part::cores && (result.placed || !on_gpu()));
  return on_host || gpus.empty() ? nullptr : &gpus.at(rank);
}

const Gpu* Run::gpu_numbered(int ordinal) const {
  const auto found = std::ranges::find_if(
      gpus, [ordinal](const Gpu& gpu) { return gpu.rank == 0 && gpu.ordinal == ordinal; });
  return found == gpus.end() ? nullptr : &*found;
}

const std::string& Run::cuda_error() const { return context["cuda_error"].text(); }
bool Run::used_mpi() const { return !context["ranks"].list().empty(); }
bool Run::predicted() const { return context["predicted"].boolean().value_or(false); }
bool Run::is_profile() const { return context["profiled"].boolean().value_or(false); }
bool Run::complete() const { return context["complete"].boolean().value_or(true); }

bool Run::on_gpu() const {
  const std::string& backend = context["backend"].text();
  return backend == "cuda" || backend == "hip" || backend == "sycl";
}

bool Run::optimized() const {
  return context["build_type"].text() != "Debug" &&
         !context["compiler_flags"].text().ends_with("(not optimized)");
}

const std::string& Run::device_model() const {
  const std::string& gpu = context["gpu_name"].text();
  return gpu.empty() ? context["device_name"].text() : gpu;
}

std::string Run::summary() const {
  std::string text = context["device_name"].text();
  if (const std::string& backend = context["backend"].text(); !backend.empty()) {
    text += fmt::format(", {} backend", backend);
  }
  if (const double threads = context["threads"].number().value_or(0); threads > 0 && !on_gpu()) {
    text += fmt::format(", {:g} thread{}", threads, threads == 1 ? "" : "s");
  }
  if (const std::string& gpu = context["gpu_name"].text(); !gpu.empty()) {
    text += ", native CUDA cases on " + gpu;
  }
  if (used_mpi()) text += fmt::format(", median of {} ranks", ranks.size());
  if (is_profile()) text += ", profile";
  if (predicted()) text += ", predicted, not measured";
  return text;
}

std::vector<std::string> Run::notes(const CaseResult& result) const {
  std::vector<std::string> lines;
  if (result.status != Status::passed) {
    lines.push_back(fmt::format("{}: {}", name_of(result.status), result.message));
  }
  for (const std::string_view flag : result.flags()) lines.emplace_back(flag);
  lines.insert(lines.end(), result.remarks.begin(), result.remarks.end());
  if (std::ranges::any_of(result.ranks, &RankResult::passed_on_retry)) {
    lines.emplace_back("passed when measured again");
  }
  for (const int rank : result.outliers) {
    lines.push_back(ranks.at(rank).describe() + " is an outlier");
  }
  for (const RankProblem& problem : result.rank_problems) {
    lines.push_back(ranks.at(problem.rank).describe() + ": " + problem.status);
  }
  return lines;
}

}  // namespace memstrata::judge
