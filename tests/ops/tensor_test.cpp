#include <sstream>

#include "testing.h"

namespace shunt {

TEST_CASE("promotion ranks tensors with dimensions, tensors without, and numbers", "[ops]") {
  const auto type = [](ScalarType a, IntArrayRef a_sizes, ScalarType b, IntArrayRef b_sizes) {
    return (ones(a_sizes, a) * ones(b_sizes, b)).dtype();
  };
  CHECK(type(kByte, {2}, kChar, {2}) == kShort);
  CHECK(type(kHalf, {2}, kBFloat16, {2}) == kFloat);
  CHECK(type(kLong, {2}, kHalf, {2}) == kHalf);
  CHECK(type(kFloat, {2}, kDouble, {}) == kFloat);
  CHECK(type(kInt, {2}, kDouble, {}) == kDouble);
  CHECK(type(kInt, {}, kLong, {}) == kLong);
  CHECK((ones({2}, kChar) + 1000).dtype() == kChar);
  CHECK((ones({2}, kInt) + 0.5).dtype() == kFloat);
  CHECK((ones({2}, kBool) + 1).dtype() == kLong);
  CHECK((ones({2}, kBool) + true).dtype() == kBool);
  CHECK((ones({2}, kInt) / 2).dtype() == kFloat);
}

TEST_CASE("C++ operators take tensors and numbers on either side", "[ops]") {
  const Tensor x = tensor({1.0, 2.0, 4.0});
  CHECK(elements_of((1 - x) * 2 + 8 / x - (-x)) == Numbers{9, 4, 0});
  CHECK(elements_of(2 < x) == Numbers{0, 0, 1});
  CHECK(elements_of(2 != x) == Numbers{1, 0, 1});
  CHECK(elements_of(x >= x[1]) == Numbers{0, 1, 1});
  x[0] += 5;
  x /= 2;
  CHECK(elements_of(x) == Numbers{3, 1, 2});
  static_assert(!std::is_assignable_v<Tensor, Tensor>, "`x[0] = y` would change nothing");
}

TEST_CASE("a pointwise result is dense in the stride order of self", "[ops]") {
  const Tensor x = ones({2, 3, 8}).slice(2, 0, 8, 2).permute({2, 0, 1});
  CHECK((x + 1).strides().vec() == Sizes{1, 12, 4});
  CHECK(x.clone().strides().vec() == Sizes{1, 12, 4});
  CHECK(ones({2, 3, 4, 5}).contiguous(MemoryFormat::ChannelsLast).exp().is_contiguous(MemoryFormat::ChannelsLast));
}

TEST_CASE("a write is refused where its result would depend on the order of elements", "[ops]") {
  const Tensor x = counting({4, 4});
  CHECK_REFUSED(x.add_(x.t()), "partly overlaps");
  CHECK_REFUSED(x.slice(1, 0, 3).copy_(x.slice(1, 1, 4)), "partly overlaps");
  CHECK_REFUSED(x[0].expand({2, 4}).add_(1), "share memory");
  CHECK_REFUSED(x[0].add_(x), "the result has sizes [4, 4]");
  CHECK_REFUSED(ones({2}, kInt).div_(2), "cannot be written to a tensor of int32");
  CHECK_CLOSE(x, counting({4, 4}));

  x.select(1, 0).copy_(x.select(1, 1));
  x[3].unfold(0, 3, 1).fill_(7);
  CHECK(elements_of(x.add_(x).select(1, 0)) == Numbers{2, 10, 18, 14});
}

TEST_CASE("an out tensor may be empty, strided, wider or an input", "[ops]") {
  const Tensor a = counting({2, 2});
  Tensor out = empty({0});
  CHECK(mm_out(out, a, a).sizes().vec() == Sizes{2, 2});
  Tensor strided = empty({2, 2}, kDouble).t();
  CHECK(elements_of(mm_out(strided, a, a)) == Numbers{2, 3, 6, 11});
  CHECK(elements_of(mm_out(out, out, a)) == Numbers{6, 11, 22, 39});
  Tensor both = empty({0});
  CHECK_REFUSED(cat_out(both, {both, ones({9})}), "it is also an input");
  Tensor wrong = empty({3});
  CHECK_REFUSED(add_out(wrong, a, a), "the tensor to write it to has [3]");
  CHECK_REFUSED(add_out(out, a, ones({2}).requires_grad_()), "cannot record gradients");
}

TEST_CASE("devices do not mix, but a CPU number goes with any", "[ops]") {
  CHECK((ones({2}, kMeta) + ones({})).is_meta());
  CHECK_REFUSED(ones({2}, kMeta) + ones({2}), "expected tensors on one device, but got meta and cpu");
  CHECK_REFUSED(ones({2}, kLazy) + ones({2}), "expected tensors on one device");
  CHECK_REFUSED(ones({2}, kMeta).cpu(), "has no data");
  CHECK_REFUSED(ones({2}).copy_(ones({2}, kMeta)), "has no data");
}

TEST_CASE("an index out of range changes nothing", "[ops]") {
  const Tensor x = counting({3});
  CHECK_REFUSED(x.index_put_({tensor({0, 3})}, zeros({})), "index 3 is out of range");
  CHECK(elements_of(x) == Numbers{0, 1, 2});
  CHECK(elements_of(x.index({x > 0})) == Numbers{1, 2});
  CHECK_REFUSED(cross_entropy_loss(ones({2, 3}), tensor({0, 3})), "target 1 is 3, but there are 3 classes");
}

TEST_CASE("tensors print with aligned numbers, and long ones shortened", "[ops]") {
  CHECK(to_string(counting({2, 2}) * 5) == "tensor([[ 0.,  5.],\n        [10., 15.]], f32[2, 2])");
  CHECK(to_string(tensor({0.5, -1.0 / 0.0}).requires_grad_()) == "tensor([0.5000,   -inf], f32[2], requires_grad)");
  CHECK(to_string(tensor({1e-7})) == "tensor([1.0000e-07], f32[1])");
  CHECK(to_string(arange(2000)) == "tensor([   0,    1,    2, ..., 1997, 1998, 1999], i64[2000])");
  CHECK(to_string(ones({2}, kMeta)) == "tensor(..., f32[2]@meta)");
  CHECK((std::ostringstream() << tensor({true})[0] << ones({0, 2}).sizes()).str() == "tensor(true, bool[])[0, 2]");
}

}  // namespace shunt
