#pragma once

#include <optional>

#include "host/engine/repulsion_policy.hpp"
#include "warpsne/optimiser.hpp"

namespace warpsne::detail {

inline constexpr double usual_momentum = 0.8;
inline constexpr double usual_exaggeration = 12;

struct ScheduledStep {
  Step step;
  Precision precision = Precision::moving;
};

/// What the `fast` schedule adapts to.
struct ProblemShape {
  std::size_t rows = 0;
  int dims = 2;
  double degrees_of_freedom = 1;
  double edges_per_row = 0;
  double perplexity = 0;  ///< the largest; 0 if it is not known
  double length = 0;      ///< from 0 for clusters to 1 for a long continuum
};

/// ProblemShape::length, from the size of a coarse graph and its diameter in ties.
double length_of(std::size_t rows, std::size_t diameter);

/// What a kind of schedule does where the options are silent.
struct SchedulePreset {
  int early_steps, later_steps;
  double early_momentum;
  double momentum = usual_momentum;
  int easing_steps = 0;     ///< over which the exaggeration fades
  int settling_steps = 30;  ///< the last ones, which take precise forces
  double rate_factor = 1;   ///< in the later phase
  /// Of math::UpdateRule, in the later phase.
  float loosening = 0, look_ahead = 0, gain_lag = 0;
  /// An edge is strong from this share of the mean weight up.
  double strong_share = 0;
  double stretch = 1;   ///< of the map, in all, before it settles
  double cooling = 1;   ///< the exaggeration falls by this factor over the early phase
  bool coarse = false;  ///< a coarser graph is laid out before the first early step
};

/// The settings of every step, as a function of the position in the schedule.
class Schedule {
 public:
  /// Throws InputError for a late start outside the run.
  Schedule(const ScheduleOptions& options, const ProblemShape& problem);

  /// Whether a coarser graph is laid out before step 0.
  bool starts_coarsely() const;
  /// The schedule of that graph, unless it would gain nothing.
  std::optional<Schedule> coarse(std::size_t rows, std::size_t diameter) const;
  /// The same with a lower early exaggeration, if there is room for one.
  std::optional<Schedule> relaxed() const;

  void set_late_exaggeration(double factor) { options_.late_exaggeration = factor; }

  SchedulePosition beginning() const;
  ScheduleKind kind() const { return kind_; }
  double strong_share() const { return preset_.strong_share; }
  /// A map that is as wide as this is not stretched, whatever its step says.
  float widest_to_stretch() const;
  /// The step that is `ahead` steps after the next one.
  ScheduledStep step_at(const SchedulePosition& position, int ahead) const;

  /// How many steps may be taken before `observe` is due, or 0 if it never is.
  int steps_until_observation(const SchedulePosition& position) const;
  /// Lets opt-SNE end a phase (Belkina et al. 2019). `divergence` is without exaggeration.
  void observe(SchedulePosition& position, double divergence) const;

  /// How many steps may be taken before the force error is to be checked.
  int steps_until_check(const SchedulePosition& position) const;

  ScheduleReport report(const SchedulePosition& position) const;

 private:
  int late_start(const SchedulePosition& position) const;
  double exaggeration_at(const SchedulePosition& position, int step) const;
  double rate_at(const SchedulePosition& position, int step) const;
  bool is_damped(const SchedulePosition& position, int step) const;
  math::UpdateRule rule_at(const SchedulePosition& position, int step) const;
  double stretch_at(const SchedulePosition& position, int step) const;
  int settling_steps(const SchedulePosition& position) const;

  ScheduleOptions options_;
  ScheduleKind kind_;
  SchedulePreset preset_;
  double rows_;
  double early_exaggeration_;
};

}  // namespace warpsne::detail
