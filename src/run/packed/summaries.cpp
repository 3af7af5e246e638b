#include "run/packed/summaries.hpp"

#include <utility>

#include "run/checksum.hpp"

namespace assay::run {

Summaries::Summaries(Database database, bool is_sealed)
    : database_(std::move(database)),
      has_stored_(
          is_sealed && database_.has_table("summary_rows") &&
          database_.query("SELECT 1 FROM summary_rows WHERE build = ?", source_digest()).next()) {}

std::optional<std::string> Summaries::find(const std::string& question) const {
  if (gathered_) {
    const auto found = gathered_->find(question);
    return found == gathered_->end() ? std::nullopt : std::optional(found->second);
  }
  if (!has_stored_) return std::nullopt;
  SqlStatement row =
      database_.query("SELECT answer FROM summary_rows WHERE build = ? AND question = ?",
                      source_digest(), question);
  return row.next() ? std::optional(std::string(row.blob(0))) : std::nullopt;
}

void Summaries::keep(const std::string& question, std::string answer) {
  if (gathered_) gathered_->emplace(question, std::move(answer));
}

std::map<std::string, std::string> Summaries::take() {
  return std::exchange(gathered_, std::nullopt).value_or(std::map<std::string, std::string>());
}

void write_summaries(const std::filesystem::path& draft, const std::string& name,
                     const std::map<std::string, std::string>& answers) {
  const Database database = Database::create(draft, name);
  database.execute("BEGIN");
  drop_summaries(database);
  database.execute("CREATE TABLE summary_rows(build TEXT, question TEXT, answer BLOB)");
  for (const auto& [question, answer] : answers) {
    database
        .query("INSERT INTO summary_rows VALUES (?, ?, CAST(? AS BLOB))", source_digest(), question,
               answer)
        .next();
  }
  database.execute("COMMIT");
  add_checksum(database);
}

void drop_summaries(const Database& database) {
  database.execute("DROP TABLE IF EXISTS summary_rows");
}

}  // namespace assay::run
