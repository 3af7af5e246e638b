// Reads a JSON file of any size, plain or gzipped, one value at a time.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib names it.

namespace assay::importer {

enum class JsonKind : std::uint8_t { kNull, kBoolean, kNumber, kText, kList, kObject };

// A parsed value is a row of tokens. A list or an object is followed by the tokens of its content.
struct JsonToken {
  const char* text = "";
  std::uint32_t size = 0;  // of the text, or the number of tokens in the content
  JsonKind kind = JsonKind::kNull;
};

// A view of a parsed value. Asking a value for what it does not have gives an empty answer.
class JsonValue {
 public:
  class Iterator {
   public:
    explicit Iterator(const JsonToken* token) : token_(token) {}
    JsonValue operator*() const { return JsonValue(token_); }
    void operator++() { token_ = JsonValue(token_).after(); }
    bool operator==(const Iterator&) const = default;

   private:
    const JsonToken* token_;
  };

  JsonValue() = default;
  explicit JsonValue(const JsonToken* token) : token_(token) {}

  [[nodiscard]] bool is(JsonKind kind) const { return token_->kind == kind; }
  explicit operator bool() const { return !is(JsonKind::kNull); }

  // A number gives its digits as they were written, and a boolean gives "true" or "false".
  [[nodiscard]] std::string_view text() const {
    return {token_->text, token_->kind < JsonKind::kList ? token_->size : 0};
  }

  // Returns the number times 10^decimals, rounded. The number may be in quotes. This is exact where
  // a double is not, as for nanoseconds since 1970.
  [[nodiscard]] std::optional<std::int64_t> integer(int decimals = 0) const;

  // These two iterate over the items of a list.
  [[nodiscard]] Iterator begin() const {
    return Iterator(is(JsonKind::kList) ? token_ + 1 : after());
  }
  [[nodiscard]] Iterator end() const { return Iterator(after()); }

  template <class Visit>
  void for_each_member(const Visit& visit) const {
    if (!is(JsonKind::kObject)) return;
    for (const JsonToken* key = token_ + 1; key != after(); key = JsonValue(key + 1).after())
      visit(std::string_view(key->text, key->size), JsonValue(key + 1));
  }

  [[nodiscard]] JsonValue operator[](std::string_view key) const;

 private:
  static constexpr JsonToken kAbsent = {};

  [[nodiscard]] const JsonToken* after() const {
    return token_ + 1 + (token_->kind < JsonKind::kList ? 0 : token_->size);
  }

  const JsonToken* token_ = &kAbsent;
};

// The caller walks the outer lists and objects, and has the values in them parsed whole.
class JsonStream {
 public:
  static constexpr std::size_t kLargestValue = 256 << 20;
  static constexpr std::size_t kDeepest = 2048;

  explicit JsonStream(const std::filesystem::path& path);

  // Enters a list or an object, if the next character is this opening bracket.
  bool enter(char bracket);

  // Moves to the next item, or leaves the list or object and returns false at its closing bracket.
  bool has_more(char closing);

  std::string key();

  // The value is valid until the next call of any function here.
  JsonValue value();

  void require_end();

 private:
  char peek();
  bool refill();
  [[noreturn]] void fail(std::string_view cause, std::size_t at) const;

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string unparsed_;  // parsing overwrites the text, so a value that is cut off restarts here
  std::string text_;
  std::size_t at_ = 0;
  std::uint64_t bytes_before_ = 0;
  bool is_first_item_ = false;
  std::vector<JsonToken> tokens_;
};

// Returns the start of a file's text, unpacked and from its first bracket. Returns nothing if the
// file does not start as JSON does.
std::string start_of_json(const std::filesystem::path& path);

}  // namespace assay::importer
