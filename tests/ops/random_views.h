// Random chains of views, for property tests.
#pragma once

#include <functional>
#include <string>

#include "property.h"

namespace shunt {

struct DrawnView {
  std::string name;
  std::function<Tensor(const Tensor&)> take;
};

// One view operator that is valid for this tensor, and for any with its geometry and as large a storage.
DrawnView draw_view(const Tensor& tensor);

}  // namespace shunt
