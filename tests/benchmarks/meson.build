executable(
  'benchmarks',
  files('dispatch.cpp', 'functionalization.cpp', 'main.cpp', 'products.cpp', 'variety.cpp', 'workloads.cpp'),
  dependencies: shunt,
  build_by_default: false,
)
