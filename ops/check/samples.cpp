#include <algorithm>
#include <cmath>

#include <shunt/ops/_draw_uniform.h>
#include <shunt/ops/check/compare.h>
#include <shunt/ops/check/samples.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/core/random.h>
#include <shunt/ops/empty.h>
#include <shunt/ops/zeros.h>

namespace shunt {
namespace {

class SampleMaker {
 public:
  Values arguments(const Schema& schema, const std::string& sample) {
    const std::vector<Literal> literals = parse_sample(schema, sample);
    Values values;
    for (std::size_t i = 0; i < literals.size(); ++i) values.push_back(argument(literals[i], schema.arguments[i].type));
    return values;
  }

  Tensor tensor(IntArrayRef sizes, ScalarType dtype, const std::vector<Literal>& range = {}) {
    const double usual = is_floating(dtype) ? 2 : 4;
    if (!range.empty()) return tensor(sizes, dtype, range[0].number.to<double>(), range[1].number.to<double>());
    return tensor(sizes, dtype, dtype == kBool || dtype == kByte ? 0 : -usual, dtype == kBool ? 1 : usual);
  }

  Tensor tensor(IntArrayRef sizes, ScalarType dtype, double least, double most) {
    const Tensor uniform = _draw_uniform(sizes, kSeed, draws_++, kDouble, kCPU);
    if (is_floating(dtype)) return (uniform * (most - least) + least).to(dtype);
    return ((uniform * (most - least + 1)).to(kLong) + static_cast<int64_t>(least)).to(dtype);
  }

 private:
  static constexpr int64_t kSeed = 2718;

  Tensor tensor(const Literal& literal) {
    Dims sizes;
    for (const Literal& size : literal.items) sizes.push_back(size.number.to<int64_t>());
    return tensor(sizes, parse_scalar_type(literal.text).value_or(kFloat), literal.range);
  }

  Value argument(const Literal& literal, Type type) {
    if (!type.is_tensor() || literal.kind == Literal::Kind::None) return Value::from_literal(literal, type);
    if (!type.list) return tensor(literal);
    std::vector<Tensor> plain;
    std::vector<std::optional<Tensor>> optional;
    for (const Literal& item : literal.items) {
      optional.push_back(item.kind == Literal::Kind::None ? std::nullopt
                                                          : std::optional(plain.emplace_back(tensor(item))));
    }
    return type.optional_items ? Value(optional) : Value(plain);
  }

  int64_t draws_ = 0;
};

// Sizes that were equal stay so.
Values enlarged(const Operator& op, Values arguments, int64_t factor, bool everywhere) {
  const Tensor first = tensors_of(arguments).front();
  const int64_t batch = first.dim() > 0 ? first.size(0) : 0;
  SampleMaker maker;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& name = op.schema().arguments[i].name;
    if (!everywhere && (name == "weight" || name == "bias")) continue;
    arguments[i].replace_tensors([&](const TensorBase& base) {
      const Tensor& tensor = as_tensor(base);
      Dims repeats;
      for (const int64_t size : tensor.sizes())
        repeats.push_back((everywhere ? size > 1 : repeats.empty() && size == batch) ? factor : 1);
      const Tensor repeated = tensor.repeat(repeats);
      if (!tensor.is_floating_point() || tensor.numel() == 0 || tensor.is_meta()) return repeated;
      // Within the same range, but not in a pattern that a processor could learn.
      return maker.tensor(repeated.sizes(), tensor.dtype(), tensor.min().item<double>(), tensor.max().item<double>());
    });
  }
  return arguments;
}

// 0 if Meta cannot tell.
int64_t result_elements(const Operator& op, const Values& on_meta) try {
  int64_t elements = 0;
  for (const Tensor& result : tensors_of(op(on_meta))) elements += result.numel();
  return elements;
} catch (const Error&) {
  return 0;
}

const Operator& origin_of(const Operator& op) { return op.traits().origin != nullptr ? *op.traits().origin : op; }

}  // namespace

const std::vector<std::string>& samples_of(const Operator& op) { return origin_of(op).traits().samples; }

Values sample_arguments(const Operator& op, const std::string& sample) {
  const Operator& origin = origin_of(op);
  SampleMaker maker;
  Values arguments = maker.arguments(origin.schema(), sample);
  if (arguments.size() == op.schema().arguments.size()) return arguments;
  for (const Value& value : origin(arguments)) {
    const auto& result = value.to<Tensor>();
    if (op.schema().mutates()) {
      arguments.emplace_back(empty(0, result.options()));
    } else {
      arguments.emplace(arguments.begin() + 1, maker.tensor(result.sizes(), result.dtype()));
    }
  }
  return arguments;
}

bool sample_suits(const Operator& op, const std::string& sample) {
  const Operator& origin = origin_of(op);
  const bool in_place = &origin != &op && op.schema().arguments[0].type.written && !origin.schema().has_aliases();
  if (!in_place) return true;
  const Values arguments = sample_arguments(origin, sample);
  const auto& self = arguments[0].to<Tensor>();
  const Tensor result = origin(arguments)[0].to<Tensor>();
  return result.sizes() == self.sizes() && can_cast(result.dtype(), self.dtype());
}

std::optional<Values> enlarged_arguments(const Operator& op, const std::string& sample, int64_t elements) {
  const Values small = sample_arguments(op, sample);
  const std::vector<Tensor> tensors = tensors_of(small);
  if (tensors.empty()) return std::nullopt;
  const Tensor largest = std::ranges::max(tensors, {}, &Tensor::numel);
  if (largest.numel() < 2) return std::nullopt;
  // What has windows, and what cannot grow in all dimensions, gets a larger batch.
  for (const bool everywhere : {true, false}) {
    if (everywhere && (largest.dim() > 3 || op.schema().find_argument("stride"))) continue;
    const auto growing = everywhere ? std::ranges::count_if(largest.sizes(), [](int64_t size) { return size > 1; }) : 1;
    auto factor = std::llround(std::pow(1.0 * elements / largest.numel(), 1.0 / growing));
    while (factor > 1 &&
           result_elements(op, enlarged(op, on_device(op, small, kMeta), factor, everywhere)) > 8 * elements)
      factor /= 2;
    const Values large = enlarged(op, small, factor, everywhere);
    try {
      op(changed(large, [](const Tensor& tensor) { return tensor.clone(); }));
      return large;
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

Tensor strided(const Tensor& tensor) {
  Dims order;
  for (int64_t d = tensor.dim(); d-- > 0;) order.push_back(d);
  Geometry geometry = Geometry::dense(tensor.sizes(), order);
  for (int64_t& stride : geometry.strides) stride *= 2;
  geometry.offset = 1;
  return window_on(zeros(geometry.extent() + 1, tensor.options()), {geometry, tensor.dtype()}).copy_(tensor);
}

Values on_device(const Operator& op, Values arguments, Device device) {
  arguments = changed(std::move(arguments),
                      [&](const Tensor& tensor) { return tensor.to(device, tensor.dtype(), false, true); });
  if (const auto named = op.schema().find_argument("device")) arguments[*named] = device;
  return arguments;
}

Values outcome(const Operator& op, const Values& arguments) {
  manual_seed(0);
  Values all = op(arguments);
  for (const Tensor& tensor : tensors_of(arguments)) all.emplace_back(tensor);
  return all;
}

}  // namespace shunt
