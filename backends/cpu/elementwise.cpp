#include <memory>

#include <shunt/backends/cpu/convert.h>
#include <shunt/backends/cpu/copies.h>
#include <shunt/backends/cpu/elementwise.h>
#include <shunt/ops/core/lane_types.h>

namespace shunt::cpu {
namespace {

constexpr int64_t kTile = 2048;
// Rows shorter than this are gathered into one run, since a call for each would cost more than the copy.
constexpr int64_t kShortRow = 24;
constexpr int64_t kFewRows = 2;

using Number = std::array<std::byte, sizeof(double)>;

ElementLoop loop_over(ScalarType lanes, const ElementLoops& loops) {
  if (lanes == kByte) return loops.for_bytes;
  if (is_half(lanes)) return loops.for_halves[lanes == kHalf ? 0 : 1];
  return loops.by_type[(is_floating(lanes) ? 2 : 0) + (element_size(lanes) / 8)];
}

bool is_one_number(const Operand& operand) { return operand.tensor() == nullptr || operand.tensor()->numel == 1; }

// The narrowest type that has a loop and loses nothing of the operands.
ScalarType narrowest_lanes(const ElementLoops& loops, ScalarType common, Operands operands) {
  if (common <= kByte && loops.for_bytes != nullptr) return kByte;
  const auto is_held = [&](const Operand& operand) {
    return is_one_number(operand) || operand.dtype() == common || operand.dtype() == kBool;
  };
  const bool as_halves =
      is_half(common) && loop_over(common, loops) != nullptr && std::ranges::all_of(operands, is_held);
  return as_halves ? common : lane_type(common);
}

// One call's loop and types.
struct Plan {
  Plan(const ElementLoops& loops, ScalarType computed, Operands operands)
      : common(computed),
        lanes(narrowest_lanes(loops, common, operands)),
        produced(loops.gives_bool ? kBool : lanes),
        // A comparison sees its operands as the common dtype holds them; arithmetic on halves keeps a number's digits.
        narrows(common != lanes && (loops.gives_bool || !is_floating(common))),
        loop(loop_over(lanes, loops)) {
    if (loop == nullptr) unsupported("the CPU has no loop for {}", common);
  }

  // A number, or a tensor of one element, as one element of the loop's type.
  Stream repeated(const Operand& operand, Number& place) const {
    if (operand.tensor() != nullptr && operand.dtype() == lanes && !narrows)
      return {first_byte(*operand.tensor()), true};
    Scalar number =
        operand.tensor() != nullptr ? Scalar::load(first_byte(*operand.tensor()), operand.dtype()) : *operand.number();
    if (narrows) {
      number.store(place.data(), common);
      number = Scalar::load(place.data(), common);
    }
    if (lanes == kByte) {
      number.store(place.data(), kByte);
    } else {
      visit_lanes(lanes, [&]<class T>() { *reinterpret_cast<T*>(place.data()) = number.to<T>(); });
    }
    return {place.data(), true, true};
  }

  // Whether the loop can read elements of that dtype as they are.
  bool reads(ScalarType dtype) const { return dtype == lanes || (dtype == kBool && lanes == kByte); }

  ScalarType common;
  ScalarType lanes;
  ScalarType produced;
  bool narrows;
  ElementLoop loop;
};

class Tiles {
 public:
  // `numbers` has no data for an operand that comes in blocks.
  Tiles(const Plan& plan, std::span<const Stream> numbers) : plan_(plan), numbers_(numbers) {}

  void operator()(const std::array<Block, kMaxOperands>& blocks, int64_t rows, int64_t columns) const {
    const auto is_run = [&](const Block& block, ScalarType dtype) {
      return block.dtype == dtype && block.column_stride == 1 && (rows == 1 || block.row_stride == columns);
    };
    std::array<Stream, kMaxOperands> streams;
    bool one_run = is_run(blocks[0], plan_.produced);
    for (std::size_t k = 0; k < numbers_.size(); ++k) {
      streams[k] = numbers_[k].data != nullptr ? numbers_[k] : Stream{blocks[k + 1].data, false};
      one_run &= numbers_[k].data != nullptr || is_run(blocks[k + 1], plan_.lanes);
    }
    one_run ? plan_.loop(blocks[0].data, streams.data(), rows * columns) : run_rows(blocks, rows, columns);
  }

