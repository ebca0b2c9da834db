// LSTMs and GRUs, a step at a time.
#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>

namespace shunt::composite {
namespace {

// The hidden state, and for an LSTM then the cell.
using State = std::vector<Tensor>;
// From the gates' terms for the input and for the hidden state.
using Cell = State (*)(const Tensor& from_input, const Tensor& from_hidden, const State& state);

State next_of_lstm(const Tensor& from_input, const Tensor& from_hidden, const State& state) {
  const int64_t size = state[1].size(1);
  const std::vector<Tensor> gates = (from_input + from_hidden).split_with_sizes({size, size, size, size}, 1);
  const Tensor cell = (gates[1].sigmoid() * state[1]) + (gates[0].sigmoid() * gates[2].tanh());
  return {gates[3].sigmoid() * cell.tanh(), cell};
}

State next_of_gru(const Tensor& from_input, const Tensor& from_hidden, const State& state) {
  const int64_t size = state[0].size(1);
  const std::vector<Tensor> x = from_input.split_with_sizes({size, size, size}, 1);
  const std::vector<Tensor> h = from_hidden.split_with_sizes({size, size, size}, 1);
  const Tensor candidate = (x[2] + ((x[0] + h[0]).sigmoid() * h[2])).tanh();
  return {candidate + ((x[1] + h[1]).sigmoid() * (state[0] - candidate))};
}

State step_once(Cell cell, const Tensor& input, const State& state, const Tensor& w_ih, const Tensor& w_hh,
                const std::optional<Tensor>& b_ih, const std::optional<Tensor>& b_hh) {
  for (const Tensor& part : state) {
    if (input.dim() != 2 || part.dim() != 2 || part.size(0) != input.size(0))
      fail("the input {} and the state {} must be matrices with the same rows", summary(input), summary(part));
  }
  return cell(shunt::linear(input, w_ih, b_ih), shunt::linear(state[0], w_hh, b_hh), state);
}

void check_lstm_state(TensorList hx) {
  if (hx.size() != 2) fail("hx must be the hidden state and the cell, but has {} tensors", hx.size());
}

struct Network {
  // Gives the outputs, and then each part of the last states.
  std::vector<Tensor> run(const Tensor& input, TensorList first) const {
    const int64_t directions = bidirectional ? 2 : 1;
    if (input.dim() != 3 || input.size(batch_first ? 1 : 0) == 0)
      fail("expected a batch of sequences with steps, but got {}", summary(input));
    if (layers < 1 || layers > std::ssize(parameters))
      fail("{} parameters cannot make {} layers", parameters.size(), layers);
    const int64_t runs = layers * directions;
    for (const Tensor& part : first) {
      if (part.dim() != 3 || part.size(0) != runs || part.size(1) != input.size(batch_first ? 0 : 1))
        fail("a state must have a row for each of {} layers and directions and each sequence, but is {}", runs,
             summary(part));
    }
    const int64_t each = std::ssize(parameters) / runs;
    const int64_t plain = has_biases ? 4 : 2;
    if (each * runs != std::ssize(parameters) || (each != plain && (cell != next_of_lstm || each != plain + 1)))
      fail("expected {} parameters for each of {} layers and directions, but got {}", plain, runs, parameters.size());

    Tensor sequence = batch_first ? input.transpose(0, 1) : input;
    std::vector<std::vector<Tensor>> last(first.size());
    for (int64_t layer = 0; layer < layers; ++layer) {
      if (layer > 0) sequence = shunt::dropout(sequence, dropout, train);
      std::vector<Tensor> outputs;
      for (int64_t run = layer * directions; run < (layer + 1) * directions; ++run) {
        State state;
        for (const Tensor& part : first) state.push_back(part[run]);
        outputs.push_back(sweep(sequence, state, parameters.subspan(run * each, each), run % directions == 1));
        for (std::size_t i = 0; i < state.size(); ++i) last[i].push_back(state[i]);
      }
      sequence = bidirectional ? shunt::cat(outputs, 2) : outputs[0];
    }
    std::vector<Tensor> results{batch_first ? sequence.transpose(0, 1) : sequence};
    for (const std::vector<Tensor>& parts : last) results.push_back(shunt::stack(parts));
    return results;
  }

  // An odd weight at the end projects the hidden state.
  Tensor sweep(const Tensor& sequence, State& state, TensorList weights, bool backwards) const {
    const std::vector<Tensor> terms = shunt::linear(sequence, weights[0], has_biases ? weights[2] : Tensor()).unbind();
    std::vector<Tensor> outputs(terms.size());
    for (std::size_t i = 0; i < terms.size(); ++i) {
      const std::size_t step = backwards ? terms.size() - 1 - i : i;
      state = cell(terms[step], shunt::linear(state[0], weights[1], has_biases ? weights[3] : Tensor()), state);
      if (weights.size() % 2 == 1) state[0] = shunt::linear(state[0], weights.back());
      outputs[step] = state[0];
    }
    return shunt::stack(outputs);
  }

  Cell cell;
  TensorList parameters;
  bool has_biases;
  int64_t layers;
  double dropout;
  bool train;
  bool bidirectional;
  bool batch_first;
};

}  // namespace

std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& input, TensorList hx, TensorList params, bool has_biases,
                                        int64_t num_layers, double dropout, bool train, bool bidirectional,
                                        bool batch_first) {
  check_lstm_state(hx);
  const auto results =
      Network{next_of_lstm, params, has_biases, num_layers, dropout, train, bidirectional, batch_first}.run(input, hx);
  return {results[0], results[1], results[2]};
}

std::tuple<Tensor, Tensor> gru(const Tensor& input, const Tensor& hx, TensorList params, bool has_biases,
                               int64_t num_layers, double dropout, bool train, bool bidirectional, bool batch_first) {
  const auto results =
      Network{next_of_gru, params, has_biases, num_layers, dropout, train, bidirectional, batch_first}.run(input, hx);
  return {results[0], results[1]};
}

std::tuple<Tensor, Tensor> lstm_cell(const Tensor& input, TensorList hx, const Tensor& w_ih, const Tensor& w_hh,
                                     const std::optional<Tensor>& b_ih, const std::optional<Tensor>& b_hh) {
  check_lstm_state(hx);
  const State next = step_once(next_of_lstm, input, hx.vec(), w_ih, w_hh, b_ih, b_hh);
  return {next[0], next[1]};
}

Tensor gru_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
                const std::optional<Tensor>& b_ih, const std::optional<Tensor>& b_hh) {
  return step_once(next_of_gru, input, {hx}, w_ih, w_hh, b_ih, b_hh)[0];
}

}  // namespace shunt::composite
