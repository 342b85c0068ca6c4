#include "bench/fleet/prepared_run.hpp"

#include <algorithm>
#include <cstring>
#include <ctime>
#include <map>
#include <utility>

#include "bench/judge/reading.hpp"
#include "core/base/errors.hpp"

namespace memstrata::fleet {
namespace {

// Reads ISO 8601 with or without a time, a fraction of a second and a zone, which defaults to UTC.
double time_of(const judge::Run& run) {
  std::tm fields{};
  const char* rest = strptime(run.context["date"].text().c_str(), "%Y-%m-%d", &fields);
  if (rest != nullptr && (*rest == 'T' || *rest == ' ')) rest = strptime(rest + 1, "%T", &fields);
  if (rest != nullptr && *rest == '.') rest += 1 + std::strspn(rest + 1, "0123456789");
  if (rest != nullptr && *rest != '\0') rest = strptime(rest, "%z", &fields);
  const std::tm parsed = fields;
  const std::time_t local = timegm(&fields);
  // timegm moves a day that does not exist, such as February 30, into the next month.
  if (rest == nullptr || *rest != '\0' || fields.tm_mon != parsed.tm_mon) {
    throw UsageError(run.path + ": its 'date' is missing or not in ISO 8601");
  }
  return static_cast<double>(local - parsed.tm_gmtoff);
}

// The rows of a GPU that the context does not describe, as that of an interrupted run may not, must
// not count for another.
void add_undescribed_gpus(judge::Run& run) {
  for (const judge::CaseResult& result : run.cases) {
    if (run.gpus.empty() || !result.gpu || run.gpu_numbered(*result.gpu) != nullptr) continue;
    run.gpus.push_back({.host = run.ranks.front().host,
                        .ordinal = result.gpu,
                        .place = *result.gpu,
                        .model = run.gpus.front().model});
  }
}

judge::Run measured_run(const std::string& path) {
  judge::Run run = judge::read_run(path);
  judge::require_measured(run);
  add_undescribed_gpus(run);
  return run;
}

// A device that several ranks share has their mean.
std::vector<MemberResult> results_by_member(const judge::CaseResult& result, const judge::Run& run,
                                            const Members& members) {
  const bool credible = result.status != judge::Status::passed || result.credible();
  std::map<std::size_t, std::size_t> places;
  std::vector<MemberResult> results;
  for (int number = 0; number < std::ssize(result.ranks); ++number) {
    const auto owner = members.owner_of(run, result, number);
    if (!owner) continue;
    const auto [place, is_new] = places.try_emplace(*owner, results.size());
    if (is_new) results.push_back({*owner, members.peer_of(result, number)});
    MemberResult& own = results[place->second];
    const judge::RankResult& rank = result.ranks[number];
    own.reading.throttle_reasons |= rank.throttle_reasons.value_or(0);
    // A signal, as at a job's time limit, is no fault of the rank that records it.
    if (rank.status == judge::Status::failed && rank.message != "interrupted") {
      own.error = &rank.message;
    } else if (rank.sample && credible) {
      own.reading.value += (rank.sample->median - own.reading.value) / ++own.ranks_measured;
      if (rank.sample->waited <= judge::disturbing_share) continue;
      own.reading.waited = std::max(own.reading.waited, static_cast<float>(rank.sample->waited));
    }
  }
  return results;
}

}  // namespace

PreparedRun::PreparedRun(const std::string& path, bool short_hosts, const Baselines& baselines)
    : run(measured_run(path)),
      time(time_of(run)),
      members(run, short_hosts),
      checks(baselines.check(run, members)),
      evidence(run) {
  for (const judge::CaseResult& result : run.cases) {
    keys.push_back(series_key(result, run));
    results.push_back(results_by_member(result, run, members));
  }
  for (judge::Host& host : evidence.hosts) host.name = host_name(host.name, short_hosts);
  for (judge::Gpu& gpu : evidence.gpus) gpu.host = host_name(gpu.host, short_hosts);
  for (auto& finding : evidence.findings) finding.host = host_name(finding.host, short_hosts);
  for (const std::string& host : std::exchange(evidence.nvlink_meshes, {}))
    evidence.nvlink_meshes.insert(host_name(host, short_hosts));
  for (const std::string& host : std::exchange(evidence.unusable_gpus, {}))
    evidence.unusable_gpus.insert(host_name(host, short_hosts));
}

}  // namespace memstrata::fleet
