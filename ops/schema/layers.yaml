# What the layers of torch.nn and common model code call, beyond the other files' operators.
namespace: shunt
operators:

- func: selu(Tensor self) -> Tensor
  doc: elu with the constants that keep activations normalized.
  variants: [inplace]
  dispatch: {CompositeImplicitAutograd: selu}
  nested: composite
  samples: ["f32[2,3]"]

- func: celu(Tensor self, Scalar alpha=1.0) -> Tensor
  doc: Each positive element, or else alpha * (exp(element / alpha) - 1).
  variants: [inplace]
  dispatch: {CompositeImplicitAutograd: celu}
  nested: composite
  samples: ["f32[2,3], 0.5"]

- func: relu6(Tensor self) -> Tensor
  doc: Each element, held between 0 and 6.
  variants: [inplace]
  dispatch: {CompositeImplicitAutograd: relu6}
  nested: composite
  samples: ["f32[2,3](-3, 9)"]

- func: mish(Tensor self) -> Tensor
  doc: Each element times the tanh of its softplus.
  variants: [inplace]
  dispatch: {CompositeImplicitAutograd: mish}
  nested: composite
  samples: ["f32[2,3]"]

- func: log_sigmoid(Tensor self) -> Tensor
  doc: The logarithm of each element's sigmoid, without underflow.
  dispatch: {CompositeImplicitAutograd: log_sigmoid}
  nested: composite
  samples: ["f32[2,3]"]

- func: prelu(Tensor self, Tensor weight) -> Tensor
  doc: Each positive element, or else that element times the weight of its channel.
  dispatch: {CompositeImplicitAutograd: prelu}
  samples: ["f32[2,3,2], f32[3]", "f32[4], f32[1]"]

- func: glu(Tensor self, int dim=-1) -> Tensor
  doc: The first half along a dimension, times the sigmoid of the second.
  dispatch: {CompositeImplicitAutograd: glu}
  samples: ["f32[2,4]"]

- func: feature_dropout(Tensor(a) input, float p, bool train) -> Tensor(a)
  doc: dropout of whole channels.
  dispatch: {CompositeImplicitAutograd: feature_dropout}
  samples: ["f32[2,3,2], 0.4, True", "f32[2,3], 0.4, False"]

- func: instance_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool use_input_stats, float momentum, float eps, bool cudnn_enabled) -> Tensor
  doc: Normalizes each channel of each item, by its own statistics or by the running ones. It does not update those.
  dispatch: {CompositeImplicitAutograd: instance_norm}
  samples:
  - "f32[2,3,4], f32[3], f32[3], None, None, True, 0.1, 1e-5, False"

- func: _weight_norm(Tensor v, Tensor g, int dim=0) -> Tensor
  doc: v with each slice along a dimension scaled to the length g, or all of it if dim is -1.
  dispatch: {CompositeImplicitAutograd: weight_norm}
  samples: ["f32[2,3], f32[2,1]", "f32[2,3], f32[], -1"]

- func: pixel_shuffle(Tensor self, int upscale_factor) -> Tensor
  doc: Spreads groups of channels over squares of pixels.
  dispatch: {CompositeImplicitAutograd: pixel_shuffle}
  samples: ["f32[1,4,2,3], 2"]

- func: pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor
  doc: Gathers squares of pixels into groups of channels.
  dispatch: {CompositeImplicitAutograd: pixel_unshuffle}
  samples: ["f32[1,4,2], 2"]

- func: adaptive_max_pool2d(Tensor self, int[2] output_size) -> (Tensor, Tensor)
  doc: The largest elements of windows that are as long as the output size needs, and their places in each plane.
  dispatch: {CompositeImplicitAutograd: adaptive_max_pool2d}
  samples: ["f32[1,3,5], [2, 3]"]

- func: diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) -> Tensor
  doc: The differences of neighbours along a dimension, taken n times.
  dispatch: {CompositeImplicitAutograd: diff}
  samples: ["f32[2,4], 2", "bool[3], prepend=bool[1]"]

- func: tile(Tensor self, SymInt[] dims) -> Tensor
  doc: repeat, where the first counts may be left out.
  dispatch: {CompositeImplicitAutograd: tile}
  samples: ["f32[2,3], [2]"]

