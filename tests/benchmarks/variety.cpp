// Other layouts, dtypes and operator families than the main workloads have, on about a million elements.
#include "measure.h"

using lib::Tensor;
using std::int64_t;

namespace {

template <class F>
void variety(const std::string& name, const F& f) {
  measure("variety/" + name, f);
}

void layouts(int64_t off) {
  const Tensor a = normal({900 + off, 1100 + off});
  const Tensor b = normal({1100 + off, 900 + off}).t();
  const Tensor sliced = normal({900 + off, 1300}).slice(1, 7, 1107 + off);
  const Tensor stepped = normal({900 + off, 2200}).slice(1, 0, 2200, 2);
  const Tensor points = normal({300000 + off, 3});
  const Tensor tens = normal({100000 + off, 10});
  const Tensor cube = normal({50 + off, 200, 100});
  const Tensor image = normal({8, 48, 50 + off, 50});
  const Tensor last = image.contiguous(lib::MemoryFormat::ChannelsLast);
  const Tensor column = normal({900 + off, 1});
  variety("add_transposed", [&] { a + b; });
  variety("add_sliced", [&] { a + sliced; });
  variety("add_column", [&] { a + column; });
  variety("mul_stepped", [&] { stepped * 2; });
  variety("add_short_rows", [&] { points + points[0]; });
  variety("scale_short_rows", [&] { points* points.slice(1, 0, 1); });
  variety("relu_channels_last", [&] { last.relu(); });
  variety("to_channels_last", [&] { image.contiguous(lib::MemoryFormat::ChannelsLast); });
  variety("sum_all", [&] { a.sum(); });
  variety("sum_transposed", [&] { b.sum({1}); });
  variety("sum_sliced", [&] { sliced.sum({1}); });
  variety("sum_middle", [&] { cube.sum({1}); });
  variety("sum_short_rows", [&] { points.sum({1}); });
  variety("sum_short_columns", [&] { points.sum({0}); });
  variety("sum_channels", [&] { image.sum({0, 2, 3}); });
  variety("amax_columns", [&] { a.amax({0}); });
  variety("argmax_short_rows", [&] { tens.argmax(1); });
  variety("softmax_short_rows", [&] { tens.softmax(1); });
  variety("softmax_middle", [&] { cube.softmax(1); });
  variety("cat_columns", [&] { lib::cat({a, a}, 1); });
}

void dtypes(int64_t off) {
  const Tensor a = normal({900 + off, 1100 + off});
  const Tensor brain = a.to(lib::kBFloat16);
  const Tensor half = a.to(lib::kHalf);
  const Tensor wide = a.to(lib::kDouble);
  const Tensor whole = (a * 100).to(lib::kLong);
  const Tensor bytes = whole.to(lib::kByte);
  const Tensor mask = a > 0;
  const Tensor other_mask = a < 1;
  variety("add_bfloat16", [&] { brain + brain; });
  variety("add_float16", [&] { half + half; });
  variety("add_uint8", [&] { bytes + bytes; });
  variety("mul_int64", [&] { whole* whole; });
  variety("exp_float64", [&] { wide.exp(); });
  variety("and_bool", [&] { mask & other_mask; });
  variety("any_bool", [&] { mask.any(1); });
  variety("sum_bool", [&] { mask.sum(); });
  variety("sum_bfloat16", [&] { brain.sum({1}); });
  variety("to_int64", [&] { a.to(lib::kLong); });
}

void families(int64_t off) {
  const Tensor a = normal({900 + off, 1100 + off});
  const Tensor rows = lib::randint(900, {2000}, place.dtype(lib::kLong));
  const Tensor places = lib::randint(1100, {900 + off, 300}, place.dtype(lib::kLong));
  const Tensor mask = a > 0;
  variety("pow", [&] { a.abs().pow(1.7); });
  variety("sigmoid", [&] { a.sigmoid(); });
  variety("var_rows", [&] { a.var({1}, true, false); });
  variety("norm", [&] { lib::linalg_vector_norm(a); });
  variety("index_rows", [&] { a.index_select(0, rows); });
  variety("index_columns", [&] { a.index_select(1, rows); });
  variety("gather", [&] { a.gather(1, places); });
  variety("scatter_add", [&] { a.scatter_add(1, places, a); });
  variety("masked_select", [&] { a.masked_select(mask); });
  variety("flip", [&] { a.flip({1}); });
  variety("tril", [&] { a.tril(); });
  variety("dropout", [&] { lib::dropout(a, 0.1, true); });
}

void images(int64_t off) {
  const Tensor image = normal({8, 48, 50 + off, 50});
  const Tensor channel = lib::rand({48}, place);
  const Tensor mean = lib::zeros({48}, place);
  const Tensor variance = lib::ones({48}, place);
  const Tensor pointwise = normal({64, 48, 1, 1});
  const Tensor depthwise = normal({48, 1, 3, 3});
  const Tensor trained = image.clone().requires_grad_(true);
  const Tensor filter = normal({32, 48, 3, 3}).requires_grad_(true);
  variety("pad", [&] { lib::constant_pad_nd(image, {1, 1, 1, 1}); });
  variety("max_pool", [&] { lib::max_pool2d(image, 3, 2, 1); });
  variety("avg_pool", [&] { lib::avg_pool2d(image, 2); });
  variety("upsample", [&] { lib::upsample_bilinear2d(image, lib::IntArrayRef({75, 75}), false, std::nullopt); });
  variety("group_norm", [&] { lib::group_norm(image, 8, channel, channel); });
  variety("batch_norm", [&] { lib::batch_norm(image, channel, channel, mean, variance, false, 0.1, 1e-5, false); });
  variety("batch_norm_backward",
          [&] { lib::batch_norm(trained, channel, channel, mean, variance, true, 0.1, 1e-5, false).backward(image); });
  variety("conv_1x1", [&] { lib::conv2d(image, pointwise); });
  variety("conv_strided", [&] { lib::conv2d(image, filter.detach(), {}, 2, 1); });
  variety("conv_depthwise", [&] { lib::conv2d(image, depthwise, {}, 1, 1, 1, 48); });
  variety("conv_backward", [&] { lib::conv2d(trained, filter, {}, 1, 1).sum().backward(); });
}

}  // namespace

void measure_variety(int64_t off) {
  layouts(off);
  dtypes(off);
  families(off);
  images(off);
}
