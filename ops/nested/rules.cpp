#include <algorithm>

#include <shunt/ops/nested/dense.h>
#include <shunt/ops/nested/rules.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/records/origin.h>
#include <shunt/ops/shapes/dim_set.h>
#include <shunt/ops/shapes/reductions.h>

namespace shunt::nested {
namespace {

// A call along dimensions, which is to be made again on dense tensors.
class Along {
 public:
  Along(const Operator& op, Arguments arguments)
      : op_(op),
        arguments_(arguments.begin(), arguments.end()),
        self_(arguments[0].to<Tensor>()),
        components_(components_of(self_)) {
    position_ = op.schema().find_argument("dim");
    if (!position_) position_ = op.schema().find_argument("dims");
    const auto keepdim = op.schema().find_argument("keepdim");
    reduces_ = keepdim || !position_;
    keeps_ = keepdim && arguments[*keepdim].to<bool>();
    if (!position_ || arguments[*position_].is_none()) return;
    const Value& named = arguments[*position_];
    dims_ = named.kind() == Value::Kind::Int ? Dims{named.to<int64_t>()} : Dims(named.to<IntArrayRef>());
    static_cast<void>(DimSet(dims_, self_.dim()));
    for (int64_t& dim : dims_) dim = wrap_dim(dim, self_.dim());
  }

  void run(Results results) {
    if (reduces_ && dims_.empty()) return to_dense(in_order(self_), results);
    const int64_t leading = components_.leading();
    if (names(0)) return across_batch(results);
    if (std::ranges::any_of(dims_, [&](int64_t dim) { return dim <= leading; })) return by_component(results);
    rename([&](int64_t dim) { return dim - leading; });
    arguments_[0] = trailing_of(self_);
    op_.call_boxed(arguments_, results);
    for (Value& result : results) result = from_trailing(result.to<Tensor>(), self_);
  }

 private:
  bool names(int64_t dim) const { return std::ranges::count(dims_, dim) > 0; }

  // Two may become one.
  template <class Rename>
  void rename(const Rename& renamed) {
    Dims dims;
    for (const int64_t dim : dims_) {
      if (std::ranges::count(dims, renamed(dim)) == 0) dims.push_back(renamed(dim));
    }
    Value& argument = arguments_[*position_];
    argument = argument.kind() == Value::Kind::Int ? Value(dims[0]) : Value(IntArrayRef(dims));
  }

  void to_dense(const Tensor& input, Results results) {
    arguments_[0] = input;
    op_.call_boxed(arguments_, results);
    if (!keeps_) return;
    const Dims sizes = reduced_sizes(self_.sizes(), DimSet::reduced(IntArrayRef(dims_), self_.dim()), true);
    for (Value& result : results) result = _unsafe_view(result.to<Tensor>(), sizes);
  }

  void across_batch(Results results) {
    const std::optional<int64_t> ragged = components_.only_ragged();
    if (reduces_ && std::ssize(dims_) == self_.dim() && arguments_[*position_].kind() != Value::Kind::Int) {
      rename([](int64_t /*dim*/) { return int64_t{0}; });
      return to_dense(in_order(self_), results);
    }
    if (!reduces_ || !ragged || !names(*ragged + 1))
      fail("the batch of a nested tensor can only be reduced, together with its one ragged dimension or with all");
    rename([&](int64_t dim) { return dim == *ragged + 1 ? 0 : dim - (dim > *ragged ? 1 : 0); });
    to_dense(rows_of(self_), results);
  }

  void by_component(Results results) {
    const Batch batch(arguments_);
    const Dims pattern =
        reduces_ ? Dims(IntArrayRef(reduced_sizes(self_.sizes(), DimSet(dims_, self_.dim()), keeps_)).subspan(1))
                 : components_.pattern();
    rename([](int64_t dim) { return dim - 1; });
    const auto each = batch.run_each(op_, arguments_);
    for (std::size_t i = 0; i < results.size(); ++i) results[i] = pack_or_stack(each[i], pattern, true);
  }

