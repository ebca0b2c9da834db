#include <algorithm>

#include <shunt/dispatcher/tensor/overlap.h>
#include <shunt/ops/nested/dense.h>
#include <shunt/ops/nested/nested.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>

namespace shunt {
namespace {

using nested::Components;
using nested::kRagged;

// Errors open with the function's name, as an operator's do.
template <class Action>
Tensor named(std::string_view name, const Action& action) try {
  return action();
} catch (Error& error) {
  error.blame(name);
  throw;
}

void check_dense(const Tensor& tensor, std::string_view argument) {
  if (!tensor.defined() || tensor.is_nested()) fail("{} must be a dense tensor, but is {}", argument, summary(tensor));
}

std::vector<int64_t> integers_of(const Tensor& tensor, std::string_view argument) {
  check_dense(tensor, argument);
  if (tensor.dim() != 1 || category(tensor.dtype()) != 1)
    fail("{} must be a vector of integers, but is {}", argument, summary(tensor));
  const Tensor host = tensor.to(kCPU, kLong).contiguous();
  return {host.data_ptr<int64_t>(), host.data_ptr<int64_t>() + host.numel()};
}

// As a component counts it.
int64_t own_dim(int64_t ragged_dim, int64_t rank) {
  const int64_t dim = wrap_dim(ragged_dim, rank);
  if (dim == 0) fail("dimension 0 is the batch, and cannot be ragged");
  return dim - 1;
}

// A vector that begins with a tensor's first element and reaches its last.
Tensor span_of(const Tensor& values) {
  if (values.numel() == 0 || values.geometry().is_dense())
    return values.permute(values.geometry().stride_order()).view(values.numel());
  if (overlaps_itself(values.geometry()))
    fail("the elements of 'values' share memory ({}); clone it first", values.geometry());
  return values.as_strided(values.geometry().extent() - values.storage_offset(), 1);
}

void check_padding_holds(IntArrayRef wanted, IntArrayRef least) {
  if (wanted.size() != least.size() || !std::ranges::equal(wanted, least, std::greater_equal()))
    fail("'output_size' must be at least {} in each dimension, but is {}", least, wanted);
}

}  // namespace

Tensor nested_tensor(TensorList components, std::optional<int64_t> ragged_dim) {
  return named("nested_tensor", [&] {
    if (components.empty()) fail("expected at least one component");
    const Tensor& first = components[0];
    bool differ = false;
    for (const Tensor& one : components) {
      check_dense(one, "each component");
      if (one.dim() != first.dim() || one.dtype() != first.dtype() || one.device() != first.device()) {
        fail("component {} is {}, but the first is {}: they need one rank, dtype and device", &one - &first,
             summary(one), summary(first));
      }
      differ |= one.sizes() != first.sizes();
    }
    Dims pattern = first.sizes();
    if (ragged_dim || (!differ && first.dim() > 0)) pattern[own_dim(ragged_dim.value_or(1), first.dim() + 1)] = kRagged;
    return nested::pack(components, pattern);
  });
}

Tensor nested_tensor_from_padded(const Tensor& padded, const Tensor& lengths, int64_t ragged_dim) {
  return named("nested_tensor_from_padded", [&] {
    check_dense(padded, "'padded'");
    const int64_t dim = own_dim(ragged_dim, padded.dim());
    const std::vector<int64_t> each = integers_of(lengths, "'lengths'");
    if (std::ssize(each) != padded.size(0))
      fail("expected {} lengths for {}, but got {}", padded.size(0), padded.sizes(), each.size());
    for (const int64_t& length : each) {
      if (length < 0 || length > padded.size(dim + 1))
        fail("length {} is {}, which is not from 0 to {}", &length - each.data(), length, padded.size(dim + 1));
    }
    // Only their sizes count.
    return nested::unpadded(
        padded, *Components::along(Geometry::contiguous(padded.sizes().subspan(1)), dim, nested::Rows(each)));
  });
}

Tensor nested_tensor_from_jagged(const Tensor& values, const Tensor& offsets, const std::optional<Tensor>& lengths,
                                 int64_t ragged_dim) {
  return named("nested_tensor_from_jagged", [&] {
    check_dense(values, "'values'");
    const int64_t dim = own_dim(ragged_dim, values.dim() + 1);
    std::vector<int64_t> starts = integers_of(offsets, "'offsets'");
    if (starts.empty() || starts[0] < 0 || !std::ranges::is_sorted(starts) || starts.back() > values.size(dim)) {
      const auto fall = std::ranges::is_sorted_until(starts);
      fail("'offsets' must rise from 0 or more to at most {}, with one more than there are components, but {}",
           values.size(dim),
           fall != starts.end()
               ? format("number {} is {}, after {}", fall - starts.begin(), fall[0], fall[-1])
               : (starts.empty() ? "there are none" : format("they go from {} to {}", starts[0], starts.back())));
    }
    std::vector<int64_t> room(starts.size() - 1);
    for (std::size_t i = 0; i < room.size(); ++i) room[i] = starts[i + 1] - starts[i];
    const std::vector<int64_t> each = given(lengths) ? integers_of(*lengths, "'lengths'") : room;
    if (each.size() != room.size())
      fail("{} offsets need {} lengths, but got {}", starts.size(), room.size(), each.size());
    for (std::size_t i = 0; i < each.size(); ++i) {
      if (each[i] < 0 || each[i] > room[i])
        fail("length {} is {}, but its offsets leave room for 0 to {}", i, each[i], room[i]);
    }
    const bool holes = each != room;
    const Tensor used = holes || room.empty() ? values : values.slice(dim, starts[0], starts.back());
    return nested::nest(span_of(used),
                        Components::along({used.sizes(), used.strides()}, dim,
                                          holes ? nested::Rows(each, std::move(starts)) : nested::Rows(each)));
  });
}

Tensor values(const Tensor& nested) {
  return named("values", [&] {
    const std::optional<int64_t> ragged = nested::components_of(nested).only_ragged();
    return nested::as_view_of(nested,
                              ragged ? nested::rows_of(nested).movedim(0, *ragged) : nested::in_order(nested).alias());
  });
}

Tensor offsets(const Tensor& nested) {
  return named("offsets", [&] {
    const Components& components = nested::components_of(nested);
    const std::optional<int64_t> ragged = components.only_ragged();
    std::vector<int64_t> all{0};
    for (int64_t i = 0; i < components.count(); ++i)
      all.push_back(all.back() + (ragged ? components.size(i, *ragged) : components[i].numel()));
    return tensor(all);
  });
}

Tensor component_sizes(const Tensor& nested) {
  return named("component_sizes", [&] {
    const Components& components = nested::components_of(nested);
    std::vector<int64_t> all;
    for (int64_t i = 0; i < components.count(); ++i) {
      for (int64_t d = 0; d < components.dim(); ++d) all.push_back(components.size(i, d));
    }
    return _unsafe_view(tensor(all), {components.count(), components.dim()});
  });
}

Tensor composite::to_padded_tensor(const Tensor& self, double padding, OptionalIntArrayRef output_size) {
  const IntArrayRef sizes = output_size.value_or(self.sizes());
  check_padding_holds(sizes, self.sizes());
  Dims amounts;
  for (int64_t d = self.dim(); d-- > 0;) {
    for (const int64_t amount : {int64_t{0}, sizes[d] - self.size(d)}) amounts.push_back(amount);
  }
  return shunt::constant_pad_nd(self, amounts, padding);
}

Tensor composite::to_padded_tensor_nested(const Tensor& self, double padding, OptionalIntArrayRef output_size) {
  const Dims least = nested::padded_sizes(self);
  check_padding_holds(output_size.value_or(least), least);
  return nested::padded(self, padding, output_size.value_or(least));
}

}  // namespace shunt
