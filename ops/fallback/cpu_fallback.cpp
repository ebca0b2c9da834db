#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>

#include <fmt/format.h>

#include <shunt/dispatcher/resolution.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/fallback/cpu_fallback.h>
#include <shunt/ops/records/destination.h>
#include <shunt/ops/records/fill.h>

namespace shunt {
namespace {

using Clock = std::chrono::steady_clock;

// A write brings back the gaps between its elements too, which another thread may be writing to.
std::recursive_mutex writing;

struct Report {
  std::mutex mutex;
  std::map<std::pair<Backend, const Operator*>, FellBack> entries;
};

Report& report() {
  static auto* const instance = new Report;  // Never destroyed: a static's destructor may call operators.
  return *instance;
}

// The copies would wait for earlier work anyway, and its time is not this operator's.
Clock::time_point time_once_idle(Arguments arguments, Backend backend) {
  for (const Value& argument : arguments) {
    argument.for_each_tensor([&](const TensorBase& tensor) {
      if (tensor.device().backend() == backend) synchronize(tensor.device());
    });
  }
  return Clock::now();
}

void count(Backend backend, const Operator& op, Clock::time_point start) {
  const std::scoped_lock lock(report().mutex);
  FellBack& entry = report().entries.try_emplace({backend, &op}, FellBack{backend, &op, 0, 0}).first->second;
  ++entry.calls;
  entry.seconds += std::chrono::duration<double>(Clock::now() - start).count();
}

DeviceMemory& memory_of(Backend backend) {
  auto* memory = dynamic_cast<DeviceMemory*>(BackendUse(backend)->allocator.get());
  if (memory == nullptr) fail("the CPU fallback needs the allocator of {} to be a DeviceMemory", backend);
  return *memory;
}

// In bytes.
struct Stretch {
  explicit Stretch(const TensorBase& tensor) : end(tensor.geometry().extent() * tensor.element_size()) {
    begin = std::min<std::size_t>(tensor.storage_offset() * tensor.element_size(), end);
  }

  std::size_t begin;
  std::size_t end;
};

// The arguments of one call on the host. Those that share a storage still do, so the CPU sees how they overlap.
class HostCopies {
 public:
  HostCopies(Backend backend, Arguments arguments) : backend_(backend), use_(backend), memory_(memory_of(backend)) {
    for (const Value& argument : arguments) argument.for_each_tensor([&](const TensorBase& tensor) { cover(tensor); });
    for (auto& [storage, part] : parts_) {
      part.host = Storage::allocate(kCPU, part.stretch.end - part.stretch.begin);
      if (part.host->nbytes() > 0)
        memory_.copy_out(part.host->data(), storage->data(), part.stretch.begin, part.host->nbytes(),
                         storage->device().index());
    }
  }

  Tensor twin(const TensorBase& tensor) const {
    if (tensor.is_cpu()) return as_tensor(tensor);
    if (!is_ours(tensor)) return as_tensor(tensor).cpu();
    const Part& part = parts_.at(tensor.storage());
    TensorSpec spec = tensor.spec();
    spec.geometry.offset -=
        tensor.numel() > 0 ? static_cast<int64_t>(part.stretch.begin) / tensor.element_size() : spec.geometry.offset;
    return make_tensor(kCPU, part.host, spec);
  }

  Values twins(Arguments arguments) const {
    Values all;
    for (const Value& argument : arguments) {
      all.push_back(argument.kind() == Value::Kind::Device ? kCPU : argument.map_tensors([&](const TensorBase& tensor) {
        return twin(tensor);
      }));
    }
    return all;
  }

  void write_back(Tensor target, const Tensor& twin) const {
    if (target.is_cpu()) return;
    resize_if_empty(target, twin.geometry());
    if (!is_ours(target)) return static_cast<void>(target.copy_(twin));
    const Stretch stretch(target);
    if (stretch.end > stretch.begin)
      memory_.copy_in(target.storage()->data(), stretch.begin, twin.raw_data(), stretch.end - stretch.begin,
                      target.device().index());
  }

  // A view of an argument stays one.
  Tensor bring_back(const Tensor& result, Device device) const {
    for (const auto& [storage, part] : parts_) {
      if (part.host.get() != result.storage()) continue;
      TensorSpec spec = result.spec();
      spec.geometry.offset += static_cast<int64_t>(part.stretch.begin) / result.element_size();
      return make_tensor(storage->device(), Ref<Storage>::share(storage), spec);
    }
    if (!result.defined() || device.backend() != backend_) return result.defined() ? result.to(device) : result;
    Tensor brought = allocate({{result.sizes(), result.strides()}, result.dtype()}, device);
    write_back(brought, result);
    return brought;
  }

 private:
  struct Part {
    Stretch stretch;
    Ref<Storage> host;
  };

  bool is_ours(const TensorBase& tensor) const { return tensor.device().backend() == backend_; }

