highway = dependency('libhwy', include_type: 'system')
tbb = dependency('tbb')
blis = declare_dependency(dependencies: compiler.find_library('blis', has_headers: 'blis.h'))
# It makes x86 code at run time. Without it, tiles.cpp multiplies all blocks.
xsmm = dependency('libxsmm', required: get_option('libxsmm'))

cpu_args = library_args + compiler.get_supported_arguments('-fvect-cost-model=dynamic', '-falign-loops=32')
cpu_dependencies = [headers, boost, highway, dependency('libhwy-contrib'), tbb, blis]
if xsmm.found()
  cpu_args += '-DSHUNT_HAS_LIBXSMM'
  # shunt uses none of its calls that fall back on a BLAS.
  cpu_dependencies += [xsmm, compiler.find_library('xsmmnoblas')]
endif

cpu_outputs = ['operators_cpu.h', 'operators_cpu.cpp']
foreach name : schema_names
  cpu_outputs += [name + '_cpu_elements.cpp', name + '_cpu_elements.inc']
endforeach
cpu_generated = custom_target(
  'cpu-kernels',
  input: schemas,
  output: cpu_outputs,
  command: [shunt_gen, '--name', 'operators', '--backend', 'CPU', '--out', '@OUTDIR@', '@INPUT@'],
)

cpu_library = static_library(
  'shunt-cpu',
  cpu_generated,
  files(
    'attention.cpp',
    'convert.cpp',
    'convolution.cpp',
    'copies.cpp',
    'creation.cpp',
    'elementwise.cpp',
    'equality.cpp',
    'fused_loop.cpp',
    'fusion.cpp',
    'gemm.cpp',
    'indexing.cpp',
    'links.cpp',
    'loop_nest.cpp',
    'losses.cpp',
    'nested.cpp',
    'normalize.cpp',
    'padded_plane.cpp',
    'pooling.cpp',
    'products.cpp',
    'random.cpp',
    'reductions.cpp',
    'resampling.cpp',
    'rows.cpp',
    'scans.cpp',
    'scatter.cpp',
    'softmax.cpp',
    'sort.cpp',
    'target.cpp',
    'threads.cpp',
    'tiles.cpp',
    'winograd.cpp',
  ),
  cpp_args: cpu_args,
  dependencies: cpu_dependencies,
)
cpu_backend = declare_dependency(link_whole: cpu_library, sources: cpu_generated[0], include_directories: '.')
