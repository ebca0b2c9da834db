subdir('benchmarks')
subdir('models')

# So that lint sees it. The tests build it as its users do.
scaffold_declarations = custom_target(
  'scaffold-kernels',
  input: ['../tools/scaffold/kernels.yaml', schemas],
  output: ['operators_scaffold.h', 'operators_scaffold.cpp'],
  command: [shunt_gen, '--name', 'operators', '--out', '@OUTDIR@', '--kernels', '@INPUT@'],
)
static_library(
  'scaffold',
  files('../tools/scaffold/kernels.cpp', '../tools/scaffold/plugin.cpp', '../tools/scaffold/test.cpp'),
  scaffold_declarations,
  dependencies: shunt,
  override_options: unoptimized,
)

catch2 = dependency('catch2', required: get_option('tests'))
rapidcheck = compiler.find_library('rapidcheck', has_headers: 'rapidcheck.h', required: get_option('tests'))
if not catch2.found() or not rapidcheck.found()
  subdir_done()
endif

sanitizer_flags = sanitizers.length() == 0 ? [] : ['-fsanitize=' + ','.join(sanitizers)]
test_args = [
  '-DSHUNT_BUILD_FOLDER="@0@"'.format(meson.project_build_root()),
  '-DSHUNT_SOURCE_FOLDER="@0@"'.format(meson.project_source_root()),
  '-DSHUNT_COMPILER="@0@"'.format(' '.join(compiler.cmd_array() + sanitizer_flags)),
]
helpers = static_library(
  'helpers',
  files('graph/exporter.cpp', 'main.cpp', 'property.cpp', 'shell.cpp'),
  cpp_args: test_args,
  dependencies: [headers, boost, catch2, json, zip],
  override_options: unoptimized,
  build_by_default: false,
)

tests = executable(
  'tests',
  files(
    'backends/cpu_test.cpp',
    'backends/distributed_test.cpp',
    'backends/fused_test.cpp',
    'backends/lazy_test.cpp',
    'backends/plugin_test.cpp',
    'codegen/generator_test.cpp',
    'dispatcher/registration_test.cpp',
    'dispatcher/resolution_test.cpp',
    'dispatcher/schema_test.cpp',
    'dispatcher/tensor_test.cpp',
    'graph/compile_limits_test.cpp',
    'graph/compile_test.cpp',
    'graph/executor_test.cpp',
    'graph/model_test.cpp',
    'graph/optim_test.cpp',
    'graph/safetensors_test.cpp',
    'ops/autograd_test.cpp',
    'ops/bad_arguments_test.cpp',
    'ops/compliance_test.cpp',
    'ops/exchange_test.cpp',
    'ops/function_test.cpp',
    'ops/functionalize_test.cpp',
    'ops/nested_programs_test.cpp',
    'ops/nested_test.cpp',
    'ops/operators_test.cpp',
    'ops/random_programs_test.cpp',
    'ops/random_views.cpp',
    'ops/samples_test.cpp',
    'ops/tensor_test.cpp',
    'ops/views_test.cpp',
    'tools/check_test.cpp',
    'tools/command_test.cpp',
    'tools/installed_test.cpp',
    'tools/limits_test.cpp',
  ),
  cpp_args: test_args,
  link_with: helpers,
  dependencies: [shunt, catch2, rapidcheck, json, zip],
  override_options: unoptimized,
  build_by_default: false,
)

# These count the process's allocations and make them fail, so they are programs of their own.
fuzz_targets = static_library(
  'fuzz-targets',
  files('fuzz/targets.cpp', 'stress/allocations.cpp'),
  cpp_args: test_args,
  dependencies: [headers, boost, codegen, json],
  override_options: unoptimized,
  build_by_default: false,
)
stress = executable(
  'stress-tests',
  files('fuzz/finds_test.cpp', 'stress/failures_test.cpp', 'stress/scale_test.cpp', 'stress/threads_test.cpp', 'stress/work.cpp'),
  cpp_args: test_args,
  link_whole: fuzz_targets,
  link_with: [helpers, command_setup],
  dependencies: [shunt, catch2],
  override_options: unoptimized,
  build_by_default: false,
)
fuzz_main = static_library('fuzz-main', 'fuzz/main.cpp', dependencies: [headers, json], override_options: unoptimized)
if can_fuzz
  executable(
    'fuzzer',
    link_whole: [fuzz_main, fuzz_targets],
    link_with: [helpers, command_setup],
    link_args: '-fsanitize=fuzzer',
    dependencies: shunt,
    build_by_default: false,
  )
endif

programs = [shunt_command, shunt_gen, demo, cnn, custom_operator, functionalize, sequences, capture, accelerator, c_plugin, libshunt_static]
tags = ['dispatcher', 'ops', 'samples', 'autograd', 'views', 'functionalize', 'nested', 'compile', 'compliance', 'cpu']
tags += ['lazy', 'plugins', 'models', 'tools', 'examples', 'codegen']
# These link without the sanitizers' flags, or cap the address space.
tags += sanitizers.length() == 0 ? ['installed', 'limits'] : []
patience = sanitizers.length() == 0 ? 600 : 3600
if 'thread' in sanitizers
  test('threads', tests, args: '[threads]', depends: programs, timeout: patience)
  test('stress', stress, args: '[threads]', depends: programs, timeout: patience)
  subdir_done()
endif
test('stress', stress, depends: programs, timeout: patience, priority: 1)
foreach tag : tags
  test(tag, tests, args: '[@0@]'.format(tag), depends: programs, timeout: patience)
endforeach
foreach target : sanitizers.length() == 0 ? ['avx2', 'plain'] : []
  test('cpu on ' + target, tests, args: '[cpu],[samples],[nested]', env: {'SHUNT_CPU_TARGET': target}, timeout: patience)
endforeach

if mpi.found()
  ranks = executable('ranks', 'backends/ranks.cpp', dependencies: shunt_mpi, override_options: unoptimized)
  test('distributed', tests, args: '[distributed]', depends: [ranks, data_parallel], timeout: 600, is_parallel: false)
endif

if nvcc.found()
  cuda_tests = executable(
    'cuda-tests',
    files(
      'backends/cuda/host_test.cpp',
      'backends/cuda/kernels_test.cpp',
      'backends/cuda/main.cpp',
      'backends/cuda/runtime_test.cpp',
      'property.cpp',
    ),
    link_with: libshunt_cuda,
    dependencies: [shunt, catch2, rapidcheck],
    override_options: unoptimized,
  )
  test('cuda', cuda_tests, args: '[cuda]', timeout: 600)
  test('gpu', cuda_tests, args: '[gpu]', timeout: 1200, is_parallel: false)
endif
