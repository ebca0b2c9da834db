// Every operator, on its record's samples. A new operator needs no new code here.
#include <algorithm>

#include <shunt/ops/check/samples.h>

#include "testing.h"

namespace shunt {
namespace {

template <class Check>
void for_each_sample(const Check& check) {
  for (const Operator* op : Operator::all()) {
    for (const std::string& sample : samples_of(*op)) {
      INFO(op->name() << " on (" << sample << ")");
      if (sample_suits(*op, sample)) check(*op, sample);
    }
  }
}

void check_same_layouts(Arguments found, Arguments expected) {
  const std::vector<Tensor> a = tensors_of(found);
  const std::vector<Tensor> b = tensors_of(expected);
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    CHECK(a[i].geometry().same_places(b[i].geometry()));
    CHECK(a[i].is_view() == b[i].is_view());
    for (std::size_t j = 0; j < i; ++j) CHECK(a[i].is_alias_of(a[j]) == b[i].is_alias_of(b[j]));
  }
}

// Such an operator's results may depend on strides, or need data for their sizes.
bool refuses(const std::string& message) { return message.find("strides") != std::string::npos; }
bool needs_data(const std::string& message) {
  return message.find("no kernel for Meta") != std::string::npos || message.find("no data") != std::string::npos;
}

// The operator as a function of its floating tensors.
struct Differentiable {
  Differentiable(const Operator& called, const std::string& sample)
      : op(called), arguments(sample_arguments(op, sample)) {
    for (Value& argument : arguments) {
      if (argument.kind() == Value::Kind::ScalarType && is_floating(argument.to<ScalarType>())) argument = kDouble;
    }
    for (const Tensor& tensor : tensors_of(arguments)) {
      if (tensor.is_floating_point()) inputs.push_back(tensor.to(kDouble).detach().requires_grad_());
      in_half = in_half || is_half(tensor.dtype());
    }
  }

  std::vector<Tensor> operator()(TensorList given) const {
    manual_seed(0);
    auto next = given.begin();
    std::vector<Tensor> results = tensors_of(op(changed(arguments, [&](const Tensor& tensor) {
      return tensor.is_floating_point() ? next++->clone() : tensor.clone();
    })));
    std::erase_if(results, [](const Tensor& result) { return !result.requires_grad(); });
    return results;
  }

  const Operator& op;
  Values arguments;
  std::vector<Tensor> inputs;
  bool in_half = false;
};

bool is_out_form(const Operator& op) {
  return op.traits().origin != nullptr && op.schema().arguments.back().type.written &&
         op.schema().arguments.back().keyword_only;
}

}  // namespace

TEST_CASE("Meta describes what the CPU gives", "[samples]") {
  for_each_sample([](const Operator& op, const std::string& sample) {
    Values described;
    const std::string error =
        error_of([&] { described = outcome(op, on_device(op, sample_arguments(op, sample), kMeta)); });
    if (needs_data(error)) return;
    REQUIRE(error == "no error");
    const Values computed = outcome(op, sample_arguments(op, sample));
    CHECK_CLOSE(described, computed);
    check_same_layouts(described, computed);
  });
}

TEST_CASE("strided arguments give what contiguous ones do", "[samples]") {
  for_each_sample([](const Operator& op, const std::string& sample) {
    if (op.schema().find_argument("storage_offset")) return;
    Values found;
    const std::string error = error_of([&] { found = outcome(op, changed(sample_arguments(op, sample), strided)); });
    if (op.schema().has_aliases() && (refuses(error) || error.find("stride must") != std::string::npos)) return;
    REQUIRE(error == "no error");
    CHECK_CLOSE(found, outcome(op, sample_arguments(op, sample)));
  });
}

TEST_CASE("in-place, out and copy forms give what their operator does", "[samples]") {
  for_each_sample([](const Operator& op, const std::string& sample) {
    const Operator* origin = op.traits().origin;
    if (origin == nullptr || op.name().find("_scatter") != std::string::npos) return;
    const Values arguments = sample_arguments(op, sample);
    manual_seed(0);
    const std::vector<Tensor> found = tensors_of(op(arguments));
    const Values expected = outcome(*origin, sample_arguments(*origin, sample));
    for (std::size_t i = 0; i < found.size(); ++i) CHECK_CLOSE(found[i], expected[i].to<Tensor>().to(found[i].dtype()));
    CHECK(std::ranges::any_of(tensors_of(arguments), [&](const Tensor& argument) {
            return argument.is_alias_of(found[0]);
          }) == op.schema().mutates());
  });
}

TEST_CASE("functionalized and lazy calls give eager's values and layouts", "[samples]") {
  for_each_sample([](const Operator& op, const std::string& sample) {
    const Values eager = outcome(op, sample_arguments(op, sample));
    const auto run = [&](const Values& arguments) { return outcome(op, arguments); };
    for (const Values& found : {functionalize(run)(sample_arguments(op, sample)),
                                functionalize(run, Remove::MutationsAndViews)(sample_arguments(op, sample)),
                                run(on_device(op, sample_arguments(op, sample), kLazy))}) {
      CHECK_CLOSE(found, eager);
      check_same_layouts(found, eager);
    }
  });
}

TEST_CASE("first and second derivatives agree with finite differences", "[samples]") {
  for_each_sample([](const Operator& op, const std::string& sample) {
    if (is_out_form(op)) return;
    const Differentiable function(op, sample);
    if (function.inputs.empty() || function.in_half || function(function.inputs).empty()) return;
    // An argument such as a loss's class weights may have no derivative; that is an error, and never a wrong number.
    for (const Tensor& input : function.inputs) {
      const std::vector<Tensor> results = function(function.inputs);
      const std::string error = error_of([&] { autograd::grad(results[0].sum(), input, {}, false, false, true); });
      if (error.find("there is no derivative") != std::string::npos) input.requires_grad_(false);
    }
    CHECK(error_of([&] { autograd::gradcheck(function, function.inputs); }) == "no error");
    CHECK(error_of([&] { autograd::gradgradcheck(function, function.inputs); }) == "no error");
  });
}

}  // namespace shunt
