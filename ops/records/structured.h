// Operators with a shape rule. The rule checks the arguments and describes the results, and a backend's kernel
// only fills them. The adapters here put such a kernel in the table as the operator and its in-place and `out` forms.
#pragma once

#include <any>
#include <array>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include <shunt/dispatcher/registration.h>
#include <shunt/dispatcher/typed_operator.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/records/destination.h>
#include <shunt/ops/records/fill.h>
#include <shunt/ops/records/record.h>
#include <shunt/ops/views/inplace_or_view.h>

namespace shunt {

struct StructuredForms;

// One signature's kernels. Those for the in-place form are null where the first parameter is no tensor.
struct Adapters {
  using Make = Implementation (*)(std::shared_ptr<const void> state);
  Make op;
  Make inplace;
  Make out;
  Make inplace_bookkeeping;
  void (*fill)(const StructuredForms& forms, Arguments arguments_and_results);
};

// The state of those kernels.
struct StructuredForms {
  const Operator* op = nullptr;
  const Operator* inplace = nullptr;
  const Operator* out = nullptr;
  const Adapters* adapters = nullptr;
  Overwrites overwrites = Overwrites::Nothing;
  std::string_view element;
  bool transfers = false;
  ErasedFunction rule = nullptr;
  ErasedFunction fill = nullptr;  // Null on Meta.
  Backend backend = Backend::Meta;
  // Either may be in the place of `fill`.
  PointwiseFill pointwise_fill;
  BoxedFill boxed_fill;
};

Registration define_structured(const Record& record, ErasedFunction rule, const Adapters& adapters);

// Refuses what cannot be, such as data from a tensor that has none.
Device checked_result_device(const StructuredForms& forms, Arguments arguments);

template <class Function, class Indices = void>
class Structured;

template <class Result, class... Parameters>
class Structured<Result(Parameters...)>
    : public Structured<Result(Parameters...), std::make_index_sequence<detail::kResultTypes<Result>.size()>> {};

template <class Result, class... Parameters, std::size_t... kIndex>
class Structured<Result(Parameters...), std::index_sequence<kIndex...>> {
  static constexpr std::size_t kCount = sizeof...(kIndex);
  template <std::size_t, class T>
  using Each = T;
  using Targets = std::conditional_t<kCount == 1, Tensor&, std::tuple<Each<kIndex, Tensor&>...>>;

 public:
  using Specs = std::conditional_t<kCount == 1, TensorSpec, std::array<TensorSpec, kCount>>;
  using Rule = Specs (*)(Parameters...);
  using Fill = void (*)(Parameters..., Each<kIndex, const Tensor&>...);

  // Defines the record's operators, with their Meta kernels.
  static Registration define(const Record& record, Rule rule) {
    return define_structured(record, reinterpret_cast<ErasedFunction>(rule), kAdapters);
  }

 private:
  static Specs describe(const StructuredForms& forms, Parameters... parameters) {
    return reinterpret_cast<Rule>(forms.rule)(parameters...);
  }

  static void fill(const StructuredForms& forms, Parameters... parameters, Each<kIndex, const Tensor&>... results) {
    if (((results.numel() == 0) && ...)) return;
    if (forms.fill != nullptr) return reinterpret_cast<Fill>(forms.fill)(parameters..., results...);
    if constexpr (kCount == 1 && (kIsOperand<Parameters> && ...)) {
      if (forms.pointwise_fill) fill_pointwise(forms, parameters..., results...);
    }
    if (forms.boxed_fill) box_and_fill(forms, parameters..., results...);
  }

  [[gnu::noinline, gnu::cold]] static void box_and_fill(const StructuredForms& forms, Parameters... parameters,
                                                        Each<kIndex, const Tensor&>... results) {
    forms.boxed_fill(std::array{Value::borrow(parameters)..., Value::borrow(results)...});
  }

  template <class T>
  static constexpr bool kIsOperand = std::is_same_v<T, const Tensor&> || std::is_same_v<T, Passed<Scalar>>;

  [[gnu::noinline]] static void fill_pointwise(const StructuredForms& forms, Parameters... operands,
                                               const Tensor& result) {
    forms.pointwise_fill({operands...}, result);
  }

  // The CPU is the lowest backend, so its kernels never meet another device.
  template <class... All>
  static Device device_for(const StructuredForms& forms, const All&... arguments) {
    if (forms.backend == Backend::CPU) return kCPU;
    return checked_result_device(forms, std::array<Value, sizeof...(All)>{Value::borrow(arguments)...});
  }

