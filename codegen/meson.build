codegen_library = static_library(
  'shunt-codegen',
  files(
    'cpp.cpp',
    'emit_backend.cpp',
    'emit_definitions.cpp',
    'emit_headers.cpp',
    'emit_reference.cpp',
    'expression.cpp',
    'forms.cpp',
    'model.cpp',
    'output.cpp',
    'reader.cpp',
    'yaml.cpp',
  ),
  dependencies: [headers, fmt, yaml],
  cpp_args: coverage,
  link_with: schema_library,
  override_options: unoptimized,
)
codegen = declare_dependency(link_with: codegen_library, dependencies: [headers, fmt, yaml])

shunt_gen = executable('shunt-gen', 'main.cpp', dependencies: [codegen, cli11], override_options: unoptimized, install: true)
embed = files('embed.sh')
