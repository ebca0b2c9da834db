#include <algorithm>
#include <tuple>

#include <shunt/dispatcher/tensor/overlap.h>
#include <shunt/graph/capture/inputs.h>
#include <shunt/graph/capture/recorder.h>
#include <shunt/ops/autograd/history.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt::capture {
namespace {

using From = Input::From;

Tensor find(const Input& input, TensorList arguments, TensorList earlier) {
  switch (input.from) {
    case From::Argument: return arguments[input.index];
    case From::Held: return input.is_fresh ? input.held.clone() : input.held;
    case From::Buffer: return nested::buffer_of(earlier[input.index]);
    case From::Base: return root_of(earlier[input.index]);
    case From::Gradient: return earlier[input.index].grad();
  }
  return {};
}

const char* difference(const Input& input, const Tensor& real, TensorList earlier, const Inputs& inputs) {
  if (input.same_as) return real.is_same(earlier[*input.same_as]) ? nullptr : "is no longer the same tensor as another";
  if (real.defined() != input.defined) return input.defined ? "is undefined" : "was undefined";
  if (!input.defined) return nullptr;
  if (real.geometry().sizes != input.spec.geometry.sizes) return "has other sizes";
  if (real.dtype() != input.spec.dtype) return "has another dtype";
  if (real.device() != input.device || real.storage()->is_traced()) return "is on another device";
  if (real.is_nested() != static_cast<bool>(input.components) ||
      (input.components && !input.components->has_places_of(nested::components_of(real)))) {
    return "has other components";
  }
  if (real.requires_grad() != input.requires_grad)
    return input.requires_grad ? "needs no gradients" : "needs gradients";
  if (input.requires_grad && (input.written || input.gradient_read || inputs.differentiates)) {
    if (real.is_leaf() != input.is_leaf) return input.is_leaf ? "is no leaf" : "is a leaf";
    if (inputs.differentiates && autograd::gradient_edge(real).node->has_hooks()) return "has a hook";
  }
  if (inputs.exactness < Exactness::Places || input.components) return nullptr;
  if (real.storage_offset() != input.spec.geometry.offset || real.storage()->nbytes() != input.storage_bytes)
    return "lies elsewhere in its storage";
  if (input.first_on_storage < earlier.size() && !real.is_alias_of(earlier[input.first_on_storage]))
    return "no longer shares a storage";
  const bool same_base = real.is_view() == input.is_view && real.impl()->follows_base == input.follows_base;
  return same_base ? nullptr : "has another base";
}

}  // namespace

Input::Input(const Tensor& real, From source, std::size_t number)
    : from(source),
      index(number),
      held(source == From::Held ? real : Tensor()),
      defined(real.defined()),
      spec(real.spec()),
      device(real.device()),
      requires_grad(real.requires_grad()),
      is_leaf(real.is_leaf()),
      storage_bytes(defined ? real.storage()->nbytes() : 0),
      is_view(real.is_view()),
      follows_base(real.impl()->follows_base) {
  if (defined && real.storage()->is_traced()) fail_escaped();
  if (real.is_nested()) components = nested::shared(nested::components_of(real));
}

std::string Miss::text() const {
  if (input == nullptr) return what;
  const std::string name = input->from == From::Argument
                               ? format("tensor argument {}", input->index)
                               : (input->from == From::Held ? "a held tensor" : "an input's buffer, base or gradient");
  if (of_strides)
    return format("{} {}: it had the strides {}, and has {}", name, what, input->spec.geometry.strides,
                  found.strides());
  return format("{} {}: it was {}{}, and is {}", name, what, short_name(input->spec.dtype), input->spec.geometry.sizes,
                summary(found));
}

std::optional<Miss> Inputs::gather(TensorList arguments, pool::Vector<Tensor>& found) const {
  found.clear();
  found.reserve(all.size());
  bool writes = false;
  for (const Input& input : all) {
    Tensor real = find(input, arguments, found);
    if (const char* what = difference(input, real, found, *this)) return Miss{what, &input, real};
    found.push_back(std::move(real));
    writes |= input.written;
  }
  return writes || differentiates || exactness == Exactness::Places ? check_aliasing(found) : std::nullopt;
}

std::optional<Miss> Inputs::check_strides(TensorList found) const {
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].is_own() && found[i].geometry().strides != all[i].spec.geometry.strides)
      return Miss{"has other strides", &all[i], found[i], true};
  }
  return std::nullopt;
}

std::optional<Miss> Inputs::check_aliasing(TensorList found) const {
  // Sorted by where they begin, each is compared with the few that begin inside it.
  pool::Vector<std::tuple<const Storage*, int64_t, std::size_t>> order;
  order.reserve(all.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!all[i].is_own()) continue;
    const Tensor& real = found[i];
    if (exactness < Exactness::Places && all[i].written && !real.is_contiguous() && overlaps_itself(real.geometry()))
      return Miss{"is written to, and overlaps itself", &all[i], real, true};
    if (exactness < Exactness::Places && all[i].written && !real.impl()->follows_base && root_of(real).requires_grad())
      return Miss{"is written to, and its base needs gradients that it does not", &all[i], real};
    order.emplace_back(real.storage(), real.storage_offset() * real.element_size(), i);
  }
  std::ranges::sort(order);
  for (std::size_t a = 0; a + 1 < order.size(); ++a) {
    const auto [storage, begin, i] = order[a];
    if (std::get<0>(order[a + 1]) != storage) continue;
    const Input& next = all[std::get<2>(order[a + 1])];
    if (exactness == Exactness::Places ? next.first_on_storage != all[i].first_on_storage
                                       : next.gains_history || all[i].gains_history)
      return Miss{"shares a storage", &all[i], found[i]};
    const int64_t end = std::max(found[i].geometry().extent() * found[i].element_size(), begin + 1);
    for (std::size_t b = a + 1; b < order.size() && std::get<0>(order[b]) == storage && std::get<1>(order[b]) < end;
         ++b) {
      const std::size_t j = std::get<2>(order[b]);
      if (found[i].is_same(found[j])) return Miss{"is the same tensor as another", &all[j], found[j]};
      if (exactness < Exactness::Places && (all[i].written || all[j].written) && overlap(found[i], found[j]))
        return Miss{"overlaps another, and one is written to", &all[j], found[j]};
    }
  }
  return std::nullopt;
}

}  // namespace shunt::capture
