training = static_library(
  'training',
  files('demo/fashion_mnist.cpp', 'demo/training.cpp'),
  dependencies: [shunt, cli11, dependency('zlib')],
  override_options: unoptimized,
)
demo = executable('mlp', 'demo/main.cpp', link_with: training, dependencies: shunt)
cnn = executable('cnn', 'demo/cnn.cpp', link_with: training, dependencies: shunt)

gates = custom_target(
  'gates',
  input: 'custom_operator/gates.yaml',
  output: [
    'gates.h',
    'gates_composites.h',
    'gates_operators.cpp',
    'gates_cpu.h',
    'gates_cpu.cpp',
    'gates_cpu_elements.cpp',
    'gates_cpu_elements.inc',
  ],
  command: [shunt_gen, '--name', 'gates', '--operators', '--backend', 'CPU', '--out', '@OUTDIR@', '@INPUT@'],
)
custom_operator = executable('custom-operator', 'custom_operator/main.cpp', gates, dependencies: shunt_kernels)

functionalize = executable('functionalize', 'functionalize.cpp', dependencies: shunt)
sequences = executable('sequences', 'sequences.cpp', dependencies: shunt)
capture = executable('capture', 'capture.cpp', dependencies: shunt)

sim_declarations = custom_target(
  'sim-kernels',
  input: ['accelerator/kernels.yaml', schemas],
  output: ['operators_sim.h', 'operators_sim.cpp'],
  command: [shunt_gen, '--name', 'operators', '--out', '@OUTDIR@', '--kernels', '@INPUT@'],
)
accelerator = shared_module(
  'sim',
  files('accelerator/chip.cpp', 'accelerator/kernels.cpp', 'accelerator/plugin.cpp'),
  sim_declarations,
  dependencies: shunt,
)

add_languages('c', native: false)
c_plugin = shared_module('plain', 'c_plugin/plain.c', include_directories: '../include')

gpt2 = executable(
  'gpt2-text',
  files('gpt2/gpt2.cpp', 'gpt2/main.cpp', 'gpt2/tokenizer.cpp'),
  dependencies: [shunt, cli11, json, dependency('libpcre2-8')],
  override_options: unoptimized,
)

if mpi.found()
  data_parallel = executable('data-parallel', 'data_parallel.cpp', dependencies: shunt_mpi)
endif
