subdir('cpu')

backend_sources = files('builtin.cpp', 'c/host.cpp', 'lazy/lazy.cpp', 'lazy/pending.cpp')
