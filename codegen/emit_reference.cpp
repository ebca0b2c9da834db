#include "emitters.h"

namespace shunt::codegen {
namespace {

// Markdown that shows the text as it is.
std::string escaped(std::string_view text) {
  std::string markdown;
  for (const char letter : text)
    markdown.append(std::string_view("\\`*_[]<>#|&~").find(letter) != std::string_view::npos ? 1 : 0, '\\') += letter;
  return markdown;
}

}  // namespace

void emit_reference(const Model& model, const std::string& name, Output& output) {
  OutputFile& file = output.text(name + ".md");
  file.line("# Operators\n\nEach entry lists an operator, and then the forms that are derived from it.");
  for (const SourceFile& source : model.files) {
    file.line("\n## {}", escaped(source.stem));
    for (const Record& record : source.records) {
      file.line("\n### {}\n\n{}{}\n", escaped(record.schema().full_name()), escaped(record.doc),
                record.method ? " Also a method." : "");
      for (const Form& form : record.forms) file.line("    {}", form.schema);
    }
  }
}

}  // namespace shunt::codegen
