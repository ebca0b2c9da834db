#include <deque>
#include <exception>

#include <shunt/backends/c/host.h>
#include <shunt/backends/c/plugin.h>
#include <shunt/dispatcher/plugin.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/fallback/cpu_fallback.h>
#include <shunt/ops/records/destination.h>
#include <shunt/ops/records/fill.h>

namespace shunt::c {
namespace {

static_assert(SHUNT_BOOL == static_cast<int>(kBool) && SHUNT_INT64 == static_cast<int>(kLong) &&
              SHUNT_FLOAT16 == static_cast<int>(kHalf) && SHUNT_FLOAT64 == static_cast<int>(kDouble) &&
              static_cast<int>(MemoryFormat::Contiguous) == 0);

void check(const char* problem) {
  if (problem != nullptr) fail("{}", problem);
}

std::string_view given_text(const char* text) {
  if (text == nullptr) fail("a name or a schema is NULL");
  return text;
}

class Memory final : public DeviceMemory {
 public:
  explicit Memory(const ShuntBackend& backend) : name_(given_text(backend.name)), backend_(backend) {
    if (backend.allocate == nullptr || backend.free == nullptr || backend.copy_in == nullptr ||
        backend.copy_out == nullptr)
      fail("the backend {} needs allocate, free, copy_in and copy_out", name_);
  }

  void* allocate(std::size_t bytes, int index) override {
    void* block = backend_.allocate(backend_.state, bytes, index);
    if (block == nullptr) fail("device {} of {} has no memory for {} bytes", index, name_, bytes);
    return block;
  }
  void free(void* block, std::size_t /*bytes*/, int index) noexcept override {
    backend_.free(backend_.state, block, index);
  }
  void copy_in(void* block, std::size_t offset, const void* host, std::size_t bytes, int index) override {
    check(backend_.copy_in(backend_.state, block, offset, host, bytes, index));
  }
  void copy_out(void* host, const void* block, std::size_t offset, std::size_t bytes, int index) override {
    check(backend_.copy_out(backend_.state, host, block, offset, bytes, index));
  }

 private:
  std::string name_;
  ShuntBackend backend_;
};

// Owns what one call's values point to.
class BoxedCall : ShuntCall {
 public:
  BoxedCall(void* kernel_state, Device device) : ShuntCall{kernel_state}, device_(device) { allocate = allocate_for; }

  // Gives the results as the kernel left them.
  std::span<const ShuntValue> run(ShuntKernel kernel, Arguments given, Arguments prepared) {
    arguments = box_all(given);
    argument_count = given.size();
    ShuntValue* const first = results = box_all(prepared);
    result_count = prepared.size();
    const char* problem = kernel(this);
    if (failure_) std::rethrow_exception(failure_);
    check(problem);
    return {first, prepared.size()};
  }

  Value unbox(const ShuntValue& value, Type type) const {
    if (value.kind == SHUNT_INTEGER && type.base == BaseType::Bool) return value.as.integer != 0;
    if (value.kind == SHUNT_INTEGER) return value.as.integer;
    if (value.kind == SHUNT_REAL) return value.as.real;
    for (const auto& [tensor, described] : tensors_) {
      if (value.kind == SHUNT_TENSOR && value.as.tensor == &described) return tensor;
    }
    return {};
  }

 private:
  static const ShuntTensor* allocate_for(ShuntCall* call, int32_t dtype, int32_t rank, const int64_t* sizes) {
    auto& self = *static_cast<BoxedCall*>(call);
    try {
      if (dtype < 0 || dtype > SHUNT_FLOAT64 || rank < 0)
        fail("its kernel asked for dtype {} and rank {}", dtype, rank);
      const TensorSpec spec{Geometry::contiguous(IntArrayRef(sizes, rank)), static_cast<ScalarType>(dtype)};
      return self.box(shunt::allocate(spec, self.device_)).as.tensor;
    } catch (...) {
      self.failure_ = std::current_exception();
      return nullptr;
    }
  }

  template <class Items>
  ShuntValue* box_all(const Items& items) {
    std::vector<ShuntValue> boxed;
    for (const auto& item : items) boxed.push_back(box(Value::borrow(item)));
    return lists_.emplace_back(std::move(boxed)).data();
  }
  ShuntValue* box_all(Arguments items) {
    std::vector<ShuntValue> boxed;
    for (const Value& item : items) boxed.push_back(box(item));
    return lists_.emplace_back(std::move(boxed)).data();
  }

  template <class List>
  ShuntValue box_list(const Value& value) {
    const auto items = value.to<List>();
    return {SHUNT_LIST, static_cast<std::uint32_t>(items.size()), {.items = box_all(items)}};
  }

