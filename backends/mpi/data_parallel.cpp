#include <algorithm>
#include <ranges>
#include <unordered_set>

#include <shunt/backends/mpi/distributed.h>
#include <shunt/backends/mpi/world.h>
#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/autograd/history.h>
#include <shunt/ops/empty_like.h>
#include <shunt/ops/zeros.h>

namespace dist {

// One backward pass. Buckets go in order, so that all ranks agree whatever their graphs are.
class DataParallel::Pass {
 public:
  explicit Pass(const std::vector<Bucket>& buckets) : buckets_(buckets) {
    for (const Bucket& bucket : buckets) {
      arrived_.emplace_back(bucket.parameters.size());
      awaited_.push_back(std::ranges::count(bucket.parameters, true, &Tensor::requires_grad));
    }
    for (std::size_t b = 0; b < buckets.size(); ++b) {
      for (std::size_t i = 0; i < buckets[b].parameters.size(); ++i) {
        const autograd::Edge edge = autograd::gradient_edge(buckets[b].parameters[i]);
        if (!edge) continue;
        hooked_.emplace_back(edge.node, edge.node->hooks.size());
        edge.node->hooks.push_back(
            {edge.output, [this, b, i](const Tensor& gradient) { return arrive(b, i, gradient), Tensor(); }});
      }
    }
  }
  ~Pass() {
    for (const auto& [node, position] : hooked_) node->hooks.erase(node->hooks.begin() + position);
  }
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;

  void finish() {
    const NoGradGuard no_grad;
    while (sent_ < buckets_.size()) send_next();
    world::wait();
    for (const Bucket& bucket : buckets_) {
      const Tensor counts = flags_of(bucket).to(kDouble);
      for (std::size_t i = 0; i < bucket.parameters.size(); ++i) {
        const Tensor& parameter = bucket.parameters[i];
        if (counts.data_ptr<double>()[i] == 0 || !parameter.requires_grad()) continue;
        if (!parameter.grad().defined()) parameter.mutable_grad() = empty_like(parameter);
        parameter.grad().copy_(bucket.windows[i].div_(world_size()));
      }
    }
  }

 private:
  static Tensor flags_of(const Bucket& bucket) { return bucket.flat.slice(0, -std::ssize(bucket.parameters)); }

  void arrive(std::size_t b, std::size_t i, const Tensor& gradient) {
    if (arrived_[b][i])
      unsupported("DataParallel: a parameter got a second gradient, from a backward pass inside this one");
    const Tensor& earlier = buckets_[b].parameters[i].grad();
    buckets_[b].windows[i].copy_(earlier.defined() ? earlier + gradient : gradient);
    arrived_[b][i] = true;
    --awaited_[b];
    while (sent_ < buckets_.size() && awaited_[sent_] == 0) send_next();
  }

  void send_next() {
    const Bucket& bucket = buckets_[sent_];
    const Tensor flags = flags_of(bucket).fill_(1);
    for (std::size_t i = 0; i < bucket.parameters.size(); ++i) {
      if (arrived_[sent_][i]) continue;
      const Tensor& earlier = bucket.parameters[i].grad();
      earlier.defined() ? bucket.windows[i].copy_(earlier) : bucket.windows[i].zero_();
      flags[static_cast<int64_t>(i)].fill_(earlier.defined());
    }
    world::start_sum(bucket.flat);
    ++sent_;
  }

  const std::vector<Bucket>& buckets_;
  std::vector<std::vector<bool>> arrived_;
  std::vector<int64_t> awaited_;
  std::vector<std::pair<Ref<autograd::Node>, std::ptrdiff_t>> hooked_;
  std::size_t sent_ = 0;
};

void DataParallel::start(const std::vector<Tensor>& parameters, int64_t bucket_bytes) {
  const NoGradGuard no_grad;
  std::unordered_set<const TensorImpl*> distinct;
  const auto dtype_for = [](const Tensor& parameter) { return parameter.dtype() == kDouble ? kDouble : kFloat; };
  int64_t bytes = 0;
  // Gradients tend to arrive in the reverse order.
  for (const Tensor& parameter : std::views::reverse(parameters)) {
    if (!distinct.insert(parameter.impl()).second) continue;
    if (!parameter.is_leaf() || parameter.is_nested())
      fail("DataParallel: parameters must be dense leaves, but got {}", summary(parameter));
    parameter.copy_(broadcast(parameter));
    if (!parameter.is_floating_point()) continue;
    if (buckets_.empty() || bytes >= bucket_bytes || dtype_for(parameter) != dtype_for(buckets_.back().parameters[0])) {
      buckets_.emplace_back();
      bytes = 0;
    }
    buckets_.back().parameters.push_back(parameter);
    bytes += parameter.nbytes();
  }
  for (Bucket& bucket : buckets_) {
    int64_t length = std::ssize(bucket.parameters);
    for (const Tensor& parameter : bucket.parameters) length += parameter.numel();
    bucket.flat = zeros(length, dtype_for(bucket.parameters[0]));
    for (int64_t first = 0; const Tensor& parameter : bucket.parameters) {
      bucket.windows.push_back(bucket.flat.narrow(0, first, parameter.numel()).view(parameter.sizes()));
      first += parameter.numel();
    }
  }
}

void DataParallel::backward(const Tensor& loss) const {
  if (is_on(Layer::Functionalize))
    unsupported("DataParallel: call backward outside a compiled function or a FunctionalizeGuard");
  // A pass that failed may have left sums running in the buckets.
  world::wait();
  Pass pass(buckets_);
  loss.backward();
  pass.finish();
}

}  // namespace dist
