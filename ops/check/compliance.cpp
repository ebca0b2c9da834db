#include <algorithm>
#include <cstring>
#include <map>

#include <shunt/dispatcher/registration.h>
#include <shunt/dispatcher/resolution.h>
#include <shunt/ops/check/compare.h>
#include <shunt/ops/check/compliance.h>
#include <shunt/ops/check/samples.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/core/random.h>

namespace shunt {
namespace {

// Tensors whose memory holds nonsense. Only a call through the dispatcher reaches the real elements, so a kernel
// that goes round it is caught: by the tripwire in data_ptr, by a mark in the nonsense, or by a wrong result.
class Decoys {
 public:
  Tensor decoy_of(const TensorBase& real) {
    if (!real.defined() || !real.is_cpu()) return as_tensor(real);
    Ref<Storage>& storage = decoy_storages_[real.storage()];
    if (!storage) {
      storage = Storage::allocate(kCPU, real.storage()->nbytes());
      std::memset(storage->data(), kNonsense, storage->nbytes());
      storage->deferred = make_ref<Tripwire>(real.impl()->storage);
    }
    Tensor decoy = make_tensor(kCPU, storage, real.spec());
    known_[decoy.impl()] = {decoy, as_tensor(real)};
    return decoy;
  }

  Tensor real_of(const TensorBase& tensor) const {
    const auto found = known_.find(tensor.impl());
    const bool on_decoy_storage =
        tensor.defined() && dynamic_cast<const Tripwire*>(tensor.storage()->deferred.get()) != nullptr;
    if (!on_decoy_storage) return as_tensor(tensor);
    if (found == known_.end() || found->second.real.geometry() != tensor.geometry() ||
        found->second.real.dtype() != tensor.dtype()) {
      fail("it sets strides directly; use a view operator, or CompositeExplicitAutogradNonFunctional");
    }
    return found->second.real;
  }

  // The kernel of the layer: runs a call on the real tensors.
  void call_through(const Operator& op, Arguments arguments, Results results) {
    Values real;
    for (const Value& argument : arguments)
      real.push_back(argument.map_tensors([&](const TensorBase& tensor) { return real_of(tensor); }));
    op.call_boxed(real, results);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!op.schema().results[i].type.written) {
        results[i].replace_tensors([&](const TensorBase& tensor) { return decoy_of(tensor); });
        continue;
      }
      // The call may have reshaped or resized what it wrote to.
      const Tensor reshaped = decoy_of(results[i].to<Tensor>());
      results[i] = arguments[op.schema().aliased_argument(i).value_or(0)];
      TensorImpl& written = *results[i].to<Tensor>().impl();
      if (!known_.contains(&written)) continue;
      written.spec = reshaped.spec();
      written.storage = reshaped.impl()->storage;
      written.measure();
    }
  }

  void check_untouched() const {
    for (const auto& [real, storage] : decoy_storages_) {
      if (std::all_of(storage->data(), storage->data() + storage->nbytes(),
                      [](std::byte byte) { return byte == std::byte{kNonsense}; }))
        continue;
      fail_raw_data();
    }
  }

  [[noreturn]] static void fail_raw_data() {
    fail("it touches raw data; call operators, or register it for a backend");
  }

 private:
  static constexpr int kNonsense = 0x7B;

  struct Tripwire final : DeferredContents {
    explicit Tripwire(Ref<Storage> storage) : real(std::move(storage)) {}
    void materialize(Storage& /*storage*/) override { fail_raw_data(); }

    Ref<Storage> real;  // Kept, so that no other storage gets its address.
  };
  struct Pair {
    Tensor decoy;
    Tensor real;
  };

  std::map<const Storage*, Ref<Storage>> decoy_storages_;
  std::map<const TensorImpl*, Pair> known_;
};

constinit thread_local Decoys* current_decoys = nullptr;

