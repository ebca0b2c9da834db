// Pointwise operators that one kernel can run, with what passes between them kept in registers. An eager call is a
// chain of one. This makes no CUDA call.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <boost/container/small_vector.hpp>

#include <shunt/ops/core/operand.h>

namespace shunt::cuda {

template <class T, std::size_t kInline = 6>
using Few = boost::container::small_vector<T, kInline>;

// The arithmetic of one element. Equal ones are one object, which lives for ever.
struct Formula {
  // `parameters` is as in "V self, V other".
  static const Formula& of(std::string parameters, std::string_view expression);
  // Converts its one operand to the result's dtype.
  static const Formula& copy();

  std::string parameters;
  std::string expression;
  bool divides;  // With integers, it may find a divisor of 0.
  std::uint16_t number;
};

// A tensor's elements. Unlike a handle, nobody can change it while a chain waits.
struct Elements {
  Ref<Storage> storage;
  TensorSpec spec;
};

// NOLINTNEXTLINE(bugprone-exception-escape): moving copies sizes, which may allocate.
struct Chain {
  // A number has no storage.
  struct Input {
    Elements elements;
    Scalar number;
  };
  // Where a step's operand comes from.
  struct Source {
    bool is_step;
    std::uint8_t index;
  };
  struct Step {
    const Formula* formula;
    Few<Source> sources;
    ScalarType promoted;
    Elements result;  // Without a storage once it is known that nobody will read it.
  };

  // False where running it in the same pass would change a result, or the kernel would grow too large.
  bool can_add(Operands operands, const Tensor& result) const;
  // A CPU tensor among the operands has no dimensions, and is read now.
  void add(const Formula& formula, Operands operands, const Tensor& result);
  // Results that only the chain still holds, or that a later step overwrites, are not stored.
  void drop_unseen_results();

  Few<Input, 4> inputs;
  Few<Step, 1> steps;

 private:
  Source source_of(const Operand& operand);
};

}  // namespace shunt::cuda
