executable(
  'benchmarks',
  files(
    'capture.cpp',
    'dispatch.cpp',
    'functionalization.cpp',
    'gpu.cpp',
    'main.cpp',
    'nested.cpp',
    'products.cpp',
    'variety.cpp',
    'workloads.cpp',
  ),
  dependencies: shunt,
  build_by_default: false,
)
executable('add-two', 'start/main.cpp', dependencies: shunt)
executable('time-operators', 'operators/ours.cpp', dependencies: [shunt, json], build_by_default: false)
