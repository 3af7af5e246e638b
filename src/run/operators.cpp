#include "run/operators.hpp"

#include "base/text.hpp"
#include "run/writer.hpp"

namespace assay::run {

void OperatorWriter::announce(bool& is_announced, std::string_view key) {
  if (!std::exchange(is_announced, true)) writer_.set(key, kRecorded);
}

void OperatorWriter::add(const OperatorRecord& record) {
  if (!has_operators_) writer_.annotated_operators_.leave_out(pid_);
  announce(has_operators_, kOperatorsKey);
  if (!record.inputs.empty()) announce(has_shapes_, kShapesKey);
  const std::int64_t id = ++writer_.operator_count_;
  auto& open = open_[record.tid];
  while (!open.empty() && (open.back().second <= record.start || open.back().second < record.end))
    open.pop_back();
  std::optional<std::int64_t> forward;
  if (record.link != 0 && !record.is_backward) {
    forward_ids_[record.link] = id;
  } else if (const auto found = forward_ids_.find(record.link); found != forward_ids_.end()) {
    forward = found->second;
  }
  writer_.table("operator_rows")
      .add(id, writer_.operator_kind_id(record.name, record.inputs), pid_, record.tid, record.start,
           record.end, unless_zero(open.empty() ? 0 : open.back().first), forward,
           unless_zero(record.path));
  open.emplace_back(id, record.end);
}

void OperatorWriter::add(const TensorRecord& record) {
  announce(has_tensors_, kTensorsKey);
  writer_.table("tensors").add(pid_, record.tid, record.time, record.device, record.address,
                               record.bytes, record.allocated_bytes, record.reserved_bytes,
                               unless_zero(record.path));
}

void OperatorWriter::add_sighting(Tid tid, Time time, PathId path) {
  announce(has_sightings_, kSightingsKey);
  writer_.table("sighting_rows").add(pid_, tid, time, path);
}

Operators::Operators(const Run& run) {
  if (!run.fact(kOperatorsKey)) return;
  const Database& database = run.database();
  for (SqlStatement row = database.query("SELECT name, inputs FROM operator_names ORDER BY id");
       row.next();)
    kinds_.push_back({std::string(row.text(0)), std::string(row.text(1))});
  SqlStatement row = database.query(
      "SELECT pid, tid, start_ns, end_ns, name_id, parent_id, forward_id, path_id "
      "FROM operator_rows ORDER BY id");
  const auto earlier = [&](int column) {
    if (row.is_null(column)) return kNoOperator;
    return static_cast<OperatorNumber>(run.place_of(row.integer(column), all_.size(), "operator"));
  };
  while (row.next()) {
    const Moment moment = {static_cast<Pid>(row.integer(0)), static_cast<Tid>(row.integer(1)),
                           row.integer(2)};
    by_thread_[{moment.pid, moment.tid}].push_back(static_cast<OperatorNumber>(all_.size()));
    all_.push_back(
        {moment, row.integer(3),
         static_cast<std::uint32_t>(run.place_of(row.integer(4), kinds_.size(), "operator name")),
         earlier(5), earlier(6), run.path_at(row, 7)});
    // Autograd sums a node's gradients after the node, but within its wrapper.
    const Operator& added = all_.back();
    if (added.parent != kNoOperator && added.forward < added.parent &&
        kind_of(added.parent).name.starts_with(kBackwardPrefix))
      all_[added.parent].forward = added.forward;
  }
}

// Returns the operators of the moment's thread, and how many of them have begun by then.
std::pair<std::span<const OperatorNumber>, std::size_t> Operators::begun_by(
    const Moment& moment) const {
  const auto found = by_thread_.find({moment.pid, moment.tid});
  if (found == by_thread_.end()) return {};
  const std::vector<OperatorNumber>& numbers = found->second;
  const auto later = std::ranges::upper_bound(
      numbers, moment.time, {}, [&](OperatorNumber number) { return all_[number].moment.time; });
  return {numbers, later - numbers.begin()};
}

OperatorNumber Operators::innermost(const Moment& moment) const {
  const auto [numbers, begun] = begun_by(moment);
  OperatorNumber number = begun == 0 ? kNoOperator : numbers[begun - 1];
  while (number != kNoOperator && all_[number].end <= moment.time) number = all_[number].parent;
  return number;
}

std::size_t Operators::count_begun(const Moment& after, Time until) const {
  return begun_by({after.pid, after.tid, std::max(until, after.time)}).second -
         begun_by(after).second;
}

PathId Operators::origin_of(OperatorNumber number) const {
  PathId own = 0;
  while (number != kNoOperator) {
    const Operator& entry = all_[number];
    if (entry.forward != kNoOperator) {
      if (const PathId forward = origin_of(entry.forward)) return forward;
    }
    if (own == 0) own = entry.path;
    number = entry.parent;
  }
  return own;
}

OperatorNumber Operators::backward_around(OperatorNumber number) const {
  OperatorNumber outermost = kNoOperator;
  for (; number != kNoOperator; number = all_[number].parent) {
    if (all_[number].forward != kNoOperator || kind_of(number).name.starts_with(kBackwardPrefix))
      outermost = number;
  }
  return outermost;
}

void for_each_tensor(const Run& run, const std::function<void(Pid, const TensorRecord&)>& visit) {
  if (!run.fact(kTensorsKey)) return;
  for (SqlStatement row = run.database().query("SELECT * FROM tensors ORDER BY rowid");
       row.next();) {
    visit(static_cast<Pid>(row.integer(0)),
          {static_cast<Tid>(row.integer(1)), row.integer(2),
           static_cast<std::uint32_t>(row.integer(3)), static_cast<std::uint64_t>(row.integer(4)),
           row.integer(5), row.integer(6), row.integer(7), run.path_at(row, 8)});
  }
}

void for_each_sighting(const Run& run, const std::function<void(const Moment&, PathId)>& visit) {
  if (!run.fact(kSightingsKey)) return;
  for (SqlStatement row = run.database().query("SELECT * FROM sighting_rows"); row.next();) {
    visit({static_cast<Pid>(row.integer(0)), static_cast<Tid>(row.integer(1)), row.integer(2)},
          run.path_at(row, 3));
  }
}

std::optional<std::string_view> short_tensor_type(std::string_view type) {
  static const std::map<std::string_view, std::string_view> kShort = {
      {"float", "f32"},
      {"double", "f64"},
      {"c10::Half", "f16"},
      {"c10::BFloat16", "bf16"},
      {"c10::Float8_e4m3fn", "f8e4m3"},
      {"c10::Float8_e4m3fnuz", "f8e4m3"},
      {"c10::Float8_e5m2", "f8e5m2"},
      {"c10::Float8_e5m2fnuz", "f8e5m2"},
      {"c10::complex<float>", "c64"},
      {"c10::complex<double>", "c128"},
      {"long", "i64"},
      {"long int", "i64"},
      {"int", "i32"},
      {"short", "i16"},
      {"short int", "i16"},
      {"signed char", "i8"},
      {"unsigned char", "u8"},
      {"bool", "b8"}};
  if (const auto known = kShort.find(type); known != kShort.end()) return known->second;
  if (base::consume(type, "c10::")) return type;
  return std::nullopt;
}

}  // namespace assay::run
