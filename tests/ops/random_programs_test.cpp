// Random programs of views and writes: every mode must give eager's values, layouts and gradients, and eager's
// gradients must be those of finite differences.
#include <shunt/dispatcher/tensor/overlap.h>
#include <shunt/ops/core/make_tensor.h>

#include "random_views.h"

namespace shunt {
namespace {

using Tensors = std::vector<Tensor>;
using Step = std::function<void(Tensors&)>;

class RandomProgram {
 public:
  // Tensors 0 and 1 are windows on one storage, unless gradients are needed. Tensor 2 is a factor.
  explicit RandomProgram(bool differentiable)
      : differentiable_(differentiable), first_(draw_layout(randn(draw_sizes(3, 4), kDouble))) {
    second_ = draw_view(first_).take(first_).geometry();
    Tensors tensors = start(inputs(kCPU));
    for (int64_t left = draw(2, 12); left > 0; --left) {
      steps_.push_back(draw_step(tensors));
      steps_.back()(tensors);
    }
  }

  Tensors inputs(Device device) const {
    const Tensor storage = window_on(first_, whole_storage(*first_.storage(), kDouble)).clone().to(device);
    const Tensor first = window_on(storage, first_.spec());
    const Tensor factor = full({}, 0.75, storage.options());
    if (differentiable_) return {first.requires_grad_(), factor.requires_grad_()};
    return {first, window_on(storage, {second_, kDouble}), factor};
  }

  Tensors run(TensorList inputs) const {
    Tensors tensors = start(inputs);
    for (const Step& step : steps_) step(tensors);
    return tensors;
  }

  // With the gradients last, if there are any.
  Tensors outcome(Device device) const {
    const Tensors leaves = inputs(device);
    Tensors tensors = run(leaves);
    if (!differentiable_) return tensors;
    const Tensors gradients = autograd::grad(loss(tensors), leaves, {}, false, false, true);
    for (const Tensor& gradient : gradients)
      tensors.push_back(gradient.defined() ? gradient.clone(MemoryFormat::Contiguous) : zeros({}));
    return tensors;
  }

  static Tensor loss(const Tensors& tensors) {
    Tensor total = tensors[2].clone();
    for (const Tensor& tensor : tensors)
      total = total + (tensor * arange(tensor.numel(), tensor.options()).sin().view(tensor.sizes())).sum();
    return total;
  }

  const Tensor& first() const { return first_; }
  const Geometry& second() const { return second_; }
  const std::string& text() const { return text_; }

 private:
  Tensors start(TensorList inputs) const {
    if (!differentiable_) return inputs.vec();
    const Tensor laid_out = empty_strided(first_.sizes(), first_.strides(), inputs[0].options()).copy_(inputs[0]);
    return {laid_out, laid_out * 2, inputs[1]};
  }

  Step noted(const std::string& line, Step step) {
    text_ += line + "\n";
    return step;
  }

  static std::size_t draw_operand(const Tensors& tensors) {
    const auto index = static_cast<std::size_t>(draw(0, std::ssize(tensors) - 2));
    return index < 2 ? index : index + 1;
  }

  Step draw_step(const Tensors& tensors) {
    const std::size_t i = draw_operand(tensors);
    const Tensor& x = tensors[i];
    const int64_t choice = draw(0, 11);
    if (choice < 5) {
      const DrawnView drawn = draw_view(x);
      return noted(format("%{} = %{}.{}", tensors.size(), i, drawn.name),
                   [=](Tensors& all) { all.push_back(drawn.take(all[i])); });
    }
    if (choice == 5)
      return noted(format("%{} = %{} + factor", tensors.size(), i),
                   [=](Tensors& all) { all.push_back(all[i] + all[2]); });
    if (choice == 6)
      return noted(format("%{} = %{}.reshape(-1)", tensors.size(), i),
                   [=](Tensors& all) { all.push_back(all[i].reshape(-1)); });
    if (choice == 7) return noted(format("%{}.transpose_(0, -1)", i), [=](Tensors& all) { all[i].transpose_(0, -1); });
    if (choice == 8 || overlaps_itself(x.geometry()))
      return noted(format("%{}.fill_(factor)", i), [=](Tensors& all) { all[i].fill_(all[2]); });
    const std::size_t j = draw_operand(tensors);
    if (choice == 9 && tensors[j].sizes() == x.sizes() && !overlap(x, tensors[j])) {
      return noted(format("%{}.add_(%{})", i, j), [=](Tensors& all) { all[i].add_(all[j]); });
    }
    if (choice == 10)
      return noted(format("%{}.copy_(%{}.sum())", i, j), [=](Tensors& all) { all[i].copy_(all[j].mean()); });
    return noted(format("%{}.mul_(factor)", i), [=](Tensors& all) { all[i].mul_(all[2]); });
  }

