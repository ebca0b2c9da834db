subdir('cpu')

backend_sources = files('builtin.cpp', 'lazy/lazy.cpp', 'lazy/pending.cpp')
