// What can be known of the CUDA backend without a GPU.
#include <algorithm>
#include <map>
#include <set>

#include <shunt/backends/cuda/cuda.h>
#include <shunt/backends/cuda/kernels/shapes.h>
#include <shunt/backends/cuda/pointwise/chain_kernel.h>
#include <shunt/backends/cuda/pointwise/compiler.h>
#include <shunt/backends/cuda/pointwise/pointwise.h>
#include <shunt/backends/cuda/runtime/caching_allocator.h>
#include <shunt/dispatcher/resolution.h>
#include <shunt/ops/check/samples.h>
#include <shunt/ops/core/make_tensor.h>
#include <shunt/ops/shapes/creation.h>

#include "property.h"

namespace shunt::cuda {
namespace {

// Hands out numbers as addresses, and remembers what it was asked.
struct Driver {
  std::size_t held() const {
    std::size_t sum = 0;
    for (const auto& [block, bytes] : blocks) sum += bytes;
    return sum;
  }

  std::size_t capacity = SIZE_MAX;
  std::map<void*, std::size_t> blocks;
  std::uintptr_t taken = 0;
  std::vector<std::pair<Arena*, Arena*>> waits;
};

class FakeArena final : public Arena {
 public:
  explicit FakeArena(Driver& driver, bool keeps_all = false) : Arena(keeps_all), driver_(driver) {}
  ~FakeArena() override { give_back_cached(); }

 private:
  void* take(std::size_t bytes) override {
    if (driver_.held() + bytes > driver_.capacity) return nullptr;
    return driver_.blocks.emplace(std::bit_cast<void*>(++driver_.taken), bytes).first->first;
  }
  void give_back(void* block) noexcept override { driver_.blocks.erase(block); }
  void wait_for(Arena& other) noexcept override { driver_.waits.emplace_back(this, &other); }
  void settle() override {}

