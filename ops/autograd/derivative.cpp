#include <algorithm>
#include <array>
#include <bit>

#include <shunt/ops/autograd/derivative.h>
#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/autograd/history.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt::autograd {
namespace {

constexpr bool has(std::uint32_t set, std::size_t index) { return (set >> index & 1U) != 0; }
constexpr std::uint32_t only(std::size_t index) { return 1U << index; }

Tensor without_data(const TensorBase& tensor) {
  if (!tensor.is_nested()) return make_tensor(tensor.device(), Ref<Storage>(), tensor.spec());
  return nested::nest(without_data(nested::buffer_of(tensor)), nested::shared(nested::components_of(tensor)));
}

class OperatorNode final : public Node {
 public:
  OperatorNode(const Operator& op, const Derivative& derivative) : op_(&op), derivative_(&derivative) {}

  // Adds an edge for each tensor argument. Tells whether any needs gradients, even a constant one.
  bool connect(Arguments arguments) {
    bool any = false;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      first_edge_[i] = static_cast<std::uint32_t>(edges().size());
      arguments[i].for_each_tensor([&](const TensorBase& tensor) {
        Edge edge = gradient_edge(tensor);
        any = any || edge;
        if (has(derivative_->constant, i)) edge = {};
        if (edge) needed_ |= only(i);
        add_edge(std::move(edge));
      });
    }
    first_edge_[arguments.size()] = static_cast<std::uint32_t>(edges().size());
    return any;
  }

  bool has_gradients() const { return needed_ != 0; }