 private:
  [[gnu::noinline]] void run_rows(const std::array<Block, kMaxOperands>& blocks, int64_t rows, int64_t columns) const {
    alignas(64) std::array<std::array<std::byte, kTile * sizeof(double)>, kMaxOperands> buffers;
    std::array<Stream, kMaxOperands> streams;
    std::array<int64_t, kMaxOperands> row_bytes;
    const bool as_one_run = columns < kShortRow && rows > kFewRows && rows * columns <= kTile;
    const auto usable = [&](const Block& block, ScalarType dtype) {
      return block.dtype == dtype && (block.column_stride == 1 || columns == 1) &&
             (!as_one_run || block.row_stride == columns);
    };
    const auto buffer = [&](std::size_t k, ScalarType dtype) { return Block{buffers[k].data(), dtype, columns, 1}; };

    for (std::size_t k = 1; k <= numbers_.size(); ++k) {
      row_bytes[k] = 0;
      streams[k] = numbers_[k - 1];
      if (streams[k].data != nullptr) continue;
      Block block = blocks[k];
      if (plan_.reads(block.dtype)) block.dtype = plan_.lanes;
      const bool repeats =
          block.dtype == plan_.lanes && block.column_stride == 0 && (!as_one_run || block.row_stride == 0);
      if (!repeats && !usable(block, plan_.lanes)) {
        if (plan_.narrows && is_half(plan_.common) && block.dtype != plan_.common) {
          convert_block(buffer(0, plan_.common), block, rows, columns);
          block = buffer(0, plan_.common);
        }
        convert_block(buffer(k, plan_.lanes), block, rows, columns);
        block = buffer(k, plan_.lanes);
      }
      streams[k] = {block.data, repeats};
      row_bytes[k] = block.row_stride * element_size(plan_.lanes);
    }

    const bool direct = usable(blocks[0], plan_.produced);
    const Block result = direct ? blocks[0] : buffer(0, plan_.produced);
    std::byte* row = result.data;
    for (int64_t left = as_one_run ? 1 : rows; left > 0;
         --left, row += result.row_stride * element_size(result.dtype)) {
      plan_.loop(row, &streams[1], as_one_run ? rows * columns : columns);
      for (std::size_t k = 1; k <= numbers_.size(); ++k)
        streams[k].data = static_cast<const std::byte*>(streams[k].data) + row_bytes[k];
    }
    if (!direct) convert_block(blocks[0], result, rows, columns);
  }

  const Plan& plan_;
  std::span<const Stream> numbers_;
};

[[gnu::noinline]] void run_planned(const ElementLoops& loops, Operands operands, const Tensor& result) {
  const Plan plan(loops, loops.gives_bool ? result_type(operands) : result.dtype(), operands);
  alignas(double) std::array<Number, kMaxOperands> numbers;
  std::array<Stream, kMaxOperands> streams;
  std::array<const TensorImpl*, kMaxOperands> tensors;
  tensors[0] = result.impl();
  bool converts = result.dtype() != plan.produced;
  bool one_run = result.is_contiguous();
  std::size_t count = 0;
  for (const Operand& operand : operands) {
    const TensorImpl* tensor = is_one_number(operand) ? nullptr : operand.tensor();
    streams[count] = tensor == nullptr ? plan.repeated(operand, numbers[count]) : Stream{first_byte(*tensor), false};
    one_run &= tensor == nullptr || (tensor->contiguous && tensor->numel == result.numel());
    converts |= tensor != nullptr && !plan.reads(tensor->spec.dtype);
    tensors[++count] = tensor;
  }
  if (one_run && !converts && result.numel() < kGrain) [[likely]] {
    return plan.loop(result.raw_data(), streams.data(), result.numel());
  }
  const std::span<const TensorImpl* const> all(tensors.data(), count + 1);
  for (std::size_t k = 0; k < count; ++k) streams[k].data = streams[k].repeats ? streams[k].data : nullptr;
  const LoopNest nest(all);
  // Tiles that need no buffer can be large.
  nest.for_each_tile(!converts && nest.has_runs_of(kShortRow) ? kGrain / 2 : kTile, 1,
                     Tiles(plan, {streams.data(), count}));
}

// The usual call needs no plan: its tensors are runs of the result's own dtype and length. False for any other.
template <class T>
bool run_plainly(ElementLoop loop, Operands operands, const TensorImpl& result) {
  std::array<T, kMaxOperands> numbers;
  std::array<Stream, kMaxOperands> streams;
  for (std::size_t k = 0; const Operand& operand : operands) {
    if (const TensorImpl* tensor = operand.tensor()) {
      if (tensor->spec.dtype != scalar_type_of<T> || !tensor->contiguous || tensor->numel != result.numel) return false;
      streams[k] = {reinterpret_cast<T*>(tensor->storage->data()) + tensor->spec.geometry.offset, false};
    } else {
      numbers[k] = operand.number()->to<T>();
      streams[k] = {&numbers[k], true};
    }
    ++k;
  }
  loop(reinterpret_cast<T*>(result.storage->data()) + result.spec.geometry.offset, streams.data(), result.numel);
  return true;
}

}  // namespace

void run_elementwise(const ElementLoops& loops, Operands operands, const Tensor& result) {
  const ScalarType dtype = result.dtype();
  const auto run = [&]<class T>() {
    const ElementLoop loop = loop_over(scalar_type_of<T>, loops);
    return loop != nullptr && run_plainly<T>(loop, operands, *result.impl());
  };
  const bool may_be_plain =
      dtype == lane_type(dtype) && !loops.gives_bool && result.is_contiguous() && result.numel() < kGrain;
  if (!may_be_plain || !visit_lanes(dtype, run)) run_planned(loops, operands, result);
}

TileLoop tile_loop(const ElementLoops& loops, std::span<const std::optional<Scalar>> numbers, ScalarType dtype) {
  struct Kept {
    Plan plan;
    alignas(double) std::array<Number, kMaxOperands> places;
    std::array<Stream, kMaxOperands> streams;
  };
  const auto kept = std::make_shared<Kept>(Kept{{loops, dtype, {}}});
  for (std::size_t k = 0; k < numbers.size(); ++k) {
    if (const auto& number = numbers[k]) kept->streams[k] = kept->plan.repeated(*number, kept->places[k]);
  }
  return [kept, tiles = Tiles(kept->plan, {kept->streams.data(), numbers.size()})](const auto&... tile) {
    tiles(tile...);
  };
}

}  // namespace shunt::cpu
