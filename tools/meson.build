command_sources = files('check.cpp', 'operators.cpp', 'run.cpp')
command_flags = static_library(
  'shunt-flags',
  'main.cpp',
  cpp_args: '-DSHUNT_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [headers, cli11],
  override_options: unoptimized,
)
