// Keeps the images of a large file, and the functions of its cubins, in the cache. A later command
// then need not search the file, nor unpack the cubins that it does not ask about.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "base/cache_slot.hpp"
#include "base/parallel.hpp"
#include "binary/function.hpp"
#include "binary/image.hpp"

namespace assay::program {

class FileIndex {
 public:
  using Functions = std::vector<binary::Function>;

  // Create this before the file is opened. Nothing is cached for an empty path, for a small file or
  // for one that has just been written.
  explicit FileIndex(std::filesystem::path path = {});

  // Returns the cached images of the opened file, or else those that `find` returns.
  std::vector<binary::Image> images(base::Bytes file,
                                    const std::function<std::vector<binary::Image>()>& find) const;

  // Returns the functions of each wanted image: the cached ones, or else what `read` returns for
  // it. It calls `read` from several threads.
  std::vector<Functions> functions(std::span<const binary::Image> images,
                                   std::span<const std::size_t> wanted,
                                   const base::Progress& progress,
                                   const std::function<Functions(std::size_t)>& read) const;

 private:
  [[nodiscard]] bool is_in_use() const;
  [[nodiscard]] base::CacheSlot slot(std::string_view part) const;

  std::filesystem::path path_;
  std::optional<std::string> file_stamp_;
  std::optional<std::string> own_stamp_;
  base::Cache cache_ = {{}, 0};
};

}  // namespace assay::program
