#include <algorithm>
#include <memory>

#include <shunt/backends/cpu/convert.h>
#include <shunt/backends/cpu/fused_loop.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt::cpu {
namespace {

using Place = FusedLoop::Place;

// A few of these and the tensors' own fit in the first cache.
constexpr int64_t kTileBytes = 4096;
constexpr int64_t kLine = 64;

// Its operands are the whole, the tensors and the reduction's result.
using Nest = BasicLoopNest<kMostFusedOperands>;
static_assert(kMostFusedOperands == FusedLoop::kMostTensors + 2);

std::byte* registers() {
  struct alignas(kLine) Room {
    std::array<std::byte, FusedLoop::kMostInstructions*(kTileBytes + kLine)> bytes;
  };
  thread_local const auto room = std::make_unique_for_overwrite<Room>();
  return room->bytes.data();
}

class Compiled {
 public:
  explicit Compiled(const FusedLoop& loop)
      : dtype_(loop.whole.dtype), most_(kTileBytes / element_size(dtype_)), reduction_(loop.reduction), nest_(describe(loop)) {
    assign_registers(loop);
  }

  bool is_valid() const { return !reduction_ || !nest_.is_crosswise(); }

  void operator()(Arguments tensors) const {
    std::array<const TensorImpl*, kMostFusedOperands> operands{};
    for (std::size_t k = 0; k + (reduction_ ? 1 : 0) < tensors.size(); ++k) operands[k + 1] = tensors[k].unchecked<Tensor>().impl();
    if (reduction_) return run_and_reduce(operands.data(), tensors.back().unchecked<Tensor>());
    nest_.for_each_place(most_, std::ssize(steps_), [&](const Tile& tile) { run_tile(operands.data(), tile); });
  }

 private:
  // Its places are among the operands, or are offsets of registers.
  struct Step {
    TileLoop loop;
    std::vector<std::optional<Place>> places;  // The result's, and then each operand's unless that is a number.
  };

  std::span<const TensorImpl* const> describe(const FusedLoop& loop) {
    std::vector<TensorSpec> specs{loop.whole};
    specs.insert(specs.end(), loop.tensors.begin(), loop.tensors.end());
    if (reduction_) {
      // It keeps reduced dimensions from merging with the others.
      Dims sizes = loop.whole.geometry.sizes;
      std::fill(sizes.end() - reduction_->dims, sizes.end(), 1);
      specs.push_back({Geometry::contiguous(sizes), dtype_});
    }
    for (const TensorSpec& spec : specs) described_.push_back(layouts_.emplace_back(make_tensor(kCPU, Ref<Storage>(), spec)).impl());
    return described_;
  }

  void assign_registers(const FusedLoop& loop) {
    const std::size_t count = loop.instructions.size();
    std::vector<std::size_t> last_read(count);
    for (std::size_t i = 0; i < count; ++i) {
      for (const Place& source : loop.instructions[i].sources) {
        if (!source.is_tensor) last_read[source.index] = i;
      }
    }
    if (reduction_ && !reduction_->source.is_tensor) last_read[reduction_->source.index] = count;
    // A line apart, so that they do not all fall into the same sets of the cache.
    const int64_t bytes = std::min(kTileBytes, loop.whole.geometry.numel() * element_size(dtype_));
    const int64_t pitch = ((bytes + kLine - 1) / kLine * kLine) + kLine;
    std::vector<std::size_t> busy_until;
    std::vector<std::size_t> offsets(count);
    const auto placed = [&](Place place) { return Place{place.is_tensor, place.is_tensor ? place.index + 1 : offsets[place.index]}; };
    for (std::size_t i = 0; i < count; ++i) {
      const auto& [loops, numbers, sources, result] = loop.instructions[i];
      if (!result.is_tensor) {
        const auto free = std::ranges::find_if(busy_until, [&](std::size_t until) { return until <= i; }) - busy_until.begin();
        busy_until.resize(std::max<std::size_t>(busy_until.size(), free + 1));
        busy_until[free] = last_read[i];
        offsets[i] = free * pitch;
      }
      Step& step = steps_.emplace_back(Step{loops != nullptr ? tile_loop(*loops, numbers, dtype_) : TileLoop(), {placed(result)}});
      for (auto source = sources.begin(); const auto& number : numbers)
        step.places.push_back(number ? std::nullopt : std::optional(placed(*source++)));
    }
    if (reduction_) reduction_->source = placed(reduction_->source);
  }

  // Gives the block that is to be reduced.
  Block run_tile(const TensorImpl* const* operands, const Tile& tile) const {
    std::array<Block, kMostFusedOperands> tensors;
    nest_.locate(operands, tile, tensors);
    std::byte* const room = registers();
    const auto block_at = [&](Place place) {
      return place.is_tensor ? tensors[place.index] : Block{room + place.index, dtype_, tile.columns, 1};
    };
    std::array<Block, kMaxOperands> blocks;
    for (const Step& step : steps_) {
      for (std::size_t k = 0; k < step.places.size(); ++k) {
        if (const auto& place = step.places[k]) blocks[k] = block_at(*place);
      }
      step.loop ? step.loop(blocks, tile.rows, tile.columns) : convert_block(blocks[0], blocks[1], tile.rows, tile.columns);
    }
    return reduction_ ? block_at(reduction_->source) : Block{};
  }

  // Each row of a tile gives one number, and those of a result then lie side by side.
  void run_and_reduce(const TensorImpl* const* operands, const Tensor& result) const {
    const ReduceMiddle reduce = reduce_loop(reduction_->combine, dtype_);
    const int64_t width = nest_.tile_width(most_);
    const int64_t across = (nest_.columns() + width - 1) / width;
    const int64_t count = described_[0]->numel / nest_.columns() * across;
    const Tensor parts = count == result.numel() ? result : allocate({Geometry::contiguous(count), dtype_}, kCPU);
    nest_.for_each_place(most_, std::ssize(steps_), [&](const Tile& tile) {
      const Block block = run_tile(operands, tile);
      const int64_t first = (((tile.plane * nest_.rows()) + tile.row) * across) + (tile.column / width);
      reduce(block.data, {tile.rows, tile.columns, 1, block.row_stride}, parts.raw_data() + (first * element_size(dtype_)));
    });
    if (count != result.numel()) reduce(parts.raw_data(), {result.numel(), count / result.numel(), 1}, result.raw_data());
  }

  ScalarType dtype_;
  int64_t most_;
  std::optional<FusedLoop::Reduction> reduction_;
  std::vector<Tensor> layouts_;
  std::vector<const TensorImpl*> described_;
  Nest nest_;
  std::vector<Step> steps_;
};

}  // namespace

BoxedFill FusedLoop::compile() const {
  const auto compiled = std::make_shared<const Compiled>(*this);
  if (!compiled->is_valid()) return {};
  return [compiled](Arguments all) { (*compiled)(all); };
}

}  // namespace shunt::cpu
