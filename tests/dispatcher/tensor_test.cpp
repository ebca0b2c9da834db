#include <algorithm>
#include <cmath>
#include <set>
#include <thread>

#include <shunt/dispatcher/tensor/overlap.h>

#include "property.h"

namespace shunt {
namespace {

Geometry draw_geometry() {
  Geometry geometry{IntArrayRef(draw_sizes(3, 4, draw_from({0, 1, 1, 1}))), {}, draw(0, 8)};
  for (int64_t d = 0; d < geometry.dim(); ++d) geometry.strides.push_back(draw(0, 12));
  return geometry;
}

Sizes bytes_of(const Geometry& geometry, int64_t element_size) {
  Sizes bytes;
  for (int64_t i = 0; i < geometry.numel() * element_size; ++i) {
    int64_t place = geometry.offset;
    for (int64_t d = 0, rest = i / element_size; d < geometry.dim(); rest /= geometry.sizes[d++])
      place += rest % geometry.sizes[d] * geometry.strides[d];
    bytes.push_back((place * element_size) + (i % element_size));
  }
  return bytes;
}

template <class T>
void check_rounding() {
  int wrong = 0;
  for (std::uint16_t bits = 0; std::isfinite(std::bit_cast<T>(static_cast<std::uint16_t>(bits + 1))); ++bits) {
    const float low = std::bit_cast<T>(bits);
    const float high = std::bit_cast<T>(static_cast<std::uint16_t>(bits + 1));
    const float middle = low + ((high - low) / 2);
    wrong += T(low).bits != bits || T(-low).bits != (bits | 0x8000) || T(middle).bits != bits + (bits % 2) ||
             T(std::nextafter(middle, low)).bits != bits || T(std::nextafter(middle, high)).bits != bits + 1;
  }
  CHECK(wrong == 0);
  CHECK(std::isnan(T(NAN)));
  CHECK(std::isinf(T(INFINITY)));
}

}  // namespace

TEST_CASE("overlap is exact", "[dispatcher]") {
  check_property(5000, [] {
    const Geometry a = draw_geometry();
    const Geometry b = draw_geometry();
    const int64_t a_size = draw_from({1, 4, 4});
    const int64_t b_size = draw_from({2, 4, 4});
    const Sizes a_bytes = bytes_of(a, a_size);
    const std::set<int64_t> distinct(a_bytes.begin(), a_bytes.end());
    require(overlaps_itself(a) == (distinct.size() < a_bytes.size()), to_string(a));
    const bool shared = std::ranges::any_of(bytes_of(b, b_size), [&](int64_t byte) { return distinct.contains(byte); });
    require(overlap(a, a_size, b, b_size) == shared, format("{} and {}", a, b));
  });
}

TEST_CASE("the overlap of huge interleaved windows is settled at once", "[dispatcher]") {
  const Geometry even{{1 << 20, 1 << 20}, {(1 << 21) + 2, 2}, 0};
  const Geometry odd{even.sizes, even.strides, 1};
  CHECK_FALSE(overlap(even, 4, odd, 4));
  CHECK(overlap(even, 4, Geometry{{1 << 20}, {3}, 1}, 4));
}

TEST_CASE("the half types round to the nearest, and ties to even", "[dispatcher]") {
  check_rounding<Half>();
  check_rounding<BFloat16>();
  CHECK(static_cast<float>(Half(65519.F)) == 65504);
  CHECK(std::isinf(Half(65520.F)));
}

TEST_CASE("sizes past the limits are refused", "[dispatcher]") {
  CHECK_REFUSED(empty({2, -1}), "cannot be negative");
  CHECK_REFUSED(empty({1LL << 40, 1LL << 40}), "too many elements");
  CHECK_REFUSED(empty({1LL << 50}), "out of memory");
  CHECK_REFUSED(empty({1LL << 62}), "further than any storage");
  CHECK_REFUSED(ones(Sizes(65, 1)), "at most 64 dimensions");
  CHECK_REFUSED(ones({1}).expand({1LL << 40, 1LL << 40}), "too many elements");
  CHECK_REFUSED(ones({4}).as_strided({3}, {1LL << 62}), "further than any storage");
  CHECK(ones(Sizes(64, 1)).exp().sum({63}).dim() == 63);
}

TEST_CASE("data is reached only as its own dtype, and only where there is some", "[dispatcher]") {
  CHECK(counting({2, 2})[1].data_ptr<float>()[1] == 3);
  CHECK_REFUSED(ones({1}).data_ptr<double>(), "asked for float64 elements, but the tensor holds float32");
  CHECK_REFUSED(ones({1}, kMeta).data_ptr(), "has no memory");
  CHECK_REFUSED(Tensor().data_ptr(), "undefined");
}

TEST_CASE("a tensor may end on another thread than it began on", "[dispatcher][threads]") {
  std::vector<Tensor> tensors;
  std::thread([&] {
    for (int i = 0; i < 5000; ++i) tensors.push_back(full({i % 100}, 1.0));
  }).join();
  double total = 0;
  for (; !tensors.empty(); tensors.pop_back()) total += tensors.back().sum().item<double>();
  CHECK(total == 50 * 4950);
}

}  // namespace shunt