  bool differentiable_;
  Tensor first_;
  Geometry second_;
  std::vector<Step> steps_;
  std::string text_;
};

void require_like_eager(const RandomProgram& program) {
  const Tensors eager = program.outcome(kCPU);
  const auto on_cpu = [&] { return program.outcome(kCPU); };
  const std::vector<std::pair<std::string, Tensors>> modes{
      {"views", functionalize(on_cpu)()},
      {"copies", functionalize(on_cpu, Remove::MutationsAndViews)()},
      {"lazy", program.outcome(kLazy)},
      {"meta", program.outcome(kMeta)}};
  for (const auto& [mode, found] : modes) {
    for (std::size_t i = 0; i < eager.size(); ++i) {
      const std::string context = format("{}%{} in mode {}, from {}", program.text(), i, mode, eager[0].geometry());
      require_close(found[i], eager[i], context);
      require(found[i].geometry().same_places(eager[i].geometry()) && found[i].is_view() == eager[i].is_view(),
              context);
      for (std::size_t j = 0; j < i; ++j)
        require(found[i].is_alias_of(found[j]) == eager[i].is_alias_of(eager[j]), context);
    }
  }
}

// One call of a program, on views of bases that may have history, with a write to one of its results afterwards.
class DrawnCall {
 public:
  explicit DrawnCall(const RandomProgram& program)
      : first_(draw_bool() ? program.first() : draw_layout(program.first().clone())),
        second_(first_.is_same(program.first()) && draw_bool() ? window_on(first_, {program.second(), kDouble})
                                                               : draw_layout(randn(program.second().sizes, kDouble))),
        differentiates_(draw_bool()),
        written_(draw(0, 20)) {}

  // The results, the bases and the gradients. None after an error.
  Tensors outcome(const std::function<Tensors(const Tensors&)>& function) const try {
    const auto leaf_of = [&](const Tensor& tensor) {
      return window_on(tensor, whole_storage(*tensor.storage(), kDouble)).clone().requires_grad_(differentiates_);
    };
    const auto view_of = [](const Tensor& base, const Tensor& like) {
      return base.as_strided(like.sizes(), like.strides(), like.storage_offset());
    };
    const Tensors leaves{leaf_of(first_), leaf_of(second_), full({}, 0.75, kDouble).requires_grad_(differentiates_)};
    const Tensors bases{leaves[0].clone(), leaves[1].clone()};
    Tensors all{view_of(bases[0], first_), view_of(bases[first_.is_alias_of(second_) ? 0 : 1], second_), leaves[2]};
    for (const Tensor& result : function(all)) all.push_back(result);
    if (written_ >= 3 && written_ < all.size() && !overlaps_itself(all[written_].geometry())) all[written_].mul_(3);
    all.insert(all.end(), bases.begin(), bases.end());
    if (!differentiates_) return all;
    for (const Tensor& gradient : autograd::grad(RandomProgram::loss(all), leaves))
      all.push_back(gradient.clone(MemoryFormat::Contiguous));
    return all;
  } catch (const Error& error) {
    problem = error.what();
    return {};
  }

  std::string text() const {
    return format("from {} and {}, {}, then writing to {}: {}", first_.geometry(), second_.geometry(),
                  first_.is_alias_of(second_) ? "aliased" : "apart", written_, problem);
  }

  mutable std::string problem;

 private:
  Tensor first_;
  Tensor second_;
  bool differentiates_;
  std::size_t written_;
};

void require_compiled_like_eager(const RandomProgram& program) {
  // A bit for each result, of which three in four are set.
  int64_t returned = draw(0, 1 << 14);
  returned |= draw(0, 1 << 14);
  const auto plain = [&](const Tensors& inputs) {
    Tensors results;
    for (std::size_t i = 0; const Tensor& tensor : program.run(inputs)) {
      if ((returned >> i++ & 1) != 0 && !tensor.is_same(inputs[2])) results.push_back(tensor);
    }
    return results;
  };
  const auto compiled = compile(plain);
  for (int left = 4; left > 0; --left) {
    const DrawnCall call(program);
    const Tensors eager = call.outcome(plain);
    const Tensors found = call.outcome(compiled);
    const std::string story = format("{}returning {}, {}", program.text(), returned, call.text());
    // A compiled function keeps values that eager finds changed.
    if (eager.empty() && call.problem.find("changed in place") != std::string::npos) continue;
    require(found.size() == eager.size(), story);
    for (std::size_t i = 0; i < eager.size(); ++i) {
      const std::string context = format("{}, tensor {}", story, i);
      require_close(found[i], eager[i], context);
      require(
          found[i].geometry().same_places(eager[i].geometry()) && found[i].requires_grad() == eager[i].requires_grad(),
          context);
      for (std::size_t j = 0; j < i; ++j)
        require(found[i].is_alias_of(found[j]) == eager[i].is_alias_of(eager[j]), context);
    }
  }
}

}  // namespace

TEST_CASE("a compiled program equals eager as strides and aliasing change, and when its results are written to",
          "[compile]") {
  check_property(1500, [] { require_compiled_like_eager(RandomProgram(false)); });
}

TEST_CASE("every mode equals eager on programs with overlapping inputs", "[views]") {
  check_property(1500, [] { require_like_eager(RandomProgram(false)); });
}

TEST_CASE("every mode gives eager's gradients", "[views]") {
  check_property(800, [] { require_like_eager(RandomProgram(true)); });
}

TEST_CASE("gradients through any views and writes agree with finite differences", "[views]") {
  check_property(300, [] {
    const RandomProgram program(true);
    const auto loss = [&](TensorList inputs) { return Tensors{RandomProgram::loss(program.run(inputs))}; };
    const std::string first = error_of([&] { autograd::gradcheck(loss, program.inputs(kCPU)); });
    require(first == "no error", program.text() + first);
    if (program.inputs(kCPU)[0].numel() > 6) return;
    const std::string second = error_of([&] { autograd::gradgradcheck(loss, program.inputs(kCPU)); });
    require(second == "no error", program.text() + second);
  });
}

}  // namespace shunt
