// Wraps SQLite, and turns its errors into exceptions that name the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace assay::run {

constexpr std::string_view kSqliteMagic = "SQLite format 3";

using Value = std::variant<std::monostate, std::int64_t, double, std::string>;

template <class T>
Value to_value(const T& item) {
  if constexpr (std::is_same_v<T, Value>) {
    return item;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<std::int64_t>(item);
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<double>(item);
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    return std::string(item);
  } else {
    return item ? to_value(*item) : Value();
  }
}

// Adds to the sealed draft of a run file, which messages call `name`, before that takes its place.
using Finisher = std::function<void(const std::filesystem::path& draft, const std::string& name)>;

class SqlStatement;

class Database {
 public:
  // Opens a database without changing the file or putting another file beside it.
  static Database open_for_reading(const std::filesystem::path& path, std::string name);

  // Creates a database without a journal, so `path` should be a draft. An empty path gives a
  // private file that vanishes on closing.
  static Database create(const std::filesystem::path& path, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] sqlite3* handle() const { return handle_.get(); }

  void execute(const std::string& sql) const;

  template <class... Args>
  [[nodiscard]] SqlStatement query(std::string_view sql, const Args&... args) const;

  // Returns the names of the columns, or none if there is no such table or view.
  [[nodiscard]] std::vector<std::string> columns_of(std::string_view table) const;

  [[nodiscard]] bool has_table(const std::string& table) const;

  // Says whether a statement ends early when its thread is asked to stop, as it does at first.
  void heed_stop(bool heeds) const;

  // Has the system start to put on disk what was written so far, so that a later sync is short.
  void start_writing_back() const;

  // Writes the whole database to `path`, atomically.
  void save_as(const std::filesystem::path& path, const Finisher& finisher = {}) const;

  [[noreturn]] void fail() const;

 private:
  Database(const std::string& location, int flags, std::string name);

  std::shared_ptr<sqlite3> handle_;
  std::string name_;
};

class SqlStatement {
 public:
  // `rest` receives what follows the first statement.
  SqlStatement(Database database, std::string_view sql, std::string_view* rest = nullptr);

  // Restarts the statement with these parameters.
  void bind(const std::vector<Value>& parameters);

  // Moves to the next row, if there is one.
  bool next();

  [[nodiscard]] int column_count() const;
  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] std::optional<std::int64_t> maybe_integer(int column) const;
  [[nodiscard]] std::string_view text(int column) const;  // valid until the next row
  [[nodiscard]] std::string_view blob(int column) const;  // the same
  [[nodiscard]] Value value(int column) const;            // a blob as hexadecimal text
  [[nodiscard]] sqlite3_stmt* handle() const { return handle_.get(); }

 private:
  Database database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

template <class... Args>
SqlStatement Database::query(std::string_view sql, const Args&... args) const {
  SqlStatement statement(*this, sql);
  statement.bind({to_value(args)...});
  return statement;
}

// Adds rows to a table in batches, which is several times faster than one statement for each row.
class Inserter {
 public:
  Inserter(Database database, std::string table)
      : database_(std::move(database)), table_(std::move(table)) {}

  template <class... Args>
  void add(const Args&... cells) {
    columns_ = sizeof...(cells);
    (waiting_.push_back(to_value(cells)), ...);
    if (waiting_.size() == kBatch * columns_) flush();
  }

  void flush();

 private:
  static constexpr std::size_t kBatch = 48;

  Database database_;
  std::string table_;
  std::size_t columns_ = 0;
  std::vector<Value> waiting_;
  std::optional<SqlStatement> whole_batch_;
};

}  // namespace assay::run
