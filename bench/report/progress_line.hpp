#pragma once

#include <string>

namespace memstrata {

// Replaces the line of progress on standard error, if that is a terminal. Empty text clears it.
void show_progress(const std::string& text);

}  // namespace memstrata
