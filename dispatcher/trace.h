// The dispatch trace: a line on standard error for each kernel that a call reaches, indented by depth.
#pragma once

#include <shunt/dispatcher/operator.h>

namespace shunt {

// For all threads. SHUNT_TRACE=1 in the environment turns it on from the start.
// The lines go to the spdlog logger named "shunt", which an application may register first.
void set_tracing(bool on);

// For what is too rare to cost anything, and shows at the logger's level `debug` or while tracing is on.
void log_event(std::string_view text);

// A kernel that logs the call and then runs `kernel`.
Kernel traced(const Kernel& kernel);

}  // namespace shunt
