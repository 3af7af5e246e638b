#pragma once

#include <cstdint>

#include "record/child.hpp"

namespace assay::record {

enum class Tool : std::uint8_t { kCollector, kNsys };

// "assay" or "nsys".
Tool tool_named(std::string_view name);

struct TraceRequest {
  Launch launch;
  Tool tool = Tool::kCollector;
  std::vector<std::string> tool_options;
  std::string capture;  // a range's "name" or "name@domain", or run::kProfilerSpan
  bool keeps_chatter = false;
  bool watches_migrations = true;
  bool uses_cache = false;
  std::vector<std::string> inputs;  // paths or globs, for the cache
  std::filesystem::path kept_chunks;

  // Raises on options that do not go together.
  void validate() const;

  // Differs between requests that would record different things of one program.
  [[nodiscard]] std::string options_text() const;
};

}  // namespace assay::record
