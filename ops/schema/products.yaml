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
  dispatch: {CPU: mm}
  grad:
    self: grad.bmm(mat2.transpose(1, 2))
    mat2: self.transpose(1, 2).bmm(grad)
  samples: ["f32[2,2,3], f32[2,3,4]"]

- func: matmul(Tensor self, Tensor other) -> Tensor
  doc: The matrix product of the last two dimensions, with the others broadcast. A vector counts as one row or column.
  variants: [method, out]
  dispatch: {CompositeImplicitAutograd: matmul}
  samples: ["f32[3], f32[3]", "f32[2,3], f32[3]", "f32[2,2,3], f32[3,4]", "f32[3], f32[2,3,2]", "f32[2,1,2,3], f32[3,3,2]"]

- func: linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor
  doc: The input times the transposed weight, plus the bias.
  dispatch: {CompositeImplicitAutograd: linear}
  samples: ["f32[2,3], f32[4,3], f32[4]", "f32[2,2,3], f32[4,3]", "f32[3], f32[4,3], f32[4]"]
