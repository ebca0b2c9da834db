# Every rank must make the same calls, in the same order, with tensors of the same sizes and dtypes.
namespace: dist
includes: [shunt/backends/mpi/rules.h]
operators:

- func: all_reduce(Tensor self, str reduce="sum") -> Tensor
  doc: The sum, mean, max or min of the ranks' tensors, element by element.
  shape: reduced_shape(self, reduce)
  dispatch:
    CPU: all_reduce
    CompositeExplicitAutograd: all_reduce
  grad:
    self: all_reduce_gradient(grad, self, result, reduce)
  samples: ["f32[2,3]", "f16[4], 'mean'", "i32[4], 'max'"]

- func: all_gather(Tensor self) -> Tensor
  doc: The ranks' tensors one after another along dimension 0.
  shape: gathered_shape(self)
  dispatch:
    CPU: all_gather
    CompositeExplicitAutograd: all_gather
  grad:
    self: reduce_scatter(grad)
  samples: ["f32[2,3]", "bool[3]"]

- func: reduce_scatter(Tensor self) -> Tensor
  doc: This rank's equal share, along dimension 0, of the sum of the ranks' tensors.
  shape: scattered_shape(self)
  dispatch:
    CPU: reduce_scatter
    CompositeExplicitAutograd: reduce_scatter
  grad:
    self: all_gather(grad)
  samples: ["f32[2,3]"]

- func: broadcast(Tensor self, int root=0) -> Tensor
  doc: The tensor of one rank.
  shape: broadcast_shape(self, root)
  dispatch:
    CPU: broadcast
    CompositeExplicitAutograd: broadcast
  grad:
    self: broadcast_gradient(grad, root)
  samples: ["f32[2,3]", "i8[3], 0"]
