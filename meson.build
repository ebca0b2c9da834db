project(
  'shunt',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.1',
  default_options: [
    'cpp_std=c++20',
    'buildtype=plain',
    'optimization=2',
    'warning_level=2',
    'b_ndebug=true',
    'pkgconfig.relocatable=true',
  ],
)

compiler = meson.get_compiler('cpp')
add_project_arguments(
  # Designated initializers leave fields out on purpose.
  '-Wno-missing-field-initializers',
  '-Wno-non-virtual-dtor',
  '-fmacro-prefix-map=../=',
  language: 'cpp',
)
# Integer elements wrap, and nothing reads errno or floating-point traps.
library_args = ['-fwrapv', '-fno-math-errno', '-fno-trapping-math', '-ffp-contract=fast', '-fno-semantic-interposition', '-fno-plt']
# g++ would zero and copy a small struct with a `rep` instruction, which takes longer to start than a shape rule to run.
library_args += compiler.get_supported_arguments('-mstringop-strategy=libcall')
# A parent project's debug build is no reason for slow kernels.
if meson.is_subproject()
  library_args += ['-O2', '-DNDEBUG']
endif
sanitizers = get_option('b_sanitize') == 'none' ? [] : get_option('b_sanitize').split(',')
foreach name : sanitizers
  # g++ defines these itself.
  add_project_arguments('-D__SANITIZE_@0@__=1'.format(name.to_upper()), '-fno-sanitize-recover=all', language: 'cpp')
endforeach
# A fuzzer steers by which branches an input takes, in all but the kernels.
can_fuzz = 'address' in sanitizers and compiler.get_id() == 'clang'
coverage = can_fuzz ? ['-fsanitize=fuzzer-no-link'] : []
# For code whose speed nobody waits for, so that it builds quickly.
unoptimized = ['optimization=0']

boost = dependency('boost', version: '>=1.81', include_type: 'system')
cli11 = dependency('CLI11')
fmt = dependency('fmt')
json = dependency('nlohmann_json')
spdlog = dependency('spdlog')
threads = dependency('threads')
yaml = dependency('yaml-cpp')
zip = dependency('libzip')
compiler.has_header('dlpack/dlpack.h', required: true)

# Links in the build folder make the headers <shunt/dispatcher/keys.h>, as they are once installed.
include_root = meson.current_build_dir() / 'include'
run_command('mkdir', '-p', include_root / 'shunt', check: true)
foreach part : ['dispatcher', 'ops', 'graph', 'backends', 'shunt.h']
  run_command('ln', '-sfn', meson.current_source_dir() / part, include_root / 'shunt' / part, check: true)
endforeach
headers = declare_dependency(include_directories: 'include')

subdir('dispatcher')
subdir('codegen')
subdir('ops')
subdir('graph')
subdir('backends')

library_dependencies = [headers, boost, fmt, json, spdlog, threads, zip, dependency('dl'), cpu_backend]
libshunt = shared_library(
  'shunt',
  dispatcher_sources,
  ops_sources,
  generated_ops,
  graph_sources,
  backend_sources,
  cpp_args: library_args + coverage,
  dependencies: library_dependencies,
  link_whole: schema_library,
  link_args: compiler.get_supported_link_arguments('-Wl,-Bsymbolic-functions'),
  # Plug-ins are looked for beside it.
  build_rpath: '$ORIGIN',
  install_rpath: '$ORIGIN',
  install: true,
)
libshunt_static = static_library(
  'shunt-static',
  objects: libshunt.extract_all_objects(recursive: true),
  dependencies: library_dependencies,
  link_whole: schema_library,
  install: true,
)
# Nothing refers to the object that registers the operators, so a linker would leave it in the archive.
keep_builtins = '-Wl,-u,shunt_register_builtins'
shunt = declare_dependency(link_with: libshunt, dependencies: [headers, boost, threads])

# For sources that the generator makes from users' records.
shunt_kernels = declare_dependency(dependencies: [shunt, highway], compile_args: '-fwrapv')

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
if nvcc.found()
  subdir('backends/cuda')
  # Declared here, so that it lies beside libshunt.so, where Device("cuda") finds it.
  libshunt_cuda = shared_library(
    'shunt_cuda',
    cuda_sources,
    cpp_args: library_args,
    include_directories: cuda_includes,
    dependencies: [shunt, cuda_toolkit],
    link_args: compiler.get_supported_link_arguments('-Wl,-Bsymbolic-functions'),
    install_rpath: '$ORIGIN',
    install: true,
  )
endif

mpi = dependency('ompi-c', required: get_option('mpi'), include_type: 'system')
if mpi.found()
  subdir('backends/mpi')
  libshunt_mpi = shared_library(
    'shunt_mpi',
    mpi_sources,
    cpp_args: library_args + '-DOMPI_SKIP_MPICXX',
    dependencies: [shunt, mpi, mpi_headers],
    install_rpath: '$ORIGIN',
    install: true,
  )
  shunt_mpi = declare_dependency(link_with: libshunt_mpi, dependencies: [shunt, mpi_headers])
endif

subdir('tools')
# Declared here, so that it is build/shunt.
shunt_command = executable(
  'shunt',
  command_sources,
  link_whole: command_setup,
  dependencies: [shunt, fmt, json],
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
  install: true,
)

subdir('packaging')
if not meson.is_subproject()
  subdir('examples')
  subdir('tests')
endif
