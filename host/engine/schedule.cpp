#include "host/engine/schedule.hpp"

#include <algorithm>
#include <cmath>

#include "host/engine/fast_constants.hpp"
#include "host/engine/validation.hpp"

namespace warpsne::detail {
namespace {

constexpr double fewest_rows_to_coarsen = 1000;

/// From 0 to 1. Where few neighbours are mutual, as in noise, no arrangement suits them all, and a
/// good one takes longer to find. Heavy duplicates count too, and with fewer steps they would keep
/// a quarter less of their distinct neighbours.
double difficulty_of(const ProblemShape& problem) {
  if (problem.perplexity == 0) return 1;
  const double edges_per_neighbour = problem.edges_per_row / (3 * problem.perplexity);
  return std::clamp((edges_per_neighbour - 1.5) / 0.2, 0.0, 1.0);
}

/// The factor by which to widen the map. The forces widen every map at about the same pace, but a
/// map of more points, or with heavier tails, must end up wider. An exaggeration below 1 would
/// widen it too, but at a higher cost and with more tears.
double stretch_for(const ProblemShape& problem) {
  const double crowding =
      static_cast<double>(problem.rows) / (9 * std::sqrt(std::max(problem.edges_per_row, 1.0)));
  const double dof = problem.degrees_of_freedom;
  const double heaviness = dof < 1 ? 1.3 - 0.3 * dof : std::clamp((2.25 - dof) / 0.75, 0.0, 1.0);
  const double stretch = std::pow(std::max(crowding, 1.0), fast::stretch_power * heaviness);
  // A 3-D map needs no more room than that, and its mesh grows with the cube of its width.
  return problem.dims == 3 ? std::min(stretch, 4.5) : stretch;
}

SchedulePreset fast_preset(const ScheduleOptions& options, const ProblemShape& problem) {
  const auto rows = static_cast<double>(problem.rows);
  const double dof = problem.degrees_of_freedom;
  const double difficulty = dof > 1.5 ? 1 : difficulty_of(problem);
  const bool small = rows < fast::small_rows;
  const bool coarse = rows >= fewest_rows_to_coarsen && !options.early_steps;
  const double early = small    ? fast::early_steps_if_small
                       : coarse ? fast::early_steps
                                : fast::early_steps_alone;
  const double scarcity = std::max(
      {3 * fast::small_rows / rows, fast::ample_edges / std::max(problem.edges_per_row, 1.0), 1.0});
  const double tens =
      std::min(fast::later_steps * std::sqrt(scarcity), fast::later_steps_if_small) *
      (1 + std::max(difficulty, problem.length)) / 10;
  const int later = 10 * static_cast<int>(std::lround(tens));
  // A path that lengthens too quickly buckles and tears.
  const double momentum = std::lerp(fast::momentum, usual_momentum, problem.length);
  // Under light tails a long edge pulls so hard that a stale force or a high rate would oscillate.
  const double strong_share = dof > 2 ? 0
                              : small ? fast::strong_share_if_small
                                      : fast::strong_share - 0.3 * difficulty;
  const double rate_factor = std::clamp(fast::rate_factor / dof, 1.0, fast::rate_factor);
  // A lower rate or momentum than the usual one needs more steps, though the gains make up for much
  // of it. At most they are scikit-learn's 250 and 750.
  const auto at_given_rate = [&](double steps, double usual_rate, double drag, double most) {
    const double shortfall =
        std::max(drag * usual_rate / options.learning_rate.value_or(usual_rate), 1.0);
    return static_cast<int>(std::min(steps * std::pow(shortfall, fast::low_rate_power), most));
  };
  const double drag = (1 - options.momentum.value_or(momentum)) / (1 - momentum);
  return {.early_steps = at_given_rate(early, rows / 12, 1, 250),
          .later_steps = at_given_rate(later, rate_factor * rows, drag, 750),
          .early_momentum = usual_momentum,
          .momentum = momentum,
          .easing_steps = static_cast<int>((later - fast::steps_without_easing) / 4),
          .settling_steps = static_cast<int>(later * fast::settling_share),
          .rate_factor = rate_factor,
          .loosening = static_cast<float>(fast::loosening),
          .look_ahead = static_cast<float>(fast::look_ahead),
          .gain_lag = static_cast<float>(fast::gain_lag),
          .strong_share = strong_share,
          .stretch = stretch_for(problem),
          .coarse = coarse};
}

SchedulePreset preset_of(const ScheduleOptions& options, const ProblemShape& problem) {
  const ScheduleKind kind = options.kind.value_or(ScheduleKind::fast);
  if (kind == ScheduleKind::fast) return fast_preset(options, problem);
  return kind == ScheduleKind::classic ? SchedulePreset{250, 500, 0.8}
                                       : SchedulePreset{1000, 4000, 0.5};
}

/// A map is usually somewhat narrower than this when its stretch begins.
constexpr double usual_width = 120;
constexpr int weak_edge_period = 5;
constexpr int latest_start = 1000;
constexpr int least_late_steps = 50;

// opt-SNE
constexpr int early_interval = 3;
constexpr int later_interval = 5;
constexpr int grace_steps = 15;
/// On the first plateau the cost's drop is rounding noise, so its slowdowns do not count.
constexpr double least_real_drop = 1e-4;

}  // namespace

double length_of(std::size_t rows, std::size_t diameter) {
  const double compact = std::min(std::pow(rows, 0.4), fast::compact_diameter);
  return std::clamp(std::log(static_cast<double>(diameter) / compact) / std::log(5), 0.0, 1.0);
}

Schedule::Schedule(const ScheduleOptions& options, const ProblemShape& problem)
    : options_(options),
      kind_(options.kind.value_or(ScheduleKind::fast)),
      preset_(preset_of(options, problem)),
      rows_(static_cast<double>(problem.rows)),
      early_exaggeration_(options.early_exaggeration.value_or(usual_exaggeration)) {
  if (!options.late_start) return;
  const SchedulePosition first = beginning();
  const int earliest = options.kind == ScheduleKind::opt_sne ? 0 : first.early_steps;
  check_range("late-start", *options.late_start, earliest, first.steps);
}

SchedulePosition Schedule::beginning() const {
  const int usual = preset_.early_steps + preset_.later_steps;
  // A shorter run keeps the proportions of its phases.
  const int share = std::min(options_.steps.value_or(usual), usual) * preset_.early_steps / usual;
  const int early = options_.early_steps.value_or(share);
  int steps = early + preset_.later_steps;
  // The length of `fast` depends on the data, so a late start cannot be chosen to fit it.
  if (kind_ == ScheduleKind::fast && options_.late_start) {
    steps = std::max(steps, std::min(*options_.late_start, latest_start) + least_late_steps);
  }
  return {.early_steps = early, .steps = options_.steps.value_or(steps)};
}

bool Schedule::starts_coarsely() const { return preset_.coarse && beginning().early_steps > 0; }

/// Clusters need only a few steps, and more would forget how the start arranged them. A long
/// continuum must unfold slowly from a high exaggeration, or it crosses itself and later tears.
std::optional<Schedule> Schedule::coarse(std::size_t rows, std::size_t diameter) const {
  const auto hops = static_cast<double>(diameter);
  const double length = length_of(rows, diameter);
  // A small map of clusters takes all its early steps anyway.
  if (length == 0 && rows_ < fast::small_rows) return std::nullopt;
  const auto by_length = [&](double if_compact, double if_long) {
    return if_compact * std::pow(if_long / if_compact, length);
  };
  const double longer = std::clamp(std::sqrt(hops / fast::long_diameter), 1.0, 3.0);
  const auto steps = static_cast<int>(by_length(fast::compact_steps, fast::long_steps) * longer);
  Schedule schedule(
      {.kind = ScheduleKind::classic,
       .steps = steps,
       .early_steps = steps,
       .early_exaggeration = by_length(fast::compact_exaggeration, fast::long_exaggeration),
       .early_momentum = by_length(usual_momentum, fast::long_momentum),
       .max_step = options_.max_step},
      {rows});
  schedule.preset_.cooling = by_length(1, fast::long_cooling);
  return schedule;
}

std::optional<Schedule> Schedule::relaxed() const {
  Schedule lower = *this;
  lower.early_exaggeration_ *= fast::relaxing;
  return lower.early_exaggeration_ > 1.5 ? std::optional(lower) : std::nullopt;
}

int Schedule::late_start(const SchedulePosition& position) const {
  return std::max(options_.late_start.value_or(0), position.early_steps);
}

double Schedule::exaggeration_at(const SchedulePosition& position, int step) const {
  if (step < position.early_steps) {
    return early_exaggeration_ * std::pow(preset_.cooling, 1 - (step + 1.0) / position.early_steps);
  }
  const double later = step >= late_start(position) ? options_.late_exaggeration.value_or(1) : 1;
  const int easing = std::min(preset_.easing_steps, (position.steps - position.early_steps) / 4);
  const int since = step - position.early_steps + 1;
  if (position.early_steps == 0 || since >= easing) return later;
  return early_exaggeration_ * std::pow(later / early_exaggeration_, 1.0 * since / easing);
}

int Schedule::settling_steps(const SchedulePosition& position) const {
  return std::min(preset_.settling_steps, (position.steps - position.early_steps) / 3);
}

double Schedule::rate_at(const SchedulePosition& position, int step) const {
  if (options_.learning_rate) return *options_.learning_rate;
  if (kind_ == ScheduleKind::opt_sne) return rows_ / early_exaggeration_;
  return (step < position.early_steps ? 1 : preset_.rate_factor) * rows_ /
         exaggeration_at(position, step);
}

/// Stale weak edges keep tight clusters ringing, which the last few steps damp.
bool Schedule::is_damped(const SchedulePosition& position, int step) const {
  return kind_ == ScheduleKind::fast && !options_.momentum && step < position.steps &&
         step >= position.steps - settling_steps(position) * 2 / 3;
}

math::UpdateRule Schedule::rule_at(const SchedulePosition& position, int step) const {
  const auto rule = [&](double rate_factor, double momentum) {
    return math::UpdateRule{static_cast<float>(rate_factor * rate_at(position, step) / rows_),
                            static_cast<float>(momentum), static_cast<float>(options_.max_step)};
  };
  if (step < position.early_steps) {
    return rule(1, options_.early_momentum.value_or(preset_.early_momentum));
  }
  math::UpdateRule later = is_damped(position, step)
                               ? rule(fast::last_rate_factor, fast::last_momentum)
                               : rule(1, options_.momentum.value_or(preset_.momentum));
  later.loosening = preset_.loosening;
  later.look_ahead = preset_.look_ahead;
  later.gain_lag = preset_.gain_lag;
  return later;
}

/// Widening is the slowest of a map's motions, and would take most of the steps. Detail forms
/// sooner while the map is narrow, so the stretch comes late.
double Schedule::stretch_at(const SchedulePosition& position, int step) const {
  const int first = position.early_steps +
                    static_cast<int>(fast::narrow_share * (position.steps - position.early_steps));
  const int end = position.steps - settling_steps(position);
  if (step < first || step >= end || exaggeration_at(position, step) > 1) return 1;
  // Neighbours cannot follow a quicker stretch. A small `max_step` also limits it.
  const double most = 1 + std::min(0.12, options_.max_step / 40);
  return std::min(std::pow(preset_.stretch, 1.0 / (end - first)), most);
}

float Schedule::widest_to_stretch() const {
  return static_cast<float>(usual_width * preset_.stretch);
}

ScheduledStep Schedule::step_at(const SchedulePosition& position, int ahead) const {
  const int number = position.step + ahead;
  const bool early = number < position.early_steps;
  const bool settling = !early && number >= position.steps - settling_steps(position);
  const double exaggeration = exaggeration_at(position, number);
  EdgeUse edges = EdgeUse::all;
  if (kind_ == ScheduleKind::fast) {
    if ((number - position.early_steps) % weak_edge_period != 0) edges = EdgeUse::strong_kept;
    if (early) edges = EdgeUse::strong_scaled;
  }
  const bool rough = early || (kind_ == ScheduleKind::fast && !settling);
  Precision precision = rough ? Precision::moving : Precision::settling;
  if (!settling && exaggeration > 2) precision = Precision::clumped;
  return {{rule_at(position, number), static_cast<float>(exaggeration), edges,
           static_cast<float>(stretch_at(position, number))},
          precision};
}

int Schedule::steps_until_observation(const SchedulePosition& position) const {
  if (kind_ != ScheduleKind::opt_sne || position.step >= position.steps) return 0;
  if (position.step >= position.early_steps) {
    return later_interval - (position.step - position.early_steps) % later_interval;
  }
  return std::min(early_interval - position.step % early_interval,
                  position.early_steps - position.step);
}

int Schedule::steps_until_check(const SchedulePosition& position) const {
  // Counted from the end, so that one check opens the last steps. The clumps of the early phase
  // have no detail yet that an error could harm.
  constexpr int interval = 60;
  const int last_check = preset_.settling_steps - 1;
  const int first = std::max(position.step, position.early_steps) + 1;
  const int offset = (position.steps - last_check - first) % interval;
  return first - position.step + (offset + interval) % interval;
}

void Schedule::observe(SchedulePosition& position, double divergence) const {
  const double exaggeration = exaggeration_at(position, position.step - 1);
  const double cost = exaggeration * (divergence + std::log(exaggeration));
  const double before = std::exchange(position.last_cost, cost);
  if (position.step > position.early_steps) {
    const bool past_grace = position.step > late_start(position) + grace_steps;
    if (past_grace && std::fabs(before - cost) / later_interval < cost / 5000)
      position.steps = position.step;
    return;
  }
  const double drop = before > 0 ? (before - cost) / before : 0;
  const double last_drop = std::exchange(position.last_drop, drop);
  const bool real = last_drop > least_real_drop || position.slowdowns > 0;
  if (position.step > grace_steps && real && drop < last_drop && ++position.slowdowns == 3) {
    position.early_steps = position.step;
  }
}

ScheduleReport Schedule::report(const SchedulePosition& position) const {
  return {.kind = kind_,
          .steps = position.step,
          .early_steps = std::min(position.early_steps, position.step),
          .early_exaggeration = early_exaggeration_,
          .late_exaggeration = options_.late_exaggeration.value_or(1),
          .late_start = late_start(position),
          .early_learning_rate = rate_at(position, -1),
          .learning_rate = rate_at(position, std::max(position.step - 1, 0)),
          .early_momentum = options_.early_momentum.value_or(preset_.early_momentum),
          .momentum = options_.momentum.value_or(preset_.momentum),
          .max_step = options_.max_step};
}

}  // namespace warpsne::detail
