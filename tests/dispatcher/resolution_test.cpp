#include <algorithm>

#include <shunt/dispatcher/registration.h>
#include <shunt/dispatcher/resolution.h>

#include "property.h"

namespace shunt {
namespace {

using Keys = std::vector<std::string>;

const std::string kImplicit = "CompositeImplicitAutograd";
const std::string kImplicitNested = "CompositeImplicitAutogradNestedTensor";
const std::string kExplicit = "CompositeExplicitAutograd";
const std::string kNonFunctional = "CompositeExplicitAutogradNonFunctional";

constexpr Cell kOnCpu{Layer::Backend, Backend::CPU};
constexpr Cell kOnLazy{Layer::Backend, kLazy.backend()};
constexpr Cell kOnNested{Layer::NestedTensor, Backend::CPU, true};
constexpr Cell kAutograd{Layer::Autograd, Backend::CPU};
constexpr Cell kAutogradNested{Layer::Autograd, Backend::CPU, true};
constexpr Cell kFunctionalize{Layer::Functionalize, Backend::CPU};

std::string served(Cell cell, const Keys& keys) {
  Registration registration = define_operator("test::scratch(Tensor self) -> Tensor");
  for (const std::string& key : keys)
    registration += register_kernel("test::scratch", key.c_str(), [](const Tensor& self) { return self; });
  const Kernel* kernel = serving_kernel(Operator::find("test::scratch"), cell);
  if (kernel == nullptr) return "nothing";
  return kernel->is_fallback ? "fallback" : to_string(kernel->key);
}

}  // namespace

TEST_CASE("a backend takes its own kernel, then the explicit composites, then the implicit one", "[dispatcher]") {
  CHECK(served(kOnCpu, {kImplicit, kExplicit, kNonFunctional, "CPU"}) == "CPU");
  CHECK(served(kOnCpu, {kImplicit, kExplicit, kNonFunctional}) == kNonFunctional);
  CHECK(served(kOnCpu, {kImplicit, kExplicit}) == kExplicit);
  CHECK(served(kOnCpu, {kImplicit, "Meta"}) == kImplicit);
  CHECK(served(kOnCpu, {"Autograd", kImplicitNested}) == "nothing");
}

TEST_CASE("a functional backend never gets a kernel that needs strides", "[dispatcher]") {
  CHECK(served(kOnLazy, {kNonFunctional}) == "fallback");
  CHECK(served(kOnLazy, {kNonFunctional, kImplicit}) == kImplicit);
}

TEST_CASE("nested tensors take only implicit composites", "[dispatcher]") {
  CHECK(served(kOnNested, {kImplicit, kImplicitNested}) == kImplicitNested);
  CHECK(served(kOnNested, {kExplicit, "CPU"}) == "nothing");
  CHECK(served(kAutogradNested, {"Autograd", kImplicitNested, "NestedTensorCPU"}) == kImplicitNested);
  CHECK(served(kAutogradNested, {"Autograd", "AutogradNestedTensor", kImplicitNested}) == "AutogradNestedTensor");
}

TEST_CASE("a composite with a backend kernel keeps its gradient", "[dispatcher]") {
  CHECK(served(kAutograd, {kImplicit, "Autograd"}) == kImplicit);
  CHECK(served(kAutograd, {kImplicit, "Autograd", "CPU"}) == "Autograd");
  CHECK(served(kAutograd, {kImplicit, "CPU"}) == kImplicit);

  Registration registration = define_operator("test::twice(Tensor self) -> Tensor", kImplicit.c_str(),
                                              [](const Tensor& self) { return self * 2; });
  registration += register_kernel("test::twice", "CPU", [](const Tensor& self) { return full_like(self, -1); });
  const Operator& twice = Operator::find("test::twice");
  CHECK(twice({ones({1})})[0].to<Tensor>().item<double>() == -1);
  const Tensor x = ones({1}).requires_grad_();
  twice({x})[0].to<Tensor>().backward();
  CHECK(x.grad().item<double>() == 2);
}

TEST_CASE("an implicit composite falls apart before functionalization", "[dispatcher]") {
  CHECK(served(kFunctionalize, {kImplicit}) == "nothing");
  CHECK(served(kFunctionalize, {kImplicit, "CPU"}) == "fallback");
}

TEST_CASE("the order of registration does not matter", "[dispatcher]") {
  check_property(200, [] {
    Keys keys;
    for (const std::string& key : Keys{"CPU", "Lazy", "NestedTensorCPU", "AutogradCPU", "AutogradNestedTensor",
                                       "Autograd", kImplicit, kImplicitNested, kExplicit, kNonFunctional}) {
      if (draw_bool()) keys.insert(keys.begin() + draw(0, std::ssize(keys)), key);
    }
    Keys sorted = keys;
    std::ranges::sort(sorted);
    const Cell cell = draw_from({kOnCpu, kOnLazy, kOnNested, kAutograd, kAutogradNested, kFunctionalize});
    require(served(cell, keys) == served(cell, sorted), join(keys));
  });
}

}  // namespace shunt
