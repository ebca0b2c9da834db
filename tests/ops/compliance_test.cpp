#include <shunt/dispatcher/registration.h>
#include <shunt/ops/check/compliance.h>
#include <shunt/ops/core/make_tensor.h>

#include "testing.h"

namespace shunt {
namespace {

std::string verdict(const char* result, Composite key, Tensor (*kernel)(const Tensor&)) {
  const std::string schema = format("test::suspect({0} self) -> {0}", result);
  Registration registration = define_operator(schema, {.samples = {"f32[2,3]"}});
  registration += register_kernel("test::suspect", key, kernel);
  const std::vector<Violation> violations = check_compliance(Operator::find("test::suspect"));
  return violations.empty() ? "complies" : to_string(violations[0]);
}

Tensor reads_pointer(const Tensor& self) { return self * *self.data_ptr<float>(); }
Tensor reads_raw(const Tensor& self) { return self * *self.raw_data<float>(); }
Tensor sets_strides(const Tensor& self) { return window_on(self, {Geometry::contiguous(6), kFloat}); }
Tensor writes_argument(const Tensor& self) { return self.add_(0).clone(); }
Tensor returns_view(const Tensor& self) { return self.t(); }

Tensor writes_raw(const Tensor& self) {
  const Tensor scratch = self.clone();
  *scratch.raw_data<float>() = 1;
  return self + 1;
}

}  // namespace

TEST_CASE("every built-in composite complies", "[compliance]") {
  for (const Operator* op : Operator::all()) {
    if (op->name().find("::") == std::string::npos) CHECK(join(check_compliance(*op), "\n").empty());
  }
}

TEST_CASE("a composite may not touch data or strides, unless its key says so", "[compliance]") {
  CHECK_CONTAINS(verdict("Tensor", Composite::Implicit, reads_pointer), "touches raw data");
  CHECK_CONTAINS(verdict("Tensor", Composite::Explicit, reads_raw), "touches raw data");
  CHECK_CONTAINS(verdict("Tensor", Composite::Explicit, writes_raw), "touches raw data");
  CHECK_CONTAINS(verdict("Tensor(a)", Composite::Implicit, sets_strides), "sets strides directly");
  CHECK(verdict("Tensor(a)", Composite::ExplicitNonFunctional, sets_strides) == "complies");
}

TEST_CASE("no composite may write or alias against its schema", "[compliance]") {
  CHECK_CONTAINS(verdict("Tensor", Composite::Implicit, writes_argument), "it writes to 'self'");
  CHECK_CONTAINS(verdict("Tensor", Composite::ExplicitNonFunctional, returns_view), "result 0 aliases 'self'");
  CHECK_CONTAINS(verdict("Tensor", Composite::Implicit, returns_view), "compliance_test.cpp");
  CHECK(verdict("Tensor(a)", Composite::Implicit, returns_view) == "complies");
}

}  // namespace shunt
