#include "bench/predict/suite.hpp"

#include "bench/judge/shareable.hpp"
#include "bench/modes.hpp"
#include "bench/predict/rate_cases.hpp"
#include "core/base/errors.hpp"
#include "core/base/output_file.hpp"

namespace memstrata::predict {
namespace {

class ModelMode final : public Mode {
 public:
  explicit ModelMode(const Options& options) : options_(options) {}

  Problem why_not_under_mpi() const override {
    return "--suite=model describes one device; start it as one process";
  }

  std::optional<std::vector<Request>> requests(const Setup& setup) override {
    const Machine& machine = setup.machine;
    std::vector<Request> all;
    // A GPU's kernels vary so little that a longer timing changes their rates by under 1%.
    const Effort effort{.time_share = machine.device.is_gpu ? 0.2 : 1};
    for (const RateCase& rate : rate_cases(machine).all()) {
      all.push_back({.words = rate.selection(), .measures_energy = rate.metered, .effort = effort});
    }
    return all;
  }

  void open_outputs(const std::vector<std::filesystem::path>& /*inputs*/) override {
    if (options_.filter.empty() && options_.words.empty()) return;
    // bench-predict refuses a part of a model, so that must not take the place of a whole one.
    require_same_kind(options_.out, {"empty, as it must be for a part of a model",
                                     [](std::string_view) { return false; }});
  }

  void edit_context(Json& context) const override {
    context = shareable_context(context);
    // The user typed these for the very purpose of having them in the file.
    for (const auto& [key, value] : options_.context) context[key] = value;
  }

 private:
  const Options& options_;
};

}  // namespace

Json shareable_context(const Json& context) {
  if (!context.is_structured()) return context;
  Json kept = context.is_array() ? Json::array() : Json::object();
  for (const auto& [key, value] : context.items()) {
    if (context.is_array()) {
      kept.push_back(shareable_context(value));
    } else if (key == "compiler_flags" && value.is_string()) {
      kept[key] = judge::flags_without_paths(value.get<std::string>());
    } else if (judge::is_shareable_key(key)) {
      kept[key] = shareable_context(value);
    }
  }
  return kept;
}

}  // namespace memstrata::predict

namespace memstrata {

std::unique_ptr<Mode> make_model_mode(const Options& options) {
  if (options.flush_cache) {
    throw UsageError("--suite=model measures the caches as well; leave out --flush-cache");
  }
  return std::make_unique<predict::ModelMode>(options);
}

}  // namespace memstrata
