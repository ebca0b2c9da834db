#include "property.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include <rapidcheck.h>

namespace shunt {

int64_t draw(int64_t least, int64_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

Sizes draw_sizes(int64_t most_rank, int64_t most_size, int64_t least_size) {
  Sizes sizes(draw(0, most_rank));
  for (int64_t& size : sizes) size = draw(least_size, most_size);
  return sizes;
}

Tensor draw_layout(const Tensor& tensor) {
  Sizes order;
  for (int64_t d = 0; d < tensor.dim(); ++d) order.insert(order.begin() + d - draw(0, d), d);
  Sizes strides(order.size());
  int64_t step = draw_from({1, 1, 1, 2});
  std::ranges::reverse(order);
  for (const int64_t d : order) {
    strides[d] = step;
    step *= std::max<int64_t>(tensor.size(d), 1) + draw_from({0, 0, 1});
  }
  const int64_t offset = draw_from({0, 0, 3});
  return zeros(offset + step, tensor.options()).as_strided(tensor.sizes(), strides, offset).copy_(tensor).detach();
}

void require(bool holds, const std::string& otherwise) {
  if (!holds) RC_FAIL(otherwise);
}

void require_close(const Tensor& found, const Tensor& expected, const std::string& context) {
  if (const auto text = difference(found, expected)) RC_FAIL(context + ": " + *text);
}

void check_property(int runs, const std::function<void()>& property) {
  rc::detail::TestParams parameters = rc::detail::configuration().testParams;
  if (std::getenv("RC_PARAMS") == nullptr) {  // NOLINT(concurrency-mt-unsafe)
    parameters.seed = 1;
    parameters.maxSuccess = runs;
  }
  const auto seeded = [&] {
    manual_seed(draw(0, 1000));
    property();
  };
  const rc::detail::TestResult result = rc::detail::checkTestable(seeded, rc::detail::TestMetadata(), parameters);
  rc::detail::FailureResult failure;
  std::ostringstream report;
  if (result.match(failure)) {
    report << failure.description;  // The draws themselves would say nothing.
  } else {
    rc::detail::printResultMessage(result, report);
  }
  INFO(report.str());
  CHECK(result.is<rc::detail::SuccessResult>());
}

}  // namespace shunt
