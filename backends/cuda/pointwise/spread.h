// How a pointwise kernel deals elements out to its threads. NVRTC reads this too, so it includes nothing.
#pragma once

namespace shunt::cuda {

enum class Spread : unsigned char {
  Adjacent,  // A thread's lie side by side in every result, and are stored at once.
  Apart,     // They are a block apart.
  Squares,   // A block has a square of the two innermost dimensions, since an input runs along the second.
};

inline constexpr int kSquareSide = 32;

}  // namespace shunt::cuda
