// Opens an input, which is any container of cubins, a collection of them or a saved listing, and
// reads its functions.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "base/parallel.hpp"
#include "binary/image.hpp"
#include "binary/line_table.hpp"
#include "program/collection.hpp"
#include "program/file_index.hpp"
#include "program/formats.hpp"

namespace assay::program {

using FunctionList = std::vector<const binary::Function*>;

// Which code of a file the questions are about.
enum class CodeChoice : std::uint8_t { kMachine, kPtx };

// Raises unless the name is "machine" or "ptx".
CodeChoice code_choice_named(std::string_view name);

class Program final : public code::ImageFile {
 public:
  // Raises unless the file holds device code of some kind. If there are `cubins`, they are the
  // code, and `path` only names it.
  explicit Program(const std::filesystem::path& path, base::Progress progress = {},
                   std::vector<std::string> cubins = {}, CodeChoice choice = CodeChoice::kMachine);

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] const std::vector<binary::Image>& images() const { return images_; }
  [[nodiscard]] bool is_listing() const { return !listed_.empty(); }

  [[nodiscard]] bool reads_ptx() const { return choice_ == CodeChoice::kPtx; }

  // Whether the image holds the chosen kind of code, so that functions() lists its functions.
  [[nodiscard]] bool reads(const binary::Image& image) const {
    return image.kind == (reads_ptx() ? binary::ImageKind::kPtx : binary::ImageKind::kCubin) &&
           !image.is_obfuscated;
  }

  // Whether the input could hold other code than machine code. A listing, a bare cubin and the code
  // of a run cannot.
  [[nodiscard]] bool has_fatbins() const {
    return collection_ ||
           (file_ && !images_.empty() && images_.front().stored.size() != file_->bytes().size());
  }

  // Returns how many files of a folder or a wheel hold no GPU code.
  [[nodiscard]] std::size_t files_without_code() const {
    return collection_ ? collection_->files_without_code : 0;
  }

  // Returns the program's name or, in a folder or a wheel, the path of the function's own file.
  [[nodiscard]] std::string file_of(const binary::Function& function) const;

  // Raises if the file was overwritten since it was opened, as a compiler may do while a caller
  // keeps the program open.
  void require_unchanged() const;

  // Returns the architectures that have the chosen kind of code, sorted.
  [[nodiscard]] std::vector<binary::Architecture> architectures() const;

  // Returns the name of the cubin that holds `function`, or an empty text for a listing.
  [[nodiscard]] std::string_view cubin_name(const binary::Function& function) const;

  // Returns the functions of these architectures (all, if none is named), in file order. Each cubin
  // is read once, and the results last as long as the program.
  FunctionList functions(std::span<const binary::Architecture> archs = {});

  // Returns the functions of this cubin, or none if functions() has not read it yet.
  [[nodiscard]] std::span<const binary::Function> functions_read_from(std::size_t image) const;

  // Returns the functions in the same cubin as `function`, itself included.
  [[nodiscard]] FunctionList siblings(const binary::Function& function) const;

  void with_image(std::size_t image, const std::function<void(base::Bytes)>& use) const override;

  // Returns a fingerprint for each function. `externals` holds the variables that unlinked code
  // may read, by architecture.
  [[nodiscard]] std::vector<binary::Fingerprint> fingerprints(
      std::span<const binary::Function* const> functions,
      const std::map<binary::Architecture, binary::ExternalVariables>& externals = {}) const;

  // Calls visit(index, code) for each function, from several threads, roughly in order.
  void read_code(std::span<const binary::Function* const> functions, Disassembler& disassembler,
                 const code::CodeVisitor& visit) const;

  // Returns the source locations of a function. Several threads may call this at once.
  [[nodiscard]] binary::SourceMap source_map(const binary::Function& function) const;

 private:
  std::string name_;
  CodeChoice choice_;
  base::Progress progress_;
  FileIndex index_;
  std::unique_ptr<base::MappedFile> file_;
  // Either of these two may take the place of the file.
  std::optional<Collection> collection_;
  std::vector<std::string> cubins_;
  std::map<const char*, const base::MappedFile*> collected_files_;  // by their first byte
  std::vector<binary::Image> images_;
  std::vector<std::optional<std::vector<binary::Function>>> functions_by_image_;
  std::vector<code::ListedFunction> listed_;

  // Functions are mostly visited in order, so one line table at a time is enough.
  mutable std::mutex line_table_mutex_;
  mutable std::optional<std::size_t> line_table_image_;
  mutable std::map<std::size_t, binary::SourceMap> line_table_;
};

}  // namespace assay::program
