// Reductions, softmax and attention on nested tensors: the dense loops, run on each component where it lies.
#include <algorithm>

#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/softmax.h>
#include <shunt/backends/cpu/threads.h>
#include <shunt/ops/core/lane_types.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/nested/dense.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/attention.h>
#include <shunt/ops/shapes/reductions.h>

#include "operators_cpu.h"

namespace shunt::cpu {
namespace {

using nested::Components;
using nested::components_of;

// Adjacent dimensions of a component, of which one is or precedes a ragged one. After the last ragged one, a single
// dense call does as well.
struct Stretch {
  static std::optional<Stretch> of(const Tensor& self, OptionalIntArrayRef dims) {
    const DimSet named = DimSet::reduced(dims, self.dim());
    if (named.has(0) || self.dtype() != lane_type(self.dtype())) return std::nullopt;
    Stretch stretch{0, 0};
    while (!named.has(stretch.first + 1)) ++stretch.first;
    stretch.end = stretch.first + std::ssize(*dims);
    for (int64_t d = stretch.first; d < stretch.end; ++d) {
      if (!named.has(d + 1)) return std::nullopt;
    }
    return stretch.first < components_of(self).leading() ? std::optional(stretch) : std::nullopt;
  }

  Middle in(const Components& components, int64_t i) const {
    std::array<int64_t, 3> sizes{1, 1, 1};
    for (int64_t d = 0; d < components.dim(); ++d) sizes[d < first ? 0 : (d < end ? 1 : 2)] *= components.size(i, d);
    return {sizes[0], sizes[1], sizes[2]};
  }

