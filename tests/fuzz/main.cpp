// libFuzzer's entry points. The first argument is the corpus, a folder with the name of a target.
#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>

#include <nlohmann/json.hpp>

#include <shunt/dispatcher/base/text.h>

#include "targets.h"

namespace {

using Json = nlohmann::json;

const shunt::fuzz::Target* target = nullptr;

void collect(Json& value, std::vector<Json*>& all) {
  all.push_back(&value);
  if (!value.is_structured()) return;
  for (Json& item : value) collect(item, all);
}

// Changing bytes seldom leaves JSON, so this changes values.
void change_one_value(Json& document, std::minstd_rand& random) {
  static const Json odd = Json::parse(R"([0, 1, 2, 3, -1, -2, 5, 64, 65, 2147483647, 2147483648, 4294967296,
    4611686018427387904, 9223372036854775807, -9223372036854775808, 0.5, 1e300, "nan", "inf", true, false, null, [], [0],
    {}, "", "bool", "uint8", "int32", "int64", "float16", "float64"])");
  std::vector<Json*> all;
  collect(document, all);
  const auto any = [&]() -> Json& { return *all[random() % all.size()]; };
  Json* chosen = &any();
  // The long lists of elements matter least.
  for (int i = 0; i < 8 && chosen->is_number_float(); ++i) chosen = &any();
  Json& value = *chosen;
  const auto item = [&] { return std::next(value.begin(), static_cast<std::ptrdiff_t>(random() % value.size())); };
  if (value.is_structured() && !value.empty() && random() % 4 > 0) {
    value.is_array() && random() % 2 == 0 ? static_cast<void>(value.insert(item(), Json(*item())))
                                          : static_cast<void>(value.erase(item()));
    return;
  }
  Json other = random() % 3 == 0 ? any() : odd[random() % odd.size()];
  for (int i = 0; i < 8 && other.type_name() != std::string(value.type_name()); ++i)
    other = random() % 2 == 0 ? any() : odd[random() % odd.size()];
  value = std::move(other);
}

}  // namespace

extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::filesystem::path given = *argc > 1 ? (*argv)[1] : "";
  const bool is_corpus = std::filesystem::is_directory(given);
  const auto found = shunt::fuzz::targets().find((is_corpus ? given : given.parent_path()).filename());
  if (found == shunt::fuzz::targets().end()) {
    const auto name = [](const auto& entry) { return entry.first; };
    std::cerr << "name a folder, or a file in one, that is called " << shunt::join(shunt::fuzz::targets(), " or ", name)
              << '\n';
    std::_Exit(2);
  }
  target = &found->second;
  if (!is_corpus || !std::filesystem::is_empty(given)) return 0;
  for (int i = 0; const std::string& seed : target->seeds()) std::ofstream(given / std::to_string(i++)) << seed;
  return 0;
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  shunt::fuzz::try_input(*target, {data, size});
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  std::uint8_t* end = std::find(data, data + size, '\n');
  Json line = Json::parse(data, end, nullptr, false);
  if (!line.is_object() || random() % 4 == 0) return LLVMFuzzerMutate(data, size, most);
  change_one_value(line, random);
  const std::string changed = line.dump() + std::string(end, data + size);
  if (changed.size() > most) return size;
  std::ranges::copy(changed, data);
  return changed.size();
}
}