  ShuntValue box(const Value& value) {
    const auto integer = [](auto number) {
      return ShuntValue{SHUNT_INTEGER, 0, {.integer = static_cast<int64_t>(number)}};
    };
    switch (value.kind()) {
      case Value::Kind::Tensor: {
        const auto& tensor = value.to<Tensor>();
        const ShuntTensor described{tensor.storage()->data(),
                                    tensor.storage_offset(),
                                    tensor.sizes().data(),
                                    tensor.strides().data(),
                                    static_cast<int32_t>(tensor.dim()),
                                    static_cast<int32_t>(tensor.dtype()),
                                    tensor.device().index(),
                                    tensor.is_cpu() ? 1 : 0};
        return {SHUNT_TENSOR, 0, {.tensor = &tensors_.emplace_back(tensor, described).second}};
      }
      case Value::Kind::Int:
      case Value::Kind::Bool: return integer(value.to<Scalar>().to<int64_t>());
      case Value::Kind::Float: return {SHUNT_REAL, 0, {.real = value.to<double>()}};
      case Value::Kind::ScalarType: return integer(value.to<ScalarType>());
      case Value::Kind::MemoryFormat: return integer(value.to<MemoryFormat>());
      case Value::Kind::Device: return integer(value.to<Device>().index());
      case Value::Kind::String: {
        const auto text = value.to<std::string_view>();
        // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): its length goes along.
        return {SHUNT_STRING, static_cast<std::uint32_t>(text.size()), {.string = text.data()}};
      }
      case Value::Kind::IntList: return box_list<IntArrayRef>(value);
      case Value::Kind::FloatList: return box_list<ArrayRef<double>>(value);
      case Value::Kind::BoolList: return box_list<ArrayRef<bool>>(value);
      case Value::Kind::TensorList: return box_list<TensorList>(value);
      case Value::Kind::OptionalTensorList: return box_list<OptionalTensorList>(value);
      default: return {SHUNT_NONE};
    }
  }

  Device device_;
  std::deque<std::pair<Tensor, ShuntTensor>> tensors_;
  std::deque<std::vector<ShuntValue>> lists_;
  std::exception_ptr failure_;
};

Registration add_kernel(const Operator& op, Backend backend, ShuntKernel kernel, void* state) {
  if (kernel == nullptr) fail("the kernel for {} is NULL", op.name());
  const std::size_t count = op.schema().arguments.size();
  if (has_shape_rule(op)) {
    return register_boxed_fill(op.name(), backend, [=](Arguments all) {
      BoxedCall(state, all.back().to<Tensor>().device()).run(kernel, all.first(count), all.subspan(count));
    });
  }
  return register_kernel(op.name(), backend, [=](Call call, Arguments arguments, Results results) {
    BoxedCall boxed(state, result_device(arguments, backend, false));
    const std::span<const ShuntValue> returned = boxed.run(kernel, arguments, Values(results.size()));
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Type type = call.op().schema().results[i].type;
      results[i] = boxed.unbox(returned[i], type);
      if ((Value::accepted_kinds(type) >> static_cast<int>(results[i].kind()) & 1U) == 0)
        fail("its kernel did not set result {} to a {} of this call", i, type);
    }
  });
}

// No exception may pass through C.
struct Host : ShuntHost {
  static void add(ShuntHost* host, const std::function<Registration()>& registering) {
    static_cast<Host*>(host)->all += detail::attempt(registering);
  }

  static void add_backend(ShuntHost* host, const ShuntBackend* described) {
    add(host, [&] {
      BackendInfo info{std::string(given_text(described->name)), std::make_shared<Memory>(*described)};
      if (described->synchronize != nullptr)
        info.synchronize = [wait = described->synchronize, state = described->state](int index) {
          check(wait(state, index));
        };
      return register_cpu_fallback(shunt::register_backend(std::move(info)));
    });
  }
  static void define(ShuntHost* host, const char* schema) {
    add(host, [&] { return shunt::define_operator(given_text(schema)); });
  }
  static void add_boxed(ShuntHost* host, const char* name, const char* backend, ShuntKernel kernel, void* state) {
    add(host,
        [&] { return add_kernel(Operator::find(given_text(name)), find_backend(given_text(backend)), kernel, state); });
  }

  Registration all;
};

}  // namespace

Registration start_plugin(const void* entry) {
  const auto& plugin = *static_cast<const ShuntPlugin*>(entry);
  if (plugin.version != SHUNT_C_VERSION)
    fail("it was built for version {} of the C interface, and this is version {}", plugin.version, SHUNT_C_VERSION);
  if (plugin.start == nullptr) fail("its `start` is NULL");
  Host host{{Host::add_backend, Host::define, Host::add_boxed}};
  check(plugin.start(&host));
  return std::move(host.all);
}

}  // namespace shunt::c
