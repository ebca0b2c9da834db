scaffold = custom_target(
  'scaffold',
  input: files(
    'scaffold/README.md',
    'scaffold/kernels.cpp',
    'scaffold/kernels.yaml',
    'scaffold/meson.build',
    'scaffold/plugin.cpp',
    'scaffold/test.cpp',
  ),
  output: 'scaffold.inc',
  command: [embed, '@INPUT@'],
  capture: true,
)
command_sources = files('bench.cpp', 'check.cpp', 'explain.cpp', 'operators.cpp', 'run.cpp')
# These run once in a process.
command_setup = static_library(
  'shunt-setup',
  files('main.cpp', 'new_backend.cpp', 'replay.cpp'),
  scaffold,
  cpp_args: '-DSHUNT_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [headers, boost, cli11, json],
  override_options: unoptimized,
)
