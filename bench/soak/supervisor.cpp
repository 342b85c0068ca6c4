#include "bench/soak/supervisor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <deque>
#include <set>
#include <thread>

#include "bench/run/session.hpp"
#include "core/base/stopwatch.hpp"
#include "core/base/text.hpp"
#include "core/machine/host.hpp"

namespace memstrata::soak {
namespace {

// A worker has this many passes in hand, so that it never waits for the supervisor.
constexpr int passes_ahead = 16;

// Follows the worker of one target.
class Watch {
 public:
  Watch(const Target& target, const Options& options, const Sensors& sensors, Record& record,
        std::mutex& mutex)
      : target_(target),
        patience_seconds_(options.rank_timeout_seconds),
        record_(record),
        mutex_(mutex),
        probe_(make_probe(target, sensors, options)) {
    const Case& load = target.load;
    if (load.obstacle) {
      stop({.status = Status::skipped, .message = *load.obstacle, .skip_cause = load.skip_cause});
      return;
    }
    worker_.emplace(options, target.place);
    for (int pass = 0; pass < passes_ahead; ++pass) worker_->send({{&load}});
  }

  bool is_starting() const { return !record_.stop && !has_answered_; }

  // A pass must end after the time is up, or a late hang would go unseen.
  bool is_done() const { return record_.stop || record_.last_pass_seconds >= record_.duration; }

  // Takes the passes that have ended. `now` is empty until all targets are loaded.
  void collect(std::optional<double> now) {
    for (int pass = 0; pass < passes_ahead && !record_.stop && worker_->has_answer(); ++pass) {
      Outcome outcome = worker_->receive();
      if (outcome.status != Status::passed) return stop(outcome);
      if (now < record_.duration) worker_->send({{&target_.load}});
      has_answered_ = true;
      silence_.restart();
      add_pass(now, std::move(outcome.counters));
    }
    // The worker is ended only with the others, since that can take long if its GPU hangs.
    const double limit = has_answered_ ? std::min(patience_seconds_, 60.0) : patience_seconds_;
    if (is_done() || silence_.seconds() <= limit) return;
    stop({Status::failed, fmt::format("it hung: no pass ended for {:g} s", limit)});
  }

  void read_sensors(double now) {
    Counters counters = probe_();
    if (counters.contains("throttled_readings")) counters["readings"] = 1;
    if (counters.contains("celsius")) celsius_ = counters.at("celsius");
    const std::lock_guard lock(mutex_);
    record_.add_reading(now, counters);
  }

  std::optional<double> celsius() const { return celsius_; }
  const std::string& name() const { return target_.name; }

  // Returns what has gone wrong since the last call.
  std::vector<std::string> take_news() {
    std::vector<std::string> news;
    for (const auto& [counter, seconds] : record_.first_error_seconds) {
      if (announced_.insert(counter).second) news.push_back(counter + " began to rise");
    }
    if (record_.stop && announced_.insert("").second) news.push_back(record_.stop->message);
    return news;
  }

 private:
  void add_pass(std::optional<double> now, Counters counters) {
    if (const auto others = counters.find("other_processes"); others != counters.end()) {
      others->second = std::max(others->second - target_.own_processes, 0.0);
    }
    const std::lock_guard lock(mutex_);
    if (now) return record_.add_pass(*now, counters);
    // A rate without the others' load would make the rest look like a sag, but an error counts.
    std::erase_if(counters, [](const auto& any) { return !any.first.ends_with("_errors"); });
    record_.add_reading(0, counters);
  }

  void stop(const Outcome& reason) {
    const std::lock_guard lock(mutex_);
    record_.stop = reason;
  }

  const Target& target_;
  double patience_seconds_;
  Record& record_;
  std::mutex& mutex_;
  Probe probe_;
  std::optional<Worker> worker_;
  bool has_answered_ = false;
  Stopwatch silence_;
  std::optional<double> celsius_;
  std::set<std::string> announced_;
};

// Tells when a period has passed.
class Ticker {
 public:
  Ticker(double period, double first) : period_(period), next_(first) {}

  bool is_due(double now) {
    if (now < next_) return false;
    next_ = period_ * (std::floor(now / period_) + 1);
    return true;
  }

 private:
  double period_;
  double next_;
};

std::string progress_text(const std::deque<Watch>& watches, double now, double duration) {
  std::string text = fmt::format("soak: {} of {}, {} left", clock_time(std::min(now, duration)),
                                 clock_time(duration), clock_time(std::max(duration - now, 0.0)));
  const Watch& hottest = *std::ranges::max_element(watches, {}, &Watch::celsius);
  if (const auto celsius = hottest.celsius()) {
    text += fmt::format("; the hottest is {}, at {:.0f} C", hottest.name(), *celsius);
  }
  return text;
}

void note(const std::string& text) {
  show_progress("");
  bench_log.note(printable(text));
}

}  // namespace

void supervise(const std::vector<Target>& targets, const Options& options, const Sensors& sensors,
               SharedRecords& records, const std::function<void()>& save) {
  const double duration = options.soak_seconds;
  const double interval = records.of_targets.at(0).interval_seconds;
  const std::chrono::duration<double> pause(std::min(interval / 10, 0.02));
  show_progress("soak: starting the loads");
  // The GPUs' workers have a CPU to spare, where the calls of the driver disturb no load.
  if (targets.back().gpu) bind_thread_to(targets.back().place.cpus);
  std::deque<Watch> watches;
  for (std::size_t t = 0; t < targets.size(); ++t) {
    watches.emplace_back(targets[t], options, sensors, records.of_targets[t], records.mutex);
  }
  while (std::ranges::any_of(watches, &Watch::is_starting)) {
    for (Watch& watch : watches) watch.collect({});
    std::this_thread::sleep_for(pause);
  }

  Ticker reading(std::min(interval / 2, 0.5), 0);
  Ticker saving(std::min(interval, 60.0), std::min(interval, 1.0));
  // A batch job's log has no line of progress.
  const double log_period = std::max(duration / 10, 30.0);
  Ticker logging(log_period, log_period);
  const Stopwatch clock;
  for (bool is_done = false; !is_done; std::this_thread::sleep_for(pause)) {
    for (Watch& watch : watches) watch.collect(clock.seconds());
    is_done = std::ranges::all_of(watches, &Watch::is_done);
    const double now = clock.seconds();
    if (reading.is_due(now) || is_done) {
      for (Watch& watch : watches) watch.read_sensors(now);
      show_progress(progress_text(watches, now, duration));
    }
    bool has_news = false;
    for (Watch& watch : watches) {
      for (const std::string& news : watch.take_news()) {
        note(fmt::format("at {}, {}: {}", clock_time(now), watch.name(), news));
        has_news = true;
      }
    }
    if (logging.is_due(now) && now < duration) note(progress_text(watches, now, duration));
    if (saving.is_due(now) || has_news) save();
  }
  show_progress("");
}

}  // namespace memstrata::soak
