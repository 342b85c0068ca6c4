#pragma once

#include <functional>
#include <string>

namespace memstrata::input {

// While it lives, readers of large files tell its handler how far they are. It ends with an empty
// text, if there was any other.
class ProgressListener {
 public:
  explicit ProgressListener(std::function<void(const std::string&)> handler);
  ProgressListener(const ProgressListener&) = delete;
  ProgressListener& operator=(const ProgressListener&) = delete;
  ~ProgressListener();
};

void report_progress(const std::string& text);

}  // namespace memstrata::input
