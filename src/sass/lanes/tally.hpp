// Gathers the sightings of one access over all trials, and says what they prove.
#pragma once

#include "sass/lanes/walk.hpp"

namespace assay::sass::lanes {

class Tally {
 public:
  explicit Tally(const AccessSite& site) : site_(&site), kind_(site.kind) {}

  // `splits` is splits_of_copy() for the destination of a copy, and 1 for any other access.
  void add(const Sighting& sighting, const Trial& trial, Words& words, int splits);

  // Returns a warp that runs the access, if its cost looks certain on too few samples.
  [[nodiscard]] std::optional<std::uint32_t> warp_for_more_trials() const;

  [[nodiscard]] bool was_sighted() const { return was_sighted_; }
  [[nodiscard]] code::WarpAccess result(const Words& words) const;

 private:
  // The sightings of full warps, or those of partial ones.
  struct Range {
    code::WarpCost least;
    code::WarpCost most;
    bool has_one_ideal = true;
    int splits = 1;  // 0 unless the hardware serves all the sightings by one known rule
    std::uint32_t warp = 0;
    std::uint32_t last_seed = 0;
    int sampling_trials = 0;  // those in which integers were neither round nor zero
    code::UsualCost usual;    // sums
    int usual_count = 0;
    int worst_excess = -1;

    void add(const code::WarpCost& cost, const Trial& trial);
    void add_usual(const code::WarpCost& cost, const code::Footprint& footprint);
  };

  [[nodiscard]] const Range& fullest() const { return full_.most.cost > 0 ? full_ : partial_; }
  [[nodiscard]] code::Doubt doubt(const Words& words) const;

  const AccessSite* site_;
  code::AccessKind kind_;
  Range full_;
  Range partial_;
  code::Footprint last_;  // most sightings repeat it, shifted
  code::WarpCost last_cost_;
  Origins origins_ = 0;
  Origins spacing_ = 0;
  Origins bases_ = 0;
  std::pair<Origins, Origins> addends_;
  std::optional<std::uint32_t> address_at_zero_;
  bool has_unscaled_index_ = false;
  bool may_be_outside_global_ = false;  // of a generic access
  bool was_sighted_ = false;
  bool has_several_addresses_ = false;
  bool is_sampled_ = false;
  bool is_unknown_ = false;
  bool has_waste_ = false;
  bool has_sure_waste_ = false;
};

}  // namespace assay::sass::lanes
