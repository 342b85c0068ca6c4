#include "core/base/progress.hpp"

#include <utility>

namespace memstrata::input {
namespace {

std::function<void(const std::string&)> listener;
bool reported = false;

}  // namespace

ProgressListener::ProgressListener(std::function<void(const std::string&)> handler) {
  listener = std::move(handler);
  reported = false;
}

ProgressListener::~ProgressListener() {
  if (reported) listener("");
  listener = nullptr;
}

void report_progress(const std::string& text) {
  if (!listener) return;
  listener(text);
  reported = true;
}

}  // namespace memstrata::input
