#include <shunt/backends/cpu/target.h>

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
// Each round separates even from odd lanes, and log2(lanes) of them transpose the square.
template <class T>
HWY_INLINE void transpose_square(T* to, int64_t to_stride, const T* from, int64_t from_stride) {
  constexpr int64_t kLanes = Pack<T>::kLanes;
  std::array<Pack<T>, kLanes> rows;
#pragma GCC unroll 16
  for (int64_t i = 0; i < kLanes; ++i) rows[i] = Pack<T>::load(from + (i * from_stride));
#pragma GCC unroll 4
  for (int64_t round = 1; round < kLanes; round *= 2) {
    std::array<Pack<T>, kLanes> next;
#pragma GCC unroll 8
    for (int64_t i = 0; i < kLanes / 2; ++i) {
      next[i] = hn::ConcatEven(Tag<T>(), rows[(2 * i) + 1].raw, rows[2 * i].raw);
      next[i + (kLanes / 2)] = hn::ConcatOdd(Tag<T>(), rows[(2 * i) + 1].raw, rows[2 * i].raw);
    }
#pragma GCC unroll 16
    for (int64_t i = 0; i < kLanes; ++i) rows[i] = next[i];
  }
#pragma GCC unroll 16
  for (int64_t i = 0; i < kLanes; ++i) rows[i].store(to + (i * to_stride));
}

// False if the block is smaller than a square. The last squares overlap the ones before them.
template <class T>
bool transpose(T* to, int64_t to_stride, const T* from, int64_t from_stride, int64_t rows, int64_t columns) {
  constexpr int64_t kLanes = Pack<T>::kLanes;
  if (rows < kLanes || columns < kLanes) return false;
  for (int64_t c = 0; c < columns; c += kLanes) {
    const int64_t column = std::min(c, columns - kLanes);
    for (int64_t r = 0; r < rows; r += kLanes) {
      const int64_t row = std::min(r, rows - kLanes);
      transpose_square(to + (row * to_stride) + column, to_stride, from + (column * from_stride) + row, from_stride);
    }
  }
  return true;
}
#endif

// Without a conversion, only the size of an element matters.
template <class T>
void move_block(const Block& to, const Block& from, int64_t rows, int64_t columns) {
  auto* target = reinterpret_cast<T*>(to.data);
  const auto* source = reinterpret_cast<const T*>(from.data);
  const int64_t to_step = to.column_stride;
  const int64_t from_step = from.column_stride;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (sizeof(T) >= 4) {
    if (to_step == 1 && from_step > 1 && from.row_stride == 1 &&
        transpose(target, to.row_stride, source, from_step, rows, columns))
      return;
  }
#endif
  for (int64_t row = 0; row < rows; ++row, target += to.row_stride, source += from.row_stride) {
    if (to_step == 1 && from_step == -1) {
      for (int64_t i = 0; i < columns; ++i) target[i] = source[-i];
    } else if (to_step == 1 && from_step == 2) {
      for (int64_t i = 0; i < columns; ++i) target[i] = source[2 * i];
    } else if (to_step != 1 || from_step > 1 || from_step < 0) {
      for (int64_t i = 0; i < columns; ++i) target[i * to_step] = source[i * from_step];
    } else if (from_step == 0) {
      const Pack<T> value = *source;
      for_each_pack<T>(columns, [&](int64_t i, auto step) SHUNT_VECTOR { step.store(value, target + i); });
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
  if (to.dtype == from.dtype) return move_any(to, from, rows, columns);
  const ConvertRow convert = kConvertRow[to.dtype][from.dtype];
  const auto at = [](const Block& block, int64_t row, int64_t column) {
    return Block{block.data + (((row * block.row_stride) + (column * block.column_stride)) * element_size(block.dtype)),
                 block.dtype, block.row_stride, block.column_stride};
  };
  if (to.column_stride == 1 && from.column_stride == 1 && (rows == 1 || columns >= 64)) {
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
