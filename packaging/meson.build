# What programs outside the tree find shunt through. All paths are relative, so an installed tree can be moved.
records = get_option('datadir') / 'shunt/records'
meson.add_install_script(
  'install_headers.sh',
  get_option('includedir'),
  records,
  meson.project_source_root(),
  meson.project_build_root() / 'ops/generated/shunt/ops',
)

# Meson also writes meson-uninstalled/shunt-uninstalled.pc, with which `pkg-config shunt` works from the build folder.
pkgconfig = import('pkgconfig')
pkgconfig.generate(
  libshunt,
  description: 'An operator dispatcher and tensor runtime',
  extra_cflags: '-std=c++20',
  libraries: '-Wl,-rpath,${runpath}',
  variables: {
    'runpath': '${libdir}',
    'command': '${prefix}' / get_option('bindir') / 'shunt',
    'shunt_gen': '${prefix}' / get_option('bindir') / 'shunt-gen',
    'records': '${prefix}' / records,
  },
  uninstalled_variables: {
    'runpath': '${prefix}',
    'command': '${prefix}/shunt',
    'shunt_gen': '${prefix}/codegen/shunt-gen',
    'records': '${srcdir}/ops/schema',
  },
)
pkgconfig.generate(
  name: 'shunt-static',
  description: 'shunt as an archive, for programs that load no plug-ins in C++',
  extra_cflags: '-std=c++20',
  libraries: [keep_builtins, libshunt_static],
)

if mpi.found()
  pkgconfig.generate(
    name: 'shunt-mpi',
    description: 'Collectives and data-parallel training for shunt',
    requires: 'shunt',
    libraries: '-lshunt_mpi',
    extra_cflags: '-I${generated}',
    variables: {'generated': '${prefix}' / get_option('includedir')},
    uninstalled_variables: {'generated': '${prefix}/backends/mpi'},
  )
  meson.override_dependency('shunt-mpi', shunt_mpi)
endif

# CMake looks here on every system, which is not true of lib64.
cmake_folder = get_option('datadir') / 'cmake/shunt'
to_prefix = '.'
foreach part : cmake_folder.split('/')
  to_prefix = to_prefix / '..'
endforeach
foreach name : ['shunt-config.cmake', 'shunt-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {
      'version': meson.project_version(),
      'to_prefix': to_prefix,
      'bindir': get_option('bindir'),
      'libdir': get_option('libdir'),
      'includedir': get_option('includedir'),
      'records': records,
    },
    install_dir: cmake_folder,
  )
endforeach

# For a project that has shunt as a subproject.
variables = {'records': meson.project_source_root() / 'ops/schema'}
meson.override_dependency('shunt', declare_dependency(dependencies: shunt, variables: variables))
meson.override_dependency(
  'shunt-static',
  declare_dependency(link_with: libshunt_static, link_args: keep_builtins, dependencies: [headers, boost, threads], variables: variables),
)
meson.override_find_program('shunt-gen', shunt_gen)
