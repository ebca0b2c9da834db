// Random numbers: the very ones that the CPU draws.
#include <shunt/backends/cuda/kernels/pairs.cuh>
#include <shunt/backends/cuda/runtime/recording.h>
#include <shunt/ops/core/philox.h>

#include "operators_cuda.h"

namespace shunt::cuda {
namespace {

class Draw {
 public:
  Draw(const Launcher& launcher, int64_t seed, int64_t draw)
      : position_{seed, draw},
        replayed_(launcher.queue.recording != nullptr ? launcher.queue.recording->add_draw() : nullptr) {}

  // A thread makes four numbers, which lie this far apart in a batch.
  template <class T>
  static constexpr int64_t apart() {
    return philox::kCounters * 4 / sizeof(T);
  }

  template <class T>
  static int64_t threads_for(int64_t count) {
    return ceil_divide(count, 4 * apart<T>()) * apart<T>();
  }

  // Calls `store(index, number)` for those of the four numbers that `make` gives for a thread's bits.
  template <class T, class Make, class Store>
  __device__ void fill(int64_t thread, int64_t count, const Make& make, const Store& store) const {
    const RandomPosition position = replayed_ != nullptr ? *replayed_ : position_;
    const int64_t batch = thread / apart<T>();
    const auto place = static_cast<std::uint32_t>(thread % apart<T>());
    std::array<philox::Bits<T>, 4> bits{};
#pragma unroll
    for (int half = 0; half < sizeof(T) / 4; ++half) {
      const auto words = philox::words(position.seed, position.draw, batch, (place * (sizeof(T) / 4)) + half);
#pragma unroll
      for (int w = 0; w < 4; ++w) bits[w] |= philox::Bits<T>{words[w]} << (32 * half);
    }
    const auto numbers = make(bits);
#pragma unroll
    for (int w = 0; w < 4; ++w) {
      const int64_t index = (((4 * batch) + w) * apart<T>()) + place;
      if (index < count) store(index, numbers[w]);
    }
  }

 private:
  RandomPosition position_;
  const RandomPosition* replayed_;
};

template <class T, bool kNormal>
struct Floats {
  using W = Wide<T>;

  __device__ void operator()(int64_t thread) const {
    const auto make = [](const auto& bits) {
      std::array<W, 4> numbers;
#pragma unroll
      for (int w = 0; w < 4; ++w)
        numbers[w] = philox::uniform<W>(bits[w], philox::digits_of(kNormal ? kDtype<W> : kDtype<T>));
#pragma unroll
      for (int w = 0; kNormal && w < 2; ++w) {
        const W radius = ::sqrt(-2 * ::log(1 - numbers[w]));
        W sine;
        W cosine;
        ::sincospi(2 * numbers[w + 2], &sine, &cosine);
        numbers[w] = radius * cosine;
        numbers[w + 2] = radius * sine;
      }
      return numbers;
    };
    draw.fill<W>(thread, count, make, [&](int64_t index, W number) { result[index] = convert<T>(number); });
  }

  Draw draw;
  T* result;
  int64_t count;
};

template <bool kNormal>
void draw_floats(int64_t seed, int64_t draw, const Tensor& result) {
  Launcher launcher(result.device());
  visit_floating(result.dtype(), [&]<class T>() {
    launcher.for_each(Draw::threads_for<Wide<T>>(result.numel()),
                      Floats<T, kNormal>{{launcher, seed, draw}, launcher.write<T>(result), result.numel()});
  });
}

// Runs `store(index, bits)` with 64 random bits for each index.
template <class Store>
void for_each_word(Launcher& launcher, Draw draw, int64_t count, Store store) {
  launcher.for_each(Draw::threads_for<int64_t>(count), [=] __device__(int64_t thread) {
    draw.fill<int64_t>(thread, count, [](const auto& bits) { return bits; }, store);
  });
}

}  // namespace

void draw_uniform(IntArrayRef /*size*/, int64_t seed, int64_t draw, std::optional<ScalarType> /*dtype*/,
                  std::optional<Device> /*device*/, const Tensor& result) {
  draw_floats<false>(seed, draw, result);
}

void draw_normal(IntArrayRef /*size*/, int64_t seed, int64_t draw, std::optional<ScalarType> /*dtype*/,
                 std::optional<Device> /*device*/, const Tensor& result) {
  draw_floats<true>(seed, draw, result);
}

void draw_integers(IntArrayRef /*size*/, int64_t low, int64_t high, int64_t seed, int64_t draw,
                   std::optional<Device> /*device*/, const Tensor& result) {
  Launcher launcher(result.device());
  int64_t* numbers = launcher.write<int64_t>(result);
  const std::uint64_t range = static_cast<std::uint64_t>(high) - low;
  for_each_word(launcher, {launcher, seed, draw}, result.numel(),
                [=] __device__(int64_t index, std::uint64_t bits) { numbers[index] = low + (bits % range); });
}

// The CPU's shuffle, in parallel. Its step i puts i at a random place up to i, and moves what was there to place i.
// So with the steps sorted by their places, each number can follow its own few moves.
void draw_permutation(int64_t n, int64_t seed, int64_t draw, std::optional<Device> /*device*/, const Tensor& result) {
  Launcher launcher(result.device());
  int64_t* order = launcher.write<int64_t>(result);
  Pairs steps(launcher, n);
  for_each_word(launcher, {launcher, seed, draw}, n,
                [=] __device__(int64_t step, std::uint64_t bits) { steps.set(step, bits % (step + 1), step); });
  steps.sort(launcher, bits_for(n - 1));
  launcher.for_each(n, [=] __device__(int64_t own) {
    std::uint64_t place = steps.keys[own];
    for (int64_t next = own + 1; next < n && steps.keys[next] == place;) {
      place = steps.values[next];
      next = steps.end_of(next, [&](int64_t i) { return steps.keys[i] < place; });
    }
    order[place] = steps.values[own];
  });
}

}  // namespace shunt::cuda
