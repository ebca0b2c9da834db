// Reads the JSON of PyTorch's export schema, version 8. A union is an object with one member.
#include <algorithm>
#include <cmath>
#include <regex>
#include <set>
#include <unordered_map>

#include <shunt/graph/models/archive.h>
#include <shunt/graph/models/listing.h>
#include <shunt/graph/models/overloads.h>

namespace shunt::exported {
namespace {

constexpr int kSchemaVersion = 8;
constexpr int kDeepestGraph = 16;
constexpr std::size_t kLongestSize = 200;
constexpr int kStrided = 7;

std::pair<std::string, JsonReader> choice_of(const JsonReader& json) {
  const auto members = json.members();
  if (members.size() != 1) json.refuse("expected an object with one member");
  return members[0];
}

double read_float(const JsonReader& json) {
  if (!json.is_string()) return json.number().to<double>();
  if (json.string() == "NaN") return NAN;
  if (json.string() != "Infinity" && json.string() != "-Infinity") json.refuse("expected a number");
  return json.string() == "Infinity" ? HUGE_VAL : -HUGE_VAL;
}

MemoryFormat read_memory_format(const JsonReader& json) {
  switch (json.integer()) {
    case 1: return MemoryFormat::Contiguous;
    case 2: return MemoryFormat::ChannelsLast;
    case 3: return MemoryFormat::ChannelsLast3d;
    case 4: return MemoryFormat::Preserve;
    default: json.refuse("there is no such memory format");
  }
}

// One graph, with names of its own. A graph inside another is read into the same steps.
class GraphReader {
 public:
  GraphReader(Listing& listing, std::set<std::string>& missing, int depth = 0, bool no_grad = false)
      : listing_(listing), missing_(missing), depth_(depth), no_grad_(no_grad) {}

  Slot define(const std::string& name) { return *(items_[name] = {{}, listing_.slots++}).slot; }

  Item item(const JsonReader& json) const {
    const auto [kind, value] = choice_of(json);
    return item(kind, value);
  }

  // The name that a tensor or a symbolic number has, if it is one.
  static std::optional<std::string> name_of(const JsonReader& json) {
    auto [kind, value] = choice_of(json);
    if (kind == "as_tensor") return value["name"].string();
    if (kind.starts_with("as_sym_")) std::tie(kind, value) = choice_of(value);
    return kind == "as_name" ? std::optional(value.string()) : std::nullopt;
  }

  void read_nodes(const JsonReader& graph) {
    for (const JsonReader& node : graph["nodes"].items()) {
      const std::string target = node["target"].string();
      if (target == "torch.ops.higher_order.wrap_with_set_grad_enabled") {
        read_inner(node, 1, no_grad_ || !node["inputs"].item(0)["arg"]["as_bool"].boolean());
      } else if (target == "torch.ops.higher_order.wrap_with_autocast" &&
                 !node["inputs"].item(2)["arg"]["as_bool"].boolean()) {
        read_inner(node, 4, no_grad_);
      } else {
        read_call(node, short_name_of(target));
      }
    }
  }

 private:
  Item named(const JsonReader& name) const {
    const auto found = items_.find(name.string());
    if (found == items_.end()) name.refuse(format("no input or earlier result is named '{}'", name.string()));
    return found->second;
  }

  Item item(const std::string& kind, const JsonReader& value) const {
    if (kind == "as_tensor") return named(value["name"]);
    if (kind == "as_name") return named(value);
    if (kind == "as_sym_int" || kind == "as_sym_float" || kind == "as_sym_bool" || kind == "as_optional_tensor")
      return item(value);
    if (kind == "as_int") return {value.integer()};
    if (kind == "as_float") return {read_float(value)};
    if (kind == "as_bool") return {value.boolean()};
    if (kind == "as_string") return {std::string_view(value.string())};
    if (kind == "as_scalar_type") return {read_dtype(value)};
    if (kind == "as_memory_format") return {read_memory_format(value)};
    // A model runs on the device that it was moved to.
    if (kind == "as_none" || kind == "as_device" || (kind == "as_layout" && value.integer() == kStrided)) return {};
    value.refuse("shunt has no arguments of this kind", ErrorKind::Unsupported);
  }

