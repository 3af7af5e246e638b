// Demangles, shortens and matches the names of functions.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace assay::binary {

// Returns the demangled signature, or `mangled` itself if it cannot be demangled.
std::string signature_of(const std::string& mangled);

// Returns the qualified name with its template arguments: "library::scale<float, 3>".
std::string name_of(const std::string& mangled);

// Returns the mangled name without the hashes that nvcc derives from the source's path, so that it
// is the same in every build folder. It still demangles.
std::string stable_name(std::string_view mangled);

// Fits a name into `width` characters. It elides the deepest template arguments first, and then
// namespaces and the arguments that say least.
std::string shorten(std::string_view name, std::size_t width = 72);

// Turns "void scale<float>(float *)" into "scale<float>", for names that another tool demangled.
std::string_view without_signature(std::string_view name);

// Returns `name` without any template arguments.
std::string without_templates(std::string_view name);

// Matches names against what --kernel takes: a mangled name, a plain name with or without its
// namespaces and template arguments, a signature, a glob of any of these, or a /regular
// expression/.
class NameFilter {
 public:
  explicit NameFilter(std::string text);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool is_literal() const { return expression_ == nullptr; }
  [[nodiscard]] bool accepts(const std::string& mangled) const;

 private:
  [[nodiscard]] bool accepts_spelling(std::string_view spelling) const;

  std::string text_;
  std::string unspaced_;
  std::shared_ptr<const re2::RE2> expression_;
  bool is_regex_ = false;
};

}  // namespace assay::binary
