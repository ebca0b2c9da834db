executable(
  'benchmarks',
  files(
    'dispatch.cpp',
    'functionalization.cpp',
    'gpu.cpp',
    'main.cpp',
    'nested.cpp',
    'products.cpp',
    'variety.cpp',
    'workloads.cpp',
  ),
  cpp_args: nvcc.found() ? ['-DWITH_CUDA'] : [],
  link_with: nvcc.found() ? [libshunt_cuda] : [],
  dependencies: shunt,
  build_by_default: false,
)
