backend: Sim
kernels:
  add.Tensor: add
  mm: multiply
  relu: relu
  threshold_backward: threshold_backward
