#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/core/meta.h>
#include <shunt/ops/core/random.h>
#include <shunt/ops/nested/handle.h>

namespace shunt {

Tensor MetaTwins::operator()(const TensorBase& tensor) {
  if (tensor.is_nested())
    return nested::nest((*this)(nested::buffer_of(tensor)), nested::shared(nested::components_of(tensor)));
  Ref<Storage>& storage = storages_[tensor.storage()];
  if (!storage) storage = Storage::allocate(kMeta, tensor.storage()->nbytes());
  return make_tensor(kMeta, storage, tensor.spec());
}

Values MetaTwins::operator()(Arguments arguments) {
  Values twins;
  twins.reserve(arguments.size());
  for (const Value& argument : arguments) {
    twins.push_back(argument.kind() == Value::Kind::Device
                        ? kMeta
                        : argument.map_tensors([&](const TensorBase& tensor) { return (*this)(tensor); }));
  }
  return twins;
}

bool run_on_meta(const Operator& op, Arguments twins, Results results) {
  const LocalKeysGuard no_layers({.included = {}, .excluded = {}});
  const NoDrawsGuard no_draws;
  const Call call = op.route(keys_of(twins) | Backend::Meta);
  if (call.kernel().is_missing) return false;
  try {
    call.run(twins, results);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Unsupported) return false;
    throw;
  }
  return true;
}

}  // namespace shunt
