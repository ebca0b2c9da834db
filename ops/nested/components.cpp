#include <algorithm>
#include <numeric>

#include <shunt/dispatcher/base/error.h>
#include <shunt/ops/nested/components.h>

namespace shunt::nested {
namespace {

// The probe's length. Its numbers are a + b * kProbe with a below kProbe, which stands for a + b * length.
constexpr int64_t kProbe = 2147483647;

int64_t decoded(int64_t number, int64_t length) {
  return number < kProbe ? number : (number % kProbe) + (number / kProbe * length);
}

bool is_probe(const Geometry& geometry) {
  return std::ranges::count_if(geometry.sizes, [](int64_t size) { return size >= kProbe; }) == 1;
}

Dims pattern_of(Dims sizes) {
  std::ranges::replace_if(sizes, [](int64_t size) { return size >= kProbe; }, kRagged);
  return sizes;
}

// The elements of one row, were they dense.
int64_t row_size(const Geometry& probe) {
  int64_t size = 1;
  for (const int64_t each : probe.sizes) size *= decoded(each, 1);
  return size;
}

// Then every number of a view that is not a multiple of the length is below kProbe too.
bool suits_probe(const Geometry& geometry) {
  return geometry.extent() < kProbe && geometry.numel() > 0 && geometry.numel() < kProbe;
}

bool lie_alike(Geometry a, const Geometry& b) {
  a.offset = b.offset;
  return a.sizes == b.sizes && (a.numel() == 0 || a.same_places(b));
}

}  // namespace

Rows::Rows(const std::vector<int64_t>& lengths, std::vector<int64_t> starts) : count_(std::ssize(lengths)) {
  std::vector<int64_t> sums(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), sums.begin() + 1);
  sums_ = std::make_shared<const std::vector<int64_t>>(std::move(sums));
  if (!starts.empty()) starts_ = std::make_shared<const std::vector<int64_t>>(std::move(starts));
}

bool Rows::has_lengths_of(const Rows& other) const {
  if (count_ != other.count_) return false;
  for (int64_t i = sums_ == other.sums_ && first_ == other.first_ ? 0 : count_; i > 0; --i) {
    if (before(i) != other.before(i)) return false;
  }
  return true;
}

Rows Rows::without_holes() const {
  Rows rows = *this;
  rows.starts_.reset();
  return rows;
}

Rows Rows::part(int64_t first, int64_t count) const {
  Rows rows = *this;
  rows.first_ += first;
  rows.count_ = count;
  return rows;
}

Components::Components(std::vector<Geometry> each, const Dims& pattern)
    : count_(std::ssize(each)), pattern_(pattern), each_(std::move(each)) {
  for (int64_t d = 0; count_ > 0 && d < dim(); ++d) {
    const auto differs = [&](const Geometry& one) { return one.sizes[d] != each_[0].sizes[d]; };
    pattern_[d] = is_ragged(d) || std::ranges::any_of(each_, differs) ? kRagged : each_[0].sizes[d];
  }
}

Components::Components(const Geometry& probe, int64_t row_step, Rows rows)
    : count_(rows.count()),
      pattern_(pattern_of(probe.sizes)),
      rows_(std::move(rows)),
      probe_(probe),
      row_step_(row_step) {}

Components::Shared Components::at(std::vector<Geometry> each, const Dims& pattern) {
  return make_ref<const Components>(std::move(each), pattern);
}

Components::Shared Components::packed(std::vector<Geometry> each, const Dims& pattern) {
  int64_t total = 0;
  for (Geometry& one : each) one.offset = std::exchange(total, total + one.numel());
  Shared plain = at(std::move(each), pattern);
  const std::optional<int64_t> ragged = plain->only_ragged();
  if (!ragged || total == 0 || total >= kProbe) return plain;
  // The longest is the likeliest to show the order of its dimensions.
  const Geometry& longest = *std::ranges::max_element(plain->each_, {}, &Geometry::numel);
  Dims sizes = longest.sizes;
  sizes[*ragged] = kProbe;
  const Geometry probe = Geometry::dense(sizes, longest.stride_order());
  Shared compact = make_ref<const Components>(probe, row_size(probe), plain->rows());
  return compact->has_layout_of(*plain) ? compact : plain;
}

