// Einstein's notation, as diagonals, sums and batched matrix products.
#include <algorithm>
#include <cctype>
#include <map>
#include <vector>

#include <shunt/ops/operators.h>
#include <shunt/ops/operators_composites.h>

namespace shunt {
namespace {

// A letter, or a negative number for a dimension of the ellipsis, counted from its end.
using Labels = std::vector<int>;

bool contains(const Labels& labels, int label) { return std::ranges::count(labels, label) > 0; }

Labels operator+(Labels first, const Labels& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

int64_t count_letters(std::string_view term) {
  return std::ranges::count_if(term, [](unsigned char letter) { return std::isalpha(letter) != 0; });
}

Labels read_labels(std::string_view term, int64_t ellipsis_rank) {
  Labels labels;
  bool had_ellipsis = false;
  for (std::size_t i = 0; i < term.size(); ++i) {
    if (count_letters(term.substr(i, 1)) == 1) {
      labels.push_back(term[i]);
    } else if (term.substr(i, 3) == "..." && !std::exchange(had_ellipsis, true)) {
      for (int64_t left = ellipsis_rank; left > 0; --left) labels.push_back(static_cast<int>(-left));
      i += 2;
    } else if (term[i] != ' ') {
      fail("'{}' may hold only letters and one '...'", term);
    }
  }
  return labels;
}

struct Factor {
  int64_t dim_of(int label) const { return std::ranges::find(labels, label) - labels.begin(); }

  // With its dimensions in that order.
  Tensor arranged(const Labels& order) const {
    Dims dims;
    for (const int label : order) dims.push_back(dim_of(label));
    return std::ranges::is_sorted(dims) ? tensor : tensor.permute(dims);
  }

  void take_diagonals() {
    for (int64_t second = 0; second < std::ssize(labels); ++second) {
      const int label = labels[second];
      const int64_t first = dim_of(label);
      if (first == second) continue;
      if (tensor.size(first) != tensor.size(second))
        fail("'{}' stands for the sizes {} and {}", std::string(1, static_cast<char>(label)), tensor.size(first),
             tensor.size(second));
      tensor = tensor.diagonal(0, first, second).movedim(-1, first);
      labels.erase(labels.begin() + second--);
    }
  }

  void sum_all_but(const Labels& needed) {
    Dims dims;
    for (const int label : labels) {
      if (!contains(needed, label)) dims.push_back(dim_of(label));
    }
    if (!dims.empty()) tensor = tensor.sum(dims);
    std::erase_if(labels, [&](int label) { return !contains(needed, label); });
  }

  Tensor tensor;
  Labels labels;
};

using Sizes = std::map<int, int64_t>;

Factor contract(Factor left, Factor right, const Labels& needed, const Sizes& size_of) {
  left.sum_all_but(needed + right.labels);
  right.sum_all_but(needed + left.labels);
  Labels batch;
  Labels rows;
  Labels summed;
  Labels columns;
  for (const int label : left.labels) {
    Labels& shared = contains(needed, label) ? batch : summed;
    (contains(right.labels, label) ? shared : rows).push_back(label);
  }
  std::ranges::copy_if(right.labels, std::back_inserter(columns),
                       [&](int label) { return !contains(left.labels, label); });
  const auto sizes = [&](const Labels& labels) {
    Dims all;
    for (const int label : labels) all.push_back(size_of.at(label));
    return all;
  };
  const auto as_matrices = [&](const Factor& factor, const Labels& down, const Labels& across) {
    return factor.arranged(batch + down + across)
        .reshape({checked_numel(sizes(batch)), checked_numel(sizes(down)), checked_numel(sizes(across))});
  };
  const Tensor a = as_matrices(left, rows, summed);
  const Tensor b = as_matrices(right, summed, columns);
  const Labels kept = batch + rows + columns;
  return {_unsafe_view(summed.empty() ? a * b : a.bmm(b), sizes(kept)), kept};
}

std::vector<Factor> read_factors(std::string_view terms, TensorList tensors, Sizes& size_of) {
  if (std::ranges::count(terms, ',') + 1 != std::ssize(tensors))
    fail("'{}' does not name {} operands", terms, tensors.size());
  std::vector<Factor> factors;
  for (const Tensor& tensor : tensors) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    Factor& factor = factors.emplace_back(Factor{tensor, read_labels(term, tensor.dim() - count_letters(term))});
    if (std::ssize(factor.labels) != tensor.dim()) fail("'{}' does not fit the sizes {}", term, tensor.sizes());
    factor.take_diagonals();
    for (const int label : factor.labels) {
      const int64_t size = factor.tensor.size(factor.dim_of(label));
      int64_t& known = size_of.try_emplace(label, size).first->second;
      if (known == 1) known = size;
      if (size != known && size != 1)
        fail("in '{}', the size {} does not broadcast with an earlier {}", term, size, known);
    }
  }
  for (Factor& factor : factors) {
    Dims sizes;
    for (const int label : factor.labels) sizes.push_back(size_of.at(label));
    if (factor.tensor.sizes() != sizes) factor.tensor = factor.tensor.expand(sizes);
  }
  return factors;
}

}  // namespace

Tensor composite::einsum(std::string_view equation, TensorList tensors, OptionalIntArrayRef /*path*/) {
  const std::size_t arrow = equation.find("->");
  const std::string_view terms = equation.substr(0, arrow);
  Sizes size_of;
  const std::vector<Factor> factors = read_factors(terms, tensors, size_of);

  // Without an arrow, the result has the ellipsis and then, in order, the letters that appear once.
  Labels result;
  if (arrow != std::string_view::npos)
    result = read_labels(equation.substr(arrow + 2), size_of.empty() ? 0 : -size_of.begin()->first);
  for (const auto& [label, size] : size_of) {
    if (arrow == std::string_view::npos && (label < 0 || std::ranges::count(terms, label) == 1))
      result.push_back(label);
  }
  for (const int label : result) {
    if (!size_of.contains(label) || std::ranges::count(result, label) > 1)
      fail("in '{}', each letter of the result must be an operand's, and appear once", equation);
  }

  Factor product = factors[0];
  for (std::size_t i = 1; i < factors.size(); ++i) {
    Labels needed = result;
    for (std::size_t later = i + 1; later < factors.size(); ++later) needed = needed + factors[later].labels;
    product = contract(product, factors[i], needed, size_of);
  }
  product.sum_all_but(result);
  const Tensor arranged = product.arranged(result);
  // The schema promises a result on memory of its own.
  return arranged.is_alias_of(tensors[0]) ? arranged.clone() : arranged;
}

}  // namespace shunt
