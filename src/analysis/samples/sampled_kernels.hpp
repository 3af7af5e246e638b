// Loads the code that a run's GPU samples fall in, with all the functions that it calls.
#pragma once

#include <optional>

#include "analysis/kernel/stored_code.hpp"
#include "run/paths.hpp"
#include "sass/flow/awaited.hpp"
#include "structure/device_code.hpp"

namespace assay::analysis {

class SampledKernels {
 public:
  struct Place {
    structure::DeviceCode* code = nullptr;  // null if it could not be read
    code::Index index = 0;

    auto operator<=>(const Place&) const = default;
  };

  explicit SampledKernels(const run::Run& run);

  [[nodiscard]] const run::GpuSamples& samples() const { return samples_; }
  [[nodiscard]] Place place_of(const run::GpuSample& sample) const;

  // Returns the mangled name of the sampled function. A subroutine counts as its owner.
  [[nodiscard]] std::string_view function_of(const run::GpuSample& sample) const;

  // Returns the sampled functions that can run this one, which is among them if it has code.
  [[nodiscard]] program::FunctionList callers_of(std::size_t function) const;

  // Returns the first instruction of the function that this call goes to.
  [[nodiscard]] Place callee_of(structure::DeviceCode& caller,
                                const structure::DeviceCode::CallSite& call) const;

  // Returns the instructions to blame for a dependency stall, or the stalled one if none is found.
  const std::vector<code::Index>& awaited_at(Place stalled, const std::string& reason);

  // Says why the code could not be read, if it could not.
  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }

 private:
  struct Entry {
    const binary::Function* function = nullptr;
    std::uint32_t offset = 0;
  };
  struct Read {
    const program::Program* program = nullptr;
    std::unique_ptr<structure::DeviceCode> code;
  };

  void read_code(const std::map<program::Program*, program::FunctionList>& wanted);

  run::GpuSamples samples_;
  StoredCode stored_;
  std::vector<Entry> entries_;  // of each sampled function
  std::map<const binary::Function*, Read> read_;
  std::map<const binary::Function*, std::set<const binary::Function*>> callers_;
  std::map<structure::DeviceCode*, sass::AwaitedFinder> finders_;
  std::map<std::pair<Place, std::string>, std::vector<code::Index>> awaited_;
  std::optional<std::string> failure_;
};

}  // namespace assay::analysis
