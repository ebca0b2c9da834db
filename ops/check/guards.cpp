#include <algorithm>
#include <vector>

#include <shunt/ops/check/compare.h>
#include <shunt/ops/check/guards.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/fallback/cpu_fallback.h>
#include <shunt/ops/full.h>
#include <shunt/ops/records/fill.h>

namespace shunt {
namespace {

// A multiple of any alignment that a kernel may count on.
constexpr int64_t kGuardBytes = 512;
// They differ, since arithmetic passes a NaN on bit for bit.
constexpr int kInputGuard = 0xFF;
constexpr int kResultGuard = 0x7F;

class Guarded {
 public:
  enum class Role : std::uint8_t { Read, Written, Result };

  Guarded(const Tensor& host, std::string name, Role role, Device device)
      : name_(std::move(name)), role_(role), spec_(host.spec()) {
    spec_.geometry.offset += kGuardBytes / host.element_size();
    before_ = full((spec_.geometry.extent() * host.element_size()) + (2 * kGuardBytes),
                   role == Role::Result ? kResultGuard : kInputGuard, kByte);
    if (role != Role::Result) window_on(before_, spec_).copy_(host);
    bytes_ = before_.to(device, kByte, false, true);
  }

  Tensor tensor() const { return window_on(bytes_, spec_); }

  std::optional<std::string> problem() const {
    const Tensor after = bytes_.cpu();
    if (role_ != Role::Read) window_on(before_, spec_).copy_(window_on(after, spec_));
    const std::span was(before_.raw_data(), before_.numel());
    const auto changed = std::ranges::mismatch(was, std::span(after.raw_data(), after.numel())).in1;
    if (changed == was.end()) return std::nullopt;
    const int64_t byte = changed - was.begin() - (spec_.geometry.offset * element_size(spec_.dtype));
    return format("it wrote to byte {} of {}, {}", byte, name_,
                  role_ == Role::Read ? "which it may only read" : "outside its elements");
  }

 private:
  std::string name_;
  Role role_;
  TensorSpec spec_;
  Tensor before_;
  Tensor bytes_;
};

}  // namespace

std::optional<std::string> problem_between_guards(const Operator& op, Arguments arguments, Arguments expected,
                                                  Device device) try {
  const Backend backend = device.backend();
  if (device.is_meta() || is_functional(backend) || how_served(op, backend) != Served::Natively) return std::nullopt;
  const BoxedFill fill = fill_of(op.route(backend, KeySet::beneath(Layer::Capture)));
  // These forms run their operator's fill.
  if (op.traits().origin != nullptr && has_shape_rule(*op.traits().origin)) return std::nullopt;
  std::vector<Guarded> guarded;
  Values all;
  const auto add = [&](const Value& value, const std::string& name, Guarded::Role role) {
    all.push_back(value.kind() == Value::Kind::Device ? device : value.map_tensors([&](const TensorBase& host) {
      return guarded.emplace_back(as_tensor(host), name, role, device).tensor();
    }));
  };
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = op.schema().arguments[i];
    add(arguments[i], format("'{}'", parameter.name),
        parameter.type.written ? Guarded::Role::Written : Guarded::Role::Read);
  }
  for (std::size_t i = 0; fill && i < expected.size(); ++i)
    add(expected[i], format("result {}", i), Guarded::Role::Result);
  synchronized(device, [&] { return fill ? (fill(all), Values()) : op(all); });
  for (const Guarded& each : guarded) {
    if (auto problem = each.problem()) return problem;
  }
  return fill ? difference(Arguments(all).subspan(arguments.size()), expected) : std::nullopt;
} catch (const std::exception& error) {
  return error.what();
}

}  // namespace shunt
