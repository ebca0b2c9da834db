#include <algorithm>
#include <utility>

#include <shunt/ops/shapes/creation.h>
#include <shunt/ops/shapes/dim_set.h>
#include <shunt/ops/shapes/views.h>

namespace shunt {
namespace {

int64_t existing_dim(const Geometry& geometry, int64_t dim) {
  if (geometry.dim() == 0) fail("expected a tensor with dimensions, but it has none");
  return wrap_dim(dim, geometry.dim());
}

void erase_dim(Geometry& geometry, int64_t dim) {
  geometry.sizes.erase(dim);
  geometry.strides.erase(dim);
}

void insert_dim(Geometry& geometry, int64_t dim, int64_t size, int64_t stride) {
  geometry.sizes.insert(dim, size);
  geometry.strides.insert(dim, stride);
}

// A step so long that this overflows leaves at most one element, whose stride does not matter.
int64_t stepped(int64_t stride, int64_t step) {
  int64_t product = 0;
  return __builtin_mul_overflow(stride, step, &product) ? stride : product;
}

}  // namespace

bool try_infer_sizes(Dims& sizes, const Geometry& self) {
  int64_t known = 1;
  int64_t* unknown = nullptr;
  for (int64_t& size : sizes) {
    if (size == -1 && unknown == nullptr) {
      unknown = &size;
    } else if (size < 0 || __builtin_mul_overflow(known, size, &known)) {
      fail("{} are no sizes: one may be -1, and the others must be 0 or more and not overflow", sizes);
    }
  }
  const int64_t numel = self.numel();
  if (unknown != nullptr ? known == 0 || numel % known != 0 : known != numel) return false;
  if (unknown != nullptr) *unknown = numel / known;
  return true;
}

[[gnu::flatten]] void infer_sizes(Dims& sizes, const Geometry& self) {
  if (!try_infer_sizes(sizes, self))
    fail("cannot arrange the {} elements of {} as {}", self.numel(), self.sizes, sizes);
}

int64_t first_of_narrow(IntArrayRef sizes, int64_t dim, int64_t start, int64_t length) {
  const int64_t size = sizes[dim];
  const int64_t first = start < 0 ? start + size : start;
  if (first < 0 || first > size || length < 0 || length > size - first)
    fail("{} slices from {} do not fit in dimension {} of {}", length, start, dim, sizes);
  return first;
}

bool find_view_strides(const Geometry& self, Geometry& view) {
  view.offset = self.offset;
  view.strides.resize(view.sizes.size());
  // From the innermost dimension out, the view's sizes must use up each run of evenly spaced elements exactly.
  int64_t next = self.dim() - 1;
  int64_t left = 1;
  int64_t stride = 1;
  for (int64_t d = view.dim() - 1; d >= 0; --d) {
    const int64_t size = view.sizes[d];
    if (size == 0) break;
    int64_t used = 1;
    if (size > 1 && left == 1) {
      while (next >= 0 && self.sizes[next] == 1) --next;
      if (next < 0 || self.sizes[next] == 0) break;
      stride = self.strides[next];
      for (; next >= 0 && (self.sizes[next] == 1 || self.strides[next] == stride * left); --next)
        left *= self.sizes[next];
    }
    if (size > 1) {
      if (left == 0 || (left != size && left % size != 0)) break;
      left = left == size ? 1 : left / size;
      used = size;
    }
    view.strides[d] = stride;
    stride *= used;
    if (d == 0) return true;
  }
  if (view.dim() == 0) return true;
  if (self.numel() != 0) return false;
  view.make_contiguous();
  return true;
}

[[gnu::flatten]] TensorSpec resized_view(const TensorSpec& self, IntArrayRef size) {
  TensorSpec view{{size, {}}, self.dtype};
  infer_sizes(view.geometry.sizes, self.geometry);
  if (!find_view_strides(self.geometry, view.geometry)) {
    fail("no strides show {} as {}; use reshape, which copies when it must", self.geometry, view.geometry.sizes);
  }
  return view;
}

TensorSpec reshaped_copy_shape(const TensorSpec& self, IntArrayRef size) {
  return resized_view({Geometry::contiguous(self.geometry.sizes), self.dtype}, size);
}

TensorSpec retyped_view(const TensorSpec& self, ScalarType dtype) {
  TensorSpec view{self.geometry, dtype};
  const int64_t from = element_size(self.dtype);
  const int64_t to = element_size(dtype);
  if (from == to) return view;
  Geometry& geometry = view.geometry;
  bool fits = geometry.dim() > 0 && (geometry.strides.back() == 1 || geometry.sizes.back() == 1);
  const auto rescale = [&](int64_t& count, bool matters) {
    fits = fits && (!matters || count * from % to == 0);
    count = count * from / to;
  };
  if (fits) {
    for (int64_t d = 0; d + 1 < geometry.dim(); ++d) rescale(geometry.strides[d], geometry.sizes[d] > 1);
    rescale(geometry.sizes.back(), true);
    rescale(geometry.offset, true);
    geometry.strides.back() = 1;
  }
  if (!fits) {
    fail("cannot see {} with {} as {}: the last stride must be 1, and rows must hold whole elements", self.dtype,
         self.geometry, dtype);
  }
  return view;
}

TensorSpec strided_view(const TensorSpec& self, IntArrayRef size, IntArrayRef stride, std::optional<int64_t> offset) {
  TensorSpec view = fresh_strided(size, stride, self.dtype);
  view.geometry.offset = offset.value_or(self.geometry.offset);
  if (view.geometry.offset < 0) fail("the offset cannot be negative, but got {}", view.geometry.offset);
  return view;
}

TensorSpec transposed_view(const TensorSpec& self, int64_t dim0, int64_t dim1) {
  TensorSpec view = self;
  Geometry& geometry = view.geometry;
  dim0 = wrap_dim(dim0, geometry.dim());
  dim1 = wrap_dim(dim1, geometry.dim());
  if (dim0 != dim1) {
    std::swap(geometry.sizes[dim0], geometry.sizes[dim1]);
    std::swap(geometry.strides[dim0], geometry.strides[dim1]);
  }
  return view;
}

TensorSpec matrix_transposed_view(const TensorSpec& self) {
  if (self.geometry.dim() > 2) fail("expected at most 2 dimensions, but got {}; use transpose", self.geometry.sizes);
  return transposed_view(self, 0, -1);
}

TensorSpec permuted_view(const TensorSpec& self, IntArrayRef dims) {
  const Geometry& from = self.geometry;
  if (std::ssize(dims) != from.dim()) fail("{} is no order of the {} dimensions of {}", dims, from.dim(), from.sizes);
  static_cast<void>(DimSet(dims, from.dim()));
  TensorSpec view = self;
  for (std::size_t d = 0; d < dims.size(); ++d) {
    view.geometry.sizes[d] = from.sizes[wrap_dim(dims[d], from.dim())];
    view.geometry.strides[d] = from.strides[wrap_dim(dims[d], from.dim())];
  }
  return view;
}

TensorSpec squeezed_view(const TensorSpec& self, OptionalIntArrayRef dims) {
  const int64_t rank = self.geometry.dim();
  const DimSet chosen = dims ? DimSet(*dims, rank) : DimSet::reduced(std::nullopt, rank);
  TensorSpec view = self;
  for (int64_t d = rank - 1; d >= 0; --d) {
    if (chosen.has(d) && view.geometry.sizes[d] == 1) erase_dim(view.geometry, d);
  }
  return view;
}

TensorSpec unsqueezed_view(const TensorSpec& self, int64_t dim) {
  const Geometry& from = self.geometry;
  dim = wrap_dim(dim, from.dim() + 1);
  TensorSpec view = self;
  insert_dim(view.geometry, dim, 1, dim < from.dim() ? stepped(from.strides[dim], from.sizes[dim]) : 1);
  return view;
}

TensorSpec expanded_view(const TensorSpec& self, IntArrayRef size) {
  const Geometry& from = self.geometry;
  const int64_t added = std::ssize(size) - from.dim();
  if (added < 0) fail("cannot expand {} to {}, which has fewer dimensions", from.sizes, size);
  TensorSpec view{{size, size, from.offset}, self.dtype};
  Geometry& to = view.geometry;
  for (int64_t d = to.dim() - 1; d >= 0; --d) {
    const int64_t old = d >= added ? from.sizes[d - added] : 1;
    if (to.sizes[d] == -1 && d >= added) to.sizes[d] = old;
    if (to.sizes[d] < 0 || (to.sizes[d] != old && old != 1))
      fail("cannot expand {} to {}: only a size of 1 can change", from.sizes, size);
    const int64_t unused = d + 1 < to.dim() ? stepped(to.strides[d + 1], to.sizes[d + 1]) : 1;
    const int64_t kept = d >= added ? from.strides[d - added] : unused;
    to.strides[d] = to.sizes[d] == old ? kept : 0;
  }
  return view;
}

TensorSpec selected_view(const TensorSpec& self, int64_t dim, int64_t index) {
  const Geometry& from = self.geometry;
  dim = existing_dim(from, dim);
  const int64_t size = from.sizes[dim];
  if (index < -size || index >= size) fail("index {} is out of range for dimension {} of {}", index, dim, from.sizes);
  TensorSpec view = self;
  view.geometry.offset += (index < 0 ? index + size : index) * from.strides[dim];
  erase_dim(view.geometry, dim);
  return view;
}

TensorSpec sliced_view(const TensorSpec& self, int64_t dim, std::optional<int64_t> start, std::optional<int64_t> end,
                       int64_t step) {
  const Geometry& from = self.geometry;
  dim = existing_dim(from, dim);
  if (step <= 0) fail("the step must be positive, but got {}", step);
  const int64_t size = from.sizes[dim];
  const auto bounded = [size](int64_t index) { return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size); };
  const int64_t first = bounded(start.value_or(0));
  const int64_t length = std::max<int64_t>(bounded(end.value_or(size)) - first, 0);
  TensorSpec view = self;
  view.geometry.sizes[dim] = step == 1 || length == 0 ? length : ((length - 1) / step) + 1;
  view.geometry.strides[dim] = stepped(from.strides[dim], step);
  view.geometry.offset += stepped(from.strides[dim], first);
  return view;
}

