graph_sources = files('executor.cpp', 'graph.cpp', 'interpreter.cpp', 'json_reader.cpp', 'program.cpp')