  Argument argument(const JsonReader& json) const {
    const auto [kind, value] = choice_of(json);
    const bool is_number = kind == "as_int" || kind == "as_float" || kind == "as_bool" || kind.starts_with("as_sym_");
    if (!value.is_list()) return {.items = {item(kind, value)}, .is_number = is_number};
    Argument list{.is_list = true};
    for (const JsonReader& each : value.items()) list.items.push_back(item(kind.substr(0, kind.size() - 1), each));
    return list;
  }

  std::vector<std::optional<Slot>> define_results(const JsonReader& node) {
    std::vector<std::optional<Slot>> slots;
    for (const JsonReader& output : node["outputs"].items()) {
      if (const auto list = output.find("as_tensors")) {
        for (const JsonReader& tensor : list->items()) slots.emplace_back(define(tensor["name"].string()));
      } else {
        const auto name = name_of(output);
        slots.push_back(name ? std::optional(define(*name)) : std::nullopt);
      }
    }
    return slots;
  }

  void read_call(const JsonReader& node, const std::string& name) {
    Step step{.name = name, .function = find_number_function(name), .no_grad = no_grad_};
    step.op = step.function == nullptr ? find_operator(name) : nullptr;
    if (step.function == nullptr && step.op == nullptr) {
      missing_.insert(name);
      define_results(node);
      return;
    }
    NamedArguments given;
    for (const JsonReader& input : node["inputs"].items())
      given.emplace_back(input["name"].string(), argument(input["arg"]));
    if (step.op != nullptr) {
      node.here([&] { bind_arguments(step, given); });
    } else {
      for (auto& [unused, argument] : given) step.arguments.push_back(std::move(argument));
    }
    step.results = define_results(node);
    listing_.steps.push_back(std::move(step));
  }

  // `position` is that of the graph among the node's inputs. Its own inputs follow.
  void read_inner(const JsonReader& node, std::size_t position, bool no_grad) {
    if (depth_ == kDeepestGraph) node.refuse(format("graphs may be nested {} deep", kDeepestGraph));
    const JsonReader graph = node["inputs"].item(position)["arg"]["as_graph"]["graph"];
    GraphReader inner(listing_, missing_, depth_ + 1, no_grad);
    for (const JsonReader& input : graph["inputs"].items()) {
      const Item given = item(node["inputs"].item(++position)["arg"]);
      if (const auto name = name_of(input)) inner.items_[*name] = given;
    }
    inner.read_nodes(graph);
    for (std::size_t i = 0; const JsonReader& output : node["outputs"].items()) {
      if (const auto name = name_of(output)) items_[*name] = inner.item(graph["outputs"].item(i));
      ++i;
    }
  }

