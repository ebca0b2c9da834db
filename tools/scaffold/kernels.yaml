backend: scaffold
namespace: scaffold_backend
# Each operator, and its function in kernels.cpp. `shunt ops --primitives` lists those that all others are made of.
kernels:
  mm: multiply
