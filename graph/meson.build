graph_sources = files('interpreter.cpp', 'json_reader.cpp', 'program.cpp')