  Listing& listing_;
  std::set<std::string>& missing_;
  int depth_;
  bool no_grad_;
  std::unordered_map<std::string, Item> items_;
};

Input::Size read_size(const JsonReader& json, const JsonReader& ranges) {
  if (const auto fixed = json.find("as_int")) return {"", fixed->integer(), fixed->integer()};
  Input::Size size{json["as_expr"]["expr_str"].string()};
  // As SymPy spells it. Any other expression counts as a symbol of its own.
  static const std::regex linear(
      R"((?:Add\()?(?:Mul\(Integer\(([1-9]\d{0,8})\), )?Symbol\('(\w+)'[^()]*\)\)?(?:, Integer\((-?\d{1,9})\)\))?)");
  std::smatch parts;
  if (size.symbol.size() > kLongestSize || !std::regex_match(size.symbol, parts, linear)) return size;
  if (parts[1].matched) size.factor = std::stoi(parts[1]);
  if (parts[3].matched) size.offset = std::stoi(parts[3]);
  size.symbol = parts.str(2);
  const auto range = ranges.find(size.symbol);
  // The exporter takes every dynamic size to be 2 or more, and PyTorch does not hold callers to that.
  if (range && !(*range)["min_val"].is_null() && (*range)["min_val"].integer() > 2)
    size.least = (*range)["min_val"].integer();
  if (range && !(*range)["max_val"].is_null()) size.most = (*range)["max_val"].integer();
  return size;
}

void read_inputs(const JsonReader& program, GraphReader& reader, Listing& listing) {
  const JsonReader module = program["graph_module"];
  for (const JsonReader& json : module["signature"]["input_specs"].items()) {
    const auto [kind, spec] = choice_of(json);
    if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant") {
      listing.state.push_back({spec[kind + "_name"].string(), reader.define(spec["arg"]["name"].string())});
      if (kind == "parameter") listing.parameters.push_back(listing.state.back().name);
    } else if (kind == "user_input") {
      const auto name = GraphReader::name_of(spec["arg"]);
      if (!name) continue;
      Input& input = listing.inputs.emplace_back(Input{*name, reader.define(*name)});
      input.is_number = !spec["arg"].find("as_tensor");
      if (input.is_number) continue;
      const JsonReader meta = module["graph"]["tensor_values"][*name];
      input.dtype = read_dtype(meta["dtype"]);
      for (const JsonReader& size : meta["sizes"].items())
        input.sizes.push_back(read_size(size, program["range_constraints"]));
    } else if (kind == "token") {
      // It only orders calls that have effects, and the error will name those.
      reader.define(spec["arg"]["name"].string());
    } else if (kind != "constant_input") {
      spec.refuse("shunt has no inputs of this kind", ErrorKind::Unsupported);
    }
  }
}

void read_outputs(const JsonReader& module, const GraphReader& reader, Listing& listing) {
  const auto slot_named = [](const auto& all, const JsonReader& name) {
    const auto found = std::ranges::find_if(all, [&](const auto& each) { return each.name == name.string(); });
    if (found == all.end()) name.refuse("there is nothing of this name to write to");
    return found->slot;
  };
  for (std::size_t i = 0; const JsonReader& json : module["signature"]["output_specs"].items()) {
    const auto [kind, spec] = choice_of(json);
    const JsonReader output = module["graph"]["outputs"].item(i++);
    const Item item = reader.item(output);
    if (item.slot && (kind == "buffer_mutation" || kind == "parameter_mutation")) {
      listing.updates.push_back(
          {slot_named(listing.state, spec[kind.substr(0, kind.find('_')) + "_name"]), *item.slot});
    } else if (item.slot && kind == "user_input_mutation") {
      listing.updates.push_back({slot_named(listing.inputs, spec["user_input_name"]), *item.slot});
    } else if (item.slot || (item.constant.kind() >= Value::Kind::Int && item.constant.kind() <= Value::Kind::Bool)) {
      listing.outputs.push_back(
          {GraphReader::name_of(output).value_or(format("output_{}", listing.outputs.size())), item});
    }
  }
}

}  // namespace

Listing read_listing(const JsonReader& program) {
  if (const JsonReader version = program["schema_version"]["major"]; version.integer() != kSchemaVersion)
    version.refuse(format("this shunt reads version {}, and not {}", kSchemaVersion, version.integer()),
                   ErrorKind::Unsupported);
  Listing listing;
  std::set<std::string> missing;
  GraphReader reader(listing, missing);
  read_inputs(program, reader, listing);
  reader.read_nodes(program["graph_module"]["graph"]);
  if (!missing.empty()) {
    unsupported(
        "shunt lacks these operators: {}. Define them in a plug-in, or see if run_decompositions() removes them",
        join(missing));
  }
  read_outputs(program["graph_module"], reader, listing);
  return listing;
}

}  // namespace shunt::exported