  // Keeps what the formulas that will be needed read, and no more.
  void save_arguments(Arguments arguments, std::size_t result_count) {
    std::uint32_t whole = 0;
    std::uint32_t shapes = 0;
    for (const Formula& formula : derivative_->formulas) {
      if ((formula.differentiates & needed_) == 0) continue;
      whole |= formula.reads;
      shapes |= formula.reads_shapes;
      saved_results_ |= formula.reads_results;
    }
    saved_.resize(arguments.size() + result_count);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!has(whole | shapes, i)) continue;
      if (first_edge_[i] == first_edge_[i + 1]) {
        saved_[i] = arguments[i];
      } else if (has(whole, i)) {
        const bool about_to_change = op_->schema().arguments[i].type.written;
        saved_[i] = arguments[i].map_tensors(
            [&](const TensorBase& tensor) { return keep(about_to_change ? as_tensor(tensor).clone() : tensor, i); });
      } else {
        saved_[i] = arguments[i].map_tensors(without_data);
      }
    }
  }

  void adopt_results(Arguments arguments, Results results) {
    const Schema& schema = op_->schema();
    // A result whose gradient no formula reads is not differentiable. Without formulas, any may be.
    std::uint32_t differentiable = derivative_->formulas.empty() ? ~0U : 0;
    for (const Formula& formula : derivative_->formulas) differentiable |= formula.reads_gradients;
    std::uint32_t returned = 0;
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Parameter& declared = schema.results[i];
      if (declared.type.written) returned |= only(schema.aliased_argument(i).value_or(0));
      const std::size_t before = outputs().size();
      results[i].for_each_tensor([&](const TensorBase& result) {
        if (!has(differentiable, i) || !result.defined() || !result.is_floating_point()) return;
        if (declared.type.written) return record_write(result, *this);
        // A kernel may have returned a view of a temporary, or a tensor that somebody else holds.
        if (declared.alias.empty() && (result.is_view() || !result.impl()->unique() || result.is_nested())) {
          const_cast<TensorBase&>(result) = twin_of(result);
        }
        // A view taken beneath this layer only seemed to be taken while gradients were off.
        if (const auto source = schema.aliased_argument(i); source && result.is_view()) {
          arguments[*source].for_each_tensor([&](const TensorBase& argument) {
            if (argument.is_alias_of(result)) result.impl()->follows_base = argument.impl()->follows_base;
          });
        }
        add_output(result);
      });
      if (outputs().size() > before) tracked_results_ |= only(i);
      if (has(saved_results_, i)) {
        const std::size_t slot = arguments.size() + i;
        saved_[slot] = results[i].map_tensors([&](const TensorBase& result) { return keep(result, slot); });
      }
    }
    result_outputs_ = static_cast<std::uint32_t>(outputs().size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!schema.arguments[i].type.written || has(returned | derivative_->constant, i)) continue;
      arguments[i].for_each_tensor([&](const TensorBase& tensor) {
        if (tensor.is_floating_point()) record_write(tensor, *this);
      });
    }
  }

  void backward(std::span<Tensor> gradients, Backflow& inputs) override {
    try {
      differentiate(gradients, inputs);
    } catch (Error& error) {
      error.blame(op_->name() + " (backward)");
      throw;
    }
  }

  void release_saved() override {
    if (watched_.empty()) return;
    released_ = true;
    watched_.clear();
    saved_.clear();
  }

 private:
  struct Watched {
    const Storage* storage;
    std::uint32_t version;
    std::uint32_t slot;
  };

  // Saved tensors have no history, which would close a cycle; the node's own edges restore it when needed.
  Tensor keep(const TensorBase& tensor, std::size_t slot) {
    if (!tensor.defined()) return {};
    if (watched_.empty()) watched_.reserve(4);
    watched_.push_back({tensor.storage(), tensor.storage()->version(), static_cast<std::uint32_t>(slot)});
    return twin_of(tensor);
  }

  std::size_t argument_count() const { return op_->schema().arguments.size(); }
  std::uint32_t output_of(std::size_t result) const { return std::popcount(tracked_results_ & (only(result) - 1)); }

  void check_saved() const {
    if (released_) fail("what it saved was freed by an earlier backward; pass retain_graph to that one");
    for (const Watched& watched : watched_) {
      if (watched.storage->version() == watched.version) continue;
      fail("its {} was changed in place after it was saved; change a clone instead",
           watched.slot < argument_count() ? format("argument '{}'", op_->schema().arguments[watched.slot].name)
                                           : "result");
    }
  }

  Values saved_with_history() {
    Values restored;
    for (std::size_t slot = 0; slot < saved_.size(); ++slot) {
      std::size_t item = 0;
      restored.push_back(saved_[slot].map_tensors([&](const TensorBase& saved) {
        if (!saved.defined()) return Tensor();
        Tensor tensor = twin_of(saved);
        if (slot < argument_count()) {
          if (const Edge& edge = edges()[first_edge_[slot] + item++]) edge.node->attach(tensor, edge.output);
        } else if (has(tracked_results_, slot - argument_count())) {
          attach(tensor, output_of(slot - argument_count()));
        }
        return tensor;
      }));
    }
    return restored;
  }

  std::uint32_t wanted_arguments(const Backflow& inputs) const {
    std::uint32_t wanted = 0;
    for (std::size_t i = 0; i < argument_count(); ++i) {
      for (std::size_t edge = first_edge_[i]; edge < first_edge_[i + 1]; ++edge)
        wanted |= inputs.needs(edge) ? only(i) : 0;
    }
    return wanted;
  }

  // One for each result, with zeros for those that got none and that a formula needs.
  pool::Vector<Tensor> gradients_by_result(std::span<Tensor> gradients) const {
    pool::Vector<Tensor> by_result(op_->schema().results.size());
    std::uint32_t needed = 0;
    for (const Formula& formula : derivative_->formulas) needed |= formula.needs_gradients;
    for (std::size_t i = 0; i < by_result.size(); ++i) {
      if (!has(tracked_results_, i)) continue;
      const Output& output = outputs()[output_of(i)];
      Tensor& arrived = gradients[output_of(i)];
      by_result[i] = arrived.defined() || !has(needed, i) ? std::move(arrived) : output.zeros();
    }
    return by_result;
  }

  void differentiate(std::span<Tensor> gradients, Backflow& inputs) {
    const std::uint32_t wanted = wanted_arguments(inputs);
    std::uint32_t missing = wanted;
    if (std::ranges::none_of(gradients.subspan(result_outputs_), &Tensor::defined)) {
      for (const Formula& formula : derivative_->formulas) missing &= ~formula.differentiates;
    }
    if (missing != 0) {
      unsupported("there is no derivative for '{}'; give its record a `grad`, or register an Autograd kernel",
                  op_->schema().arguments[std::countr_zero(missing)].name);
    }
    check_saved();
    const Values restored = GradMode::is_enabled() ? saved_with_history() : Values();
    const Arguments saved = restored.empty() ? saved_ : restored;
    pool::Vector<Tensor> by_result = gradients_by_result(gradients);
    const FormulaInputs context{saved.first(argument_count()), saved.subspan(argument_count()), by_result, wanted};

    Values computed(argument_count());
    std::array<std::uint8_t, kMaxParameters> argument_of;
    std::size_t count = 0;
    for (const Formula& formula : derivative_->formulas) {
      if ((formula.differentiates & wanted) == 0) continue;
      formula.evaluate(context, std::span(computed).subspan(count));
      for (std::uint32_t rest = formula.differentiates; rest != 0; rest &= rest - 1)
        argument_of[count++] = std::countr_zero(rest);
    }
    // A gradient that only passes through is then the next node's alone, and can be added to in place.
    by_result.clear();
    for (std::size_t i = 0; i < count; ++i) {
      std::size_t edge = first_edge_[argument_of[i]];
      computed[i].for_each_tensor([&](const TensorBase& gradient) {
        if (edge < first_edge_[argument_of[i] + 1])
          inputs.add(edge++, Tensor(std::move(const_cast<TensorBase&>(gradient))));
      });
    }
  }

  const Operator* op_;
  const Derivative* derivative_;  // Part of a kernel, and so never freed.
  Values saved_;                  // The arguments, then the results.
  pool::Vector<Watched> watched_;
  std::uint32_t needed_ = 0;
  std::uint32_t saved_results_ = 0;
  std::uint32_t tracked_results_ = 0;
  std::uint32_t result_outputs_ = 0;  // Any later outputs are written arguments that are not returned.
  bool released_ = false;
  std::array<std::uint32_t, kMaxParameters + 1> first_edge_;  // Of each argument.
};

void record(Call call, Arguments arguments, Results results) {
  const Schema& schema = call.op().schema();
  const Ref<OperatorNode> node = make_ref<OperatorNode>(call.op(), call.state<Derivative>());
  const bool any = node->connect(arguments);
  bool writes = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!schema.arguments[i].type.written) continue;
    writes = true;
    arguments[i].for_each_tensor([&](const TensorBase& tensor) { check_writable(tensor, any); });
  }
  // A write is recorded even if no gradient passes through it, since it ends the history that was there.
  const bool recorded = writes ? any : node->has_gradients();
  {
    const ExcludeGuard beneath(Layer::Autograd);
    if (recorded) node->save_arguments(arguments, results.size());
    call.redispatch(arguments, results);
  }
  if (recorded) node->adopt_results(arguments, results);
}

}  // namespace

Implementation recording_kernel(Derivative derivative) {
  return {record, std::make_shared<const Derivative>(std::move(derivative))};
}

void refuse_gradients(Call /*call*/, Arguments /*arguments*/, Results /*results*/) {
  fail("an `out` form cannot record gradients, and an argument needs them; use the plain form or a NoGradGuard");
}

Registration register_autograd() { return register_fallback(Layer::Autograd, recording_kernel({})); }

}  // namespace shunt::autograd
