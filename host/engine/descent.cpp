// Taking steps. descent_measures.cpp holds what is measured on the map.

#include "host/engine/descent.hpp"

#include <fmt/core.h>

#include <array>
#include <chrono>
#include <climits>
#include <cmath>

#include "host/engine/rank_shares.hpp"
#include "host/engine/start.hpp"
#include "host/engine/validation.hpp"
#include "warpsne/detail/math/random.hpp"
#include "warpsne/errors.hpp"

namespace warpsne::detail {
namespace {

constexpr int longest_batch = 16;
constexpr std::chrono::milliseconds batch_time{40};
/// No run of a sane length gets near this with the default largest step.
constexpr float largest_extent = 1e6;

int until_multiple(int step, int period) { return period > 0 ? period - step % period : INT_MAX; }

ProblemShape problem_of(const AffinityState& affinities, const MapShape& shape) {
  const std::vector<double>& perplexities = affinities.report.perplexities;
  const auto edges = static_cast<double>(affinities.split.total(affinities.edges->count));
  return {shape.charges, shape.dims, shape.degrees_of_freedom,
          edges / static_cast<double>(shape.charges),
          perplexities.empty() ? 0 : std::ranges::max(perplexities)};
}

bool in_one_place(const Matrix& map) {
  const auto values = map.values();
  return std::ranges::equal(values.subspan(map.cols()), values.first(values.size() - map.cols()));
}

/// Whether the usual triangle of random points has some area on the kernel's scale; or in one
/// dimension, some length.
bool has_opened(const Matrix& map) {
  constexpr std::size_t triangles = 255;
  constexpr float least_area = 0.1F;
  std::size_t open = 0;
  for (std::size_t i = 0; i < triangles; ++i) {
    const auto side = [&](std::size_t corner, std::size_t axis) {
      return map(math::random_bits(corner, i) % map.rows(), axis) -
             map(math::random_bits(0, i) % map.rows(), axis);
    };
    const float area = map.cols() == 1 ? side(1, 0) * side(2, 0)
                                       : side(1, 0) * side(2, 1) - side(1, 1) * side(2, 0);
    open += std::fabs(area) > least_area ? 1 : 0;
  }
  return 2 * open > triangles;
}

}  // namespace

Descent::Descent(AffinityState affinities, MatrixView start, const DescentOptions& options,
                 const std::optional<Schedule>& schedule)
    : context_(std::move(affinities.context)),
      order_(std::move(affinities.order)),
      shape_(context_->backend(), start.rows, static_cast<int>(start.cols),
             options.degrees_of_freedom),
      problem_(problem_of(affinities, shape_)),
      cost_samples_(options.cost_samples),
      schedule_(schedule ? *schedule : Schedule(options.schedule, problem_)),
      position_(schedule_.beginning()) {
  Stage stage(*context_, "layout");
  if (schedule_.starts_coarsely()) {
    CoarseGraph graph(*context_, *affinities.edges, affinities.split);
    problem_.length = length_of(graph.seeds().size(), graph.diameter());
    schedule_ = Schedule(options.schedule, problem_);
    position_ = schedule_.beginning();
    if (const auto own = schedule_.coarse(graph.seeds().size(), graph.diameter())) {
      coarse_ = {std::move(graph), *own};
    }
  }
  const StepperSetup setup{
      .dims = shape_.dims,
      .degrees_of_freedom = static_cast<float>(options.degrees_of_freedom),
      .strong_threshold = static_cast<float>(schedule_.strong_share() / problem_.edges_per_row),
      .damp_hubs = schedule_.kind() == ScheduleKind::fast,
      .split = affinities.split};
  stepper_ = as_whole(context_->backend().make_stepper(std::move(affinities.edges), setup),
                      setup.split, shape_.dims);
  float extent =
      stepper_->restore({order_.to_device(context_->workers(), start.values(), start.cols)});
  if (extent == 0) {
    throw InputError(
        "every point of the start is in the same place; spread them out, or use a PCA or random "
        "start");
  }
  accept_extent(extent);
  check_crowding(shape_, extent_, start);
  stage.finish();
}

void Descent::accept_extent(float extent) {
  measurement_.reset();
  ended_ = false;
  extent_ = extent;
  if (!(extent < largest_extent)) {
    throw NumericalError(
        fmt::format("the map flew apart at step {}; lower the learning rate or the largest step",
                    position_.step));
  }
  // Exaggeration can shrink a map without limit. Forces are linear at that size, so blowing it up
  // changes nothing but its precision.
  while (extent_ < smallest_extent) {
    const std::size_t size = shape_.charges * shape_.dims;
    Buffer<float> positions(size);
    Buffer<float> velocity(size);
    Buffer<float> gains(size);
    stepper_->save({positions, velocity, gains});
    if (extent_ == 0) {
      positions = Buffer<float>(random_start(*context_, shape_.charges, shape_.dims, 0).values());
    } else {
      const std::vector<float> first(positions.begin(), positions.begin() + shape_.dims);
      for (std::size_t e = 0; e < size; ++e) {
        positions[e] = 256 * (positions[e] - first[e % shape_.dims]);
        velocity[e] *= 256;
      }
    }
    extent_ = stepper_->restore({positions, velocity, gains});
  }
}

RepulsionPlan Descent::plan_for(Precision precision, int refinement) const {
  return plan_repulsion(shape_, extent_, precision, refinement);
}

void Descent::lay_out_coarsely(const CoarseLevel& level, const std::function<void()>& pause) {
  Backend& backend = context_->backend();
  const Resident<float> positions(backend, shape_.charges * shape_.dims);
  stepper_->save({positions});
  Matrix start(level.graph.seeds().size(), shape_.dims);
  backend.gather(std::as_bytes(positions.span()), level.graph.seeds(),
                 std::as_writable_bytes(start.values()));
  if (in_one_place(start)) return;
  // Where few neighbours are mutual, the exaggeration can hold a layout in a line or a point.
  Matrix layout;
  for (std::optional schedule = level.schedule; schedule; schedule = schedule->relaxed()) {
    // Every rank lays out the whole of it.
    Descent coarse({context_, level.graph.edges(backend)}, start,
                   {{.kind = ScheduleKind::classic}, shape_.degrees_of_freedom}, schedule);
    coarse.advance(coarse.position_.steps, true, nullptr, pause);
    layout = coarse.map();
    if (has_opened(layout)) break;
  }
  level.graph.spread(backend, layout, positions);
  const Context::Uninterrupted whole(*context_);
  accept_extent(stepper_->restore({positions}));
}

void Descent::take_batch(int most) {
  const int until_observation = schedule_.steps_until_observation(position_);
  if (until_observation > 0) most = std::min(most, until_observation);
  const int until_check = schedule_.steps_until_check(position_);
  most = std::min(most, until_check);
  const Precision precision = schedule_.step_at(position_, 0).precision;
  // Where stretching ends is made a border of the plan, so that it does not depend on the batch.
  RepulsionPlan plan = plan_for(precision, position_.refinement);
  const float widest = schedule_.widest_to_stretch();
  const bool narrow = extent_ < widest;
  if (narrow) plan.max_extent = std::min(plan.max_extent, widest);
  if (!narrow) plan.min_extent = std::max(plan.min_extent, widest);
  std::vector<Step> steps;
  for (int ahead = 0; ahead < std::min(most, batch_); ++ahead) {
    const ScheduledStep next = schedule_.step_at(position_, ahead);
    if (next.precision != precision) break;
    steps.push_back(next.step);
    if (!narrow) steps.back().stretch = 1;
    // A label can make a weak edge the heaviest of its row, and a stale pull would then oscillate.
    if (reweighted_) steps.back().edges = EdgeUse::all;
  }

  const auto began = std::chrono::steady_clock::now();
  const Advance done = stepper_->advance(plan, steps);
  // Batching never changes the map, so it may follow the clock to stay quick to cancel. Ranks
  // must pause at the same steps, though.
  const bool quick =
      context_->rank_group() == nullptr && std::chrono::steady_clock::now() - began < batch_time;
  batch_ = quick ? std::min(2 * batch_, longest_batch) : std::max(batch_ / 2, 1);

  position_.step += static_cast<int>(done.steps);
  const Context::Uninterrupted finish_the_step(*context_);
  accept_extent(done.extent);
  if (static_cast<int>(done.steps) == until_check) refine(precision, position_.refinement, {});
  if (static_cast<int>(done.steps) == until_observation)
    schedule_.observe(position_, measured().divergence);
}

void Descent::advance(int steps, bool until_finished, Stage* stage,
                      const std::function<void()>& pause) {
  const std::int64_t goal = std::int64_t{position_.step} + steps;
  while (true) {
    const std::int64_t stop =
        std::min<std::int64_t>(goal, until_finished ? position_.steps : INT_MAX);
    if (position_.step >= stop) return;
    if (stage != nullptr) stage->part(static_cast<double>(position_.step + 1) / position_.steps);
    context_->heartbeat(1);
    if (pause) pause();
    // Stopped between the coarse layout and the first step, a run would lay it out again.
    std::optional<Context::Uninterrupted> first_step;
    if (position_.step == 0 && coarse_) {
      lay_out_coarsely(*coarse_, pause);
      first_step.emplace(*context_);
    }
    take_batch(static_cast<int>(stop - position_.step));
  }
}

void Descent::run(const std::function<void()>& pause) {
  if (ended_) return;
  Stage stage(*context_, "descent");
  stage.part(0);  // Measuring the first cost is no progress.
  const Observer& observer = context_->observer();
  const int snapshot_every = observer.snapshot ? observer.snapshot_every : 0;
  const int cost_every =
      cost_samples_ > 0 ? (std::max(1, schedule_.beginning().steps) - 1) / cost_samples_ + 1 : 0;
  for (bool first = true;; first = false) {
    const int step = position_.step;
    const bool last = step >= position_.steps;
    const auto due = [&](int period) { return period > 0 && (last || step % period == 0); };
    if (observer.snapshot && (first || last || due(snapshot_every))) observer.snapshot(step, map());
    if (due(cost_every) && (cost_curve_.empty() || cost_curve_.back().step < step)) {
      cost_curve_.push_back({step, measured().divergence});
    }
    if (last) break;
    advance(std::min(until_multiple(step, snapshot_every), until_multiple(step, cost_every)), true,
            &stage, pause);
  }
  ended_ = true;
  stage.finish();
}

Matrix Descent::in_input_order(std::span<const float> values) const {
  Matrix matrix(shape_.charges, shape_.dims);
  order_.to_input(context_->workers(), values, shape_.dims, matrix.values());
  return matrix;
}

Matrix Descent::map() const {
  const std::size_t dims = shape_.dims;
  Buffer<float> positions(shape_.charges * dims);
  stepper_->save({positions});
  std::array<float, 3> mean{};
  context_->workers().quiet().each(dims, [&](std::size_t d, int) {
    double sum = 0;
    for (std::size_t e = d; e < positions.size(); e += dims) sum += positions[e];
    mean[d] = static_cast<float>(sum / static_cast<double>(shape_.charges));
  });
  Matrix map(shape_.charges, dims);
  order_.for_each_row(context_->workers(), map.rows(), [&](std::size_t i, std::size_t row) {
    for (std::size_t d = 0; d < dims; ++d) map(row, d) = positions[i * dims + d] - mean[d];
  });
  return map;
}

OptimiserState Descent::save() const {
  std::vector parts(4, Buffer<float>(shape_.charges * shape_.dims));
  stepper_->save({parts[0], parts[1], parts[2], parts[3]});
  return {position_,
          in_input_order(parts[0]),
          in_input_order(parts[1]),
          in_input_order(parts[2]),
          in_input_order(parts[3]),
          cost_curve_};
}

void Descent::restore(const OptimiserState& state) {
  const auto on_device = [&](const Matrix& part, const char* name, bool optional) {
    if (optional && part.rows() == 0) return Buffer<float>();
    if (part.rows() != shape_.charges || part.cols() != static_cast<std::size_t>(shape_.dims)) {
      throw InputError(
          fmt::format("{} is {} x {}, but this map is {} x {}; restore a state of the same job",
                      name, part.rows(), part.cols(), shape_.charges, shape_.dims));
    }
    check_finite(part, name);
    return order_.to_device(context_->workers(), part.values(), part.cols());
  };
  check_range("the saved step", state.schedule.step, 0, INT_MAX / 2);
  check_range("the saved refinement", state.schedule.refinement, 0, finest_refinement);
  check_range("the saved number of early steps", state.schedule.early_steps, 0,
              state.schedule.steps);
  const float extent = stepper_->restore({on_device(state.positions, "the saved map", false),
                                          on_device(state.velocity, "the saved velocity", true),
                                          on_device(state.gains, "the saved gain", true),
                                          on_device(state.weak_force, "the saved force", true)});
  position_ = state.schedule;
  if (!state.cost_curve.empty()) cost_curve_ = state.cost_curve;
  std::erase_if(cost_curve_,
                [&](const CostSample& sample) { return sample.step > position_.step; });
  accept_extent(extent);
}

void Descent::reweight(const LabelFactors& factors) {
  const std::size_t classes = factors.same.size();
  const auto usable = [](float factor) { return factor > 0 && std::isfinite(factor); };
  if (!factors.labels.empty() &&
      (factors.labels.size() != shape_.charges || factors.other.size() != classes ||
       *std::ranges::max_element(factors.labels) >= static_cast<std::int64_t>(classes) ||
       !std::ranges::all_of(factors.same, usable) || !std::ranges::all_of(factors.other, usable))) {
    throw InputError(
        fmt::format("label factors need a label for each of the {} points, and two positive "
                    "factors for each label",
                    shape_.charges));
  }
  stepper_->reweight(
      {order_.to_device(context_->workers(), factors.labels, 1), factors.same, factors.other});
  reweighted_ = !factors.labels.empty();
  measurement_.reset();
}

}  // namespace warpsne::detail
