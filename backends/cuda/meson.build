# The plug-in's parts. nvcc is run as a plain command, which works with every Meson that shunt does.
fs = import('fs')
cuda_root = fs.parent(fs.parent(nvcc.full_path()))
cuda_libraries = [dependency('dl'), threads]
foreach name : ['cudart', 'nvrtc', 'cublasLt', 'cudnn']
  cuda_libraries += compiler.find_library(name, dirs: cuda_root / 'lib64')
endforeach
cuda_toolkit = declare_dependency(
  include_directories: include_directories(cuda_root / 'include', is_system: true),
  dependencies: cuda_libraries,
)

cuda_generated = custom_target(
  'cuda-kernels',
  input: ['kernels.yaml', schemas],
  output: ['operators_cuda.h', 'operators_cuda.cpp'],
  command: [shunt_gen, '--name', 'operators', '--kernels', '@INPUT@', '--out', '@OUTDIR@'],
)

# Other GPUs compile the nearest PTX when they load it.
codes = []
foreach architecture : get_option('gpus')
  codes += '-gencode=arch=compute_@0@,code=[sm_@0@,compute_@0@]'.format(architecture)
endforeach
ccache = find_program('ccache', required: false)
nvcc_command = (ccache.found() ? [ccache] : []) + [
  nvcc,
  '-std=c++20',
  '-O2',
  '-DNDEBUG',
  codes,
  '--compress-mode=size',
  '--extended-lambda',
  # It does not know `tls_model`, which it passes on to the host compiler.
  '--diag-suppress=1835',
  '--expt-relaxed-constexpr',
  '-Xcompiler=-fPIC,-fwrapv,-fno-plt,-Wall,-Wextra,-Wno-missing-field-initializers,-fmacro-prefix-map=../=',
  '-Iinclude',
  '-Iops/generated',
  '-Ibackends/cuda',
] + (get_option('werror') ? ['--Werror=all-warnings', '-Xcompiler=-Werror'] : [])

cuda_objects = []
foreach name : [
  'attention',
  'attention_backward',
  'convolution',
  'creation',
  'gather',
  'losses',
  'nonzero',
  'normalize',
  'pairs',
  'pooling',
  'products',
  'random',
  'reductions',
  'resampling',
  'scans',
  'scatter',
  'softmax',
  'sort',
]
  cuda_objects += custom_target(
    name + '.cu',
    input: 'kernels' / name + '.cu',
    output: name + '.cu.o',
    depfile: name + '.cu.d',
    command: nvcc_command + ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    depends: [cuda_generated, generated_ops],
  )
endforeach

embedded_headers = custom_target(
  'embedded-headers',
  input: files(
    '../../ops/core/element_words.inc',
    'pointwise/arithmetic.cuh',
    'pointwise/cursor.cuh',
    'pointwise/spread.h',
    'runtime/alarm.cuh',
    'runtime/element.cuh',
    'runtime/turn.cuh',
  ),
  output: 'embedded_headers.inc',
  command: [embed, '@INPUT@'],
  capture: true,
)

cuda_sources = cuda_objects + [cuda_generated, embedded_headers] + files(
  'cuda.cpp',
  'kernels/copies.cpp',
  'kernels/cublas.cpp',
  'kernels/cudnn.cpp',
  'plugin.cpp',
  'pointwise/chain.cpp',
  'pointwise/chain_kernel.cpp',
  'pointwise/compiler.cpp',
  'pointwise/pointwise.cpp',
  'replayed.cpp',
  'runtime/caching_allocator.cpp',
  'runtime/faults.cpp',
  'runtime/gpu.cpp',
  'runtime/pinned.cpp',
  'runtime/recording.cpp',
  'runtime/status.cpp',
  'runtime/work.cpp',
)
cuda_includes = include_directories('.')
