#include <shunt/backends/cpu/target.h>

#include <bit>
#include <cstring>

#include <shunt/backends/cpu/convert.h>
#include <shunt/dispatcher/tensor/visit_dtype.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shunt/backends/cpu/convert.cpp"
#include <hwy/foreach_target.h>
// Once for each target from here on.
#include <shunt/backends/cpu/pack-inl.h>

HWY_BEFORE_NAMESPACE();
namespace shunt::cpu::HWY_NAMESPACE {
namespace {

// Bytes that another dtype wrote need not be 0 or 1.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

template <class To, class From>
HWY_INLINE To converted(Stored<From> element) {
  if constexpr (std::is_same_v<From, bool>) {
    return convert_element<To>(std::min<std::uint8_t>(element, 1));
  } else {
    return convert_element<To>(element);
  }
}

// Runs of adjacent elements, which the compiler turns into vector code.
template <class To, class From>
void convert_row(void* to, const void* from, int64_t count) {
  int64_t i = 0;
#if HWY_TARGET <= HWY_AVX2
  // x86 has instructions for float16, which the compiler would not find.
  const hn::Rebind<hwy::float16_t, Tag<float>> halves;
  for (constexpr int64_t kLanes = Pack<float>::kLanes; i + kLanes <= count; i += kLanes) {
    if constexpr (std::is_same_v<To, float> && std::is_same_v<From, Half>) {
      Pack<float>(hn::PromoteTo(Tag<float>(), hn::LoadU(halves, static_cast<const hwy::float16_t*>(from) + i)))
          .store(static_cast<float*>(to) + i);
    } else if constexpr (std::is_same_v<To, Half> && std::is_same_v<From, float>) {
      hn::StoreU(hn::DemoteTo(halves, Pack<float>::load(static_cast<const float*>(from) + i).raw), halves,
                 static_cast<hwy::float16_t*>(to) + i);
    } else {
      break;
    }
  }
#endif
  for (; i < count; ++i) static_cast<To*>(to)[i] = converted<To, From>(static_cast<const Stored<From>*>(from)[i]);
}

#if HWY_TARGET != HWY_SCALAR
// Shuffles are cheap within 16 bytes, so each such block of a pack is loaded from a row of its own.
template <class T>
constexpr int64_t kBlock = 16 / sizeof(T);

template <class D, class T>
HWY_INLINE auto load_blocks(D tag, const T* from, int64_t stride) {
  if constexpr (constexpr int64_t kLanes = hn::MaxLanes(D()); kLanes == kBlock<T>) {
    return hn::LoadU(tag, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(tag, load_blocks(half, from + (kLanes / 2 * stride), stride), load_blocks(half, from, stride));
  }
}

// Writes kBlock rows of one pack. Each round is a perfect shuffle, and log2(kBlock) of them transpose the blocks.
template <class T>
HWY_INLINE void transpose_strip(T* to, int64_t to_stride, const T* from, int64_t from_stride) {
  constexpr int64_t kRows = kBlock<T>;
  std::array<Pack<T>, kRows> rows;
#pragma GCC unroll 16
  for (int64_t i = 0; i < kRows; ++i) rows[i] = load_blocks(Tag<T>(), from + (i * from_stride), from_stride);
#pragma GCC unroll 4
  for (int round = 0; round < std::countr_zero(std::size_t{kRows}); ++round) {
    std::array<Pack<T>, kRows> next;
#pragma GCC unroll 8
    for (int64_t i = 0; i < kRows / 2; ++i) {
      next[2 * i] = hn::InterleaveLower(Tag<T>(), rows[i].raw, rows[i + (kRows / 2)].raw);
      next[(2 * i) + 1] = hn::InterleaveUpper(Tag<T>(), rows[i].raw, rows[i + (kRows / 2)].raw);
    }
#pragma GCC unroll 16
    for (int64_t i = 0; i < kRows; ++i) rows[i] = next[i];
  }
#pragma GCC unroll 16
  for (int64_t i = 0; i < kRows; ++i) rows[i].store(to + (i * to_stride));
}

// False if the block is smaller than a strip. The last strips overlap the ones before them.
template <class T>
bool transpose(T* to, int64_t to_stride, const T* from, int64_t from_stride, int64_t rows, int64_t columns) {
  constexpr int64_t kLanes = Pack<T>::kLanes;
  constexpr int64_t kLine = 64 / sizeof(T);
  if (rows < kBlock<T> || columns < kLanes) return false;
  for (int64_t line = 0; line < columns; line += kLine) {
    for (int64_t r = 0; r < rows; r += kBlock<T>) {
      const int64_t row = std::min(r, rows - kBlock<T>);
      for (int64_t c = line; c < std::min(columns, line + kLine); c += kLanes) {
        const int64_t column = std::min(c, columns - kLanes);
        transpose_strip(to + (row * to_stride) + column, to_stride, from + (column * from_stride) + row, from_stride);
      }
    }
  }
  return true;
}
#endif

// So few are moved one after another, each down all the rows.
constexpr int64_t kFewColumns = 4;

Block turned(const Block& block) { return {block.data, block.dtype, block.column_stride, block.row_stride}; }

// Without a conversion, only the size of an element matters.
template <class T>
void move_block(const Block& to, const Block& from, int64_t rows, int64_t columns) {
  auto* target = reinterpret_cast<T*>(to.data);
  const auto* source = reinterpret_cast<const T*>(from.data);
  const int64_t to_step = to.column_stride;
  const int64_t from_step = from.column_stride;
#if HWY_TARGET != HWY_SCALAR
  if (to_step == 1 && from_step > 1 && from.row_stride == 1 &&
      transpose(target, to.row_stride, source, from_step, rows, columns))
    return;
#endif
  if (columns <= kFewColumns && rows > 2 * kFewColumns) return move_block<T>(turned(to), turned(from), columns, rows);
  for (int64_t row = 0; row < rows; ++row, target += to.row_stride, source += from.row_stride) {
    if (to_step == 1 && from_step == -1) {
      for (int64_t i = 0; i < columns; ++i) target[i] = source[-i];
    } else if (to_step == 1 && from_step == 2) {
      for (int64_t i = 0; i < columns; ++i) target[i] = source[2 * i];
    } else if (to_step != 1 || from_step > 1 || from_step < 0) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < columns; ++i) target[i * to_step] = source[i * from_step];
    } else if (from_step == 0) {
      const Pack<T> value = *source;
      const int64_t whole = columns & -Pack<T>::kLanes;
#pragma GCC unroll 4
      for (int64_t i = 0; i < whole; i += Pack<T>::kLanes) value.store(target + i);
      value.store(target + whole, columns - whole);
    } else if (sizeof(T) >= 4 && columns <= 256) {
      for_each_pack<T>(columns,
                       [&](int64_t i, auto step) SHUNT_VECTOR { step.store(step.load(source + i), target + i); });
    } else {
      std::memmove(target, source, columns * sizeof(T));
    }
  }
}

void move_any(const Block& to, const Block& from, int64_t rows, int64_t columns) {
  switch (element_size(to.dtype)) {
    case 1: return move_block<std::uint8_t>(to, from, rows, columns);
    case 2: return move_block<std::uint16_t>(to, from, rows, columns);
    case 4: return move_block<std::uint32_t>(to, from, rows, columns);
    default: return move_block<std::uint64_t>(to, from, rows, columns);
  }
}

using ConvertRow = void (*)(void*, const void*, int64_t);
constexpr auto kConvertRow = dtype_table(
    []<class To>() { return dtype_table([]<class From>() -> ConvertRow { return convert_row<To, From>; }); });

// Strided elements are gathered, converted as a run, and scattered.
void convert_any(const Block& to, const Block& from, int64_t rows, int64_t columns) {
  const auto is_run = [&](const Block& block) { return block.column_stride == 1 && block.row_stride == columns; };
  if (is_run(to) && is_run(from)) columns *= std::exchange(rows, 1);
  if (to.dtype == from.dtype) return move_any(to, from, rows, columns);
  const ConvertRow convert = kConvertRow[to.dtype][from.dtype];
  const auto at = [](const Block& block, int64_t row, int64_t column) {
    return Block{block.data + (((row * block.row_stride) + (column * block.column_stride)) * element_size(block.dtype)),
                 block.dtype, block.row_stride, block.column_stride};
  };
  if (to.column_stride == 1 && from.column_stride == 1 && (rows == 1 || columns >= 32)) {
    for (int64_t row = 0; row < rows; ++row) convert(at(to, row, 0).data, at(from, row, 0).data, columns);
    return;
  }
  constexpr int64_t kMost = 1024;
  alignas(64) std::array<std::byte, kMost * 8> gathered;
  alignas(64) std::array<std::byte, kMost * 8> done;
  const int64_t most_columns = std::min(columns, rows >= 16 ? kMost / 16 : kMost);
  const int64_t most_rows = kMost / most_columns;
  for (int64_t row = 0; row < rows; row += most_rows) {
    for (int64_t column = 0; column < columns; column += most_columns) {
      const int64_t height = std::min(most_rows, rows - row);
      const int64_t width = std::min(most_columns, columns - column);
      move_any({gathered.data(), from.dtype, width, 1}, at(from, row, column), height, width);
      convert(done.data(), gathered.data(), height * width);
      move_any(at(to, row, column), {done.data(), to.dtype, width, 1}, height, width);
    }
  }
}

}  // namespace
}  // namespace shunt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shunt::cpu {

HWY_EXPORT(convert_any);

void convert_block(const Block& to, const Block& from, int64_t rows, int64_t columns) {
  HWY_DYNAMIC_DISPATCH(convert_any)(to, from, rows, columns);
}

}  // namespace shunt::cpu
#endif
