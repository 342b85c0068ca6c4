#include "bench/report/progress_line.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <iostream>

#include "core/base/text.hpp"

namespace memstrata {

void show_progress(const std::string& text) {
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0) return;
  // A line that wrapped could not be erased.
  const std::size_t width = window.ws_col > 0 ? window.ws_col : 80;
  std::cerr << "\r\033[K" << printable(text).substr(0, width - 1) << std::flush;
}

}  // namespace memstrata