TensorSpec diagonal_view(const TensorSpec& self, int64_t offset, int64_t dim1, int64_t dim2) {
  const Geometry& from = self.geometry;
  int64_t rows = wrap_dim(dim1, from.dim());
  int64_t columns = wrap_dim(dim2, from.dim());
  if (rows == columns) fail("the dimensions {} and {} must differ", dim1, dim2);
  if (offset < 0) std::swap(rows, columns);
  const int64_t shift = offset < 0 ? -std::max(offset, -INT64_MAX) : offset;
  const int64_t length = std::clamp<int64_t>(from.sizes[columns] - shift, 0, from.sizes[rows]);
  TensorSpec view = self;
  if (length > 0) view.geometry.offset += shift * from.strides[columns];
  erase_dim(view.geometry, std::max(rows, columns));
  erase_dim(view.geometry, std::min(rows, columns));
  insert_dim(view.geometry, view.geometry.dim(), length, length > 1 ? from.strides[rows] + from.strides[columns] : 1);
  return view;
}

TensorSpec unfolded_view(const TensorSpec& self, int64_t dimension, int64_t size, int64_t step) {
  const Geometry& from = self.geometry;
  const int64_t dim = wrap_dim(dimension, from.dim());
  const int64_t available = from.dim() > 0 ? from.sizes[dim] : 1;
  if (size < 0 || size > available) fail("a window of {} does not fit in dimension {} of {}", size, dim, from.sizes);
  if (step <= 0) fail("the step must be positive, but got {}", step);
  TensorSpec view = self;
  insert_dim(view.geometry, from.dim(), size, from.dim() > 0 ? from.strides[dim] : 1);
  if (from.dim() > 0) {
    view.geometry.sizes[dim] = ((available - size) / step) + 1;
    view.geometry.strides[dim] = stepped(from.strides[dim], step);
  }
  return view;
}

}  // namespace shunt
