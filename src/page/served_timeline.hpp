// Holds every event of a timeline for `assay serve`, and gives any stretch of it as JSON.
#pragma once

#include "analysis/timeline/zoom_levels.hpp"

namespace assay::report {

class ServedTimeline {
 public:
  // Adds the next row, in which each piece is one event. Causes count through all rows.
  void add(analysis::PieceRow row, const structure::Contexts& stacks);

  [[nodiscard]] std::size_t event_count() const { return event_count_; }

  // Returns a list with the columns of each row, as PackedRow of viewer/types.d.ts has them.
  // Several threads may call this at once.
  [[nodiscard]] std::string rows_json(analysis::Interval time) const;

 private:
  struct Row {
    analysis::ZoomLevels levels;
    std::size_t first_event = 0;
    bool takes_blame = false;
    bool has_causes = false;
  };
  using Slices = std::vector<analysis::ZoomLevels::Slice>;

  [[nodiscard]] std::size_t row_of(std::size_t event) const;
  void widen_to_causes(Slices& slices, std::size_t most) const;

  std::vector<Row> rows_;
  std::size_t event_count_ = 0;
};

}  // namespace assay::report