Components::Shared Components::along(const Geometry& values, int64_t dim, Rows rows) {
  Geometry one = values;
  one.sizes[dim] = kProbe;
  if (suits_probe(values)) return make_ref<const Components>(one, values.strides[dim], std::move(rows));
  Dims pattern = values.sizes;
  pattern[dim] = kRagged;
  std::vector<Geometry> each(rows.count(), values);
  for (int64_t i = 0; i < rows.count(); ++i) {
    each[i].sizes[dim] = rows.length(i);
    each[i].offset += rows.start(i) * values.strides[dim];
  }
  return at(std::move(each), pattern);
}

std::optional<int64_t> Components::only_ragged() const {
  return std::ranges::count(pattern_, kRagged) == 1 ? std::optional(leading() - 1) : std::nullopt;
}

int64_t Components::leading() const {
  int64_t count = dim();
  while (count > 0 && !is_ragged(count - 1)) --count;
  return count;
}

Geometry Components::operator[](int64_t i) const {
  if (!rows_) return each_[i];
  const int64_t length = rows_->length(i);
  Geometry one = probe_;
  for (int64_t& size : one.sizes) size = decoded(size, length);
  for (int64_t& stride : one.strides) stride = decoded(stride, length);
  one.offset = decoded(one.offset, length) + (rows_->start(i) * row_step_);
  return one;
}

int64_t Components::size(int64_t i, int64_t dim) const {
  return rows_ ? decoded(probe_.sizes[dim], rows_->length(i)) : each_[i].sizes[dim];
}

int64_t Components::total(int64_t dims) const {
  const auto product = [&](const Geometry& one) {
    return std::accumulate(one.sizes.begin(), one.sizes.begin() + dims, int64_t{1},
                           [&](int64_t all, int64_t size) { return all * (rows_ ? decoded(size, 1) : size); });
  };
  if (rows_) return product(probe_) * rows_->before(count_);
  return std::transform_reduce(each_.begin(), each_.end(), int64_t{0}, std::plus(), product);
}

bool Components::is_packed(bool row_major) const {
  const auto fills = [&](const Geometry& one) { return row_major ? one.is_contiguous() : one.is_dense(); };
  if (rows_ && !rows_->has_holes() && probe_.offset < kProbe && row_step_ == row_size(probe_) && fills(probe_))
    return true;
  // Lengths of 0 and 1 can make it so where the probe is not.
  for (int64_t i = 0, next = -1; i < count_; ++i) {
    const Geometry one = (*this)[i];
    if (one.numel() == 0) continue;
    if (!fills(one) || (next >= 0 && one.offset != next)) return false;
    next = one.offset + one.numel();
  }
  return true;
}

int64_t Components::offset() const {
  if (rows_ && !rows_->has_holes() && probe_.offset < kProbe && rows_->before(count_) > 0) return probe_.offset;
  for (int64_t i = 0; i < count_; ++i) {
    if (const Geometry one = (*this)[i]; one.numel() > 0) return one.offset;
  }
  return 0;
}

bool Components::has_sizes_of(const Components& other) const {
  if (count_ != other.count_ || dim() != other.dim()) return false;
  if (rows_ && other.rows_ && probe_.sizes == other.probe_.sizes) return rows_->has_lengths_of(*other.rows_);
  for (int64_t d = 0; d < dim(); ++d) {
    if (!is_ragged(d) && !other.is_ragged(d) && pattern_[d] != other.pattern_[d]) return false;
    for (int64_t i = 0; i < count_; ++i) {
      if (size(i, d) != other.size(i, d)) return false;
    }
  }
  return true;
}

