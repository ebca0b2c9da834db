#include <iostream>

#include <shunt/ops/check/compliance.h>

#include "commands.h"

namespace shunt::tools {

int check_compliance(const std::string& word) {
  int passed = 0;
  int failed = 0;
  for (const Operator* op : Operator::all()) {
    if (op->name().find(word) == std::string::npos || composite_kernels(*op).empty()) continue;
    const std::vector<Violation> violations = shunt::check_compliance(*op);
    for (const Violation& violation : violations) std::cout << to_string(violation) << '\n';
    ++(violations.empty() ? passed : failed);
  }
  if (passed + failed == 0) fail("no operator with a composite kernel has '{}' in its name", word);
  std::cout << format("{} passed, {} failed\n", passed, failed);
  return failed == 0 ? 0 : 1;
}

}  // namespace shunt::tools
