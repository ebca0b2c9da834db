#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/views/inplace_or_view.h>

namespace shunt {
namespace {

void follow_annotations(Call call, Arguments arguments, Results results) {
  const Schema& schema = call.op().schema();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!schema.arguments[i].type.written) continue;
    arguments[i].for_each_tensor([](const TensorBase& tensor) { tensor.storage()->bump_version(); });
  }
  call.redispatch(arguments, results);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto source = schema.aliased_argument(i);
    if (!source || schema.results[i].type.written) continue;
    results[i].replace_tensors([&](const TensorBase& result) {
      Tensor tied = as_tensor(result);
      arguments[*source].for_each_tensor([&](const TensorBase& argument) {
        if (!result.is_alias_of(argument)) return;
        tied = twin_of(result);
        tie_to_base(tied, argument);
      });
      return tied;
    });
  }
}

}  // namespace

Registration register_inplace_or_view() {
  return register_fallback(Layer::InplaceOrView, follow_annotations,
                           [](const Schema& schema) { return schema.has_aliases(); });
}

}  // namespace shunt
