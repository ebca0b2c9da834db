#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include <shunt/backends/cuda/kernels/shapes.h>
#include <shunt/backends/cuda/pointwise/chain_kernel.h>

namespace shunt::cuda {
namespace {

constexpr int64_t kVectorBytes = 16;
constexpr int kSpreadLanes = 4;

std::string_view type_name(ScalarType dtype) {
  constexpr std::array<std::string_view, kScalarTypes> kNames{
      "Bool", "unsigned char", "signed char", "short", "int", "long", "F16", "B16", "float", "double"};
  return kNames[static_cast<std::size_t>(dtype)];
}

int64_t address_of(const Elements& elements) {
  return reinterpret_cast<std::intptr_t>(elements.storage->data()) +
         (elements.spec.geometry.offset * element_size(elements.spec.dtype));
}

// Along a dimension of the result, which the tensor broadcasts to.
int64_t stride_along(const Geometry& geometry, int64_t dim, int64_t rank) {
  const int64_t own = dim - (rank - geometry.dim());
  return own >= 0 && geometry.sizes[own] > 1 ? geometry.strides[own] : 0;
}

}  // namespace

ChainKernel::ChainKernel(const Chain& chain) : chain_(chain) {
  for (const Chain::Input& input : chain.inputs) {
    if (input.elements.storage) accesses_.push_back({&input.elements});
  }
  first_result_ = accesses_.size();
  for (const Chain::Step& step : chain.steps) {
    if (step.result.storage) accesses_.push_back({&step.result});
    divides |= step.formula->divides && !is_floating(step.result.spec.dtype);
  }
  merge_dimensions();
  choose_lanes();
  write_words();
}

// In the memory order of the last result.
void ChainKernel::merge_dimensions() {
  const Geometry& result = chain_.steps.back().result.spec.geometry;
  const Dims order = result.stride_order();
  for (std::size_t i = order.size(); i-- > 0;) {
    const int64_t dim = order[i];
    // A result that repeats along a dimension is being filled, and once is enough.
    if (result.sizes[dim] == 1 || result.strides[dim] == 0) continue;
    total_ *= result.sizes[dim];
    const auto stride = [&](const Access& access) {
      return stride_along(access.elements->spec.geometry, dim, result.dim());
    };
    const auto follows = [&](const Access& access) { return stride(access) == access.strides.back() * sizes_.back(); };
    if (!sizes_.empty() && std::ranges::all_of(accesses_, follows)) {
      sizes_.back() *= result.sizes[dim];
      continue;
    }
    sizes_.push_back(result.sizes[dim]);
    for (Access& access : accesses_) access.strides.push_back(stride(access));
  }
  // Each rank is a kernel to compile, and a small tensor gains nothing from its own.
  rank = std::max<int>(static_cast<int>(sizes_.size()), 1);
  if (total_ <= kMostForOneLane && rank > 1) rank = std::max(rank, 4);
  sizes_.resize(rank, 1);
  wide = total_ > INT32_MAX;
  for (Access& access : accesses_) {
    access.strides.resize(rank, 0);
    int64_t reach = 0;
    for (int d = 0; d < rank; ++d) reach += std::abs(access.strides[d]) * (sizes_[d] - 1);
    wide |= reach > INT32_MAX;
  }
}

void ChainKernel::choose_lanes() {
  if (total_ <= kMostForOneLane) return;
  int64_t largest = 2;
  for (const Access& access : accesses_) largest = std::max(largest, element_size(access.elements->spec.dtype));
  lanes = static_cast<int>(kVectorBytes / largest);
  const auto fits_vectors = [&](const Access& access) {
    return access.strides[0] == 1 &&
           address_of(*access.elements) % (lanes * element_size(access.elements->spec.dtype)) == 0 &&
           std::all_of(access.strides.begin() + 1, access.strides.end(),
                       [&](int64_t step) { return step % lanes == 0; });
  };
  // Threads that read an input one element at a time do so best side by side, unless it repeats.
  const auto suits = [&](const Access& access) { return fits_vectors(access) || access.strides[0] == 0; };
  const bool adjacent = (rank == 1 || sizes_[0] % lanes == 0) && std::ranges::all_of(accesses_, suits) &&
                        std::all_of(accesses_.begin() + first_result_, accesses_.end(), fits_vectors);
  for (Access& access : accesses_) access.as_vector = adjacent && fits_vectors(access);
  spread = adjacent ? Spread::Adjacent : Spread::Apart;
  if (adjacent) return;
  lanes = std::max(lanes, kSpreadLanes);
  try_squares();
}

void ChainKernel::try_squares() {
  constexpr int64_t kLeastSide = 24;
  for (const Access& access : accesses_) {
    const auto along = std::ranges::find(access.strides, 1) - access.strides.begin();
    if (along == rank || std::abs(access.strides[0]) <= 1 || std::min(sizes_[0], sizes_[along]) < kLeastSide) continue;
    std::swap(sizes_[1], sizes_[along]);
    for (Access& each : accesses_) std::swap(each.strides[1], each.strides[along]);
    spread = Spread::Squares;
    lanes = kSquareSide * kSquareSide / kThreads;
    return;
  }
}

unsigned ChainKernel::blocks() const {
  if (spread != Spread::Squares) return ceil_divide(total_, int64_t{kThreads} * lanes);
  return ceil_divide(sizes_[0], kSquareSide) * ceil_divide(sizes_[1], kSquareSide) * (total_ / sizes_[0] / sizes_[1]);
}

void ChainKernel::write_words() {
  words.push_back(total_);
  words.insert(words.end(), sizes_.begin(), sizes_.end());
  for (Access& access : accesses_) {
    access.word = words.size();
    words.push_back(address_of(*access.elements));
    words.insert(words.end(), access.strides.begin(), access.strides.end());
  }
  first_number_word_ = words.size();
  for (const auto& [elements, number] : chain_.inputs) {
    if (!elements.storage)
      words.push_back(number.is_floating() ? std::bit_cast<int64_t>(number.to<double>()) : number.to<int64_t>());
  }
}

Few<std::uint16_t, 32> ChainKernel::key() const {
  Few<std::uint16_t, 32> key;
  const auto add = [&](auto... parts) { (key.push_back(static_cast<std::uint16_t>(parts)), ...); };
  add(rank, lanes, spread, wide, chain_.inputs.size(), chain_.steps.size());
  for (const auto& [elements, number] : chain_.inputs)
    add(elements.storage ? static_cast<std::size_t>(elements.spec.dtype) : kScalarTypes + number.is_floating());
  for (const Chain::Step& step : chain_.steps) {
    add(step.formula->number, step.promoted, step.result.spec.dtype, static_cast<bool>(step.result.storage));
    for (const Chain::Source& source : step.sources) add((2 * source.index) + source.is_step);
  }
  for (const Access& access : accesses_) add(access.as_vector);
  return key;
}

const ChainKernel::Access& ChainKernel::access_to(const Elements& elements) const {
  return *std::ranges::find(accesses_, &elements, &Access::elements);
}

std::string ChainKernel::statement(std::size_t step) const {
  const auto& [formula, sources, promoted, result] = chain_.steps[step];
  const std::string operands = join(sources, ", ", [](Chain::Source source) {
    return format("{}{}[lane]", source.is_step ? "step" : "input", source.index);
  });
  const std::string function =
      formula == &Formula::copy() ? "convert<" : format("apply<Formula{}, {}, ", formula->number, type_name(promoted));
  return format("    step{}.at[lane] = {}{}>({});\n", step, function, type_name(result.spec.dtype), operands);
}

std::string ChainKernel::source() const {
  std::string text =
      "#include <shunt/backends/cuda/pointwise/arithmetic.cuh>\n#include <shunt/backends/cuda/pointwise/cursor.cuh>\n"
      "namespace shunt::cuda {\n";
  std::set<const Formula*> defined{&Formula::copy()};
  for (const Chain::Step& step : chain_.steps) {
    if (!defined.insert(step.formula).second) continue;
    text += format(
        "struct Formula{0} {{\n  template <class V>\n  __device__ auto operator()({1}) const -> decltype({2}\n) {{ "
        "return "
        "{2}\n; }}\n}};\n",
        step.formula->number, step.formula->parameters, step.formula->expression);
  }
  text +=
      format("extern \"C\" __global__ void __launch_bounds__({}) chain(const __grid_constant__ Words<{}> words{}) {{\n",
             kThreads, words.size(), divides ? ", Alarm alarm" : "");
  if (divides) text += "  if (threadIdx.x == 0) division_alarm = alarm;\n  __syncthreads();\n";
  text += format("  const Cursor<unsigned {}, {}, {}, {}, Spread({})> cursor(words.at);\n  await_turn();\n",
                 wide ? "long" : "int", kThreads, rank, lanes, static_cast<int>(spread));
  for (std::size_t i = 0, word = first_number_word_; i < chain_.inputs.size(); ++i) {
    const auto& [elements, number] = chain_.inputs[i];
    if (elements.storage) {
      const Access& access = access_to(elements);
      text += format("  const auto input{} = cursor.load<{}, {}>(words.at + {});\n", i, type_name(elements.spec.dtype),
                     Scalar(access.as_vector), access.word);
    } else if (number.is_floating()) {
      text += format("  const Repeated<double> input{}{{__longlong_as_double(words.at[{}])}};\n", i, word++);
    } else {
      text += format("  const Repeated<long> input{}{{words.at[{}]}};\n", i, word++);
    }
  }
  std::string statements;
  std::string stores;
  for (std::size_t i = 0; i < chain_.steps.size(); ++i) {
    const Elements& result = chain_.steps[i].result;
    text += format("  Vector<{}, {}> step{}{{}};\n", type_name(result.spec.dtype), lanes, i);
    statements += statement(i);
    if (result.storage) stores += format("  cursor.store(words.at + {}, step{});\n", access_to(result).word, i);
  }
  // Lanes past the end hold zeros, which only a division would mind.
  return text + format("#pragma unroll\n  for (int lane = 0; lane < {}; ++lane) {{\n{}{}  }}\n{}}}\n}}\n", lanes,
                       divides ? "    if (!cursor.has(lane)) continue;\n" : "", statements, stores);
}

}  // namespace shunt::cuda
