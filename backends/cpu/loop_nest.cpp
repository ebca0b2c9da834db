#include <utility>

#include <shunt/backends/cpu/loop_nest.h>

namespace shunt::cpu {

// Only the first rank_ dimensions are ever read.
template <std::size_t kMost>
BasicLoopNest<kMost>::BasicLoopNest(std::span<const TensorImpl* const> operands) : operands_(operands) {
  const TensorImpl& result = *operands[0];
  const Geometry& geometry = result.spec.geometry;
  if (result.contiguous) {
    for (int64_t dim = geometry.dim() - 1; dim >= 0; --dim) add_dimension(dim);
  } else {
    const Dims order = geometry.stride_order();
    for (std::size_t i = order.size(); i-- > 0;) add_dimension(order[i]);
  }
  for (; rank_ < 2; ++rank_) {
    sizes_[rank_] = 1;
    strides_[rank_].fill(0);
  }
  bring_crosswise_dimension_second();
  if (rank_ > 2 && rows() * columns() <= kSmallPlane) bring_longest_dimension_second();
  for (std::size_t d = 2; d < rank_; ++d) planes_ *= sizes_[d];
}

template <std::size_t kMost>
void BasicLoopNest<kMost>::add_dimension(int64_t dim) {
  const Geometry& result = operands_[0]->spec.geometry;
  const int64_t size = result.sizes[dim];
  // A result that repeats along a dimension is being filled, and once is enough.
  if (size == 1 || result.strides[dim] == 0) return;
  bool merges = rank_ > 0;
  for (std::size_t k = 0; k < operands_.size(); ++k) {
    int64_t stride = 0;
    if (operands_[k] != nullptr) {
      const Geometry& geometry = operands_[k]->spec.geometry;
      const int64_t own = dim - (result.dim() - geometry.dim());
      if (own >= 0 && geometry.sizes[own] > 1) stride = geometry.strides[own];
    }
    strides_[rank_][k] = stride;
    merges = merges && stride == strides_[rank_ - 1][k] * sizes_[rank_ - 1];
  }
  if (merges) {
    sizes_[rank_ - 1] *= size;
  } else {
    sizes_[rank_++] = size;
  }
}

template <std::size_t kMost>
void BasicLoopNest<kMost>::bring_crosswise_dimension_second() {
  for (std::size_t k = 1; k < operands_.size(); ++k) {
    for (std::size_t d = 1; d < rank_ && strides_[0][k] > 1; ++d) {
      if (strides_[d][k] != 1) continue;
      swap_with_second(d);
      crosswise_ = true;
      return;
    }
  }
}

// A tile costs as much as some dozens of elements, so a small plane is no good one.
template <std::size_t kMost>
void BasicLoopNest<kMost>::bring_longest_dimension_second() {
  const auto* longest = std::max_element(&sizes_[1], sizes_.data() + rank_);
  if (*longest < 2 * rows()) return;
  swap_with_second(longest - sizes_.data());
  crosswise_ = false;
  lengthened_ = true;
}

template <std::size_t kMost>
void BasicLoopNest<kMost>::swap_with_second(std::size_t dim) {
  std::swap(sizes_[1], sizes_[dim]);
  std::swap(strides_[1], strides_[dim]);
}

template <std::size_t kMost>
void BasicLoopNest<kMost>::locate(const TensorImpl* const* tensors, const Tile& tile, Block* blocks) const {
  Strides offsets;
  std::fill_n(offsets.begin(), rank_ > 2 ? operands_.size() : 0, 0);
  int64_t plane = tile.plane;
  for (std::size_t d = 2; d < rank_; plane /= sizes_[d++]) {
    const int64_t index = plane % sizes_[d];
    for (std::size_t k = 0; k < operands_.size(); ++k) offsets[k] += index * strides_[d][k];
  }
  for (std::size_t k = 0; k < operands_.size(); ++k) {
    if (tensors[k] == nullptr) continue;
    const ScalarType dtype = tensors[k]->spec.dtype;
    const int64_t offset = (rank_ > 2 ? offsets[k] : 0) + (tile.row * strides_[1][k]) + (tile.column * strides_[0][k]);
    blocks[k] = {first_byte(*tensors[k]) + (offset * element_size(dtype)), dtype, strides_[1][k], strides_[0][k]};
  }
}

template class BasicLoopNest<kMaxOperands>;
template class BasicLoopNest<kMostFusedOperands>;

}  // namespace shunt::cpu
