#include "program/program.hpp"

#include <algorithm>
#include <set>

#include "binary/container.hpp"

namespace assay::program {

using binary::Architecture;
using binary::Function;
using code::ListedFunction;

namespace {

std::string why_no_device_code(base::Bytes bytes) {
  if (bytes.empty()) return "the file is empty";
  if (binary::is_container(bytes)) return "holds no CUDA device code, nor another vendor's";
  return "not a CUDA binary: expected an executable, library, object, fatbin, cubin, code "
         "object or SASS listing";
}

// Returns the runs of consecutive functions that share a cubin, as [begin, end).
std::vector<std::pair<std::size_t, std::size_t>> runs_by_image(
    std::span<const Function* const> functions) {
  std::vector<std::pair<std::size_t, std::size_t>> runs;
  for (std::size_t index = 0; index < functions.size(); ++index) {
    if (index == 0 || functions[index]->image != functions[index - 1]->image) {
      runs.emplace_back(index, index);
    }
    ++runs.back().second;
  }
  return runs;
}

std::vector<ListedFunction> read_any_listing(std::string_view text) {
  for (const code::CodeFormat* format : code_formats()) {
    if (auto listed = format->read_listing(text); !listed.empty()) return listed;
  }
  return {};
}

}  // namespace

CodeChoice code_choice_named(std::string_view name) {
  if (name != "machine" && name != "ptx")
    base::fail(R"(the code is "machine" or "ptx", not '{}')", name);
  return name == "ptx" ? CodeChoice::kPtx : CodeChoice::kMachine;
}

Program::Program(const std::filesystem::path& path, base::Progress progress,
                 std::vector<std::string> cubins, CodeChoice choice)
    : name_(path.string()),
      choice_(choice),
      progress_(std::move(progress)),
      cubins_(std::move(cubins)) {
  const bool collects = cubins_.empty() && is_collection(path);
  base::about(name_, [&] {
    if (!cubins_.empty()) {
      images_ = binary::images_of_cubins(cubins_, path.stem().string());
      return;
    }
    if (collects) {
      images_ = std::move(collection_.emplace(read_collection(path)).images);
      for (const auto& file : collection_->files) collected_files_[file->bytes().data()] = &*file;
      return;
    }
    index_ = FileIndex(path);
    file_ = std::make_unique<base::MappedFile>(path);
    if (binary::is_container(file_->bytes())) {
      images_ = index_.images(file_->bytes(),
                              [&] { return binary::find_images(*file_, path.stem().string()); });
    } else {
      listed_ = read_any_listing(file_->bytes());
    }
    if (images_.empty() && listed_.empty()) throw Error(why_no_device_code(file_->bytes()));
  });
  if (reads_ptx() && std::ranges::none_of(images_, [&](const auto& image) { return reads(image); }))
    base::fail("{}: holds no PTX; nvcc keeps it with -ptx, or with -gencode code=compute_XX",
               name_);
  functions_by_image_.resize(images_.size());
}

void Program::require_unchanged() const {
  if ((file_ && file_->was_overwritten()) ||
      (collection_ && std::ranges::any_of(collection_->files, &base::MappedFile::was_overwritten)))
    base::fail("{}: was overwritten since it was opened; open it again", name_);
}

std::string Program::file_of(const Function& function) const {
  if (!collection_) return name_;
  const std::string_view slash = collection_->top.ends_with('/') ? "" : "/";
  return fmt::format("{}{}{}", collection_->top, slash, images_[function.image].file);
}

std::vector<Architecture> Program::architectures() const {
  std::set<Architecture> archs;
  for (const binary::Image& image : images_) {
    if (reads(image)) archs.insert(image.arch);
  }
  for (const ListedFunction& listed : listed_) archs.insert(listed.function.arch);
  return {archs.begin(), archs.end()};
}

std::string_view Program::cubin_name(const Function& function) const {
  return is_listing() ? std::string_view() : images_[function.image].name;
}

void Program::with_image(std::size_t image, const std::function<void(base::Bytes)>& use) const {
  thread_local binary::ImageBuffer buffer;
  const binary::Image& entry = images_.at(image);
  const bool is_whole_file = file_ && entry.stored.size() == file_->bytes().size();
  const std::string& place = collection_ ? entry.member : entry.name;
  base::about(is_whole_file ? name_ : fmt::format("{}: {}", name_, place),
              [&] { use(buffer.load(entry)); });
  if (file_) file_->release(entry.stored);
  if (const auto next = collected_files_.upper_bound(entry.stored.data());
      next != collected_files_.begin())
    std::prev(next)->second->release(entry.stored);
}

FunctionList Program::functions(std::span<const Architecture> archs) {
  std::vector<std::size_t> selected;
  for (std::size_t image = 0; image < images_.size(); ++image) {
    if (reads(images_[image]) && binary::any_selects(archs, images_[image].arch))
      selected.push_back(image);
  }
  std::vector<std::size_t> unread = selected;
  std::erase_if(unread, [&](std::size_t image) { return functions_by_image_[image].has_value(); });
  auto by_image = index_.functions(images_, unread, progress_, [&](std::size_t image) {
    Architecture arch = images_[image].arch;
    if (reads_ptx()) arch.isa = binary::Isa::kPtx;
    std::vector<Function> found;
    with_image(image, [&](base::Bytes bytes) { found = format_for(arch.isa).functions_in(bytes); });
    for (Function& function : found) {
      function.image = image;
      function.arch = arch;
    }
    return found;
  });
  for (std::size_t place = 0; place < unread.size(); ++place)
    functions_by_image_[unread[place]] = std::move(by_image[place]);

  FunctionList list;
  for (const std::size_t image : selected) {
    if (const auto& found = functions_by_image_[image]) {
      for (const Function& function : *found) list.push_back(&function);
    }
  }
  for (const ListedFunction& listed : listed_) {
    if (binary::any_selects(archs, listed.function.arch)) list.push_back(&listed.function);
  }
  return list;
}

std::span<const Function> Program::functions_read_from(std::size_t image) const {
  const auto& found = functions_by_image_.at(image);
  return found ? std::span(*found) : std::span<const Function>();
}

FunctionList Program::siblings(const Function& function) const {
  FunctionList list;
  if (is_listing()) {
    for (const ListedFunction& listed : listed_) {
      if (listed.function.image == function.image) list.push_back(&listed.function);
    }
  } else if (const auto& found = functions_by_image_[function.image]) {
    for (const Function& sibling : *found) list.push_back(&sibling);
  }
  return list;
}

std::vector<binary::Fingerprint> Program::fingerprints(
    std::span<const Function* const> functions,
    const std::map<Architecture, binary::ExternalVariables>& externals) const {
  const binary::ExternalVariables none;
  const auto runs = runs_by_image(functions);
  std::vector<binary::Fingerprint> prints(functions.size());
  base::parallel_for(runs.size(), [&](std::size_t run) {
    const auto some = functions.subspan(runs[run].first, runs[run].second - runs[run].first);
    const Architecture arch = some.front()->arch;
    with_image(some.front()->image, [&](base::Bytes image) {
      std::ranges::move(format_for(arch.isa).fingerprints_in(
                            image, some, externals.contains(arch) ? externals.at(arch) : none),
                        &prints[runs[run].first]);
    });
  });
  return prints;
}

void Program::read_code(std::span<const Function* const> functions, Disassembler& disassembler,
                        const code::CodeVisitor& visit) const {
  if (is_listing()) {
    base::parallel_for(functions.size(), [&](std::size_t index) {
      const ListedFunction& listed = listed_[functions[index]->index];
      visit(index, *base::about(name_, [&] { return &listed.readable_code(); }));
    });
    return;
  }
  std::vector<code::FunctionInFile> places;
  places.reserve(functions.size());
  for (const Function* function : functions) places.push_back({this, function});
  disassembler.read(places, progress_, visit);
}

binary::SourceMap Program::source_map(const Function& function) const {
  if (is_listing()) return listed_[function.index].source;
  const std::scoped_lock lock(line_table_mutex_);
  if (line_table_image_ != function.image) {
    with_image(function.image, [&](base::Bytes cubin) {
      line_table_ = format_for(function.arch.isa).lines_in(cubin);
    });
    line_table_image_ = function.image;
  }
  return line_table_[function.index];
}

}  // namespace assay::program
