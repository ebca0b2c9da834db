#include "model.h"

namespace shunt::codegen {

void refuse(const Position& position, const std::string& message) {
  fail("{}:{}:{}: {}", position.file, position.line, position.column, message);
}

std::vector<const Record*> Model::records() const {
  std::vector<const Record*> all;
  for (const SourceFile& file : files) {
    for (const Record& record : file.records) all.push_back(&record);
  }
  return all;
}

}  // namespace shunt::codegen
