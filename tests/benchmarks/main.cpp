// Usage: benchmarks [THREADS [SHIFT [FILTER [DEVICE]]]]
#include <exception>

#include "measure.h"

int main(int argc, char** argv) try {
  lib::set_num_threads(argc > 1 ? std::stoi(argv[1]) : 1);
  const std::int64_t off = argc > 2 ? std::stoi(argv[2]) : 0;
  if (argc > 3) filter = argv[3];
  place = place.device(lib::Device(argc > 4 ? argv[4] : "cpu"));
  on_gpu = !place.device_opt()->is_cpu();
#ifdef PEER
  at::globalContext().setAllowTF32CuDNN(false);
#endif
  measure_capture(off);
  if (on_gpu) {
    measure_gpu(off);
  } else {
    measure_dispatch();
    measure_functionalization();
    measure_nested(off);
  }
  measure_products(off);
  measure_variety(off);
  measure_workloads(off);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
