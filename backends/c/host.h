// shunt's side of the interface for plug-ins in C.
#pragma once

#include <shunt/dispatcher/registration.h>

namespace shunt::c {

// `entry` is a ShuntPlugin.
Registration start_plugin(const void* entry);

}  // namespace shunt::c
