// Views that are made of other views. Each result of `split` or `unbind` is a slice of its own, and may be written to.
#include <algorithm>

#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>
#include <shunt/ops/shapes/dim_set.h>
#include <shunt/ops/shapes/pointwise.h>
#include <shunt/ops/shapes/views.h>

namespace shunt {
namespace {

std::vector<Tensor> copies_of(std::vector<Tensor> views) {
  for (Tensor& view : views) view = view.clone(MemoryFormat::Contiguous);
  return views;
}

}  // namespace

Tensor composite::reshape(const Tensor& self, IntArrayRef shape) {
  if (self.is_contiguous()) return self.view(shape);
  Geometry wanted{shape, {}};
  infer_sizes(wanted.sizes, self.geometry());
  if (find_view_strides(self.geometry(), wanted)) return self.view(shape);
  return _unsafe_view(self.clone(MemoryFormat::Contiguous), shape);
}

Tensor composite::reshape_copy(const Tensor& self, IntArrayRef size) { return view_copy(self, size); }

Tensor composite::flatten(const Tensor& self, int64_t start_dim, int64_t end_dim) {
  const int64_t first = wrap_dim(start_dim, self.dim());
  const int64_t last = wrap_dim(end_dim, self.dim());
  if (first > last) fail("start_dim {} comes after end_dim {}", start_dim, end_dim);
  if (self.dim() == 0) return self.reshape(1);
  if (first == last) return self;
  Dims sizes = self.sizes();
  for (int64_t d = last; d > first; --d) {
    sizes[first] *= sizes[d];
    sizes.erase(d);
  }
  return self.reshape(sizes);
}

Tensor composite::narrow(const Tensor& self, int64_t dim, int64_t start, int64_t length) {
  static_cast<void>(self.size(dim));
  const int64_t first = first_of_narrow(self.sizes(), wrap_dim(dim, self.dim()), start, length);
  return self.slice(dim, first, first + length);
}

std::vector<Tensor> composite::split_with_sizes(const Tensor& self, IntArrayRef split_sizes, int64_t dim) {
  int64_t left = self.size(dim);
  for (const int64_t length : split_sizes) left = length < 0 || left < length ? -1 : left - length;
  if (left != 0) fail("the lengths {} do not add up to dimension {} of {}", split_sizes, dim, self.sizes());
  std::vector<Tensor> parts;
  parts.reserve(split_sizes.size());
  for (int64_t start = 0; const int64_t length : split_sizes) {
    parts.push_back(self.slice(dim, start, start + length));
    start += length;
  }
  return parts;
}

std::vector<Tensor> composite::split(const Tensor& self, int64_t split_size, int64_t dim) {
  const int64_t size = self.size(dim);
  if (split_size < (size == 0 ? 0 : 1))
    fail("cannot split dimension {} of {} into parts of {}", dim, self.sizes(), split_size);
  Dims lengths = Dims::filled(size == 0 ? 1 : ((size - 1) / split_size) + 1, split_size);
  lengths.back() = size - (split_size * (std::ssize(lengths) - 1));
  return composite::split_with_sizes(self, lengths, dim);
}

std::vector<Tensor> composite::chunk(const Tensor& self, int64_t chunks, int64_t dim) {
  if (chunks <= 0) fail("the number of chunks must be positive, but got {}", chunks);
  const int64_t size = self.size(dim);
  if (size == 0) return composite::split_with_sizes(self, Dims::filled(chunks, 0), dim);
  return composite::split(self, ((size - 1) / chunks) + 1, dim);
}

std::vector<Tensor> composite::unbind(const Tensor& self, int64_t dim) {
  std::vector<Tensor> slices(self.size(dim));
  for (int64_t i = 0; i < std::ssize(slices); ++i) slices[i] = self.select(dim, i);
  return slices;
}

Tensor composite::narrow_copy(const Tensor& self, int64_t dim, int64_t start, int64_t length) {
  return composite::narrow(self, dim, start, length).clone(MemoryFormat::Contiguous);
}

std::vector<Tensor> composite::split_copy(const Tensor& self, int64_t split_size, int64_t dim) {
  return copies_of(composite::split(self, split_size, dim));
}

std::vector<Tensor> composite::split_with_sizes_copy(const Tensor& self, IntArrayRef split_sizes, int64_t dim) {
  return copies_of(composite::split_with_sizes(self, split_sizes, dim));
}

std::vector<Tensor> composite::unbind_copy(const Tensor& self, int64_t dim) {
  return copies_of(composite::unbind(self, dim));
}

Tensor composite::view_as(const Tensor& self, const Tensor& other) { return self.view(other.sizes()); }

Tensor composite::reshape_as(const Tensor& self, const Tensor& other) { return self.reshape(other.sizes()); }

Tensor composite::expand_as(const Tensor& self, const Tensor& other) { return self.expand(other.sizes()); }

Tensor composite::unflatten(const Tensor& self, int64_t dim, IntArrayRef sizes) {
  if (sizes.empty()) fail("'sizes' cannot be empty");
  Dims parts = sizes;
  infer_sizes(parts, Geometry::contiguous(self.size(dim)));
  dim = wrap_dim(dim, self.dim());
  Dims all = self.sizes();
  all.erase(dim);
  for (const int64_t part : parts) all.insert(dim++, part);
  return self.view(all);
}

Tensor composite::movedim(const Tensor& self, IntArrayRef source, IntArrayRef destination) {
  if (source.size() != destination.size())
    fail("'source' {} and 'destination' {} differ in length", source, destination);
  const DimSet moved(source, self.dim());
  const DimSet taken(destination, self.dim());
  if (self.dim() == 0) return self.alias();
  Dims order = Dims::filled(self.dim(), 0);
  for (std::size_t i = 0; i < source.size(); ++i) order[wrap_dim(destination[i], self.dim())] = source[i];
  for (int64_t from = 0, to = 0; from < self.dim(); ++from) {
    if (moved.has(from)) continue;
    while (taken.has(to)) ++to;
    order[to++] = from;
  }
  return self.permute(order);
}

Tensor composite::movedim(const Tensor& self, int64_t source, int64_t destination) {
  return composite::movedim(self, IntArrayRef(source), IntArrayRef(destination));
}

Tensor composite::reversed_dimensions(const Tensor& self) {
  Dims order;
  for (int64_t d = self.dim(); d-- > 0;) order.push_back(d);
  return self.permute(order);
}

Tensor composite::transposed_matrices(const Tensor& self) { return self.transpose(-2, -1); }

std::vector<Tensor> composite::broadcast_tensors(TensorList tensors) {
  Dims sizes;
  for (const Tensor& tensor : tensors) sizes = broadcast_sizes(sizes, tensor.sizes());
  std::vector<Tensor> all;
  for (const Tensor& tensor : tensors) all.push_back(tensor.expand(sizes));
  return all;
}

std::vector<Tensor> composite::meshgrid(TensorList tensors, std::string_view indexing) {
  if (indexing != "ij" && indexing != "xy") fail("indexing is ij or xy, but got '{}'", indexing);
  std::vector<Tensor> lines;
  for (const Tensor& vector : tensors) {
    if (vector.dim() > 1) fail("expected vectors, but got {}", summary(vector));
    Dims sizes = Dims::filled(std::ssize(tensors), 1);
    sizes[indexing == "xy" && tensors.size() > 1 && lines.size() < 2 ? 1 - lines.size() : lines.size()] =
        vector.numel();
    lines.push_back(vector.view(sizes));
  }
  return shunt::broadcast_tensors(lines);
}

}  // namespace shunt
