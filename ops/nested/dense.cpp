#include <algorithm>

#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/nested/dense.h>
#include <shunt/ops/operators.h>

namespace shunt::nested {
namespace {

Tensor in_memory_order(const Tensor& dense) {
  return dense.is_contiguous() ? dense : dense.permute(dense.geometry().stride_order());
}

// How many of each component's last elements are adjacent, in runs that begin at multiples of their length.
int64_t run_length(const Components& components, int64_t buffer_size) {
  const IntArrayRef trailing = IntArrayRef(components.pattern()).subspan(components.leading());
  const int64_t length = checked_numel(trailing);
  const Dims strides = Geometry::contiguous(trailing).strides;
  bool fits = length > 1 && buffer_size % length == 0;
  for (int64_t i = 0; fits && i < components.count(); ++i) {
    const Geometry one = components[i];
    fits = one.offset % length == 0;
    for (int64_t d = 0, own = -components.leading(); fits && d < one.dim(); ++d, ++own)
      fits = one.sizes[d] <= 1 || (own >= 0 ? one.strides[d] == strides[own] : one.strides[d] % length == 0);
  }
  return fits ? length : 1;
}

int64_t* write_places(int64_t* next, const Geometry& one, int64_t dim, int64_t end, int64_t place, int64_t run) {
  if (dim == end) return &(*next = place) + 1;
  for (int64_t i = 0, step = one.strides[dim] / run; i < one.sizes[dim]; ++i, place += step) {
    if (dim + 1 == end) {
      *next++ = place;
    } else {
      next = write_places(next, one, dim + 1, end, place, run);
    }
  }
  return next;
}

// The buffer as a matrix of runs, and the rows of it that hold the elements, in order.
struct Runs {
  explicit Runs(const Tensor& self) {
    const Components& components = components_of(self);
    const Tensor& buffer = buffer_of(self);
    const int64_t length = run_length(components, buffer.numel());
    matrix = buffer.view({buffer.numel() / length, length});
    const Tensor host = allocate({Geometry::contiguous(self.numel() / length), kLong}, kCPU);
    auto* next = host.raw_data<int64_t>();
    for (int64_t i = 0; i < components.count(); ++i) {
      const Geometry one = components[i];
      if (one.numel() > 0)
        next = write_places(next, one, 0, length > 1 ? components.leading() : one.dim(), one.offset / length, length);
    }
    rows = host.to(self.device());
  }

