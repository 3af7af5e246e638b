// Finds and runs NVIDIA's disassembler. Nothing else in Assay starts it.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/cache.hpp"
#include "binary/architecture.hpp"
#include "sass/isa/word.hpp"

namespace assay::sass {

class Nvdisasm {
 public:
  static constexpr std::string_view kInstallRemedy =
      "install one with `pip install nvidia-cuda-nvdisasm`, or name one in ASSAY_NVDISASM";

  explicit Nvdisasm(std::filesystem::path path);

  // Returns only ASSAY_NVDISASM if that is set, and otherwise every copy of nvdisasm on PATH, in a
  // toolkit, in Assay's own tree or in a wheel.
  static std::vector<std::filesystem::path> candidates();

  // Returns the first candidate that knows `arch`. Raises with the remedy if there is none. The
  // cache keeps what each candidate says about itself.
  static Nvdisasm find(binary::Architecture arch, const base::Cache& cache);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const std::string& version() const { return version_; }
  [[nodiscard]] const std::vector<binary::Architecture>& architectures() const { return archs_; }

  // Raises unless the tool decodes a test instruction.
  void require_working() const;

  // Returns the text of each word, as if the first word stood at `address`. The text is empty for a
  // word that nvdisasm refuses.
  [[nodiscard]] std::vector<std::string> decode(binary::Architecture arch,
                                                std::span<const Word> words,
                                                std::int64_t address) const;

  // Returns the listing of a whole cubin, in cuobjdump's form.
  [[nodiscard]] std::string list(base::Bytes cubin) const;

 private:
  Nvdisasm(std::filesystem::path path, std::string_view description);

  // Returns the version and the architectures, separated by spaces.
  [[nodiscard]] std::string description() const;
  static Nvdisasm remembered(const std::filesystem::path& path, const base::Cache& cache);

  std::filesystem::path path_;
  std::string version_;
  std::vector<binary::Architecture> archs_;
};

}  // namespace assay::sass