- func: repeat_interleave.self_int(Tensor self, SymInt repeats, int? dim=None, *, SymInt? output_size=None) -> Tensor
  doc: Each slice along a dimension several times in a row, or without one each element.
  dispatch: {CompositeImplicitAutograd: repeat_interleave}
  samples: ["f32[2,3], 2, 0", "i64[2,2], 3"]

- func: lstm.input(Tensor input, Tensor[] hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor, Tensor)
  doc: Layers of LSTM cells over a batch of sequences. It gives the last layer's outputs, and each layer's last hidden state and cell.
  dispatch: {CompositeImplicitAutograd: lstm}
  samples:
  - "f32[3,2,2], [f32[1,2,1], f32[1,2,1]], [f32[4,2], f32[4,1], f32[4], f32[4]], True, 1, 0, False, False, False"

- func: gru.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)
  doc: Layers of GRU cells over a batch of sequences. It gives the last layer's outputs, and each layer's last state.
  dispatch: {CompositeImplicitAutograd: gru}
  samples:
  - "f32[2,3,2], f32[2,2,1], [f32[3,2], f32[3,1], f32[3,2], f32[3,1]], False, 1, 0, False, True, True"

- func: lstm_cell(Tensor input, Tensor[] hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> (Tensor, Tensor)
  doc: One step of lstm, for a batch.
  dispatch: {CompositeImplicitAutograd: lstm_cell}
  samples: ["f32[2,3], [f32[2,1], f32[2,1]], f32[4,3], f32[4,1], f32[4]"]

- func: gru_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor
  doc: One step of gru, for a batch.
  dispatch: {CompositeImplicitAutograd: gru_cell}
  samples: ["f32[2,3], f32[2,1], f32[3,3], f32[3,1], None, f32[3]"]

- func: max_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, int[1] dilation=1, bool ceil_mode=False) -> Tensor
  doc: The largest element of each window along the last dimension.
  dispatch: {CompositeImplicitAutograd: max_pool1d}
  samples: ["f32[2,5], 2"]

- func: cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-08) -> Tensor
  doc: The cosine of the angle between vectors along a dimension.
  dispatch: {CompositeImplicitAutograd: cosine_similarity}
  samples: ["f32[2,3], f32[3]"]

- func: smooth_l1_loss(Tensor self, Tensor target, int reduction=Mean, float beta=1.0) -> Tensor
  doc: The distance from the target, which is a parabola within beta.
  dispatch: {CompositeImplicitAutograd: smooth_l1_loss}
  samples: ["f32[2,3], f32[2,3]"]

- func: var_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> (Tensor, Tensor)
  doc: The variance and the mean.
  dispatch: {CompositeImplicitAutograd: var_mean}
  samples: ["f32[2,3], [1]"]

- func: numpy_T(Tensor(a) self) -> Tensor(a)
  doc: A view with the dimensions in reverse order.
  dispatch: {CompositeImplicitAutograd: reversed_dimensions}
  samples: ["f32[2,3]"]

- func: mT(Tensor(a) self) -> Tensor(a)
  doc: A view with the last two dimensions exchanged.
  dispatch: {CompositeImplicitAutograd: transposed_matrices}
  samples: ["f32[2,3,2]"]

- func: broadcast_tensors(Tensor[] tensors) -> Tensor[]
  doc: Copies of the tensors, in the sizes that they broadcast to.
  dispatch: {CompositeImplicitAutograd: broadcast_tensors}
  samples: ["[f32[2,1], f32[3]]"]

- func: meshgrid.indexing(Tensor[] tensors, *, str indexing) -> Tensor[]
  doc: For each vector, a grid on which it runs along its own dimension. With xy, the first two are exchanged.
  dispatch: {CompositeImplicitAutograd: meshgrid}
  samples: ["[f32[2], f32[3]], indexing='xy'"]

- func: rand_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: Uniform numbers from 0 up to 1, in a tensor like self.
  dispatch: {CompositeImplicitAutograd: rand_like}
  samples: ["f32[2,3]"]

- func: randn_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: Standard normal numbers, in a tensor like self.
  dispatch: {CompositeImplicitAutograd: randn_like}
  samples: ["f32[2,3]"]
