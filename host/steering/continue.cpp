#include "host/engine/schedule.hpp"
#include "warpsne/steering.hpp"

namespace warpsne {

Options options_of(const Report& report) {
  Options options{.dims = report.dims,
                  .seed = report.seed,
                  .perplexities = report.affinities.perplexities,
                  .search = {.metric = report.search.metric}};
  if (report.search.neighbours > 0) options.neighbours = static_cast<int>(report.search.neighbours);
  if (report.start == StartKind::random) options.start.kind = StartKind::random;
  options.descent.degrees_of_freedom = report.descent.degrees_of_freedom;
  const ScheduleReport& ran = report.descent.schedule;
  if (ran.steps == 0) return options;
  ScheduleOptions& schedule = options.descent.schedule;
  schedule = {.kind = ran.kind,
              .steps = ran.steps,
              .early_exaggeration = ran.early_exaggeration,
              .early_momentum = ran.early_momentum,
              .max_step = ran.max_step};
  // Given early steps would rule out the coarse layout, and a given momentum the last steps'
  // damping.
  if (ran.coarse_steps == 0) schedule.early_steps = ran.early_steps;
  if (ran.momentum != detail::usual_momentum) schedule.momentum = ran.momentum;
  if (ran.late_exaggeration != 1) {
    schedule.late_exaggeration = ran.late_exaggeration;
    schedule.late_start = ran.late_start;
  }
  // Only a rate that was given stays the same when the exaggeration changes.
  if (ran.early_learning_rate == ran.learning_rate) schedule.learning_rate = ran.learning_rate;
  return options;
}

Job continue_from(MatrixView data, MatrixView map, Options options, const Observer& observer) {
  options.dims = static_cast<int>(map.cols);
  options.start = {StartKind::supplied, map};
  Job job = prepare(data, options, observer);
  OptimiserState state = job.optimiser.save();
  state.schedule.step = state.schedule.steps;
  job.optimiser.restore(state);
  return job;
}

}  // namespace warpsne
