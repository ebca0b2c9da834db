// Reductions that are made of other operators.
#include <cmath>
#include <vector>

#include <shunt/ops/composites/widened.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/pointwise.h>
#include <shunt/ops/shapes/reductions.h>

namespace shunt {
namespace {

std::tuple<Tensor, Tensor> extreme_along(const Tensor& self, int64_t dim, bool keepdim, bool greatest) {
  const Tensor keys = self.dtype() == kBool ? self.to(kByte) : self;
  const Tensor indices = greatest ? keys.argmax(dim, true) : keys.argmin(dim, true);
  const Tensor values = self.gather(dim, indices);
  if (keepdim) return {values, indices};
  const Dims sizes = reduced_sizes(self.sizes(), DimSet(dim, self.dim()), false);
  return {_unsafe_view(values, sizes), _unsafe_view(indices, sizes)};
}

// Unlike other reductions, these read an empty list as no dimensions. As in ATen, uint8 stays uint8.
Tensor quantify(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, bool every) {
  Tensor holds = self.dtype() == kBool && !(dim && dim->empty()) ? self : self != 0;
  if (!dim || !dim->empty()) {
    const IntArrayRef dims = dim.value_or(IntArrayRef());
    if (self.numel() == 0) {
      holds = self.new_full(reduced_sizes(self.sizes(), DimSet::reduced(dim, self.dim()), keepdim), every, kBool);
    } else {
      holds = every ? holds.amin(dims, keepdim) : holds.amax(dims, keepdim);
    }
  }
  return self.dtype() == kByte ? holds.to(kByte) : holds;
}

Tensor spread_about_mean(const Tensor& self, OptionalIntArrayRef dim, const std::optional<Scalar>& correction,
                         bool keepdim, bool root) {
  check_floating(self, "self");
  const Tensor x = widened(self);
  const auto count = static_cast<double>(reduced_count(self.sizes(), DimSet::reduced(dim, self.dim())));
  const Tensor variance = _squared_difference(x, x.mean(dim, true)).sum(dim, keepdim) /
                          std::max(0.0, count - correction.value_or(1).to<double>());
  return (root ? _magnitude_pow(variance, 0.5) : variance).to(self.dtype());
}

Tensor norm(const Tensor& x, double order, IntArrayRef dims, bool keepdim) {
  if (order == 2) return _magnitude_pow(_square(x).sum(dims, keepdim), 0.5);
  if (order == 1) return x.abs().sum(dims, keepdim);
  if (order == 0) return x.abs().sign().masked_fill(x.isnan(), 1).sum(dims, keepdim);
  if (std::isinf(order) && x.numel() == 0 && order > 0) return x.sum(dims, keepdim);
  if (std::isinf(order)) return order > 0 ? x.abs().amax(dims, keepdim) : x.abs().amin(dims, keepdim);
  return _magnitude_pow(_magnitude_pow(x, order).sum(dims, keepdim), 1 / order);
}

void check_distance_order(double p) {
  if (!(p >= 0)) fail("'p' cannot be negative, but got {}", p);
}

}  // namespace

Tensor composite::sum(const Tensor& self, std::optional<ScalarType> dtype) {
  return self.sum(std::nullopt, false, dtype);
}

Tensor composite::sum_to_size(const Tensor& self, IntArrayRef size) {
  check_broadcasts_to(size, self.sizes(), "size");
  const int64_t added = self.dim() - std::ssize(size);
  Dims dims;
  for (int64_t d = 0; d < self.dim(); ++d) {
    if (d < added || size[d - added] != self.size(d)) dims.push_back(d);
  }
  if (dims.empty()) return self;
  if (std::ssize(dims) == added) return self.sum(dims);
  return added == 0 ? self.sum(dims, true) : _unsafe_view(self.sum(dims, true), size);
}

Tensor composite::mean(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, std::optional<ScalarType> dtype) {
  const ScalarType type = dtype.value_or(self.dtype());
  if (!is_floating(type)) fail("the mean of {} needs a floating dtype; pass one", type);
  const int64_t count = reduced_count(self.sizes(), DimSet::reduced(dim, self.dim()));
  // A half type could not hold the sum.
  return is_half(type) ? (self.sum(dim, keepdim, kFloat) / count).to(type) : self.sum(dim, keepdim, type) / count;
}

Tensor composite::mean(const Tensor& self, std::optional<ScalarType> dtype) {
  return composite::mean(self, std::nullopt, false, dtype);
}

Tensor composite::softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return dtype ? _softmax(self.to(*dtype), dim, false) : _softmax(self, dim, false);
}