  Tensor matrix;
  Tensor rows;
};

// The start of each slice of a contiguous tensor.
Tensor corners_of(const Tensor& padded, const Components& sizes) {
  const Geometry slice = Geometry::contiguous(padded.sizes().subspan(1));
  std::vector<Geometry> each;
  for (int64_t i = 0; i < sizes.count(); ++i) each.push_back({sizes[i].sizes, slice.strides, i * slice.numel()});
  return nest(padded.view(padded.numel()), Components::at(std::move(each), sizes.pattern()));
}

}  // namespace

Tensor window_of(const Tensor& buffer, const Geometry& geometry) {
  if (geometry.numel() == 0) return buffer.slice(0, 0, 0).view(geometry.sizes);
  // The gradient of a slice costs what its elements do.
  const bool whole = geometry.offset == 0 && geometry.extent() == buffer.numel();
  const Tensor span = whole ? buffer : buffer.slice(0, geometry.offset, geometry.extent());
  if (geometry.is_contiguous()) return span.view(geometry.sizes);
  if (!geometry.is_dense()) return span.as_strided(geometry.sizes, geometry.strides);
  const Dims order = geometry.stride_order();
  Dims sizes = order;
  Dims back = order;
  for (int64_t d = 0; d < geometry.dim(); ++d) {
    sizes[d] = geometry.sizes[order[d]];
    back[order[d]] = d;
  }
  return span.view(sizes).permute(back);
}

Tensor component(const Tensor& self, int64_t i) { return window_of(buffer_of(self), components_of(self)[i]); }

Tensor share_of(const Tensor& argument, int64_t i, int64_t rank) {
  if (argument.is_nested()) return component(argument, i);
  return argument.dim() < rank ? argument : argument.select(0, argument.size(0) == 1 ? 0 : i);
}

Tensor flat(const Tensor& self) {
  const Tensor& buffer = buffer_of(self);
  if (self.numel() == buffer.numel()) return buffer;
  return buffer.narrow(0, self.numel() > 0 ? components_of(self).offset() : 0, self.numel());
}

Tensor in_order(const Tensor& self) {
  if (self.is_contiguous()) return flat(self);
  if (const auto rows = components_of(self).leading() == 1 ? rows_view(self) : std::nullopt)
    return rows->contiguous().view(self.numel());
  const Runs runs(self);
  return runs.matrix.index_select(0, runs.rows).view(self.numel());
}

std::optional<Tensor> rows_view(const Tensor& self) {
  const Components& components = components_of(self);
  std::optional<Geometry> window = components.window();
  if (!window) return std::nullopt;
  for (Dims* dims : {&window->sizes, &window->strides})
    std::rotate(dims->begin(), dims->begin() + components.leading() - 1, dims->begin() + components.leading());
  return window_of(buffer_of(self), *window);
}

Tensor rows_of(const Tensor& self) {
  if (const auto rows = rows_view(self)) return *rows;
  const int64_t ragged = components_of(self).leading();
  return trailing_of(ragged == 1 ? self : self.movedim(ragged, 1));
}

Tensor owners_of_rows(const Tensor& self) {
  const Rows rows = components_of(self).rows();
  const Tensor host = allocate({Geometry::contiguous(rows.before(rows.count())), kLong}, kCPU);
  for (int64_t i = 0; i < rows.count(); ++i) std::fill_n(host.raw_data<int64_t>() + rows.before(i), rows.length(i), i);
  return host.to(self.device());
}

Tensor adopt(const Tensor& result, Components::Shared components) {
  return nest(_unsafe_view(in_memory_order(result), result.numel()), std::move(components));
}

Tensor pack(TensorList components, const Dims& pattern, bool keeps_strides) {
  if (components.empty()) unsupported("this works on each component, and the batch has none");
  std::vector<Geometry> each;
  std::vector<Tensor> vectors;
  for (const Tensor& one : components) {
    each.push_back(keeps_strides ? Geometry::dense(one.sizes(), one.geometry().stride_order())
                                 : Geometry::contiguous(one.sizes()));
    vectors.push_back((keeps_strides ? in_memory_order(one) : one).reshape(one.numel()));
  }
  return nest(cat(vectors), Components::packed(std::move(each), pattern));
}

Tensor pack_or_stack(TensorList components, const Dims& pattern, bool had_ragged) {
  const bool dense = had_ragged && !components.empty() && std::ranges::count(pattern, kRagged) == 0;
  return dense ? stack(components) : pack(components, pattern);
}

void assign(const Tensor& self, const Tensor& source) {
  const Components& components = components_of(self);
  if (!components.has_sizes_of(components_of(source)))
    fail("the result has components {}, but the tensor to write it to has {}", describe_sizes(source),
         describe_sizes(self));
  if (components.is_dense() && components_of(source).is_dense() && components.has_layout_of(components_of(source))) {
    flat(self).copy_(flat(source));
  } else {
    const Runs runs(self);
    runs.matrix.index_copy_(0, runs.rows,
                            in_order(source).to(self.options()).view({runs.rows.numel(), runs.matrix.size(1)}));
  }
}

Tensor trailing_of(const Tensor& self) {
  const Components& components = components_of(self);
  Dims sizes(IntArrayRef(components.pattern()).subspan(components.leading()));
  sizes.insert(0, components.total(components.leading()));
  return in_order(self).view(sizes);
}

Tensor from_trailing(const Tensor& result, const Tensor& self) {
  const Components& components = components_of(self);
  return adopt(result.contiguous(), components.repacked([&](const Geometry& one) {
    Dims sizes(IntArrayRef(one.sizes).first(components.leading()));
    for (const int64_t size : result.sizes().subspan(1)) sizes.push_back(size);
    return Geometry::contiguous(sizes);
  }));
}

Dims padded_sizes(const Tensor& self) {
  const Components& components = components_of(self);
  Dims sizes = self.sizes();
  for (int64_t d = 0; d < components.dim(); ++d) {
    if (!components.is_ragged(d)) continue;
    sizes[d + 1] = 0;
    for (int64_t i = 0; i < components.count(); ++i) sizes[d + 1] = std::max(sizes[d + 1], components.size(i, d));
  }
  return sizes;
}

Tensor padded(const Tensor& self, const Scalar& padding, IntArrayRef sizes) {
  Tensor result = full(sizes, padding, self.options());
  assign(corners_of(result, components_of(self)), self);
  return result;
}

Tensor unpadded(const Tensor& padded, const Components& sizes) {
  const Tensor corners = corners_of(padded.contiguous(), sizes);
  const Tensor elements = in_order(corners);
  return adopt(elements.is_alias_of(padded) ? elements.clone() : elements, sizes.contiguous());
}

bool is_cheap_to_pad(const Tensor& self) {
  double room = 1;
  for (const int64_t size : padded_sizes(self)) room *= static_cast<double>(size);
  return self.numel() > 0 && room <= 4 * static_cast<double>(self.numel());
}

std::string describe_sizes(const Tensor& tensor) {
  if (!tensor.is_nested()) return to_string(tensor.sizes());
  constexpr int64_t kMostShown = 8;
  const Components& components = components_of(tensor);
  std::vector<std::string> texts;
  for (int64_t i = 0; i < std::min(components.count(), kMostShown); ++i)
    texts.push_back(to_string(components[i].sizes));
  return format("{{{}{}}}", join(texts),
                components.count() > kMostShown ? format(" and {} more", components.count() - kMostShown) : "");
}

}  // namespace shunt::nested
