# Meson writes outputs into the build folder's twin of this folder, which makes them <shunt/ops/add.h>.
# It must know each by name to rebuild what includes it, so the operators' names are read off the records here.
headers_made = ['operators.h', 'operators_composites.h', 'tensor_methods.inc']
sources_made = []
foreach name : schema_names
  sources_made += name + '_operators.cpp'
  foreach line : import('fs').read('../../../schema' / name + '.yaml').split('\n')
    if line.contains(') -> ')
      operator = line.split('(')[0].split(' ')[-1].split('.')[0]
      header = (operator.endswith('_') ? operator.substring(0, -1) : operator) + '.h'
      if header not in headers_made
        headers_made += header
      endif
    endif
  endforeach
endforeach

generated_ops = custom_target(
  'operators',
  input: schemas,
  output: headers_made + sources_made + ['operators.md'],
  command: [shunt_gen, '--name', 'operators', '--operators', '--reference', '--out', '@OUTDIR@', '@INPUT@'],
)

# Depending on one output waits for all of them.
headers = declare_dependency(
  dependencies: headers,
  include_directories: include_directories('../..'),
  sources: generated_ops[0],
)
