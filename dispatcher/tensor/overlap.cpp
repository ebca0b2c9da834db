#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include <shunt/dispatcher/tensor/overlap.h>

namespace shunt {
namespace {

// Both questions come down to this one: is a number the sum of step * x over some terms, with 0 <= x <= most?
struct Term {
  int64_t step;
  int64_t most;
  int64_t reach = 0;    // The largest sum of this term and the later ones.
  int64_t divisor = 0;  // What all such sums are multiples of.
};
using Terms = pool::Vector<Term>;

// Strides nearly always nest, which leaves each term one or two values to try.
bool search(std::span<const Term> terms, int64_t sum) {
  const Term& term = terms.front();
  if (sum < 0 || sum > term.reach || sum % term.divisor != 0) return false;
  if (terms.size() == 1) return true;
  const int64_t least = std::max<int64_t>(0, (sum - terms[1].reach + term.step - 1) / term.step);
  for (int64_t x = std::min(term.most, sum / term.step); x >= least; --x) {
    if (search(terms.subspan(1), sum - (x * term.step))) return true;
  }
  return false;
}

bool reachable(Terms terms, int64_t sum) {
  std::erase_if(terms, [](const Term& term) { return term.step == 0 || term.most == 0; });
  if (terms.empty()) return sum == 0;
  std::ranges::sort(terms, {}, &Term::step);
  // A term whose steps the one before it can bridge only lengthens that one.
  std::size_t last = 0;
  for (std::size_t i = 1; i < terms.size(); ++i) {
    const int64_t ratio = terms[i].step / terms[last].step;
    if (terms[i].step % terms[last].step == 0 && ratio <= terms[last].most + 1) {
      terms[last].most += ratio * terms[i].most;
    } else {
      terms[++last] = terms[i];
    }
  }
  terms.resize(last + 1, terms.front());
  int64_t reach = 0;
  int64_t divisor = 0;
  for (Term& term : terms) {
    term.reach = reach += term.step * term.most;
    term.divisor = divisor = std::gcd(divisor, term.step);
  }
  std::ranges::reverse(terms);
  return search(terms, sum);
}

}  // namespace

bool overlaps_itself(const Geometry& geometry) {
  // Most are laid out in order, with each stride beyond the reach of those after it.
  int64_t reach = 0;
  bool nested = true;
  for (std::size_t d = geometry.sizes.size(); d-- > 0; reach += (geometry.sizes[d] - 1) * geometry.strides[d]) {
    if (geometry.sizes[d] == 0) return false;
    nested = nested && (geometry.sizes[d] == 1 || geometry.strides[d] > reach);
  }
  if (nested) return false;

  const Dims order = geometry.stride_order();
  // Look for two indices that first differ in dimension d, by 1 or more; in the inner ones they differ freely.
  int64_t inner_reach = 0;
  for (std::size_t i = order.size(); i-- > 0;) {
    const int64_t size = geometry.sizes[order[i]];
    const int64_t stride = geometry.strides[order[i]];
    if (size == 1) continue;
    if (stride <= inner_reach) {
      Terms terms{{stride, size - 2}};
      for (std::size_t j = i + 1; j < order.size(); ++j) {
        terms.push_back({geometry.strides[order[j]], 2 * (geometry.sizes[order[j]] - 1)});
      }
      if (reachable(std::move(terms), inner_reach - stride)) return true;
    }
    inner_reach += (size - 1) * stride;
  }
  return false;
}

bool overlap(const Geometry& a, int64_t a_element_size, const Geometry& b, int64_t b_element_size) {
  const int64_t a_end = a.extent() * a_element_size;
  const int64_t b_end = b.extent() * b_element_size;
  if (a_end <= b.offset * b_element_size || b_end <= a.offset * a_element_size) return false;
  // Walk up from the first byte of a and down from the last byte of b, and ask whether they can meet.
  Terms terms{{1, a_element_size - 1}, {1, b_element_size - 1}};
  for (int64_t d = 0; d < a.dim(); ++d)
    terms.push_back({a.sizes[d] > 1 ? a.strides[d] * a_element_size : 0, a.sizes[d] - 1});
  for (int64_t d = 0; d < b.dim(); ++d)
    terms.push_back({b.sizes[d] > 1 ? b.strides[d] * b_element_size : 0, b.sizes[d] - 1});
  return reachable(std::move(terms), b_end - 1 - (a.offset * a_element_size));
}

}  // namespace shunt
