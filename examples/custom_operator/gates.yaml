namespace: gates
includes: [shunt/ops/shapes/pointwise.h]
operators:

- func: swish(Tensor self, Scalar beta=1) -> Tensor
  doc: Each element times the sigmoid of beta times itself.
  variants: [inplace, out]
  shape: pointwise_floating(self)
  element: self / (1 + exp(-beta * self))
  grad:
    self: grad * (beta * result + sigmoid(beta * self) * (1 - beta * result))
  samples: ["f32[2,3]", "f64[5], 0.5"]
