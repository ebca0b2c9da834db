// Where the components of a nested tensor lie in its buffer. It never changes, so tensors share it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <shunt/dispatcher/base/ref.h>
#include <shunt/dispatcher/tensor/geometry.h>

namespace shunt::nested {

// Stands for the size of a ragged dimension.
inline constexpr int64_t kRagged = -1;

// The lengths of consecutive components along their one ragged dimension, and where they start, in rows.
class Rows {
 public:
  Rows() = default;
  // Without `starts`, each follows the one before.
  explicit Rows(const std::vector<int64_t>& lengths, std::vector<int64_t> starts = {});

  int64_t count() const { return count_; }
  int64_t before(int64_t i) const { return (*sums_)[first_ + i] - (*sums_)[first_]; }
  int64_t length(int64_t i) const { return before(i + 1) - before(i); }
  int64_t start(int64_t i) const { return has_holes() ? (*starts_)[first_ + i] : before(i); }
  bool has_holes() const { return starts_ != nullptr; }
  bool has_lengths_of(const Rows& other) const;

  Rows without_holes() const;
  // Without holes, its starts count from its own first.
  Rows part(int64_t first, int64_t count) const;

 private:
  std::shared_ptr<const std::vector<int64_t>> sums_;
  std::shared_ptr<const std::vector<int64_t>> starts_;
  int64_t first_ = 0;
  int64_t count_ = 0;
};

// Dimensions here are a component's. A `pattern` is a component's sizes with kRagged for each ragged one.
//
// With one ragged dimension it usually holds just one geometry, the probe: that of a component whose length is a
// large prime. Each real one follows from that, so a rule that is applied to the probe is applied to all at once.
// Otherwise it holds a geometry for each component.
class Components final : public RefCounted {
 public:
  using Shared = Ref<const Components>;
  using Rule = std::function<Geometry(const Geometry&)>;

  // Any dimension in which they differ is ragged too. Of the pattern only kRagged counts, unless there are none.
  static Shared at(std::vector<Geometry> each, const Dims& pattern);
  // The same for dense geometries, which it lays one after another.
  static Shared packed(std::vector<Geometry> each, const Dims& pattern);
  // Stretches of a dense window along one dimension.
  static Shared along(const Geometry& values, int64_t dim, Rows rows);

  int64_t count() const { return count_; }
  int64_t dim() const { return std::ssize(pattern_); }
  const Dims& pattern() const { return pattern_; }
  bool is_ragged(int64_t dim) const { return pattern_[dim] == kRagged; }
  // The ragged dimension, if there is just one.
  std::optional<int64_t> only_ragged() const;
  // How many dimensions there are up to and with the last ragged one.
  int64_t leading() const;

  Geometry operator[](int64_t i) const;
  int64_t size(int64_t i, int64_t dim) const;
  // The product of the first `dims` sizes, which must include the ragged ones, summed over the components.
  int64_t total(int64_t dims) const;
  // Null unless one geometry stands for all.
  const Geometry* probe() const { return rows_ ? &probe_ : nullptr; }

  // Whether they follow one another without gaps, each in row-major order or, for dense, in any.
  bool is_contiguous() const { return is_packed(true); }
  bool is_dense() const { return is_packed(false); }
  // Where the first element lies, if they are packed.
  int64_t offset() const;
  bool has_sizes_of(const Components& other) const;
  // With the same strides too.
  bool has_layout_of(const Components& other) const;
  // And the same offsets.
  bool has_places_of(const Components& other) const;

  // All components as one window, joined along the only ragged dimension, if strides can show that.
  std::optional<Geometry> window() const;
  // The lengths along the only ragged dimension.
  Rows rows() const;

  // Each one's view, given the probe's. Null if that has lost the ragged dimension or its elements.
  Shared with_probe(const Geometry& view) const;
  // Each one's view. `generic` says that the rule treats all lengths alike. Without a pattern, ragged dimensions
  // are those that the rule makes of ragged ones.
  Shared viewed(const Rule& rule, bool generic, const std::optional<Dims>& pattern = std::nullopt) const;
  // Packed, in the dense geometry that the rule gives for each. The rule moves no ragged dimension.
  Shared repacked(const Rule& rule) const;
  Shared contiguous() const;
  Shared part(int64_t first, int64_t count, int64_t step) const;

 private:
  template <class T, class... Arguments>
  friend Ref<T> shunt::make_ref(Arguments&&... arguments);

  Components(std::vector<Geometry> each, const Dims& pattern);
  Components(const Geometry& probe, int64_t row_step, Rows rows);

  bool is_packed(bool row_major) const;
  Geometry stand_in() const;

  int64_t count_;
  Dims pattern_;
  std::vector<Geometry> each_;
  std::optional<Rows> rows_;
  Geometry probe_;
  int64_t row_step_ = 0;  // From one row's start to the next.
};

}  // namespace shunt::nested
