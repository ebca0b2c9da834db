namespace: shunt
includes: [shunt/ops/shapes/creation.h]
operators:

- func: empty.memory_format(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: A tensor whose elements are not set.
  shape: fresh(size, dtype, memory_format)
  dispatch: {CPU: empty}
  samples: ["[2,0]"]

- func: empty_strided(SymInt[] size, SymInt[] stride, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: A tensor with the given strides, whose elements are not set.
  shape: fresh_strided(size, stride, dtype)
  dispatch: {CPU: empty_strided}
  samples: ["[2,0], [1,2]"]

- func: empty_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: A tensor like self, whose elements are not set.
  dispatch: {CompositeImplicitAutograd: empty_like}
  nested: pointwise
  samples: ["f32[2,0]"]

- func: full(SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: A tensor with one value everywhere.
  shape: full_shape(size, fill_value, dtype)
  dispatch: {CPU: full}
  samples: ["[2,3], 1.5", "[4], 7", "[], True", "[3], 2, dtype=float16"]

- func: full_like(Tensor self, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: A tensor like self, with one value everywhere.
  dispatch: {CompositeImplicitAutograd: full_like}
  nested: composite
  samples: ["f32[2,3], 1.5"]

- func: zeros(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: A tensor of zeros.
  dispatch: {CompositeImplicitAutograd: zeros}
  samples: ["[2,3]", "[2], dtype=int32"]

- func: zeros_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: A tensor of zeros like self.
  dispatch: {CompositeImplicitAutograd: zeros_like}
  nested: composite
  samples: ["f32[2,3]"]

- func: ones(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: A tensor of ones.
  dispatch: {CompositeImplicitAutograd: ones}
  samples: ["[2,3]"]

- func: ones_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: A tensor of ones like self.
  dispatch: {CompositeImplicitAutograd: ones_like}
  nested: composite
  samples: ["i64[2,3]"]

- func: arange.start_step(Scalar start, Scalar end, Scalar step=1, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: The numbers from start up to but without end, a step apart.
  shape: arange_shape(start, end, step, dtype)
  dispatch: {CPU: arange}
  samples: ["1, 10, 3", "1., -1., -0.25"]

- func: arange(Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  also: arange.start(Scalar start, Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: The numbers from start, or from 0, up to but without end, 1 apart.
  dispatch: {CompositeImplicitAutograd: arange}
  samples: ["5", "2, 6"]

- func: rand(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: Random numbers, uniform from 0 up to but without 1.
  dispatch: {CompositeImplicitAutograd: rand}
  samples: ["[2,3]", "[5], dtype=bfloat16"]

- func: randn(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: Random numbers from the standard normal distribution.
  dispatch: {CompositeImplicitAutograd: randn}
  samples: ["[2,3]", "[5], dtype=float64"]

- func: randperm(SymInt n, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: The numbers from 0 to n - 1 in a random order.
  dispatch: {CompositeImplicitAutograd: randperm}
  samples: ["7"]

# A draw is a pure function of its place in the random stream, so it may run late, or on any backend.

- func: _draw_uniform(SymInt[] size, int seed, int draw, ScalarType? dtype, Device? device) -> Tensor
  doc: The uniform numbers of one draw of the random stream.
  shape: fresh_floating(size, dtype)
  dispatch: {CPU: draw_uniform}
  samples: ["[2,3], 1, 2, None, None"]

- func: _draw_normal(SymInt[] size, int seed, int draw, ScalarType? dtype, Device? device) -> Tensor
  doc: The standard normal numbers of one draw of the random stream.
  shape: fresh_floating(size, dtype)
  dispatch: {CPU: draw_normal}
  samples: ["[2,3], 1, 2, None, None"]

- func: _draw_permutation(SymInt n, int seed, int draw, Device? device) -> Tensor
  doc: The permutation of one draw of the random stream.
  shape: fresh(n, kLong)
  dispatch: {CPU: draw_permutation}
  samples: ["5, 1, 2, None"]

- func: scalar_tensor(Scalar s, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: A tensor without dimensions; float32 unless a dtype is given.
  dispatch: {CompositeImplicitAutograd: scalar_tensor}
  samples: ["2", "1, dtype=int32"]

- func: new_full(Tensor self, SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: full, with the dtype and device of self unless they are given.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: new_full}
  nested: composite
  samples: ["i32[2], [2,3], 7"]

- func: new_zeros(Tensor self, SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: zeros, with the dtype and device of self unless they are given.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: new_zeros}
  nested: composite
  samples: ["f64[2], [3]"]

- func: new_ones(Tensor self, SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: ones, with the dtype and device of self unless they are given.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: new_ones}
  nested: composite
  samples: ["f64[2], [3]"]

- func: eye.m(SymInt n, SymInt m, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  also: eye(SymInt n, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: A matrix with ones on its diagonal and zeros elsewhere.
  dispatch: {CompositeImplicitAutograd: eye}
  samples: ["3", "2, 4, dtype=int64"]

- func: linspace(Scalar start, Scalar end, int steps, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: Evenly spaced numbers from start to end, both included.
  dispatch: {CompositeImplicitAutograd: linspace}
  samples: ["0, 1, 5", "2, -1, 1"]

- func: randint.low(SymInt low, SymInt high, SymInt[] size, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  also: randint(SymInt high, SymInt[] size, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: Random whole numbers from low, or from 0, up to but without high.
  dispatch: {CompositeImplicitAutograd: randint}
  samples: ["-2, 5, [2,3]", "4, [5], dtype=uint8"]

- func: _draw_integers(SymInt[] size, int low, int high, int seed, int draw, Device? device) -> Tensor
  doc: The whole numbers of one draw of the random stream.
  shape: integers_shape(size, low, high)
  dispatch: {CPU: draw_integers}
  samples: ["[2,3], -1, 5, 1, 2, None"]

- func: uniform_(Tensor(a!) self, float from=0, float to=1) -> Tensor(a!)
  doc: Fills self with uniform random numbers, from one bound up to but without the other.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: uniform_}
  samples: ["f32[2,3], -1, 3"]

- func: normal_(Tensor(a!) self, float mean=0, float std=1) -> Tensor(a!)
  doc: Fills self with normally distributed random numbers.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: normal_}
  samples: ["f32[2,3], 1, 2"]

- func: bernoulli_.float(Tensor(a!) self, float p=0.5) -> Tensor(a!)
  also: bernoulli_.Tensor(Tensor(a!) self, Tensor p) -> Tensor(a!)
  doc: Sets each element to 1 with probability p, and else to 0.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: bernoulli_}
  samples: ["f32[2,3], 0.3", "bool[2,3], f32[3](0, 1)"]

- func: multinomial(Tensor self, SymInt num_samples, bool replacement=False) -> Tensor
  doc: Indices drawn from each row, in proportion to its elements.
  variants: [method]
  dispatch: {CompositeImplicitAutograd: multinomial}
  samples: ["f32[2,4](0.1, 1), 3", "f32[3](0.1, 1), 5, True"]

- func: _checked(Tensor self, Tensor holds, str problem) -> Tensor
  doc: A copy of self, or an error unless every element of holds is true. Unlike a test on the host, it works without data.
  shape: like(self)
  dispatch: {CPU: checked}
  grad:
    self: grad
  samples: ["f32[2], bool[0], 'never'"]

- func: rand_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: Uniform numbers from 0 up to 1, in a tensor like self.
  dispatch: {CompositeImplicitAutograd: rand_like}
  samples: ["f32[2,3]"]

- func: randn_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: Standard normal numbers, in a tensor like self.
  dispatch: {CompositeImplicitAutograd: randn_like}
  samples: ["f32[2,3]"]