bool Components::has_layout_of(const Components& other) const {
  if (this == &other) return true;
  if (!has_sizes_of(other)) return false;
  if (rows_ && other.rows_ && lie_alike(probe_, other.probe_)) return true;
  for (int64_t i = 0; i < count_; ++i) {
    if (!lie_alike((*this)[i], other[i])) return false;
  }
  return true;
}

bool Components::has_places_of(const Components& other) const {
  bool same = has_layout_of(other);
  for (int64_t i = 0; same && this != &other && i < count_; ++i)
    same = other[i].numel() == 0 || other[i].offset == (*this)[i].offset;
  return same;
}

std::optional<Geometry> Components::window() const {
  if (!rows_ || rows_->has_holes() || probe_.offset >= kProbe) return std::nullopt;
  Geometry all = probe_;
  const int64_t ragged = leading() - 1;
  if (decoded(all.sizes[ragged], 1) * all.strides[ragged] != row_step_) return std::nullopt;
  for (int64_t d = 0; d < dim(); ++d) {
    if (all.sizes[d] == 1) all.strides[d] = 1;
    if (all.strides[d] >= kProbe) return std::nullopt;
  }
  all.sizes[ragged] = decoded(all.sizes[ragged], rows_->before(count_));
  return all;
}

Rows Components::rows() const {
  const int64_t ragged = leading() - 1;
  if (rows_ && probe_.sizes[ragged] == kProbe) return rows_->without_holes();
  std::vector<int64_t> lengths(count_);
  for (int64_t i = 0; i < count_; ++i) lengths[i] = size(i, ragged);
  return Rows(lengths);
}

// A component whose ragged sizes can be told from the others.
Geometry Components::stand_in() const {
  Geometry one{pattern_, Dims::filled(dim(), 0)};
  std::ranges::replace(one.sizes, kRagged, kProbe);
  return one;
}

Components::Shared Components::with_probe(const Geometry& view) const {
  if (!rows_ || !is_probe(view) || row_size(view) == 0) return {};
  return make_ref<const Components>(view, row_step_, *rows_);
}

Components::Shared Components::viewed(const Rule& rule, bool generic, const std::optional<Dims>& pattern) const {
  if (rows_ && generic) {
    try {
      if (Shared view = with_probe(rule(probe_))) return view;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a real component gives the better message.
    }
  }
  std::vector<Geometry> each;
  each.reserve(count_);
  for (int64_t i = 0; i < count_; ++i) each.push_back(rule((*this)[i]));
  return at(std::move(each), pattern ? *pattern : pattern_of(rule(stand_in()).sizes));
}

Components::Shared Components::repacked(const Rule& rule) const {
  if (rows_) {
    Geometry probe = rule(probe_);
    probe.offset = 0;
    const int64_t step = row_size(probe);
    if (is_probe(probe) && step > 0 && step < kProbe / (rows_->before(count_) + 1))
      return make_ref<const Components>(probe, step, rows_->without_holes());
  }
  std::vector<Geometry> each;
  each.reserve(count_);
  for (int64_t i = 0; i < count_; ++i) each.push_back(rule((*this)[i]));
  return packed(std::move(each), pattern_of(rule(stand_in()).sizes));
}

Components::Shared Components::contiguous() const {
  return repacked([](const Geometry& one) { return Geometry::contiguous(one.sizes); });
}

Components::Shared Components::part(int64_t first, int64_t count, int64_t step) const {
  if (rows_ && (step == 1 || count <= 1)) {
    Geometry probe = probe_;
    if (!rows_->has_holes()) probe.offset += rows_->before(first) * row_step_;
    return make_ref<const Components>(probe, row_step_, rows_->part(first, count));
  }
  std::vector<Geometry> each;
  for (int64_t i = 0; i < count; ++i) each.push_back((*this)[first + (i * step)]);
  return at(std::move(each), pattern_);
}

}  // namespace shunt::nested
