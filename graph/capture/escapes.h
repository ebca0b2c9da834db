// A tensor that a traced function keeps for later is state that no later call would see, since those run the graph.
#pragma once

#include <shunt/graph/capture/tracer.h>

namespace shunt::capture {

// The function has returned. Takes `tracer.made`, and refuses if anything but the trace holds one of those.
void check_nothing_escaped(Tracer& tracer, TensorList returned);

}  // namespace shunt::capture