  const Operator& op_;
  Values arguments_;
  const Tensor self_;
  const Components& components_;
  std::optional<std::size_t> position_;
  Dims dims_;
  bool reduces_;
  bool keeps_;
};

void lower(Call call, Arguments arguments, Results results) {
  const NestedRule rule = call.state<NestedRule>();
  (rule == NestedRule::Pointwise ? lower_pointwise : (rule == NestedRule::Along ? lower_along : lower_each))(
      call.op(), arguments, results);
}

}  // namespace

Implementation kernel_for(NestedRule rule) { return {lower, std::make_shared<const NestedRule>(rule)}; }

NestedRule rule_of(const Kernel& kernel) {
  return kernel.boxed == lower ? *static_cast<const NestedRule*>(kernel.state.get()) : NestedRule::None;
}

Batch::Batch(Arguments arguments) {
  const auto for_each = [&](const auto& visit) {
    for (const Value& argument : arguments) argument.for_each_tensor(visit);
  };
  for_each([&](const TensorBase& tensor) {
    if (!tensor.is_nested()) return;
    if (count >= 0 && tensor.size(0) != count)
      fail("one nested tensor has {} components, and another {}", count, tensor.size(0));
    count = tensor.size(0);
    for (rank = std::max(rank, tensor.dim()); std::ssize(pattern) < rank - 1;) pattern.insert(0, 1);
    for (int64_t d = 1; d < tensor.dim(); ++d) {
      if (tensor.sizes()[tensor.dim() - d] == kRagged) pattern[pattern.size() - d] = kRagged;
    }
  });
  for_each([&](const TensorBase& tensor) {
    if (tensor.dim() > rank || (tensor.dim() == rank && tensor.size(0) != count && tensor.size(0) != 1)) {
      fail(
          "beside a nested tensor of {} dimensions, a dense one must have fewer, or begin with its batch of {} or with "
          "1, but has sizes {}",
          rank, count, tensor.sizes());
    }
  });
}

std::vector<std::vector<Tensor>> Batch::run_each(const Operator& op, Arguments arguments) const {
  std::vector<std::vector<Tensor>> lists(op.schema().results.size());
  Values own(arguments.size());
  for (int64_t i = 0; i < count; ++i) {
    for (std::size_t k = 0; k < own.size(); ++k)
      own[k] = arguments[k].map_tensors([&](const TensorBase& tensor) { return share_of(as_tensor(tensor), i, rank); });
    try {
      for (std::size_t k = 0; const Value& result : op(own)) lists[k++].push_back(result.to<Tensor>());
    } catch (const Error& error) {
      throw Error(error.kind(), format("in component {}, {}", i, error.what()));
    }
  }
  return lists;
}

void lower_along(const Operator& op, Arguments arguments, Results results) { Along(op, arguments).run(results); }

void lower_each(const Operator& op, Arguments arguments, Results results) {
  const Dims& pattern = components_of(arguments[0].to<Tensor>()).pattern();
  const auto each = Batch(arguments).run_each(op, arguments);
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = pack(each[i], pattern);
}

void compute_then_assign(Call call, Arguments arguments, Results results) {
  const auto& self = arguments[0].to<Tensor>();
  if (!self.is_nested()) fail("the result is nested, and cannot be written to the dense {}", summary(self));
  const Tensor result = result_for_self(call, arguments);
  if (!can_cast(result.dtype(), self.dtype()))
    fail("the result is {}, which cannot be written to a tensor of {}", result.dtype(), self.dtype());
  assign(self, result);
  results[0] = self;
}

void view_then_copy(Call call, Arguments arguments, Results results) {
  results[0] = (*call.op().traits().origin)(arguments)[0].to<Tensor>().clone(MemoryFormat::Contiguous);
}

}  // namespace shunt::nested
