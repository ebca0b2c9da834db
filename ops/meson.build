schema_names = ['activations', 'arithmetic', 'comparisons', 'copies', 'creation', 'indexing', 'losses', 'products', 'reductions', 'views']
schemas = []
foreach name : schema_names
  schemas += files('schema' / name + '.yaml')
endforeach

subdir('generated/shunt/ops')

ops_sources = files(
  'autograd/derivative.cpp',
  'autograd/engine.cpp',
  'autograd/formulas.cpp',
  'autograd/gradcheck.cpp',
  'autograd/history.cpp',
  'autograd/node.cpp',
  'autograd/view_nodes.cpp',
  'check/compare.cpp',
  'check/compliance.cpp',
  'check/samples.cpp',
  'composites/creation.cpp',
  'composites/indexing.cpp',
  'composites/losses.cpp',
  'composites/products.cpp',
  'composites/reductions.cpp',
  'composites/views.cpp',
  'core/meta.cpp',
  'core/operand.cpp',
  'core/print.cpp',
  'core/random.cpp',
  'core/tensor.cpp',
  'functionalize/contents.cpp',
  'functionalize/functional_form.cpp',
  'functionalize/functionalize.cpp',
  'functionalize/layer.cpp',
  'records/destination.cpp',
  'records/record.cpp',
  'records/structured.cpp',
  'records/view.cpp',
  'shapes/creation.cpp',
  'shapes/indexing.cpp',
  'shapes/losses.cpp',
  'shapes/pointwise.cpp',
  'shapes/products.cpp',
  'shapes/reductions.cpp',
  'shapes/views.cpp',
  'views/inplace_or_view.cpp',
  'views/replay.cpp',
  'views/view_path.cpp',
  'views/view_step.cpp',
)
