#include <algorithm>
#include <map>
#include <mutex>

#include <shunt/backends/cuda/pointwise/chain.h>
#include <shunt/dispatcher/tensor/overlap.h>

namespace shunt::cuda {
namespace {

// Every input and result is in registers at once, and its strides are among the kernel's parameters.
constexpr std::size_t kMostOperands = 40;
constexpr int64_t kMostFusedRank = 6;

bool is_same(const Elements& elements, const TensorImpl& tensor) {
  return elements.storage == tensor.storage && elements.spec.dtype == tensor.spec.dtype &&
         elements.spec.geometry.same_places(tensor.spec.geometry);
}

// The same places without the negative strides of a flip.
Geometry forwards(Geometry geometry) {
  for (int64_t d = 0; d < geometry.dim(); ++d) {
    geometry.offset += std::min<int64_t>(geometry.strides[d], 0) * (geometry.sizes[d] - 1);
    geometry.strides[d] = std::abs(geometry.strides[d]);
  }
  return geometry;
}

bool overlaps(const Elements& elements, const TensorImpl& tensor) {
  return elements.storage == tensor.storage &&
         overlap(forwards(elements.spec.geometry), element_size(elements.spec.dtype), forwards(tensor.spec.geometry),
                 element_size(tensor.spec.dtype));
}

// Then one thread could touch what another does.
bool is_tangled(const Elements& elements, const TensorImpl& tensor) {
  return !is_same(elements, tensor) && overlaps(elements, tensor);
}

}  // namespace

const Formula& Formula::of(std::string parameters, std::string_view expression) {
  static std::mutex mutex;
  static auto* const known = new std::map<std::string, Formula>;
  const auto mentions = [&](std::string_view word) { return expression.find(word) != std::string_view::npos; };
  const bool divides = mentions("_divide") || mentions("fmod") || mentions("remainder");
  const std::string key = format("{}: {}", parameters, expression);
  const std::scoped_lock lock(mutex);
  const auto number = static_cast<std::uint16_t>(known->size());
  return known->try_emplace(key, Formula{std::move(parameters), std::string(expression), divides, number})
      .first->second;
}

const Formula& Formula::copy() {
  static const Formula& formula = of("", "");
  return formula;
}

bool Chain::can_add(Operands operands, const Tensor& result) const {
  if (steps.empty()) return true;
  const Geometry& first = steps[0].result.spec.geometry;
  if (result.geometry().sizes != first.sizes || result.dim() > kMostFusedRank || overlaps_itself(first) ||
      overlaps_itself(result.geometry()) || inputs.size() + steps.size() + operands.size() >= kMostOperands) {
    return false;
  }
  const auto tangles_with_results = [&](const TensorImpl* tensor) {
    return tensor != nullptr &&
           std::ranges::any_of(steps, [&](const Step& step) { return is_tangled(step.result, *tensor); });
  };
  return std::ranges::none_of(operands, tangles_with_results, &Operand::tensor) &&
         !tangles_with_results(result.impl()) &&
         std::ranges::none_of(inputs, [&](const Input& input) { return is_tangled(input.elements, *result.impl()); });
}

Chain::Source Chain::source_of(const Operand& operand) {
  const TensorImpl* tensor = operand.tensor();
  if (tensor == nullptr) {
    inputs.push_back({{}, *operand.number()});
  } else if (tensor->device.is_cpu()) {
    const std::byte* element = tensor->storage->data() + (tensor->spec.geometry.offset * element_size(operand.dtype()));
    inputs.push_back({{}, Scalar::load(element, operand.dtype())});
  } else {
    for (std::size_t i = steps.size(); i-- > 0;) {
      if (is_same(steps[i].result, *tensor)) return {true, static_cast<std::uint8_t>(i)};
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (is_same(inputs[i].elements, *tensor)) return {false, static_cast<std::uint8_t>(i)};
    }
    inputs.push_back({{tensor->storage, tensor->spec}});
  }
  return {false, static_cast<std::uint8_t>(inputs.size() - 1)};
}

void Chain::add(const Formula& formula, Operands operands, const Tensor& result) {
  Few<Source> sources;
  for (const Operand& operand : operands) sources.push_back(source_of(operand));
  steps.push_back({&formula, std::move(sources), result_type(operands), {result.impl()->storage, result.spec()}});
}

void Chain::drop_unseen_results() {
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    Elements& result = step->result;
    const auto shares = [&](const Elements& other) { return other.storage == result.storage; };
    const auto holders =
        std::ranges::count_if(steps, shares, &Step::result) + std::ranges::count_if(inputs, shares, &Input::elements);
    const bool overwritten = std::any_of(step + 1, steps.end(), [&](const Step& later) {
      return shares(later.result) && later.result.spec.dtype == result.spec.dtype &&
             later.result.spec.geometry.same_places(result.spec.geometry);
    });
    if (overwritten || result.storage->owners() == holders) result.storage = {};
  }
}

}  // namespace shunt::cuda