Tensor composite::log_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return dtype ? _log_softmax(self.to(*dtype), dim, false) : _log_softmax(self, dim, false);
}

Tensor composite::max(const Tensor& self) { return self.amax(); }

std::tuple<Tensor, Tensor> composite::max(const Tensor& self, int64_t dim, bool keepdim) {
  return extreme_along(self, dim, keepdim, true);
}

Tensor composite::min(const Tensor& self) { return self.amin(); }

std::tuple<Tensor, Tensor> composite::min(const Tensor& self, int64_t dim, bool keepdim) {
  return extreme_along(self, dim, keepdim, false);
}

Tensor composite::any(const Tensor& self, OptionalIntArrayRef dim, bool keepdim) {
  return quantify(self, dim, keepdim, false);
}
Tensor composite::any(const Tensor& self, int64_t dim, bool keepdim) { return quantify(self, dim, keepdim, false); }
Tensor composite::any(const Tensor& self) { return quantify(self, std::nullopt, false, false); }

Tensor composite::all(const Tensor& self, OptionalIntArrayRef dim, bool keepdim) {
  return quantify(self, dim, keepdim, true);
}
Tensor composite::all(const Tensor& self, int64_t dim, bool keepdim) { return quantify(self, dim, keepdim, true); }
Tensor composite::all(const Tensor& self) { return quantify(self, std::nullopt, false, true); }

Tensor composite::var(const Tensor& self, OptionalIntArrayRef dim, const std::optional<Scalar>& correction,
                      bool keepdim) {
  return spread_about_mean(self, dim, correction, keepdim, false);
}
Tensor composite::var(const Tensor& self, OptionalIntArrayRef dim, bool unbiased, bool keepdim) {
  return spread_about_mean(self, dim, unbiased, keepdim, false);
}
Tensor composite::var(const Tensor& self, bool unbiased) {
  return spread_about_mean(self, std::nullopt, unbiased, false, false);
}

Tensor composite::std(const Tensor& self, OptionalIntArrayRef dim, const std::optional<Scalar>& correction,
                      bool keepdim) {
  return spread_about_mean(self, dim, correction, keepdim, true);
}
Tensor composite::std(const Tensor& self, OptionalIntArrayRef dim, bool unbiased, bool keepdim) {
  return spread_about_mean(self, dim, unbiased, keepdim, true);
}
Tensor composite::std(const Tensor& self, bool unbiased) {
  return spread_about_mean(self, std::nullopt, unbiased, false, true);
}

Tensor composite::prod(const Tensor& self, std::optional<ScalarType> dtype) {
  return self.reshape(self.numel()).prod(0, false, dtype);
}

Tensor composite::logsumexp(const Tensor& self, IntArrayRef dim, bool keepdim) {
  const ScalarType type = self.is_floating_point() ? self.dtype() : kFloat;
  const Tensor x = widened(self.to(type));
  if (x.numel() == 0) return x.sum(dim, keepdim).log().to(type);
  const Tensor greatest = x.detach().amax(dim, true);
  const Tensor shift = greatest.masked_fill(greatest.isinf(), 0);
  const Tensor sums = (x - shift).exp().sum(dim, keepdim);
  return (sums.log() + shift.view_as(sums)).to(type);
}

Tensor composite::linalg_vector_norm(const Tensor& self, const Scalar& ord, OptionalIntArrayRef dim, bool keepdim,
                                     std::optional<ScalarType> dtype) {
  check_floating(self, "self");
  const ScalarType type = dtype.value_or(self.dtype());
  if (promote_types(self.dtype(), type) != type) fail("the dtype {} cannot hold {}", type, self.dtype());
  const auto order = ord.to<double>();
  if ((order < 0 || std::isinf(order)) && reduced_count(self.sizes(), DimSet::reduced(dim, self.dim())) == 0) {
    fail("the norm of order {} needs elements, but got {}", ord, self.sizes());
  }
  return norm(widened(self.to(type)), order, dim.value_or(IntArrayRef()), keepdim).to(type);
}

