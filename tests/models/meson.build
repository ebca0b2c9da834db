executable('time-model', 'time_model.cpp', dependencies: shunt, build_by_default: false)
