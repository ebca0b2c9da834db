#include <algorithm>
#include <memory>

#include <shunt/backends/cpu/convert.h>
#include <shunt/backends/cpu/fused_loop.h>
#include <shunt/ops/core/make_tensor.h>

namespace shunt::cpu {
namespace {

using Place = FusedLoop::Place;

// A few of these and the tensors' own fit in the first cache.
constexpr int64_t kTileBytes = 8192;
constexpr int64_t kLine = 64;

// Its operands are the whole, the tensors and the reduction's result.
using Nest = BasicLoopNest<kMostFusedOperands>;
static_assert(kMostFusedOperands == FusedLoop::kMostTensors + 2);

constexpr std::size_t kMostBlocks = kMostFusedOperands + FusedLoop::kMostInstructions;

std::byte* registers() {
  struct alignas(kLine) Room {
    std::array<std::byte, FusedLoop::kMostInstructions*(kTileBytes + kLine)> bytes;
  };
  thread_local const auto room = std::make_unique_for_overwrite<Room>();
  return room->bytes.data();
}

TileLoop copy_loop(const std::optional<Scalar>& number, ScalarType dtype) {
  if (!number)
    return
        [](const auto& blocks, int64_t rows, int64_t columns) { convert_block(blocks[0], blocks[1], rows, columns); };
  return [number = *number, dtype](const auto& blocks, int64_t rows, int64_t columns) {
    alignas(double) std::array<std::byte, sizeof(double)> element{};
    number.store(element.data(), dtype);
    convert_block(blocks[0], {element.data(), dtype, 0, 0}, rows, columns);
  };
}

class Compiled {
 public:
  explicit Compiled(const FusedLoop& loop)
      : dtype_(loop.whole.dtype),
        most_(kTileBytes / element_size(dtype_)),
        reduction_(loop.reduction),
        nest_(describe(loop)) {
    assign_registers(loop);
    link(loop);
  }

  bool is_valid() const { return !reduction_ || nest_.is_in_order(); }

  void operator()(Arguments tensors) const {
    std::array<const TensorImpl*, kMostFusedOperands> operands{};
    for (std::size_t k = 0; k + (reduction_ ? 1 : 0) < tensors.size(); ++k)
      operands[k + 1] = tensors[k].unchecked<Tensor>().impl();
    if (reduction_) return run_and_reduce(operands.data(), tensors.back().unchecked<Tensor>());
    nest_.for_each_place(most_, std::ssize(steps_), [&](const Tile& tile) { run_tile(operands.data(), tile); });
  }

 private:
  // The blocks of a tile are numbered: the whole, which has none, then the tensors, then the registers.
  struct Step {
    TileLoop loop;
    std::vector<std::optional<std::uint8_t>> blocks;  // The result's, and then each operand's unless that is a number.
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
    for (const TensorSpec& spec : specs)
      described_.push_back(layouts_.emplace_back(make_tensor(kCPU, Ref<Storage>(), spec)).impl());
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
    pitch_ = ((bytes + kLine - 1) / kLine * kLine) + kLine;
    std::vector<std::size_t> busy_until;
    std::vector<std::size_t> assigned(count);
    first_register_ = 1 + loop.tensors.size();
    const auto placed = [&](Place place) {
      return static_cast<std::uint8_t>(place.is_tensor ? 1 + place.index : first_register_ + assigned[place.index]);
    };
    for (std::size_t i = 0; i < count; ++i) {
      const auto& [arithmetic, numbers, sources, result] = loop.instructions[i];
      const ElementLoops* loops = arithmetic.loops;
      if (!result.is_tensor) {
        const auto free =
            std::ranges::find_if(busy_until, [&](std::size_t until) { return until <= i; }) - busy_until.begin();
        busy_until.resize(std::max<std::size_t>(busy_until.size(), free + 1));
        busy_until[free] = last_read[i];
        assigned[i] = free;
      }
      Step& step = steps_.emplace_back(Step{
          loops != nullptr ? tile_loop(*loops, numbers, dtype_) : copy_loop(numbers[0], dtype_), {placed(result)}});
      for (auto source = sources.begin(); const auto& number : numbers)
        step.blocks.push_back(number ? std::nullopt : std::optional(placed(*source++)));
    }
    if (reduction_) reduced_ = placed(reduction_->source);
    block_count_ = first_register_ + busy_until.size();
  }

