#include "run/writer.hpp"

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "binary/names.hpp"
#include "run/api.hpp"
#include "run/checksum.hpp"
#include "run/paths.hpp"
#include "run/schema.hpp"

namespace assay::run {

Writer::Writer(Database database) : database_(std::move(database)) {
  database_.execute("BEGIN");
  create_tables(database_);
  set("assay_version", ASSAY_VERSION);
}

Inserter& Writer::table(const std::string& name) {
  return tables_.try_emplace(name, database_, name).first->second;
}

void Writer::set(std::string_view name, std::string_view value) {
  database_.query("INSERT OR REPLACE INTO provenance VALUES (?, ?)", name, value).next();
}

std::int64_t Writer::add_file(std::string_view kind, std::string_view name,
                              std::string_view content) {
  SqlStatement row = database_.query(
      "INSERT INTO files VALUES (NULL, ?, ?, CAST(? AS BLOB)) RETURNING id", kind, name, content);
  row.next();
  return row.integer(0);
}

// Losses that are close in time, or too many to list, are merged into one loss that spans them.
void Writer::add_loss(Loss loss) {
  constexpr Time kClose = 100'000;
  constexpr std::size_t kMostListed = 64;
  std::vector<Loss>& earlier = losses_[{loss.name, loss.pid}];
  if (earlier.empty() || earlier.back().detail != loss.detail) {
    earlier.push_back(std::move(loss));
    return;
  }
  Loss& last = earlier.back();
  const bool has_times = loss.start && loss.end && last.start && last.end;
  if (has_times && earlier.size() < kMostListed &&
      (*loss.start > *last.end + kClose || *last.start > *loss.end + kClose)) {
    earlier.push_back(std::move(loss));
    return;
  }
  last.count += loss.count;
  last.start = std::min(last.start, loss.start);  // an unknown start compares lowest
  last.end = last.end && loss.end ? std::max(last.end, loss.end) : std::nullopt;
}

const Writer::CallName& Writer::call_name(const Api& api, std::string_view spelling) {
  const std::string_view name = api.plain_name(spelling);
  if (const auto known = call_names_.find(name); known != call_names_.end()) return known->second;
  const CallName entry = {std::ssize(call_names_) + 1, api.classify(name)};
  const std::string& waits = entry.facts.waits;
  table("call_names")
      .add(entry.id, name, waits.empty() ? std::nullopt : std::optional<std::string_view>(waits),
           api.name, entry.facts.roles_text());
  return call_names_.emplace(name, entry).first->second;
}

std::int64_t Writer::kernel_id(std::string_view symbol) {
  if (const auto known = kernels_.find(symbol); known != kernels_.end()) return known->second;
  const std::int64_t id = std::ssize(kernels_) + 1;
  table("kernel_names").add(id, binary::name_of(std::string(symbol)), symbol);
  kernels_.emplace(symbol, id);
  return id;
}

std::int64_t Writer::operator_kind_id(std::string_view name, std::string_view inputs) {
  const auto [entry, is_new] = operator_kinds_.try_emplace(
      std::string(name).append(1, '\0').append(inputs), std::ssize(operator_kinds_) + 1);
  if (is_new) table("operator_names").add(entry->second, name, inputs);
  return entry->second;
}

std::int64_t Writer::shape_id(const Shape& shape) {
  constexpr std::size_t kMostRemembered = 100'000;
  if (shapes_.size() > kMostRemembered) shapes_.clear();
  const auto [entry, is_new] = shapes_.try_emplace(shape, shape_count_ + 1);
  return is_new ? add_shape(shape) : entry->second;
}

std::int64_t Writer::add_shape(const Shape& shape) {
  table("shape_rows")
      .add(++shape_count_, shape.grid[0], shape.grid[1], shape.grid[2], shape.block[0],
           shape.block[1], shape.block[2], shape.cluster[0], shape.cluster[1], shape.cluster[2],
           shape.registers, shape.static_shared_bytes, shape.dynamic_shared_bytes,
           shape.local_bytes, shape.is_cooperative);
  return shape_count_;
}

std::size_t Writer::gpu_number(const DeviceRecord& device) {
  if (!device.name.empty()) gpu_names_.insert(device.name);
  return gpus_.try_emplace(device.identity, gpus_.size()).first->second;
}

void Writer::finish() {
  annotated_operators_.write(*this);
  write_paths(paths_, *this);
  if (!gpu_names_.empty()) set("gpu", fmt::to_string(fmt::join(gpu_names_, ", ")));
  for (const auto& [key, losses] : losses_) {
    for (const Loss& loss : losses)
      table("losses").add(loss.name, loss.count, loss.pid, loss.start, loss.end, loss.detail);
  }
  for (auto& [name, rows] : tables_) rows.flush();
  tables_.clear();
  create_indexes(database_);
  database_.execute("COMMIT");
  add_checksum(database_);
}

}  // namespace assay::run
