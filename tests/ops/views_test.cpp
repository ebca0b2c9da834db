#include <algorithm>

#include <shunt/dispatcher/tensor/overlap.h>
#include <shunt/ops/views/view_path.h>

#include "random_views.h"

namespace shunt {
namespace {

Tensor draw_base() { return draw_layout(counting(draw_sizes(3, 5), kDouble)); }

void require_same_window(const Tensor& found, const Tensor& expected, const std::string& context) {
  require(found.is_alias_of(expected) && found.geometry().same_places(expected.geometry()),
          format("{}: got {}, and not {}", context, found.geometry(), expected.geometry()));
}

// On a storage of its own, which it lies in as the original does.
Tensor replica(const Tensor& base) {
  const Tensor storage =
      base.as_strided(static_cast<int64_t>(base.storage()->nbytes()) / base.element_size(), 1, 0).clone();
  return storage.as_strided(base.sizes(), base.strides(), base.storage_offset()).detach();
}

}  // namespace

TEST_CASE("view exists exactly when evenly spaced places can show the new sizes", "[views]") {
  check_property(1000, [] {
    const Tensor x = draw_base();
    Sizes sizes;
    int64_t left = x.numel();
    for (int i = 0; i < 3; ++i) {
      const int64_t factor = draw(1, 5);
      sizes.push_back(left % factor == 0 ? factor : 1);
      left /= sizes.back();
    }
    sizes.push_back(left);
    const Tensor places = arange(static_cast<int64_t>(x.storage()->nbytes()))
                              .as_strided(x.sizes(), x.strides(), x.storage_offset())
                              .clone(MemoryFormat::Contiguous)
                              .view(sizes);
    bool even = true;
    for (int64_t d = 0; d < places.dim(); ++d) {
      const Numbers steps = elements_of(places.slice(d, 1) - places.slice(d, 0, -1));
      even = even && std::ranges::all_of(steps, [&](double step) { return step == steps[0]; });
    }
    const Tensor reshaped = x.reshape(sizes);
    require(reshaped.is_alias_of(x) == even && reshaped.is_view() == even,
            format("{} as {}", x.geometry(), IntArrayRef(sizes)));
    require(elements_of(reshaped) == elements_of(x), "the elements changed");
  });
}

TEST_CASE("each inverse, in each mode, gives the base that a write through the view would", "[views]") {
  check_property(1500, [] {
    const Tensor base = draw_base();
    const DrawnView drawn = draw_view(base);
    const Tensor view = drawn.take(base);
    const ViewStep& step = *ViewStep::of(view);
    require_same_window(step.invert({}, view, InverseReturnMode::AlwaysView), base, drawn.name);

    // Equal places get equal values, so this is a write even through a view that overlaps itself.
    const Tensor written = view * -2 - 1;
    const Tensor expected = replica(base);
    for_each_disjoint_part(drawn.take(expected), written,
                           [](const Tensor& part, const Tensor& values) { part.copy_(values); });
    const Tensor before = base.clone();
    const Tensor copy = step.invert(base, written, InverseReturnMode::NeverView);
    const Tensor either = step.invert(base, written, InverseReturnMode::ViewOrScatterInverse);
    require_close(copy, expected, drawn.name);
    require_close(either, expected, drawn.name);
    require_close(base, before, drawn.name);
    require(!copy.is_alias_of(written) && !copy.is_alias_of(base), drawn.name + ": NeverView gave a view");
    const bool narrows = step.family().scatter != nullptr;
    require(!either.is_alias_of(base) &&
                (narrows ? !either.is_alias_of(written) : either.is_alias_of(written) || !written.is_contiguous()),
            drawn.name);
  });
}

TEST_CASE("a view's function and its reverse make a round trip on another base", "[views]") {
  check_property(1500, [] {
    const Tensor base = draw_base();
    const Tensor other = replica(base);
    Tensor view = base;
    Tensor expected = other;
    std::string chain;
    for (int64_t left = draw_from({1, 2, 3, 5, 40}); left > 0; --left) {
      const DrawnView drawn = draw_view(view);
      view = drawn.take(view);
      expected = drawn.take(expected);
      chain += drawn.name + " ";
    }
    const Tensor replayed = view_function(view)(other);
    require_same_window(replayed, expected, chain);
    require_same_window(reverse_view_function(view)(replayed), other, chain);
  });
}

TEST_CASE("a view function takes the same elements of a base with other strides", "[views]") {
  const auto take = view_function(ones({2, 3}).t()[1]);
  CHECK(elements_of(take(counting({3, 2}).t())) == Numbers{2, 3});
  CHECK_REFUSED(take(ones({3, 2})), "expected a tensor of sizes [2, 3]");
  CHECK_REFUSED(view_function(ones({2, 3}).view({6}))(ones({3, 2}).t()), "no strides show");
  CHECK_REFUSED(reverse_view_function(ones({2, 3})[1])(ones({3})), "offset cannot be negative");
}

TEST_CASE("to_meta keeps views, aliases and the need for gradients", "[views]") {
  const Tensor weights = ones({2, 3}).requires_grad_();
  const Tensor base = weights * 2;
  const std::vector<Tensor> twins = to_meta({base[1], base, base.detach().t(), weights});
  CHECK(twins[0].is_meta());
  CHECK(base_of(twins[0]).is_same(twins[1]));
  CHECK(twins[0].geometry() == base[1].geometry());
  CHECK(twins[2].is_alias_of(twins[1]));
  CHECK_FALSE(twins[2].requires_grad());
  CHECK_FALSE(twins[3].is_alias_of(twins[1]));
  CHECK(twins[3].is_leaf());
  CHECK(elements_of(view_function(twins[0])(counting({2, 3}))) == Numbers{3, 4, 5});
  CHECK(autograd::grad(twins[0].mul_(2).sum(), twins[0])[0].sizes().vec() == Sizes{3});
}

TEST_CASE("_unsafe_view shares memory in every mode, and is no view", "[views]") {
  const auto write_through = [](const Tensor& x) {
    const Tensor flat = _unsafe_view(x, {4});
    CHECK_FALSE(flat.is_view());
    flat[3].fill_(9);
    return elements_of(x);
  };
  const Numbers expected{0, 1, 2, 9};
  CHECK(write_through(counting({2, 2})) == expected);
  CHECK(functionalize(write_through, Remove::MutationsAndViews)(counting({2, 2})) == expected);
  CHECK(write_through(counting({2, 2}).to(kLazy)) == expected);
  const InferenceMode inference;
  CHECK(write_through(counting({2, 2})) == expected);
}

}  // namespace shunt
