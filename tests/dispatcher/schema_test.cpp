#include <shunt/dispatcher/operator.h>
#include <shunt/dispatcher/schema/schema.h>

#include "property.h"

namespace shunt {

TEST_CASE("a signature gives its types, aliases and defaults", "[dispatcher]") {
  const Schema schema = parse_schema(
      "aten::f.x(Tensor(a -> *) self, SymInt[2] pad=1, *, Tensor(b!) out, str mode='it\\'s') -> Tensor(a)[]");
  CHECK(schema.full_name() == "f.x");
  CHECK(schema.aliased_argument(0) == 0);
  CHECK(schema.mutates());
  CHECK(to_string(schema) ==
        "f.x(Tensor(a -> *) self, int[2] pad=[1, 1], *, Tensor(b!) out, str mode=\"it's\") -> Tensor(a)[]");
}

TEST_CASE("ATen's numbers for enums read as their names", "[dispatcher]") {
  CHECK(to_string(parse_schema("f(ScalarType? t=4, MemoryFormat m=0, int r=Mean, float p=2.) -> ()")) ==
        "f(ScalarType? t=int64, MemoryFormat m=contiguous_format, int r=1, float p=2.) -> ()");
}

TEST_CASE("a mistake in a signature names its column and its cause", "[dispatcher]") {
  CHECK_REFUSED(parse_schema("f(Tensr x) -> Tensor"), "column 3");
  CHECK_REFUSED(parse_schema("f(Tensr x) -> Tensor"), "did you mean 'Tensor'?");
  CHECK_REFUSED(parse_schema("f(int x, int x) -> ()"), "two arguments are named 'x'");
  CHECK_REFUSED(parse_schema("f(int x=0.5) -> ()"), "0.5 is no int");
  CHECK_REFUSED(parse_schema("f(Tensor x) -> Tensor(a)"), "no argument has the alias 'a'");
  CHECK_REFUSED(parse_schema("f(int x=99999999999999999999) -> ()"), "out of range");
  CHECK_REFUSED(parse_schema("f(int[] x=" + std::string(100000, '[') + ") -> ()"), "nested too deeply");
  CHECK_REFUSED(parse_schema("f(Tensor x)"), "expected '->'");
}

TEST_CASE("every operator's schema prints as text that parses to the same", "[dispatcher]") {
  for (const Operator* op : Operator::all())
    CHECK(to_string(parse_schema(to_string(op->schema()))) == to_string(op->schema()));
}

TEST_CASE("a damaged signature either parses or is a syntax error", "[dispatcher]") {
  const std::vector<const Operator*> operators = Operator::all();
  check_property(2000, [&] {
    std::string text = to_string(operators[draw(0, std::ssize(operators) - 1)]->schema());
    text.replace(draw(0, std::ssize(text) - 1), draw(0, 3),
                 draw_from({"", "(", ")", "[", "]", "?", "!", "=", "\"", "*", ",", "-", "9", "\xff"}));
    try {
      const std::string printed = to_string(parse_schema(text));
      require(to_string(parse_schema(printed)) == printed, text);
    } catch (const SyntaxError& error) {
      require(error.offset() <= text.size(), text);
    }
  });
}

}  // namespace shunt
