#include <cmath>
#include <functional>
#include <map>

#include <shunt/graph/models/numbers.h>
#include <shunt/ops/core/tensor.h>

namespace shunt::exported {
namespace {

const Value& at(const Values& arguments, std::size_t index) {
  if (index >= arguments.size()) fail("it needs {} arguments", index + 1);
  return arguments[index];
}

// It holds every int64 exactly.
using Real = long double;

Real real(const Values& arguments, std::size_t index) {
  const auto number = at(arguments, index).to<Scalar>();
  return number.is_floating() ? static_cast<Real>(number.to<double>()) : static_cast<Real>(number.to<int64_t>());
}

Value whole(Real number) {
  if (!(std::abs(number) < std::ldexp(Real{1}, 63))) fail("its result, {}, is no int64", static_cast<double>(number));
  return static_cast<int64_t>(number);
}

// Whole numbers give a whole number, as in Python.
Value like(const Values& arguments, Real result) {
  for (const Value& argument : arguments) {
    if (argument.kind() == Value::Kind::Float) return static_cast<double>(result);
  }
  return whole(result);
}

template <auto kFunction>
Value arithmetic(const Values& arguments) {
  return like(arguments, kFunction(real(arguments, 0), real(arguments, 1)));
}

template <auto kFunction>
Value test(const Values& arguments) {
  return kFunction(real(arguments, 0), real(arguments, 1));
}

Real floor_quotient(Real x, Real y) { return std::floor(x / y); }
Real modulus(Real x, Real y) { return x - (y * floor_quotient(x, y)); }
Real power(Real x, Real y) { return std::pow(x, y); }
Real larger(Real x, Real y) { return std::max(x, y); }
Real smaller(Real x, Real y) { return std::min(x, y); }

Value require(const Values& arguments) {
  if (real(arguments, 0) == 0) fail("an assertion of the model fails: {}", at(arguments, 1));
  return {};
}

Value nothing(const Values& /*arguments*/) { return {}; }

const Tensor& self(const Values& arguments) { return at(arguments, 0).to<Tensor>(); }

}  // namespace

NumberFunction find_number_function(std::string_view name) {
  static const std::map<std::string_view, NumberFunction> functions{
      {"sym_size.int", [](const Values& all) -> Value { return self(all).size(at(all, 1).to<int64_t>()); }},
      {"sym_stride.int", [](const Values& all) -> Value { return self(all).stride(at(all, 1).to<int64_t>()); }},
      {"sym_numel", [](const Values& all) -> Value { return self(all).numel(); }},
      {"sym_storage_offset", [](const Values& all) -> Value { return self(all).storage_offset(); }},
      {"_operator.add", arithmetic<std::plus<Real>{}>},
      {"_operator.sub", arithmetic<std::minus<Real>{}>},
      {"_operator.mul", arithmetic<std::multiplies<Real>{}>},
      {"_operator.floordiv", arithmetic<floor_quotient>},
      {"_operator.mod", arithmetic<modulus>},
      {"_operator.pow", arithmetic<power>},
      {"torch.sym_max", arithmetic<larger>},
      {"torch.sym_min", arithmetic<smaller>},
      {"_operator.neg", [](const Values& all) { return like(all, -real(all, 0)); }},
      {"_operator.pos", [](const Values& all) { return like(all, real(all, 0)); }},
      {"_operator.truediv",
       [](const Values& all) -> Value {
         return static_cast<double>(real(all, 0)) / static_cast<double>(real(all, 1));
       }},
      {"_operator.eq", test<std::equal_to<Real>{}>},
      {"_operator.ne", test<std::not_equal_to<Real>{}>},
      {"_operator.lt", test<std::less<Real>{}>},
      {"_operator.le", test<std::less_equal<Real>{}>},
      {"_operator.gt", test<std::greater<Real>{}>},
      {"_operator.ge", test<std::greater_equal<Real>{}>},
      {"_operator.and_", test<std::logical_and<bool>{}>},
      {"_operator.or_", test<std::logical_or<bool>{}>},
      {"torch.sym_not", [](const Values& all) -> Value { return real(all, 0) == 0; }},
      {"torch.sym_ite", [](const Values& all) { return at(all, real(all, 0) != 0 ? 1 : 2); }},
      {"torch.sym_float", [](const Values& all) -> Value { return static_cast<double>(real(all, 0)); }},
      {"torch._sym_sqrt", [](const Values& all) -> Value { return std::sqrt(static_cast<double>(real(all, 0))); }},
      {"torch.sym_int", [](const Values& all) { return whole(std::trunc(real(all, 0))); }},
      {"math.trunc", [](const Values& all) { return whole(std::trunc(real(all, 0))); }},
      {"math.floor", [](const Values& all) { return whole(std::floor(real(all, 0))); }},
      {"math.ceil", [](const Values& all) { return whole(std::ceil(real(all, 0))); }},
      {"_assert_scalar", require},
      // These tell PyTorch's compilers what follows from the inputs, which are checked.
      {"_assert_tensor_metadata", nothing},
      {"sym_constrain_range", nothing},
      {"sym_constrain_range_for_size", nothing},
  };
  const auto found = functions.find(name);
  return found != functions.end() ? found->second : nullptr;
}

}  // namespace shunt::exported