  int64_t first;
  int64_t end;
};

// Calls `visit(middle, byte offset in the elements, byte offset in a reduction's results)` for each component that has
// elements.
template <class Visit>
void for_each_middle(const Tensor& self, Stretch stretch, int64_t cost, const Visit& visit) {
  struct Task {
    Middle middle;
    int64_t from;
    int64_t to;
  };
  const Components& components = components_of(self);
  pool::Vector<Task> tasks;
  tasks.reserve(components.count());
  for (int64_t i = 0, from = 0, to = 0; i < components.count(); ++i) {
    const Middle middle = stretch.in(components, i);
    if (middle.outer * middle.length * middle.inner > 0)
      tasks.push_back({middle, from * self.element_size(), to * self.element_size()});
    from += middle.outer * middle.length * middle.inner;
    to += middle.outer * middle.inner;
  }
  parallel_for(std::ssize(tasks), (cost * self.numel() / std::max<int64_t>(components.count(), 1)) + 16,
               [&](int64_t begin, int64_t end) {
                 for (const Task& task : std::span(tasks).subspan(begin, end - begin))
                   visit(task.middle, task.from, task.to);
               });
}

Tensor allocate_nested(Components::Shared components, ScalarType dtype) {
  const int64_t count = components->total(components->dim());
  return nested::nest(allocate({Geometry::contiguous(count), dtype}, kCPU), std::move(components));
}

Tensor reduce_each(Combine combine, const Tensor& self, IntArrayRef dims, Stretch stretch, bool keepdim) {
  const Components& components = components_of(self);
  const DimSet reduced(dims, self.dim());
  bool some_are_empty = false;
  for (int64_t i = 0; i < components.count(); ++i) {
    some_are_empty |= stretch.in(components, i).length == 0;
    if (some_are_empty && combine != Combine::Sum)
      fail("there are no elements to choose from in component {}, of sizes {}", i, components[i].sizes);
  }
  const Dims sizes = reduced_sizes(self.sizes(), reduced, keepdim);
  Tensor result;
  if (std::ranges::count(sizes, nested::kRagged) == 0) {
    result = allocate({Geometry::contiguous(sizes), self.dtype()}, kCPU);
  } else {
    std::vector<Geometry> each;
    for (int64_t i = 0; i < components.count(); ++i) {
      Dims own = components[i].sizes;
      own.insert(0, 1);
      each.push_back(Geometry::contiguous(IntArrayRef(reduced_sizes(own, reduced, keepdim)).subspan(1)));
    }
    result = allocate_nested(Components::packed(std::move(each), Dims(IntArrayRef(sizes).subspan(1))), self.dtype());
  }
  const Tensor input = nested::in_order(self);
  std::byte* const totals = result.storage()->data();
  const ReduceMiddle loop = reduce_loop(combine, self.dtype());
  if (some_are_empty) std::fill_n(totals, result.storage()->nbytes(), std::byte{0});
  for_each_middle(self, stretch, 1,
                  [&](Middle middle, int64_t from, int64_t to) { loop(input.raw_data() + from, middle, totals + to); });
  return result;
}

constexpr int64_t kSoftmaxCost = 8;

Tensor softmax_each(const Tensor& self, int64_t dim, bool half_to_float, bool logarithm) {
  const auto stretch = Stretch::of(self, dim);
  if (!stretch || half_to_float || !self.is_floating_point())
    return (logarithm ? composite::log_softmax_nested : composite::softmax_nested)(self, dim, half_to_float);
  const Tensor input = nested::in_order(self);
  Tensor result = allocate_nested(components_of(self).contiguous(), self.dtype());
  const auto loop = softmax_loops(self.dtype(), logarithm).forward;
  for_each_middle(self, *stretch, kSoftmaxCost, [&](Middle middle, int64_t at, int64_t /*to*/) {
    loop(input.raw_data() + at, middle, result.storage()->data() + at);
  });
  return result;
}

Tensor softmax_backward_each(const Tensor& grad_output, const Tensor& output, int64_t dim, ScalarType input_dtype,
                             bool logarithm) {
  const bool alike = grad_output.is_nested() && output.is_nested() &&
                     components_of(grad_output).has_sizes_of(components_of(output)) && output.is_floating_point() &&
                     grad_output.dtype() == output.dtype() && input_dtype == output.dtype();
  if (!alike || wrap_dim(dim, output.dim()) == 0 || is_half(output.dtype()))
    return (logarithm ? composite::log_softmax_backward_nested : composite::softmax_backward_nested)(
        grad_output, output, dim, input_dtype);
  const Tensor grad = nested::in_order(grad_output);
  const Tensor saved = nested::in_order(output);
  Tensor result = allocate_nested(components_of(output).contiguous(), input_dtype);
  const auto loop = softmax_loops(input_dtype, logarithm).backward;
  const int64_t own = wrap_dim(dim, output.dim()) - 1;
  for_each_middle(output, {own, own + 1}, kSoftmaxCost, [&](Middle middle, int64_t at, int64_t /*to*/) {
    loop(grad.raw_data() + at, saved.raw_data() + at, middle, result.storage()->data() + at);
  });
  return result;
}

// A component as a batch of one. Threads may take these at once.
Tensor one_of(const Tensor& self, int64_t i) {
  const Tensor& buffer = nested::buffer_of(self);
  Geometry geometry = components_of(self)[i];
  geometry.sizes.insert(0, 1);
  geometry.strides.insert(0, 0);
  geometry.offset += buffer.storage_offset();
  return window_on(buffer, {geometry, self.dtype()});
}

// Heads with that many features, which lie [length, heads, features], so that joining the heads is a view.
Tensor allocate_heads(const Tensor& like, int64_t features) {
  return allocate_nested(components_of(like).repacked([&](const Geometry& one) {
    return Geometry::dense({one.sizes[0], one.sizes[1], features}, {1, 0, 2});
  }),
                         like.dtype());
}

void check_heads(TensorList tensors, const std::optional<Tensor>& bias) {
  const bool fit = std::ranges::all_of(tensors, [&](const Tensor& tensor) {
    return tensor.is_nested() && tensor.dim() == 4 && tensor.size(0) == tensors[0].size(0) &&
           tensor.sizes()[3] != nested::kRagged;
  });
  if (!fit || given(bias))
    unsupported("expected nested tensors [batch, heads, length, features] of one batch, and no bias");
}

// Calls `visit(i)` for each component.
template <class Visit>
void for_each_sequence(const Tensor& query, const Tensor& key, const Visit& visit) {
  const int64_t count = std::max<int64_t>(query.size(0), 1);
  parallel_for(query.size(0),
               (query.numel() / count * (key.numel() / count) / std::max<int64_t>(4 * query.size(3), 1)) + 1024,
               [&](int64_t begin, int64_t end) {
                 for (int64_t i = begin; i < end; ++i) visit(i);
               });
}

}  // namespace

Tensor sum_nested(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, std::optional<ScalarType> dtype) {
  const auto stretch = Stretch::of(self, dim);
  if (!stretch || dtype.value_or(self.is_floating_point() ? self.dtype() : kLong) != self.dtype())
    return composite::sum_nested(self, dim, keepdim, dtype);
  return reduce_each(Combine::Sum, self, *dim, *stretch, keepdim);
}

Tensor amax_nested(const Tensor& self, IntArrayRef dim, bool keepdim) {
  const auto stretch = Stretch::of(self, dim);
  return stretch ? reduce_each(Combine::Greatest, self, dim, *stretch, keepdim)
                 : composite::amax_nested(self, dim, keepdim);
}

Tensor amin_nested(const Tensor& self, IntArrayRef dim, bool keepdim) {
  const auto stretch = Stretch::of(self, dim);
  return stretch ? reduce_each(Combine::Least, self, dim, *stretch, keepdim)
                 : composite::amin_nested(self, dim, keepdim);
}

Tensor softmax_nested(const Tensor& self, int64_t dim, bool half_to_float) {
  return softmax_each(self, dim, half_to_float, false);
}

Tensor log_softmax_nested(const Tensor& self, int64_t dim, bool half_to_float) {
  return softmax_each(self, dim, half_to_float, true);
}

Tensor softmax_backward_nested(const Tensor& grad_output, const Tensor& output, int64_t dim, ScalarType input_dtype) {
  return softmax_backward_each(grad_output, output, dim, input_dtype, false);
}

Tensor log_softmax_backward_nested(const Tensor& grad_output, const Tensor& output, int64_t dim,
                                   ScalarType input_dtype) {
  return softmax_backward_each(grad_output, output, dim, input_dtype, true);
}

std::tuple<Tensor, Tensor> attention_nested(const Tensor& query, const Tensor& key, const Tensor& value,
                                            const std::optional<Tensor>& bias, bool is_causal, double scale) {
  check_heads({query, key, value}, bias);
  const Tensor output = allocate_heads(query, value.size(3));
  const Tensor logsumexp = allocate_nested(components_of(query).repacked([](const Geometry& one) {
    return Geometry::contiguous({one.sizes[0], one.sizes[1]});
  }),
                                           statistics_type(query.dtype()));
  for_each_sequence(query, key, [&](int64_t i) {
    const std::array own{one_of(query, i), one_of(key, i), one_of(value, i), one_of(output, i), one_of(logsumexp, i)};
    attention_shape(own[0], own[1], own[2], std::nullopt);
    if (own[4].numel() > 0) attention(own[0], own[1], own[2], std::nullopt, is_causal, scale, own[3], own[4]);
  });
  return {output, logsumexp};
}

std::tuple<Tensor, Tensor, Tensor> attention_backward_nested(const Tensor& grad_output, const Tensor& query,
                                                             const Tensor& key, const Tensor& value,
                                                             const std::optional<Tensor>& bias, const Tensor& output,
                                                             const Tensor& logsumexp, bool is_causal, double scale) {
  check_heads({grad_output, query, key, value, output}, bias);
  if (components_of(logsumexp).count() != query.size(0))
    fail("expected a logsumexp for each of {} components", query.size(0));
  const std::array gradients{allocate_heads(query, query.size(3)), allocate_heads(key, key.size(3)),
                             allocate_heads(value, value.size(3))};
  for_each_sequence(query, key, [&](int64_t i) {
    const auto [of_query, of_key, of_value] =
        attention_backward(one_of(grad_output, i), one_of(query, i), one_of(key, i), one_of(value, i), std::nullopt,
                           one_of(output, i), one_of(logsumexp, i), is_causal, scale);
    copy_elements(one_of(gradients[0], i), of_query);
    copy_elements(one_of(gradients[1], i), of_key);
    copy_elements(one_of(gradients[2], i), of_value);
  });
  return {gradients[0], gradients[1], gradients[2]};
}

}  // namespace shunt::cpu
