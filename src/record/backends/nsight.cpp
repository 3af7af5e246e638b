#include "record/backends/nsight.hpp"

namespace assay::record {

void refuse_collector_options(const TraceRequest& request) {
  if (!request.kept_chunks.empty()) base::fail("only Assay's collector leaves chunks");
  if (request.sampling.is_wanted())
    base::fail("call paths, samples and operators need a trace by Assay's own collector");
}

std::vector<std::string> with_users_options(std::vector<std::string> ours,
                                            const std::vector<std::string>& users) {
  for (const std::string& given : users) {
    std::string name = given.substr(0, given.find('='));
    if (name == "-t") name = "--trace";
    if (name == "--output" || name == "-o")
      base::fail("Assay chooses where the tool writes; use its own -o");
    std::erase_if(ours, [&](const std::string& option) { return option.starts_with(name + "="); });
  }
  ours.insert(ours.end(), users.begin(), users.end());
  return ours;
}

}  // namespace assay::record
