project(
  'scaffold',
  'cpp',
  default_options: ['cpp_std=c++20', 'buildtype=debugoptimized', 'pkg_config_path=@PKG_CONFIG_FOLDER@'],
)

# The second is for where PKG_CONFIG_PATH is set, which hides the folder above.
shunt = dependency('shunt', '@PKG_CONFIG_FILE@')

declarations = custom_target(
  input: 'kernels.yaml',
  output: ['operators_scaffold.h', 'operators_scaffold.cpp'],
  command: [
    find_program(shunt.get_variable('shunt_gen')),
    ['--name', 'operators', '--kernels', '@INPUT@', '--out', '@OUTDIR@', shunt.get_variable('records')],
  ],
)
sources = ['kernels.cpp', 'plugin.cpp', declarations]
# A kernel with another signature than its declaration's is then an error.
plugin = shared_library('scaffold', sources, cpp_args: '-Werror=missing-declarations', dependencies: shunt)

test('program', executable('test-program', 'test.cpp', dependencies: shunt), args: plugin)
test(
  'check',
  find_program(shunt.get_variable('command')),
  args: ['--plugin', plugin, 'check', '--backend', 'scaffold'],
  timeout: 600,
)
