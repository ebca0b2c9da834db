#include "tokenizer.h"

#include <fstream>
#include <memory>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <nlohmann/json.hpp>
#include <pcre2.h>

#include <shunt/dispatcher/base/error.h>

namespace {

// Merges never cross these.
constexpr const char* kWord = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// The files spell a printable byte as that character of Latin-1, and the others in turn as U+0100 and on.
std::string bytes_of(const std::string& spelled) {
  static const std::string unprintable = [] {
    std::string all;
    for (int byte = 0; byte < 256; ++byte) {
      if (byte <= ' ' || (byte >= 0x7F && byte <= 0xA0) || byte == 0xAD) all += static_cast<char>(byte);
    }
    return all;
  }();
  std::string bytes;
  for (std::size_t i = 0; i < spelled.size(); ++i) {
    int character = static_cast<unsigned char>(spelled[i]);
    if (character >= 0x80) character = ((character & 0x1F) << 6) | (spelled.at(++i) & 0x3F);
    bytes += character < 256 ? static_cast<char>(character) : unprintable.at(character - 256);
  }
  return bytes;
}

std::ifstream open(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file) shunt::fail("cannot read the file '{}'", path.string());
  return file;
}

}  // namespace

Tokenizer::Tokenizer(const std::filesystem::path& folder) {
  const nlohmann::json vocabulary = nlohmann::json::parse(open(folder / "vocab.json"));
  for (const auto& [spelled, token] : vocabulary.items()) tokens_[pieces_[token] = bytes_of(spelled)] = token;
  std::ifstream merges = open(folder / "merges.txt");
  std::string left;
  std::getline(merges, left);  // The version.
  for (std::string right; merges >> left >> right;)
    merges_.try_emplace({bytes_of(left), bytes_of(right)}, merges_.size());
}

void Tokenizer::encode_word(const std::string& word, std::vector<int64_t>& tokens) const {
  std::vector<std::string> parts;
  for (const char byte : word) parts.emplace_back(1, byte);
  for (;;) {
    std::pair<std::size_t, std::size_t> best{SIZE_MAX, 0};
    for (std::size_t i = 0; i + 1 < parts.size(); ++i) {
      if (const auto found = merges_.find({parts[i], parts[i + 1]}); found != merges_.end())
        best = std::min(best, {found->second, i});
    }
    if (best.first == SIZE_MAX) break;
    parts[best.second] += parts[best.second + 1];
    parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(best.second) + 1);
  }
  for (const std::string& part : parts) tokens.push_back(tokens_.at(part));
}

std::vector<int64_t> Tokenizer::encode(const std::string& text) const {
  int problem = 0;
  PCRE2_SIZE place = 0;
  const std::shared_ptr<pcre2_code> word(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(kWord), PCRE2_ZERO_TERMINATED,
                                                       PCRE2_UTF | PCRE2_UCP, &problem, &place, nullptr),
                                         pcre2_code_free);
  const std::shared_ptr<pcre2_match_data> match(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  std::vector<int64_t> tokens;
  for (std::size_t begin = 0; begin < text.size();) {
    if (pcre2_match(word.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), begin, 0, match.get(),
                    nullptr) < 0)
      shunt::fail("the text is not UTF-8");
    const std::size_t end = pcre2_get_ovector_pointer(match.get())[1];
    encode_word(text.substr(begin, end - begin), tokens);
    begin = end;
  }
  return tokens;
}
