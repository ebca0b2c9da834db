namespace: shunt
operators:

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