  void cover(const TensorBase& tensor) {
    if (!is_ours(tensor)) return;
    Stretch own(tensor);
    own.begin -= own.begin % sizeof(double);
    Stretch& all = parts_.try_emplace(tensor.storage(), Part{own}).first->second.stretch;
    if (tensor.numel() == 0) return;
    all.begin = all.end > 0 ? std::min(all.begin, own.begin) : own.begin;
    all.end = std::max(all.end, own.end);
  }

  LocalKeysGuard no_layers_{{.included = {}, .excluded = {Layer::Autograd, Layer::Functionalize}}};
  Backend backend_;
  BackendUse use_;
  DeviceMemory& memory_;
  std::map<Storage*, Part> parts_;
};

void run_on_host(const Operator& op, Backend backend, Device device, Arguments arguments, Results results) {
  const Schema& schema = op.schema();
  const HostCopies copies(backend, arguments);
  const Values twins = copies.twins(arguments);
  op.route(Backend::CPU).run(twins, results);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!schema.arguments[i].type.written) continue;
    pool::Vector<Tensor> written;
    twins[i].for_each_tensor([&](const TensorBase& twin) { written.push_back(as_tensor(twin)); });
    auto next = written.begin();
    arguments[i].for_each_tensor([&](const TensorBase& target) { copies.write_back(as_tensor(target), *next++); });
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (schema.results[i].type.written) {
      results[i] = arguments[schema.aliased_argument(i).value_or(0)];
    } else {
      results[i].replace_tensors(
          [&](const TensorBase& result) { return copies.bring_back(as_tensor(result), device); });
    }
  }
}

void fall_back(Call call, Arguments arguments, Results results) {
  const auto backend = call.state<Backend>();
  const Operator& op = call.op();
  const bool crosses = transfers(op.traits().origin != nullptr ? *op.traits().origin : op);
  const Device device = result_device(arguments, backend, crosses);
  const auto start = time_once_idle(arguments, backend);
  {
    const auto lock = op.schema().mutates() ? std::unique_lock(writing) : std::unique_lock<std::recursive_mutex>();
    run_on_host(op, backend, device, arguments, results);
  }
  const auto on_cpu = [](const Value& argument) { return argument.is_tensor() && argument.to<Tensor>().is_cpu(); };
  if (!crosses || (!device.is_cpu() && std::ranges::none_of(arguments, on_cpu))) count(backend, op, start);
}

}  // namespace

Registration register_cpu_fallback(Backend backend, FallBack when, Location where) {
  memory_of(backend);
  const auto state = std::make_shared<const Backend>(backend);
  Registration all = register_fallback(backend, {fall_back, state}, nullptr, where);
  for (const Operator* op : when == FallBack::BeforeComposites ? Operator::all() : std::vector<const Operator*>()) {
    if (how_served(*op, backend) == Served::ByComposite && how_served(*op, Backend::CPU) == Served::Natively)
      all += register_kernel(op->name(), backend, {fall_back, state}, where);
  }
  return all;
}

void fill_on_cpu(std::string_view name, const Values& arguments_and_results) {
  const Operator& op = Operator::find(name);
  const Arguments all = arguments_and_results;
  const std::size_t first_result = op.schema().arguments.size();
  if (!has_shape_rule(op) || all.size() != first_result + op.schema().results.size())
    fail(
        "fill_on_cpu takes an operator with a shape rule, all its arguments and then its results; got {} and {} values",
        name, all.size());
  const Backend backend = keys_of(all).backend();
  const auto start = time_once_idle(all, backend);
  const std::scoped_lock lock(writing);
  const HostCopies copies(backend, all);
  const Values twins = copies.twins(all);
  const Values computed = op(Arguments(twins).first(first_result));
  for (std::size_t i = first_result; i < all.size(); ++i)
    copies.write_back(all[i].to<Tensor>(), twins[i].to<Tensor>().copy_(computed[i - first_result].to<Tensor>()));
  count(backend, op, start);
}

Served how_served(const Operator& op, Backend backend) {
  const Kernel* kernel = serving_kernel(op, {Layer::Backend, backend});
  if (kernel == nullptr || kernel->is_fallback || kernel->boxed == fall_back) return Served::ByFallback;
  return kernel->key.composite == Composite::No ? Served::Natively : Served::ByComposite;
}

std::vector<FellBack> fallback_report(bool clear) {
  const std::scoped_lock lock(report().mutex);
  std::vector<FellBack> all;
  for (const auto& [key, entry] : report().entries) all.push_back(entry);
  if (clear) report().entries.clear();
  std::ranges::sort(all, std::greater(), &FellBack::seconds);
  return all;
}

std::string to_string(const std::vector<FellBack>& report) {
  std::string text = report.empty() ? "" : fmt::format("{:<44}{:>10}{:>12}\n", "Fell back to the CPU", "calls", "ms");
  for (const auto& [backend, op, calls, seconds] : report)
    text += fmt::format("{:<44}{:>10}{:>12.3f}\n", format("{}: {}", backend, op->name()), calls, seconds * 1e3);
  return text;
}

}  // namespace shunt
