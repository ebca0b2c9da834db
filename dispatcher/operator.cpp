#include <utility>

#include <shunt/dispatcher/operator.h>
#include <shunt/dispatcher/registry.h>

namespace shunt {

constinit thread_local LocalKeys local_keys;

Operator::Operator(Schema schema)
    : result_count_(schema.results.size()), schema_(std::move(schema)), name_(schema_.full_name()) {
  accepted_kinds_.reserve(schema_.arguments.size());
  defaults_.reserve(schema_.arguments.size());
  for (const Parameter& argument : schema_.arguments) {
    accepted_kinds_.push_back(Value::accepted_kinds(argument.type));
    defaults_.push_back(argument.default_value ? Value::from_literal(*argument.default_value, argument.type) : Value());
  }
}

const Operator& Operator::find(std::string_view name) { return Registry::instance().find(name); }

std::vector<const Operator*> Operator::all() { return Registry::instance().operators(); }

const Operator::Row& Operator::build_row(std::size_t index) const {
  return Registry::instance().build_row(*this, index);
}

void Operator::call_boxed(Arguments arguments, Results results) const {
  if (arguments.size() != accepted_kinds_.size() || results.size() != result_count_) fail_call(arguments, results);
  std::uint32_t accepted = 1;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    accepted &= accepted_kinds_[i] >> static_cast<int>(arguments[i].kind());
  }
  if (accepted == 0) fail_call(arguments, results);
  try {
    route(keys_of(arguments)).run(arguments, results);
  } catch (Error& error) {
    error.blame(name_);
    throw;
  }
}

Values Operator::operator()(Arguments arguments) const {
  Values results(result_count_);
  if (arguments.size() >= defaults_.size()) {
    call_boxed(arguments, results);
    return results;
  }
  Values complete;
  complete.reserve(defaults_.size());
  for (std::size_t i = 0; i < defaults_.size(); ++i) {
    complete.push_back((i < arguments.size() ? arguments[i] : default_value(i)).borrowed());
  }
  call_boxed(complete, results);
  return results;
}

const Value& Operator::default_value(std::size_t argument) const {
  const Parameter& parameter = schema_.arguments.at(argument);
  if (!parameter.default_value) fail("{}: the argument '{}' is missing", name_, parameter);
  return defaults_[argument];
}

void Operator::fail_call(Arguments arguments, Results results) const {
  if (arguments.size() == accepted_kinds_.size()) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if ((accepted_kinds_[i] >> static_cast<int>(arguments[i].kind()) & 1U) != 0) continue;
      const Parameter& parameter = schema_.arguments[i];
      fail("{}: argument {}, '{}', must be {}, but got {}", name_, i + 1, parameter.name, parameter.type, arguments[i]);
    }
  }
  fail("{}: got {} arguments and room for {} results, but the signature is {}", name_, arguments.size(), results.size(),
       schema_);
}

}  // namespace shunt