  Driver& driver_;
};

// Meta tensors have storages without memory, which is all that a chain looks at.
Tensor blank(IntArrayRef sizes, ScalarType dtype = kFloat) { return empty(sizes, TensorOptions(dtype).device(kMeta)); }

const Formula& sum_formula() { return Formula::of("V a, V b", "a + b"); }

Chain chain_of(Operands operands, const Tensor& result) {
  Chain chain;
  chain.add(operands.size() == 1 ? Formula::copy() : sum_formula(), operands, result);
  return chain;
}

std::ptrdiff_t stores_of(const Chain& chain) {
  return std::ranges::count_if(chain.steps,
                               [](const Chain::Step& step) { return static_cast<bool>(step.result.storage); });
}

std::string compile_error(const Chain& chain) {
  return error_of([&] { compile(ChainKernel(chain).source(), 80); });
}

}  // namespace

TEST_CASE("the allocator never hands out a block twice, and in the end gives all back", "[cuda]") {
  check_property(100, [] {
    Driver driver;
    CachingAllocator allocator(draw_bool());
    std::vector<std::shared_ptr<Arena>> arenas{std::make_shared<FakeArena>(driver),
                                               std::make_shared<FakeArena>(driver, draw_bool())};
    std::map<void*, std::size_t> live;
    for (int step = 0; step < 60; ++step) {
      if (live.empty() || draw(0, 2) > 0) {
        const auto bytes = static_cast<std::size_t>(draw(1, 9) << draw_from({0, 7, 12, 22}));
        void* block = allocator.allocate(bytes, *arenas[draw(0, 1)]);
        require(live.emplace(block, bytes).second, "a block was handed out twice");
        require(driver.blocks.at(block) >= bytes && driver.blocks.at(block) <= (bytes * 5 / 4) + 256,
                "a block has a wrong size");
      } else {
        allocator.free(live.extract(std::next(live.begin(), draw(0, std::ssize(live) - 1))).key());
      }
    }
    arenas.clear();
    for (const auto& [block, bytes] : live) allocator.free(block);
    require(driver.blocks.empty() && allocator.bytes_in_use() == 0, "memory was left");
  });
}

TEST_CASE("a freed block serves its own stream, after the streams that used it", "[cuda]") {
  Driver driver;
  CachingAllocator allocator;
  const auto home = std::make_shared<FakeArena>(driver);
  const auto guest = std::make_shared<FakeArena>(driver);
  void* block = allocator.allocate(1000, *home);
  allocator.note_use(block, *home);
  allocator.free(block);
  CHECK(driver.waits.empty());
  CHECK(allocator.allocate(1000, *guest) != block);
  CHECK(allocator.allocate(900, *home) == block);
  allocator.note_use(block, *guest);
  allocator.note_use(block, *guest);
  allocator.free(block);
  CHECK(driver.waits == std::vector<std::pair<Arena*, Arena*>>{{home.get(), guest.get()}});
}

TEST_CASE("the cache is bounded and gives way when memory runs out, but a graph's does not", "[cuda]") {
  Driver driver;
  CachingAllocator allocator;
  const auto stream = std::make_shared<FakeArena>(driver);
  const auto graph = std::make_shared<FakeArena>(driver, true);
  std::vector<void*> blocks(100);
  for (void*& block : blocks) block = allocator.allocate(Arena::kLargestCached, *stream);
  for (void* block : blocks) allocator.free(block);
  CHECK(driver.held() > 0);
  CHECK(driver.held() <= Arena::kMostCached);

  driver.capacity = std::size_t{1} << 30;
  allocator.free(allocator.allocate(driver.capacity / 4, *graph));
  CHECK(allocator.allocate(driver.capacity / 4 * 3, *stream) != nullptr);
  CHECK(allocator.allocate(1, *stream) == nullptr);
}

TEST_CASE("teams fill whole warps, fit a block and cover every line", "[cuda]") {
  check_property(500, [] {
    const int64_t lines = draw(1, 9) << draw(0, 20);
    const int64_t length = draw(0, 9) << draw(0, 24);
    const int most = draw_from({512, 1024});
    const Teams teams(lines, length, draw_bool(), most, draw_from({8, 32, 1024}));
    const int threads = teams.size * teams.per_block;
    require(threads % Teams::kWarp == 0 && threads <= most, format("a block has {} threads", threads));
    require(std::has_single_bit(static_cast<unsigned>(teams.size)), "a team straddles warps");
    require((teams.blocks() - 1) * teams.per_block < lines && teams.blocks() * teams.per_block >= lines,
            "wrong blocks");
    const int parts = teams.parts(length, 1 << 18, draw_bool());
    require(parts >= 1 && parts < 65536 && (parts == 1 || int64_t{parts} * teams.size * Teams::kBatch <= length),
            "wrong parts");
  });
}

TEST_CASE("places are those of the tensor, however its dimensions merge", "[cuda]") {
  check_property(200, [] {
    const Tensor tensor = draw_layout(counting(draw_sizes(5, 4), kLong));
    Places<> places;
    for (int64_t d = tensor.dim(); d-- > 0;) places.add(tensor.size(d), {tensor.stride(d)});
    require(places.count == tensor.numel() && (!tensor.is_contiguous() || places.rank <= 1), "they did not merge");
    for (int64_t i = 0; i < places.count; ++i) require(tensor.data_ptr<int64_t>()[places[i][0]] == i, "a wrong place");
  });
}

TEST_CASE("a pointwise kernel moves whole vectors where the layouts allow", "[cuda]") {
  const Tensor x = blank({1024, 1024});
  const auto shape_of = [](Operands operands, const Tensor& result) {
    const Chain chain = chain_of(operands, result);
    const ChainKernel kernel(chain);
    CHECK(int64_t{kernel.blocks()} * ChainKernel::kThreads * kernel.lanes >= result.numel());
    return format("rank {}, {} {}{}", kernel.rank, kernel.lanes,
                  std::array{"adjacent", "apart", "in squares"}[static_cast<int>(kernel.spread)],
                  kernel.wide ? ", wide" : "");
  };
  CHECK(shape_of({x, Scalar(1)}, blank(x.sizes())) == "rank 1, 4 adjacent");
  CHECK(shape_of({x.t(), x.t()}, blank(x.sizes()).t()) == "rank 1, 4 adjacent");
  CHECK(shape_of({x, x[0]}, blank(x.sizes())) == "rank 2, 4 adjacent");
  CHECK(shape_of({blank(x.sizes(), kHalf)}, blank(x.sizes(), kBFloat16)) == "rank 1, 8 adjacent");
  CHECK(shape_of({x.view(-1).slice(0, 1)}, blank(x.numel() - 1)) == "rank 1, 4 apart");
  CHECK(shape_of({x, x.t()}, blank(x.sizes())) == "rank 2, 4 in squares");
  CHECK(shape_of({x[0]}, blank(1024)) == "rank 1, 1 apart");
  CHECK(shape_of({Scalar(1)}, blank(int64_t{1} << 32, kByte)) == "rank 1, 8 adjacent, wide");
}

TEST_CASE("a chain takes what one pass can compute, and stores what can be seen", "[cuda]") {
  const Tensor x = blank({8, 8});
  const Tensor y = blank({8, 8});
  Chain chain;
  {
    const Tensor between = blank({8, 8});
    chain.add(sum_formula(), {x, x[0]}, between);
    CHECK_FALSE(chain.can_add({between.t()}, y));
    CHECK_FALSE(chain.can_add({between[0]}, y));
    CHECK_FALSE(chain.can_add({window_on(between, reversed(between, {0, 1}))}, y));
    CHECK_FALSE(chain.can_add({between}, x));  // Other threads have yet to read its first row.
    CHECK_FALSE(chain.can_add({y[0]}, blank(8)));
    REQUIRE(chain.can_add({between, x}, y));
    chain.add(sum_formula(), {between, x}, y);
    REQUIRE(chain.can_add({y, y}, y));
    chain.add(sum_formula(), {y, y}, y);
  }
  CHECK(chain.inputs.size() == 2);
  chain.drop_unseen_results();
  CHECK(stores_of(chain) == 1);
  CHECK(chain.steps.back().result.storage.get() == y.storage());
  CHECK(compile_error(chain) == "no error");
}

TEST_CASE("two chains have one key exactly when they have one source", "[cuda]") {
  std::map<Few<std::uint16_t, 32>, std::string> sources;
  check_property(300, [&] {
    const Sizes sizes{draw_from({1, 3, 300}), draw_from({4, 301, 400})};
    const auto operand = [&] {
      return draw_layout(blank(draw_bool() ? IntArrayRef(sizes) : sizes[1], draw_from({kFloat, kHalf})));
    };
    const Tensor result = draw_layout(blank(sizes));
    const Chain chain = draw_bool() ? chain_of({operand(), operand()}, result)
                                    : chain_of({operand(), draw_bool() ? Scalar(1) : Scalar(0.5)}, result);
    const ChainKernel kernel(chain);
    require(sources.emplace(kernel.key(), kernel.source()).first->second == kernel.source(), "one key has two sources");
  });
  std::set<std::string> distinct;
  for (const auto& [key, source] : sources) CHECK(distinct.insert(source).second);
}

TEST_CASE("NVRTC compiles the arithmetic of every pointwise operator, for floats and integers", "[cuda]") {
  // Several operators go into each kernel, since most of a compilation is spent on its headers.
  static std::map<std::string, const Formula*> formulas;
  static const Backend listing = register_backend({.name = "Listing"});
  const Registration listed = register_pointwise(listing, [](const Operator& op, std::string_view element) {
    formulas[op.name()] = &formula_of(op, element);
    return PointwiseFill();
  });
  REQUIRE(formulas.size() > 100);
  for (const ScalarType dtype : {kHalf, kDouble, kByte, kLong}) {
    Chain chain;
    for (const auto& [name, formula] : formulas) {
      const Operator& op = Operator::find(name);
      Tensor result;
      const Values arguments = changed(sample_arguments(op, samples_of(op)[0]), [&](const Tensor& tensor) {
        return blank(tensor.sizes(), tensor.dtype() == kBool ? kBool : dtype);
      });
      if (error_of([&] { result = op(arguments)[0].to<Tensor>(); }) != "no error") continue;
      chain.inputs.push_back({{result.impl()->storage, {Geometry::contiguous(4), dtype}}});
      chain.steps.push_back({formula,
                             Few<Chain::Source>(arguments.size(), {false, 0}),
                             dtype,
                             {result.impl()->storage, {Geometry::contiguous(4), result.dtype()}}});
    }
    CHECK(chain.steps.size() > 50);
    CHECK(compile_error(chain) == "no error");
  }
}

TEST_CASE("the plug-in has every primitive", "[cuda]") {
  const Backend backend = Device("cuda").backend();
  for (const Operator* op : Operator::all()) {
    INFO(op->name());
    CHECK(serving_kernel(*op, {Layer::Backend, backend}) != nullptr);
  }
}

TEST_CASE("a GPU that is not there is a clear error, and the CPU goes on", "[cuda]") {
  const Device absent(Device("cuda").backend(), device_count());
  const char* reason = device_count() == 0 ? "there is no GPU for the cuda backend" : "there is no device cuda:";
  CHECK_REFUSED(zeros({2}, absent), reason);
  CHECK_REFUSED(ones({2}).to(absent), reason);
  CHECK_REFUSED(Stream(absent), reason);
  CHECK(ones({2}).sum().item<int>() == 2);
}

}  // namespace shunt::cuda
