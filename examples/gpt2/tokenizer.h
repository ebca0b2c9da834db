// GPT-2's byte-pair encoding, from a model's vocab.json and merges.txt.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

class Tokenizer {
 public:
  explicit Tokenizer(const std::filesystem::path& folder);

  std::vector<int64_t> encode(const std::string& text) const;
  // Bytes, which may be a part of a character.
  const std::string& decode(int64_t token) const { return pieces_.at(token); }

 private:
  void encode_word(const std::string& word, std::vector<int64_t>& tokens) const;

  std::unordered_map<std::string, int64_t> tokens_;
  std::unordered_map<int64_t, std::string> pieces_;
  std::map<std::pair<std::string, std::string>, std::size_t> merges_;  // With their ranks.
};
