// Holds the answers to common questions, which a long run gets when it is written.
//
// An answer counts only while the file's checksum holds, and only for the build that worked it out.
#pragma once

#include <functional>
#include <map>

#include "run/sqlite.hpp"

namespace assay::run {

// A digest of the sources that analyses are built from. The build generates its definition.
std::string_view source_digest();

class Summaries {
 public:
  Summaries(Database database, bool is_sealed);

  [[nodiscard]] bool has_any() const { return has_stored_ || gathered_; }
  [[nodiscard]] std::optional<std::string> find(const std::string& question) const;

  // From now on, the answers that analyses work out are kept for take().
  void gather() { gathered_.emplace(); }
  [[nodiscard]] bool is_gathering() const { return gathered_.has_value(); }
  void keep(const std::string& question, std::string answer);
  std::map<std::string, std::string> take();

 private:
  Database database_;
  bool has_stored_;
  std::optional<std::map<std::string, std::string>> gathered_;
};

// Replaces the summaries of a draft that no connection has open, and seals it again.
void write_summaries(const std::filesystem::path& draft, const std::string& name,
                     const std::map<std::string, std::string>& answers);

void drop_summaries(const Database& database);

}  // namespace assay::run