  [[gnu::flatten]] static Result run(Call call, Parameters... parameters) {
    const auto& forms = call.state<StructuredForms>();
    const Device device = device_for(forms, parameters...);
    if constexpr (kCount == 1) {
      Tensor result = make_tensor(device, [&] { return describe(forms, parameters...); });
      fill(forms, parameters..., result);
      return result;
    } else {
      const Specs specs = describe(forms, parameters...);
      Result results{allocate(specs[kIndex], device)...};
      fill(forms, parameters..., std::get<kIndex>(results)...);
      return results;
    }
  }

  template <class Input>
  static bool spares(const Tensor& target, const Input& input, bool is_self, Overwrites overwrites) {
    bool spared = true;
    if constexpr (std::is_same_v<Input, Tensor>) {
      if (input.is_same(target) && overwrites >= Overwrites::Any) return true;
      spared = input.storage() != target.storage() || may_write_while_reading(target, input, is_self, overwrites);
    } else if constexpr (std::is_same_v<Input, std::optional<Tensor>>) {
      spared = !input || spares(target, *input, false, overwrites);
    } else if constexpr (std::is_same_v<Input, TensorList> || std::is_same_v<Input, OptionalTensorList>) {
      for (const auto& item : input) spared &= spares(target, item, false, overwrites);
    }
    return spared;
  }

  // Checks a target, and tells whether the kernel can write straight to it.
  static bool accepts(const StructuredForms& forms, const TensorSpec& spec, const Tensor& target,
                      Parameters... parameters) {
    check_destination(spec, target, forms.overwrites);
    bool direct = spec.dtype == target.dtype();
    std::size_t position = 0;
    ((direct &= spares(target, parameters, position++ == 0, forms.overwrites)), ...);
    return direct && (forms.overwrites != Overwrites::Nothing || spec.geometry.strides == target.geometry().strides);
  }

  static void write(const StructuredForms& forms, const Specs& described, Parameters... parameters,
                    Each<kIndex, Tensor&>... targets) {
    const TensorSpec* specs = nullptr;
    if constexpr (kCount == 1) {
      specs = &described;
    } else {
      specs = described.data();
    }
    const Device device = device_for(forms, targets..., parameters...);
    if ((accepts(forms, specs[kIndex], targets, parameters...) & ...)) return fill(forms, parameters..., targets...);
    if (forms.fill != nullptr || forms.pointwise_fill || forms.boxed_fill)
      write_aside(forms, specs, device, parameters..., targets...);
  }

  [[gnu::noinline]] static void write_aside(const StructuredForms& forms, const TensorSpec* specs, Device device,
                                            Parameters... parameters, Each<kIndex, Tensor&>... targets) {
    const std::array<Tensor, kCount> aside{allocate(specs[kIndex], device)...};
    fill(forms, parameters..., aside[kIndex]...);
    (targets.copy_(aside[kIndex]), ...);
  }

  static Targets run_out(Call call, Parameters... parameters, Each<kIndex, Tensor&>... outs) {
    const auto& forms = call.state<StructuredForms>();
    const Specs specs = describe(forms, parameters...);
    const std::array<Value, sizeof...(Parameters)> inputs{Value::borrow(parameters)...};
    if constexpr (kCount == 1) {
      resize_if_empty(outs..., specs.geometry, inputs);
    } else {
      check_apart({outs...});
      (resize_if_empty(outs, specs[kIndex].geometry, inputs), ...);
    }
    write(forms, specs, parameters..., outs...);
    return {outs...};
  }

  template <class... Rest>
  [[gnu::flatten]] static Tensor& run_inplace(Call call, Tensor& self, Rest... rest) {
    const auto& forms = call.state<StructuredForms>();
    write(forms, describe(forms, self, rest...), self, rest..., self);
    return self;
  }

  static void fill_boxed(const StructuredForms& forms, Arguments all) {
    apply_unboxed<Parameters..., Each<kIndex, const Tensor&>...>([&](const auto&... each) { fill(forms, each...); },
                                                                 all);
  }

  template <auto kKernel>
  static Implementation make(std::shared_ptr<const void> state) {
    return {kKernel, std::move(state)};
  }

  template <class First, class... Rest>
  static constexpr Adapters adapters() {
    if constexpr (kCount == 1 && std::is_same_v<First, const Tensor&>) {
      return {make<&run>, make<&run_inplace<Rest...>>, make<&run_out>, make<&count_write<Rest...>>, fill_boxed};
    } else {
      return {make<&run>, nullptr, make<&run_out>, nullptr, fill_boxed};
    }
  }

  static constexpr Adapters kAdapters = adapters<Parameters...>();
};

}  // namespace shunt
