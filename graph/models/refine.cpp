#include <algorithm>
#include <ranges>

#include <shunt/graph/models/listing.h>

namespace shunt::exported {
namespace {

// For each slot, the earliest one that it may be a view of.
std::vector<Slot> roots_of(const Listing& listing) {
  std::vector<Slot> roots(listing.slots);
  for (Slot slot = 0; slot < listing.slots; ++slot) roots[slot] = slot;
  for (const Step& step : listing.steps) {
    if (step.op == nullptr || !step.op->schema().has_aliases() || step.arguments[0].items.empty()) continue;
    // The results of a list belong to its items in turn.
    const std::vector<Item>& sources = step.arguments[0].items;
    for (std::size_t i = 0; i < step.results.size(); ++i) {
      const std::optional<Slot> source = sources[std::min(i, sources.size() - 1)].slot;
      if (source && step.results[i]) roots[*step.results[i]] = roots[*source];
    }
  }
  return roots;
}

}  // namespace

void refine(Listing& listing) {
  const std::vector<Slot> roots = roots_of(listing);
  std::vector<bool> read_later(listing.slots);
  std::vector<bool> written_later(listing.slots);
  for (const Listing::Output& output : listing.outputs) {
    if (output.item.slot) read_later[*output.item.slot] = true;
  }
  for (const auto& [target, value] : listing.updates) read_later[target] = read_later[value] = true;
  for (Step& step : std::views::reverse(listing.steps)) {
    for (std::size_t i = 0; i < step.arguments.size(); ++i) {
      for (const Item& item : step.arguments[i].items) {
        if (!item.slot) continue;
        if (step.op != nullptr && step.op->schema().arguments[i].type.written) written_later[roots[*item.slot]] = true;
        if (!read_later[*item.slot]) step.last_reads.push_back(*item.slot);
        read_later[*item.slot] = true;
      }
    }
    const bool is_view = step.op != nullptr && (step.op->name() == "view" || step.op->name() == "_unsafe_view");
    if (is_view && step.results.size() == 1 && step.results[0] && !written_later[roots[*step.results[0]]])
      step.op = &Operator::find("reshape");
  }
}

}  // namespace shunt::exported
