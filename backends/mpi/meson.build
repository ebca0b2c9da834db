collectives = custom_target(
  'collectives',
  input: 'collectives.yaml',
  output: [
    'collectives.h',
    'collectives_composites.h',
    'collectives_operators.cpp',
    'collectives_cpu.h',
    'collectives_cpu.cpp',
    'collectives_cpu_elements.cpp',
    'collectives_cpu_elements.inc',
  ],
  command: [shunt_gen, '--name', 'collectives', '--operators', '--backend', 'CPU', '--out', '@OUTDIR@', '@INPUT@'],
  install: true,
  install_dir: [get_option('includedir') / 'shunt/backends/mpi', false, false, false, false, false, false],
)
mpi_headers = declare_dependency(sources: collectives[0], include_directories: '.')
mpi_sources = [collectives, files('data_parallel.cpp', 'operators.cpp', 'world.cpp')]
