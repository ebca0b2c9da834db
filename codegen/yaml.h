// YAML nodes that know their place, and refuse to be what they are not.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <yaml-cpp/node/node.h>

#include "model.h"

namespace shunt::codegen {

class Yaml {
 public:
  static Yaml load(const std::string& path);

  const Position& position() const { return position_; }
  bool is_map() const;

  Text text() const;
  // A lone value counts as a list of one.
  std::vector<Yaml> items() const;
  std::vector<std::pair<Text, Yaml>> entries() const;

  // Refuses a field that is not among these.
  void allow_only(const std::vector<std::string>& fields) const;
  std::optional<Yaml> find(const std::string& field) const;
  Yaml require(const std::string& field) const;

 private:
  Yaml(const YAML::Node& node, Position position) : node_(node), position_(std::move(position)) {}
  Yaml child(const YAML::Node& node) const;

  YAML::Node node_;
  Position position_;
};

// Refuses a word that is not among the choices. `what` names one of them: "field", "variant".
void require_one_of(const Text& word, const std::vector<std::string>& choices, const std::string& what);

// The place of a character within a text.
Position position_in(const Text& text, std::size_t offset);

}  // namespace shunt::codegen