  // An operand's row is its number among the blocks.
  void link(const FusedLoop& loop) {
    if (dtype_ != kFloat || !nest_.has_adjacent_columns(1, loop.tensors.size()) ||
        std::ranges::any_of(loop.tensors, [](const TensorSpec& spec) { return spec.dtype != kFloat; })) {
      return;
    }
    const LinkEnds& ends = link_ends();
    std::vector<Link> links;
    std::optional<std::uint8_t> handed;
    std::vector<std::optional<std::size_t>> unread_store(block_count_);
    std::vector<bool> is_needed;
    const auto read = [&](std::uint8_t block) {
      if (const auto store = std::exchange(unread_store[block], std::nullopt)) is_needed[*store] = true;
      return block;
    };
    const auto add = [&](const Link& link, bool needed) {
      links.push_back(link);
      is_needed.push_back(needed);
    };
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const auto& [arithmetic, numbers, sources, result] = loop.instructions[i];
      const auto operands = std::span(steps_[i].blocks).subspan(1);
      const auto takes = [&](std::size_t k) { return k < operands.size() && arithmetic.links[k] != nullptr; };
      const std::size_t first = takes(1) && (!takes(0) || (handed && operands[1] == handed)) ? 1 : 0;
      if (arithmetic.loops != nullptr && !takes(first)) return;
      if (const auto& number = numbers[first]) add({ends.repeat, {}, {number->to<float>()}}, true);
      if (operands[first] && operands[first] != handed) add({ends.load, {read(*operands[first])}}, true);
      Link work{arithmetic.links[first]};
      for (std::size_t k = 0; k < operands.size(); ++k) {
        if (numbers[k]) work.numbers[k] = numbers[k]->to<float>();
        if (operands[k] && k != first) work.rows[k] = read(*operands[k]);
      }
      if (arithmetic.loops != nullptr) add(work, true);
      handed = steps_[i].blocks[0];
      unread_store[*handed] = links.size();
      add({ends.store, {*handed}}, result.is_tensor);
    }
    if (reduction_) read(reduced_);
    for (std::size_t i = 0; i < links.size(); ++i) {
      if (is_needed[i]) links_.push_back(links[i]);
    }
    links_.push_back({ends.end});
  }

  // Takes whole stripes, and tells how many columns those are.
  int64_t run_links(std::span<const Block> blocks, int64_t rows, int64_t columns) const {
    const LinkEnds& ends = link_ends();
    const int64_t count = columns / ends.stripe * ends.stripe;
    std::array<float*, kMostBlocks> starts;
    for (int64_t row = 0; row < rows && count > 0; ++row) {
      for (std::size_t k = 1; k < blocks.size(); ++k)
        starts[k] = reinterpret_cast<float*>(blocks[k].data) + (row * blocks[k].row_stride);
      ends.run(links_.data(), starts.data(), count);
    }
    return count;
  }

  // Gives the block that is to be reduced.
  Block run_tile(const TensorImpl* const* operands, const Tile& tile) const {
    std::array<Block, kMostBlocks> room;
    const std::span blocks(room.data(), block_count_);
    nest_.locate(operands, tile, blocks.data());
    std::byte* next = registers();
    for (Block& block : blocks.subspan(first_register_))
      block = {std::exchange(next, next + pitch_), dtype_, tile.columns, 1};
    const Block reduced = reduction_ ? blocks[reduced_] : Block{};
    const int64_t rows = tile.rows;
    int64_t columns = tile.columns;
    if (!links_.empty() && columns >= link_ends().stripe) {
      const int64_t done = run_links(blocks, rows, columns);
      columns -= done;
      if (columns == 0) return reduced;
      for (Block& block : blocks.subspan(1)) block.data += done * element_size(dtype_);
    }
    std::array<Block, kMaxOperands> own;
    for (const Step& step : steps_) {
      for (std::size_t k = 0; k < step.blocks.size(); ++k) {
        if (const auto& block = step.blocks[k]) own[k] = blocks[*block];
      }
      step.loop(own, rows, columns);
    }
    return reduced;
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
      reduce(block.data, {tile.rows, tile.columns, 1, block.row_stride},
             parts.raw_data() + (first * element_size(dtype_)));
    });
    if (count != result.numel())
      reduce(parts.raw_data(), {result.numel(), count / result.numel(), 1}, result.raw_data());
  }

  ScalarType dtype_;
  int64_t most_;
  std::optional<FusedLoop::Reduction> reduction_;
  std::vector<Tensor> layouts_;
  std::vector<const TensorImpl*> described_;
  Nest nest_;
  std::vector<Step> steps_;
  std::vector<Link> links_;  // The same steps, if all of them have links and every tensor suits those.
  std::size_t first_register_ = 0;
  std::size_t block_count_ = 0;
  int64_t pitch_ = 0;
  std::uint8_t reduced_ = 0;
};

}  // namespace

BoxedFill FusedLoop::compile() const {
  const auto compiled = std::make_shared<const Compiled>(*this);
  if (!compiled->is_valid()) return {};
  return [compiled](Arguments all) { (*compiled)(all); };
}

}  // namespace shunt::cpu