Tensor composite::cdist_forward(const Tensor& x1, const Tensor& x2, double p, std::optional<int64_t> compute_mode) {
  check_floating(x1, "x1");
  check_distance_order(p);
  if (x1.dim() < 2 || x2.dim() < 2 || x1.size(-1) != x2.size(-1) || x1.dtype() != x2.dtype()) {
    fail("expected rows of one length and dtype, but got {} and {}", summary(x1), summary(x2));
  }
  const int64_t mode = compute_mode.value_or(0);
  if (mode < 0 || mode > 2) fail("'compute_mode' is 0, 1 or 2, but got {}", mode);
  const Tensor a = widened(x1);
  const Tensor b = widened(x2);
  // As in ATen, many rows go through a matrix product, which is faster and less exact, unless the mode is 2.
  if (p != 2 || mode == 2 || (mode == 0 && std::max(a.size(-2), b.size(-2)) <= 25))
    return norm(a.unsqueeze(-2) - b.unsqueeze(-3), p, -1, false).to(x1.dtype());
  const Tensor squares = _square(a).sum(-1, true) + _square(b).sum(-1).unsqueeze(-2);
  return _magnitude_pow(squares.sub(a.matmul(b.transpose(-1, -2)), 2).clamp_min(0), 0.5).to(x1.dtype());
}

Tensor composite::pdist_forward(const Tensor& self, double p) {
  check_floating(self, "self");
  check_distance_order(p);
  if (self.dim() != 2) fail("expected a matrix, but got {}", self.sizes());
  const Tensor x = widened(self);
  std::vector<Tensor> distances{x.slice(0, 0, 0).sum(1)};
  for (int64_t row = 1; row < x.size(0); ++row) distances.push_back(norm(x.slice(0, row) - x[row - 1], p, 1, false));
  return cat(distances).to(self.dtype());
}

Tensor composite::cumprod(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  const Tensor factors = self.to(scan_shape(self, dim, dtype).dtype);
  if (self.dim() == 0) return factors.clone();
  const Tensor terms = factors.new_zeros(self.sizes());
  terms.slice(dim, 0, 1).copy_(factors.slice(dim, 0, 1));
  return _recurrence(factors, terms, dim);
}

std::tuple<Tensor, Tensor> composite::sort(const Tensor& self, int64_t dim, bool descending) {
  return self.topk(length_along(self, dim), dim, descending);
}

std::tuple<Tensor, Tensor> composite::sort(const Tensor& self, std::optional<bool> /*stable*/, int64_t dim,
                                           bool descending) {
  return composite::sort(self, dim, descending);
}

Tensor composite::argsort(const Tensor& self, int64_t dim, bool descending) {
  return std::get<1>(composite::sort(self, dim, descending));
}

Tensor composite::argsort(const Tensor& self, bool /*stable*/, int64_t dim, bool descending) {
  return composite::argsort(self, dim, descending);
}

Tensor composite::cosine_similarity(const Tensor& x1, const Tensor& x2, int64_t dim, double eps) {
  const Dims sizes = broadcast_sizes(x1.sizes(), x2.sizes());
  const auto unit = [&](const Tensor& x) {
    const Tensor wide = widened(x).expand(sizes);
    return wide / shunt::linalg_vector_norm(wide, 2, dim, true).clamp_min(eps);
  };
  return (unit(x1) * unit(x2)).sum(dim).to(promote_types(x1.dtype(), x2.dtype()));
}

std::tuple<Tensor, Tensor> composite::var_mean(const Tensor& self, OptionalIntArrayRef dim,
                                               const std::optional<Scalar>& correction, bool keepdim) {
  return {shunt::var(self, dim, correction, keepdim), shunt::mean(self, dim, keepdim)};
}

Tensor composite::diff(const Tensor& self, int64_t n, int64_t dim, const std::optional<Tensor>& prepend,
                       const std::optional<Tensor>& append) {
  if (n < 0) fail("n cannot be negative, but is {}", n);
  std::vector<Tensor> parts{self};
  if (n > 0 && given(prepend)) parts.insert(parts.begin(), *prepend);
  if (n > 0 && given(append)) parts.push_back(*append);
  Tensor result = parts.size() == 1 && n > 0 && self.size(dim) > 0 ? self : shunt::cat(parts, dim);
  for (int64_t left = std::min(n, result.size(dim)); left > 0; --left) {
    const Tensor later = result.slice(dim, 1);
    const Tensor earlier = result.slice(dim, 0, -1);
    result = result.dtype() == kBool ? later != earlier : later - earlier;
  }
  return result;
}

}  // namespace shunt
