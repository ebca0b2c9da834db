// What the YAML says, after checking. Emitters read nothing else.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <shunt/dispatcher/schema/schema.h>

namespace shunt::codegen {

// Both count from 1.
struct Position {
  std::string file;
  int line = 1;
  int column = 1;
};

// A piece of YAML text, and where it begins.
struct Text {
  std::string value;
  Position position;
};

// Throws an Error that reads "file:line:column: message".
[[noreturn]] void refuse(const Position& position, const std::string& message);

// The sets have a bit for each argument or result, as in autograd::Formula.
struct Formula {
  Text expression;
  std::uint32_t differentiates = 0;
  std::uint32_t reads = 0;
  std::uint32_t reads_shapes = 0;
  std::uint32_t reads_results = 0;
  std::uint32_t reads_gradients = 0;
  std::uint32_t needs_gradients = 0;
  bool reads_wanted = false;
};

struct Derivative {
  std::uint32_t constant = 0;
  std::vector<Formula> formulas;
};

struct KernelEntry {
  std::string key;
  Text function;
};

enum class FormKind : std::uint8_t { Plain, Inplace, Out, Copy, Scatter };

struct Form {
  FormKind kind;
  Schema schema;
};

// One overload. A YAML record with `also` gives several.
struct Record {
  const Schema& schema() const { return forms.front().schema; }

  Position position;
  std::vector<Form> forms;  // The operator itself comes first.
  std::string doc;
  std::vector<std::string> samples;
  bool method = false;

  std::optional<Text> shape;
  std::optional<Text> element;
  std::string overwrites = "Nothing";  // These two are spelled as the enumerators in ops/records/record.h.
  std::string reads = "Sizes";
  std::string nested = "None";    // So is this.
  bool nested_composite = false;  // Whether its CompositeImplicitAutograd kernel takes nested tensors.
  bool transfers = false;
  std::optional<Text> view;
  bool tracked = true;

  std::vector<KernelEntry> kernels;
  std::optional<Derivative> derivative;
  std::optional<Derivative> nested_derivative;
};

struct SourceFile {
  std::string stem;
  std::vector<std::string> includes;
  std::vector<Record> records;
};

struct Model {
  std::string name_space = "shunt";
  std::map<std::string, std::string> backend_namespaces;  // Where it is not the name in lower case.
  std::vector<SourceFile> files;

  std::vector<const Record*> records() const;
};

inline bool is_composite_key(const std::string& key) { return key.starts_with("Composite"); }

// How a formula names a result and its gradient: "result", "result1", ... and "grad", "grad1", ...
inline std::string numbered(const std::string& stem, std::size_t index) {
  return index == 0 ? stem : stem + std::to_string(index);
}

}  // namespace shunt::codegen
