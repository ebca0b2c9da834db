// Reads the cases that ours.cpp printed, and adds the time of libtorch's boxed call to those that it takes.
#include <iostream>
#include <map>

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <nlohmann/json.hpp>
#include <torch/csrc/autograd/autograd.h>

#include "fastest.h"

namespace {

using Json = nlohmann::json;

const std::map<std::string, at::ScalarType> kDtypes{
    {"bool", at::kBool},     {"uint8", at::kByte},    {"int8", at::kChar},    {"int16", at::kShort},
    {"int32", at::kInt},     {"int64", at::kLong},    {"float16", at::kHalf}, {"bfloat16", at::kBFloat16},
    {"float32", at::kFloat}, {"float64", at::kDouble}};

at::Tensor make_tensor(const Json& json) {
  const std::vector<int64_t> sizes = json["size"];
  const at::Tensor tensor =
      at::empty_strided(sizes, json["stride"].get<std::vector<int64_t>>(), kDtypes.at(json["dtype"]));
  const double least = json["least"];
  const double most = json["most"];
  const at::Tensor values =
      tensor.is_floating_point() ? (at::rand(sizes) * (most - least)) + least : at::randint(least, most + 1, sizes);
  return tensor.copy_(values).requires_grad_(json["requires_grad"]);
}

// `next` is the next of the case's tensors.
c10::IValue make_value(const Json& json, c10::TypePtr type, std::vector<at::Tensor>::iterator& next) {
  if (json.is_null()) return {};
  if (const auto optional = type->cast<c10::OptionalType>()) type = optional->getElementType();
  if (const auto list = type->cast<c10::ListType>()) {
    c10::impl::GenericList items(list->getElementType());
    for (const Json& item : json) items.push_back(make_value(item, list->getElementType(), next));
    return items;
  }
  if (json == "%") return *next++;
  if (json.is_string())
    return type->kind() == c10::TypeKind::StringType ? c10::IValue(json.get<std::string>())
                                                     : c10::IValue(kDtypes.at(json));
  if (json.is_boolean()) return json.get<bool>();
  return json.is_number_float() || type->kind() == c10::TypeKind::FloatType ? c10::IValue(json.get<double>())
                                                                            : c10::IValue(json.get<int64_t>());
}

double time_case(const Json& line) {
  const std::string name = "aten::" + line["op"].get<std::string>();
  const std::size_t dot = std::min(name.find('.'), name.size());
  const auto op = c10::Dispatcher::singleton().findSchemaOrThrow(name.substr(0, dot).c_str(),
                                                                 name.substr(std::min(dot + 1, name.size())).c_str());
  std::vector<at::Tensor> leaves;
  for (const Json& tensor : line["tensors"]) leaves.push_back(make_tensor(tensor));
  auto next = leaves.begin();
  std::vector<c10::IValue> arguments;
  for (const c10::Argument& parameter : op.schema().arguments())
    arguments.push_back(make_value(line["args"].at(parameter.name()), parameter.type(), next));
  std::erase_if(leaves, [](const at::Tensor& tensor) { return !tensor.requires_grad(); });
  std::vector<c10::IValue> stack;
  at::Tensor cotangent;
  return fastest([&] {
    stack = arguments;
    op.callBoxed(stack);
    if (leaves.empty()) return;
    const at::Tensor result = stack[0].isTensor() ? stack[0].toTensor() : stack[0].toTensorVector().at(0);
    if (!cotangent.defined()) cotangent = at::randn(result.sizes(), result.options());
    torch::autograd::grad({result}, leaves, {cotangent}, false, false, true);
  });
}

}  // namespace

int main(int /*argc*/, char** argv) {
  at::set_num_threads(std::stoi(argv[1]));
  for (std::string text; std::getline(std::cin, text);) {
    Json line = Json::parse(text);
    try {
      line["peer"] = time_case(line);
      std::cout << line << '\n';
    } catch (const std::exception&) {
      continue;
    }
  }
}
