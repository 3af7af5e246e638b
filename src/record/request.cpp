#include "record/request.hpp"

#include "base/process.hpp"
#include "base/text.hpp"

namespace assay::record {

Tool tool_named(std::string_view name) {
  const std::string lower = base::to_lower(name);
  if (lower != "assay" && lower != "nsys") base::fail("the tool is assay or nsys, not '{}'", name);
  return lower == "nsys" ? Tool::kNsys : Tool::kCollector;
}

void TraceRequest::validate() const {
  if (!tool_options.empty() && tool != Tool::kNsys) base::fail("tool options need the tool nsys");
  if (!kept_chunks.empty() && tool == Tool::kNsys) base::fail("nsys leaves no chunks to keep");
  if (!inputs.empty() && !uses_cache) base::fail("inputs mean nothing without the cache");
  if (std::error_code ignored;
      !kept_chunks.empty() && std::filesystem::exists(kept_chunks, ignored))
    base::fail("{}: exists already; name a new folder for the chunks", kept_chunks.string());
}

std::string TraceRequest::options_text() const {
  return fmt::format("{} {} {} {}", static_cast<int>(tool), keeps_chatter,
                     base::command_text({capture}), base::command_text(tool_options));
}

}  // namespace assay::record
