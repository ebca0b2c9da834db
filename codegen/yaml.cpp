#include "yaml.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

namespace shunt::codegen {
namespace {

constexpr std::uintmax_t kLargestFile = 8 << 20;
constexpr int kDeepest = 16;

// An alias repeats a node, or even holds itself, so a small file can stand for any amount of text.
void check_expanded(const YAML::Node& node, int depth, std::uintmax_t& bytes, const Position& file) {
  bytes += 1 + (node.IsScalar() ? node.Scalar().size() : 0);
  if (depth > kDeepest) refuse(file, format("it is nested more than {} deep", kDeepest));
  if (bytes > kLargestFile) refuse(file, format("with its aliases it has more than {} bytes; split it", kLargestFile));
  for (const auto& entry : node) {
    if (node.IsMap()) check_expanded(entry.first, depth + 1, bytes, file);
    check_expanded(node.IsMap() ? entry.second : static_cast<const YAML::Node&>(entry), depth + 1, bytes, file);
  }
}

}  // namespace

Yaml Yaml::load(const std::string& path) {
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  if (error) fail("{}: cannot read it: {}", path, error.message());
  if (bytes > kLargestFile) fail("{}: it has {} bytes, and the limit is {}; split it", path, bytes, kLargestFile);
  try {
    std::vector<YAML::Node> documents = YAML::LoadAllFromFile(path);
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    const Yaml file(YAML::Node(), {path});
    if (documents.size() > 1)
      refuse(file.child(documents[1]).position(), "a second YAML document begins here; put it in its own file");
    if (documents.empty()) return file;
    std::uintmax_t expanded = 0;
    check_expanded(documents[0], 0, expanded, file.position());
    return file.child(documents[0]);
  } catch (const YAML::DeepRecursion& problem) {
    refuse({path, problem.mark.line + 1}, format("it is nested more than {} deep", kDeepest));
  } catch (const YAML::Exception& problem) {
    refuse({path, std::max(problem.mark.line, 0) + 1, std::max(problem.mark.column, 0) + 1},
           problem.msg + " (a value with ': ' or ' #' in it, or that begins with a sign or bracket, needs quotes)");
  }
}

Yaml Yaml::child(const YAML::Node& node) const {
  const YAML::Mark mark = node.Mark();
  if (mark.is_null() || node.IsNull()) return {node, position_};
  const int quote = node.IsScalar() && node.Tag() == "!" ? 1 : 0;
  return {node, {position_.file, mark.line + 1, mark.column + 1 + quote}};
}

bool Yaml::is_map() const { return node_.IsMap(); }

Text Yaml::text() const {
  if (!node_.IsScalar())
    refuse(position_, node_.IsNull() ? "this needs a value" : "expected one value here; put it in quotes");
  return {node_.Scalar(), position_};
}

std::vector<Yaml> Yaml::items() const {
  if (!node_.IsSequence()) return {*this};
  std::vector<Yaml> all;
  for (const YAML::Node& item : node_) all.push_back(child(item));
  return all;
}

std::vector<std::pair<Text, Yaml>> Yaml::entries() const {
  if (!node_.IsMap()) refuse(position_, "expected lines of the form `name: value` here");
  std::vector<std::pair<Text, Yaml>> all;
  std::set<std::string> seen;
  for (const auto& entry : node_) {
    const Yaml key = child(entry.first);
    if (!seen.insert(key.text().value).second) refuse(key.position(), format("'{}' is given twice", key.text().value));
    all.emplace_back(key.text(), key.child(entry.second));
  }
  return all;
}

void Yaml::allow_only(const std::vector<std::string>& fields) const {
  for (const auto& [key, value] : entries()) require_one_of(key, fields, "field");
}

std::optional<Yaml> Yaml::find(const std::string& field) const {
  for (const auto& [key, value] : entries()) {
    if (key.value == field) return value;
  }
  return std::nullopt;
}

Yaml Yaml::require(const std::string& field) const {
  const std::optional<Yaml> found = find(field);
  if (!found) refuse(position_, format("the field '{}' is missing", field));
  return *found;
}

void require_one_of(const Text& word, const std::vector<std::string>& choices, const std::string& what) {
  if (std::ranges::find(choices, word.value) != choices.end()) return;
  const std::string hint = suggestion(word.value, choices);
  refuse(word.position,
         format("there is no {} '{}'{}", what, word.value, hint.empty() ? "; choose from " + join(choices) : hint));
}

Position position_in(const Text& text, std::size_t offset) {
  return {text.position.file, text.position.line, text.position.column + static_cast<int>(offset)};
}

}  // namespace shunt::codegen
