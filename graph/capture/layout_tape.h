// What eager would make of inputs with other strides. A graph computes the same values for any, but strides also
// decide whether `view` fails, what aliases what, and how results lie. The tape has the calls as the function made
// them, and runs those that the new strides reach again on Meta.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include <shunt/dispatcher/operator.h>
#include <shunt/ops/core/tensor.h>

namespace shunt::capture {

class LayoutTape {
 public:
  // `arguments` is the snapshot from before the call.
  void add(const Operator& op, Values arguments, Arguments results);
  // The same windows under handles that nothing changes.
  static Values snapshot(Arguments values);

  // The result is on a storage of its own, but eager's may be a view of the source's.
  void note_preserved(const Tensor& result, const Tensor& source);
  // Its layout must stay as it is.
  void note_addressed(const Tensor& tensor);
  bool is_addressed(const Storage* storage) const { return addressed_.contains(storage); }

  // The layouts of `wanted`, had each of `inputs` been like that of `real`. None if the trace does not hold for that.
  std::optional<std::vector<Geometry>> replay(TensorList inputs, TensorList real, TensorList wanted) const;

 private:
  class Replay;

  struct Entry {
    const Operator* op;
    Values arguments;
    Values results;
  };

  std::vector<Entry> entries_;
  std::map<const Storage*, const Storage*> sources_;
  std::map<const Storage*, Tensor> addressed_;
};

}  // namespace shunt::capture
