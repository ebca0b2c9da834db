// Every operator on samples with one thing changed: it must give a result or an Error, and Meta must agree on which
// unless data decides.
#include <shunt/ops/check/samples.h>

#include "property.h"

namespace shunt {
namespace {

int64_t draw_number() { return draw_from<int64_t>({-100, -3, -2, -1, 0, 1, 2, 3, 7, INT64_MIN, INT64_MAX}); }

Tensor spoiled(const Tensor& tensor) {
  Sizes sizes = tensor.sizes().vec();
  switch (draw(0, 4)) {
    case 0: return tensor.to(static_cast<ScalarType>(draw(0, kScalarTypes - 1)));
    case 1: return tensor.to(kLong).mul(draw_from({-1, 50})).to(tensor.dtype());
    case 2: sizes.insert(sizes.begin() + draw(0, std::ssize(sizes)), draw(1, 2)); break;
    case 3: sizes.resize(draw(0, std::ssize(sizes))); break;
    default:
      if (!sizes.empty()) sizes[draw(0, std::ssize(sizes) - 1)] = draw_from({0, 1, 5});
  }
  return tensor.new_ones(sizes);
}

Value spoiled(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::Int: return draw_number();
    case Value::Kind::Float: return draw_from({-1.0, 0.0, 1e300, 1.0 / 0.0, 0.0 / 0.0});
    case Value::Kind::Bool: return !value.to<bool>();
    case Value::Kind::String: return draw_from({"", "...", "->", "ii,i->ii"});
    case Value::Kind::ScalarType: return static_cast<ScalarType>(draw(0, kScalarTypes - 1));
    case Value::Kind::IntList: {
      Sizes numbers = value.to<IntArrayRef>().vec();
      numbers.resize(draw_bool() ? numbers.size() : draw(0, std::ssize(numbers) + 1), 1);
      if (!numbers.empty()) numbers[draw(0, std::ssize(numbers) - 1)] = draw_number();
      return numbers;
    }
    default: break;
  }
  Value changed = value;
  changed.replace_tensors(
      [](const TensorBase& tensor) { return draw(0, 2) > 0 ? spoiled(as_tensor(tensor)) : as_tensor(tensor); });
  return changed;
}

bool depends_on_data(const std::string& error) {
  for (const char* part :
       {"is out of range for dimension", "classes", "by zero", "memory", "no kernel", "no data", "must be finite",
        "'offsets' must", "fewer elements", "from 0 to 1", "wholly in the padding", "has no element"}) {
    if (error.find(part) != std::string::npos) return true;
  }
  return false;
}

void call_with_one_bad_argument(const Operator& op) {
  const std::vector<std::string>& samples = samples_of(op);
  Values arguments = sample_arguments(op, samples[draw(0, std::ssize(samples) - 1)]);
  Value& changed = arguments[draw(0, std::ssize(arguments) - 1)];
  changed = spoiled(changed);
  const std::string call = format("{}({})", op.name(), join(arguments));
  Values twins = arguments;
  for (Value& twin : twins)
    twin.replace_tensors([](const TensorBase& tensor) { return to_meta(as_tensor(tensor))[0]; });
  if (const auto device = op.schema().find_argument("device")) twins[*device] = kMeta;

  const std::string on_cpu = error_of([&] { op(arguments); });
  const std::string on_meta = error_of([&] { op(twins); });
  require(on_cpu == "no error" || on_cpu.starts_with(op.name() + ": "), call + " gave " + on_cpu);
  if (depends_on_data(on_cpu) || depends_on_data(on_meta)) return;
  require((on_cpu == "no error") == (on_meta == "no error"),
          format("{} gave '{}', but on Meta '{}'", call, on_cpu, on_meta));
}

}  // namespace

TEST_CASE("a bad argument is a clear error, on Meta too", "[samples]") {
  for (const Operator* op : Operator::all()) {
    if (!samples_of(*op).empty()) check_property(60, [&] { call_with_one_bad_argument(*op); });
  }
}

}  // namespace shunt
