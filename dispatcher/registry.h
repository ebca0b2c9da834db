// Everything that is registered, under one lock, and the rebuilding of tables when it changes.
// Internal: users go through registration.h.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <shunt/dispatcher/operator.h>
#include <shunt/dispatcher/resolution.h>

namespace shunt {

class Registry {
 public:
  using Filter = bool (*)(const Schema&);

  static Registry& instance();
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock() const { return std::unique_lock(mutex_); }

  Operator& define(Schema schema, OperatorTraits traits, Location where);
  void undefine(Operator& op);
  Operator& find(std::string_view name) const;
  std::vector<const Operator*> operators() const;

  const Kernel& add_kernel(Operator& op, Kernel kernel, bool overriding);
  void remove_kernel(Operator& op, const Kernel& kernel);
  const Kernel& add_fallback(Kernel kernel, Filter filter);
  void remove_fallback(const Kernel& kernel);
  const Kernel* serving_kernel(const Operator& op, Cell cell) const;
  const Kernel* composite_kernel(const Operator& op) const;

  // Takes the first free number between two layers.
  Layer add_layer(std::string_view name, Layer above, Layer beneath);
  void remove_layer(Layer layer);
  std::string layer_name(Layer layer) const;
  // Those that take kernels, from the backend up.
  std::vector<Layer> layers() const;

  void set_tracing(bool on);
  bool is_tracing() const { return tracing_; }
  void resolve_all();
  const Operator::Row& build_row(const Operator& op, std::size_t index);

  // Changes whenever a table does, so that what holds on to kernels can tell.
  static inline constinit std::atomic<std::uint64_t> generation = 0;

 private:
  struct Fallback {
    const Kernel* kernel;
    Filter filter;
  };

  Registry();
  std::vector<const Kernel*> fallbacks_for(const Operator& op) const;
  void resolve(const Operator& op);
  void fill_row(Operator::Row& row, const Operator& op, std::size_t index);
  const Kernel* for_slot(const Kernel* kernel);

  mutable std::recursive_mutex mutex_;
  std::map<std::string, Operator*, std::less<>> by_name_;
  std::vector<Fallback> fallbacks_;
  std::array<std::string, kMaxLayers> layer_names_;
  std::atomic<bool> tracing_;
  std::unordered_map<const Kernel*, const Kernel*> traced_;

  // These only grow, so nothing that a call has loaded ever dangles.
  std::deque<Operator> operators_;
  std::deque<Operator::Row> rows_;
  std::deque<Kernel> kernels_;
  std::deque<OperatorTraits> traits_;

  Kernel missing_;
  Kernel withdrawn_;
  Kernel undefined_;
};

}  // namespace shunt