Layer decoy_layer() {
  static const auto* const layer = [] {
    const auto* made = new UserLayer("Compliance");
    register_fallback(*made, [](Call call, Arguments arguments, Results results) {
      const ExcludeGuard inside(call.kernel().key.layer);
      current_decoys->call_through(call.op(), arguments, results);
    }).keep();
    return made;
  }();
  return layer->layer();
}

Values run(Call call, Arguments arguments) {
  manual_seed(0);
  Values results(call.op().schema().results.size());
  call.run(arguments, results);
  return results;
}

// Gives the results.
Values check_annotations(Call call, const std::string& sample) {
  const Schema& schema = call.op().schema();
  const Values before = sample_arguments(call.op(), sample);
  const Values arguments = sample_arguments(call.op(), sample);
  Values results = run(call, arguments);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& argument = schema.arguments[i];
    const std::vector<Tensor> was = tensors_of({&before[i], 1});
    for (std::size_t item = 0; const Tensor& tensor : tensors_of({&arguments[i], 1})) {
      const Tensor& old = was[item++];
      if (!argument.type.written &&
          (tensor.storage()->version() != old.storage()->version() || difference(tensor, old))) {
        fail("it writes to '{}', which its schema does not mark as Tensor(a!)", argument.name);
      }
      for (std::size_t r = 0; r < results.size(); ++r) {
        const bool aliases = std::ranges::any_of(tensors_of({&results[r], 1}),
                                                 [&](const Tensor& result) { return result.is_alias_of(tensor); });
        if (aliases && (argument.alias.empty() || argument.alias != schema.results[r].alias)) {
          fail("result {} aliases '{}', which its schema does not say; mark both as Tensor(a), or return a clone", r,
               argument.name);
        }
      }
    }
  }
  return results;
}

void check_only_calls_operators(Call call, const std::string& sample, Arguments expected) {
  Decoys decoys;
  Values arguments = sample_arguments(call.op(), sample);
  for (Value& argument : arguments)
    argument.replace_tensors([&](const TensorBase& real) { return decoys.decoy_of(real); });
  Values results;
  {
    const IncludeGuard layer(decoy_layer());
    current_decoys = &decoys;
    results = run(call, arguments);
  }
  for (const Tensor& argument : tensors_of(arguments)) decoys.real_of(argument);
  for (Value& result : results) result.replace_tensors([&](const TensorBase& decoy) { return decoys.real_of(decoy); });
  decoys.check_untouched();
  if (difference(results, expected)) Decoys::fail_raw_data();
}

}  // namespace

std::string to_string(const Violation& violation) {
  return format("{}: the {} kernel of {}, on ({}): {}", violation.kernel->where, violation.kernel->key,
                violation.op->name(), violation.sample, violation.problem);
}

std::vector<const Kernel*> composite_kernels(const Operator& op) {
  std::vector<const Kernel*> kernels;
  for (const Backend backend : backends()) {
    for (const Cell cell : {Cell{Layer::Backend, backend}, Cell{Layer::Autograd, backend}}) {
      const Kernel* kernel = serving_kernel(op, cell);
      if (kernel != nullptr && kernel->key.composite != Composite::No && std::ranges::count(kernels, kernel) == 0)
        kernels.push_back(kernel);
    }
  }
  return kernels;
}

std::vector<Violation> check_compliance(const Operator& op) {
  std::vector<Violation> violations;
  for (const Kernel* kernel : composite_kernels(op)) {
    if (samples_of(op).empty()) violations.push_back({&op, kernel, "", "the operator has no samples to check it on"});
    for (const std::string& sample : samples_of(op)) {
      try {
        if (!sample_suits(op, sample)) continue;
        const Call call(op, *kernel);
        const Values results = check_annotations(call, sample);
        if (kernel->key.composite != Composite::ExplicitNonFunctional)
          check_only_calls_operators(call, sample, results);
      } catch (const Error& error) {
        violations.push_back({&op, kernel, sample, error.what()});
        break;
      }
    }
  }
  return violations;
}

}  // namespace shunt
