namespace: shunt
includes: [shunt/ops/autograd/formulas.h, shunt/ops/shapes/products.h]
operators:

- func: mm(Tensor self, Tensor mat2) -> Tensor
  doc: The product of two matrices.
  variants: [method, out]
  shape: product_shape(self, mat2, 2)
  dispatch: {CPU: mm}
  grad:
    self: product_like(self.geometry(), grad, mat2.t())
    mat2: product_like(mat2.geometry(), self.t(), grad)
  samples: ["f32[2,3], f32[3,4]", "i64[2,3], i64[3,2]", "f32[2,0], f32[0,3]", "bf16[2,3], bf16[3,2]"]

- func: addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  doc: beta * self + alpha * the product of two matrices. If beta is 0, self is not read.
  variants: [method, inplace, out]
  shape: added_product_shape(self, mat1, mat2, 2)
  dispatch: {CPU: addmm}
  grad:
    self: scaled(grad, beta)
    mat1: scaled(product_like(mat1.geometry(), grad, mat2.t()), alpha)
    mat2: scaled(product_like(mat2.geometry(), mat1.t(), grad), alpha)
  samples: ["f32[4], f32[2,3], f32[3,4]", "f32[2,2], f32[2,3], f32[3,2], beta=0.5, alpha=2", "i32[2,2], i32[2,3], i32[3,2], beta=0"]

- func: bmm(Tensor self, Tensor mat2) -> Tensor
  doc: The products of two batches of matrices, pair by pair.
  variants: [method, out]
  shape: product_shape(self, mat2, 3)
  dispatch:
    CPU: mm
    CompositeImplicitAutogradNestedTensor: bmm_nested
  grad:
    self: grad.bmm(mat2.transpose(1, 2))
    mat2: self.transpose(1, 2).bmm(grad)
  samples: ["f32[2,2,3], f32[2,3,4]"]

- func: matmul(Tensor self, Tensor other) -> Tensor
  doc: The matrix product of the last two dimensions, with the others broadcast. A vector counts as one row or column.
  variants: [method, out]
  dispatch:
    CompositeImplicitAutograd: matmul
    CompositeImplicitAutogradNestedTensor: matmul_nested
  samples: ["f32[3], f32[3]", "f32[2,3], f32[3]", "f32[2,2,3], f32[3,4]", "f32[3], f32[2,3,2]", "f32[2,1,2,3], f32[3,3,2]"]

- func: linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor
  doc: The input times the transposed weight, plus the bias.
  dispatch:
    CompositeImplicitAutograd: linear
    CompositeImplicitAutogradNestedTensor: linear_nested
  samples: ["f32[2,3], f32[4,3], f32[4]", "f32[2,2,3], f32[4,3]", "f32[3], f32[4,3], f32[4]"]

- func: dot(Tensor self, Tensor tensor) -> Tensor
  doc: The inner product of two vectors.
  variants: [method, out]
  dispatch: {CompositeImplicitAutograd: dot}
  samples: ["f32[3], f32[3]"]

- func: mv(Tensor self, Tensor vec) -> Tensor
  doc: The product of a matrix and a vector.
  variants: [method, out]
  dispatch: {CompositeImplicitAutograd: mv}
  samples: ["f32[2,3], f32[3]"]

- func: outer(Tensor self, Tensor vec2) -> Tensor
  doc: The matrix of the products of each element of one vector with each of another.
  variants: [method, out]
  dispatch: {CompositeImplicitAutograd: outer}
  samples: ["f32[2], f32[3]"]

- func: baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  doc: addmm for two batches of matrices.
  variants: [method, inplace, out]
  shape: added_product_shape(self, batch1, batch2, 3)
  dispatch: {CPU: addmm}
  grad:
    self: scaled(grad, beta)
    batch1: scaled(grad.bmm(batch2.transpose(1, 2)), alpha)
    batch2: scaled(batch1.transpose(1, 2).bmm(grad), alpha)
  samples: ["f32[2,1], f32[2,2,3], f32[2,3,2], beta=0.5, alpha=2"]

- func: einsum(str equation, Tensor[] tensors, *, int[]? path=None) -> Tensor
  doc: A sum of products in Einstein's notation. The operands are contracted from left to right, whatever the path.
  dispatch: {CompositeImplicitAutograd: einsum}
  samples: ["'bij,bjk->bik', [f32[2,2,3], f32[2,3,2]]", "'ii', [f32[3,3]]", "'...i,i,j->j...', [f32[2,3], f32[3], f32[2]]"]
