# The part that the generator shares: the schema parser and what it needs.
schema_library = static_library(
  'shunt-schema',
  files(
    'base/error.cpp',
    'base/text.cpp',
    'schema/parser.cpp',
    'schema/schema.cpp',
    'tensor/scalar.cpp',
    'tensor/scalar_type.cpp',
  ),
  cpp_args: library_args + coverage,
  dependencies: [headers, boost, fmt],
)

dispatcher_sources = files(
  'backend.cpp',
  'base/block_pool.cpp',
  'dispatch_key.cpp',
  'operator.cpp',
  'plugin.cpp',
  'registration.cpp',
  'registry.cpp',
  'resolution.cpp',
  'signature.cpp',
  'tensor/dims.cpp',
  'tensor/geometry.cpp',
  'tensor/overlap.cpp',
  'tensor/storage.cpp',
  'tensor/tensor_base.cpp',
  'trace.cpp',
  'value.cpp',
)
