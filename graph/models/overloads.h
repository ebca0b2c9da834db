// Which of shunt's operators serves a call in an exported program. Internal.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include <shunt/graph/models/listing.h>

namespace shunt::exported {

// "torch.ops.aten.add.Tensor" is "add.Tensor", and "torch.ops.mine.scale.default" is "mine::scale".
std::string short_name_of(const std::string& target);

// Null if there is none.
const Operator* find_operator(const std::string& name);

using NamedArguments = std::vector<std::pair<std::string, Argument>>;

// Gives a step all its operator's arguments. Python passes numbers as tensors, so this may pick another overload.
void bind_arguments(Step& step, const NamedArguments& given);

}  // namespace shunt::exported
