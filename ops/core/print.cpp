// Tensors as text.
#include <algorithm>
#include <cmath>
#include <ostream>
#include <vector>

#include <fmt/format.h>

#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/core/tensor.h>

namespace shunt {
namespace {

constexpr int64_t kMostShownWhole = 1000;
constexpr int64_t kEdgeItems = 3;
constexpr std::size_t kLineWidth = 100;
constexpr std::string_view kOpening = "tensor(";

class Printer {
 public:
  explicit Printer(const Tensor& host)
      : host_(host), data_(static_cast<const std::byte*>(host.data_ptr())), shorten_(host.numel() > kMostShownWhole) {
    collect(0, 0);
    spell();
  }

  std::string text() {
    write(0);
    return text_;
  }

 private:
  // The indices shown of a dimension, with -1 for the gap.
  std::vector<int64_t> shown(int64_t dim) const {
    const int64_t size = host_.size(dim);
    std::vector<int64_t> indices;
    for (int64_t i = 0; i < size; ++i) {
      if (shorten_ && size > 2 * kEdgeItems && i == kEdgeItems) {
        indices.push_back(-1);
        i = size - kEdgeItems;
      }
      indices.push_back(i);
    }
    return indices;
  }

  void collect(int64_t dim, int64_t position) {
    if (dim == host_.dim())
      return numbers_.push_back(Scalar::load(data_ + (position * host_.element_size()), host_.dtype()));
    for (const int64_t index : shown(dim)) {
      if (index >= 0) collect(dim + 1, position + (index * host_.stride(dim)));
    }
  }

  // All numbers share one notation, so that their points line up.
  void spell() {
    bool whole = true;
    bool extreme = false;
    for (const Scalar& number : numbers_) {
      const double magnitude = std::abs(number.to<double>());
      if (!std::isfinite(magnitude) || magnitude == 0) continue;
      whole = whole && magnitude == std::floor(magnitude);
      extreme = extreme || magnitude >= 1e8 || magnitude < 1e-4;
    }
    const std::string_view plain = whole ? "{:.0f}." : "{:.4f}";
    for (const Scalar& number : numbers_) {
      const bool finite_float = number.is_floating() && std::isfinite(number.to<double>());
      words_.push_back(finite_float ? fmt::format(fmt::runtime(extreme ? "{:.4e}" : plain), number.to<double>())
                                    : to_string(number));
      width_ = std::max(width_, words_.back().size());
    }
  }

  void write(int64_t dim) {
    if (dim == host_.dim()) {
      text_ += fmt::format("{:>{}}", words_[next_++], width_);
      return;
    }
    const std::size_t indent = kOpening.size() + dim + 1;
    const auto inner_dims = static_cast<std::size_t>(host_.dim() - dim - 1);
    const std::size_t per_line = inner_dims > 0 ? 1 : std::max<std::size_t>(1, (kLineWidth - indent) / (width_ + 2));
    const std::string line_break =
        "," + std::string(std::max<std::size_t>(inner_dims, 1), '\n') + std::string(indent, ' ');
    text_ += '[';
    for (std::size_t count = 0; const int64_t index : shown(dim)) {
      if (count > 0) text_ += count % per_line == 0 ? line_break : ", ";
      ++count;
      if (index < 0) {
        text_ += "...";
      } else {
        write(dim + 1);
      }
    }
    text_ += ']';
  }

  const Tensor& host_;
  const std::byte* data_;
  bool shorten_;
  std::vector<Scalar> numbers_;
  std::vector<std::string> words_;
  std::size_t width_ = 0;
  std::size_t next_ = 0;
  std::string text_;
};

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "tensor(undefined)";
  const std::string_view needs = tensor.requires_grad() ? ", requires_grad" : "";
  const NoGradGuard no_grad;
  if (tensor.is_nested()) {
    constexpr int64_t kMostComponents = 6;
    std::string components;
    for (int64_t i = 0; i < std::min(tensor.size(0), kMostComponents); ++i)
      components += to_string(tensor[i].detach()) + ",\n";
    return format("nested_tensor([\n{}{}], {}{})", components, tensor.size(0) > kMostComponents ? "...\n" : "",
                  summary(tensor), needs);
  }
  std::string elements = tensor.numel() == 0 ? "[]" : "...";
  if (!tensor.is_meta() && tensor.numel() > 0) elements = Printer(tensor.cpu()).text();
  return format("{}{}, {}{})", kOpening, elements, summary(tensor), needs);
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) { return stream << to_string(tensor); }
std::ostream& operator<<(std::ostream& stream, IntArrayRef sizes) { return stream << to_string(sizes); }
std::ostream& operator<<(std::ostream& stream, ScalarType type) { return stream << to_string(type); }

std::ostream& operator<<(std::ostream& stream, Device device) { return stream << to_string(device); }
std::ostream& operator<<(std::ostream& stream, const Scalar& number) { return stream << to_string(number); }

}  // namespace shunt
