// Creates the tables of a run file, and checks a file's kind and version.
#pragma once

#include "run/sqlite.hpp"

namespace assay::run {

constexpr int kRunVersion = 1;

void create_tables(const Database& database);
void create_rank_tables(const Database& database);
void create_index_of_launches(const Database& database);
void create_indexes(const Database& database);

// Returns the query behind the view `synchronisations`, with table `names` in place of call_names.
std::string synchronisations_query(std::string_view names);
// Returns the same query, given one for the `call_id` and `reason` of the calls that always wait.
std::string synchronisations_among(std::string_view waiting_calls);

// Whether this is a run file, of any version.
bool is_run(const Database& database);
void require_known_version(const Database& database);

}  // namespace assay::run
