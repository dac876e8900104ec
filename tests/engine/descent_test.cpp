// Maps neither run away nor collapse, and the forces behind them are accurate.

#include "tests/reference/descent.hpp"

#include "host/engine/context.hpp"
#include "host/engine/repulsion_policy.hpp"
#include "tests/engine/jobs.hpp"
#include "tests/reference/affinities.hpp"

namespace warpsne::test {
namespace {

/// The stated limit on the relative force error of a final map.
constexpr double force_error_limit = 0.02;

TEST(Runaways, WideNoiseStaysCompact) {
  const Embedding result = checked_embed(noise(500, 500));
  EXPECT_LT(result.report.descent.extent, 150);
  EXPECT_GT(result.report.descent.extent, 1);
}

TEST(Runaways, AFarStartingPointIsRefusedOrCostsNoAccuracy) {
  const Matrix data = blobs(4000);
  Matrix start = noise(4000, 2);
  Options options = brief(90);
  options.start = {StartKind::supplied, start};
  start(0, 0) = start(0, 1) = 1e6;
  EXPECT_THAT(embed_refusal(data, options), HasSubstr("row 1"));
  start(0, 0) = start(0, 1) = 4000;
  const Embedding result = checked_embed(data, options);
  EXPECT_LT(result.report.descent.force_error, force_error_limit);
  EXPECT_GT(label_agreement(slice(result.map, 0, 1000), blob_labels(1000)), 0.99);
}

TEST(Runaways, ALongRunAtPerplexityTwoStaysAccurate) {
  Options options = defaults();
  options.perplexities = {2};
  options.descent.schedule.steps = 5000;
  const Matrix data = blobs(400);
  const Embedding result = checked_embed(data, options);
  EXPECT_LT(result.report.descent.force_error, force_error_limit);
  EXPECT_GT(neighbours_kept(data, result.map, 1), 0.7);
}

TEST(Runaways, AnAbsurdRateGivesAFiniteMapOrAnError) {
  Options options = brief();
  options.descent.schedule.learning_rate = 1e12;
  options.descent.schedule.max_step = 100;
  try {
    EXPECT_TRUE(is_finite_map(embed(blobs(300), options).map, 300));
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), testing::ContainsRegex("rate|step"));
  }
}

TEST(Collapse, SmallNoiseSpreadsOutAsInTheOraclesRun) {
  for (const std::size_t rows : {100, 200}) {
    for (const std::size_t cols : {5, 50}) {
      SCOPED_TRACE(testing::Message() << rows << " x " << cols);
      const Matrix data = noise(rows, cols);
      const Embedding result = checked_embed(data);
      EXPECT_GT(deviation(result.map, 0), 0.5);
      EXPECT_GT(deviation(result.map, 1), 0.5);
      const reference::Rows p = reference::affinities(table(data), 30);
      const reference::Table rival = reference::descend(p, table(noise(rows, 2, 1, 1e-4F)));
      EXPECT_LT(result.cost.total, 1.1 * reference::cost(p, rival).total);
    }
  }
}

TEST(Collapse, IsFlagged) {
  Options options = defaults();
  options.descent.schedule = {.late_exaggeration = 12, .learning_rate = 0.1};
  const Embedding result = checked_embed(noise(200, 50), options);
  EXPECT_LT(result.report.descent.extent, 0.01);
  EXPECT_THAT(result.report.notices, Contains(HasSubstr("collapsed")));
}

TEST(Hangs, ManySmallRunsAllEnd) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Options options = brief(30);
    options.seed = seed;
    options.dims = 1 + static_cast<int>(seed % 3);
    options.search.metric = spellings<Metric>()[seed % 5].second;
    options.search.method = seed % 4 == 0 ? SearchMethod::lists : SearchMethod::automatic;
    const std::size_t rows = 4 + seed * seed / 4;
    SCOPED_TRACE(seed);
    checked_embed(stacked(noise(rows, 3 + seed * 7, seed), noise(2, 3 + seed * 7, seed)), options);
  }
}

/// Judges the repulsion that the default policy gives the last step, by the oracle's exact sums.
void expect_accurate_forces(const Affinities& p, Engine& engine, const Matrix& map, double dof) {
  const Optimiser optimiser = engine.optimiser(p, map, {.degrees_of_freedom = dof});
  const double reported = optimiser.report().force_error;
  EXPECT_LT(reported, force_error_limit);

  const int dims = static_cast<int>(map.cols());
  detail::Backend& backend = engine.context()->backend();
  const SparseMatrix edges = p.matrix();
  const auto stepper = backend.make_stepper(
      backend.upload(edges.offsets, edges.indices, edges.values), {dims, static_cast<float>(dof)});
  const float extent = stepper->restore({map.values()});
  Matrix found(map.rows(), map.cols());
  stepper->evaluate(
      detail::plan_repulsion({backend, map.rows(), dims, dof}, extent, detail::Precision::settling),
      {.repulsion = found.values()});
  constexpr std::size_t rows = 100;
  const reference::Table truth =
      reference::repulsion(table(slice(map, 0, rows)), dof, table(map)).force;
  EXPECT_LT(reference::relative_error(slice(found, 0, rows).values(), truth), force_error_limit);
}

TEST(ForceError, IsSmallOnDenseAndOnSparseMaps) {
  constexpr std::size_t rows = 12000;
  Engine engine(on_cpu);
  const Affinities p = affinities_of(engine, noise(rows, 2), 2);
  for (const std::size_t dims : {1, 2, 3}) {
    for (const double scale : {1e-5, 0.01, 0.3, 2.0, 20.0}) {
      for (const double dof : {1.0, 0.5}) {
        SCOPED_TRACE(testing::Message() << dims << "-D, scale " << scale << ", dof " << dof);
        expect_accurate_forces(p, engine, affine(blobs(rows, dims), scale), dof);
      }
    }
  }
}

TEST(ForceError, IsSmallOnClustersTighterThanAMeshCell) {
  for (const int dims : {1, 2, 3}) {
    for (const std::size_t rows : {300, 3000}) {
      Options options{.resources = on_cpu, .dims = dims};
      if (rows > 300) options.descent.schedule.late_exaggeration = 8;
      EXPECT_LT(checked_embed(blobs(rows, 100), options).report.descent.force_error,
                force_error_limit)
          << rows << " rows in " << dims << "-D";
    }
  }
}

TEST(Cost, MatchesTheOracleOnAMeshedMap) {
  const Matrix data = blobs(3000, 4);
  Job job = prepare(data, brief(100));
  const reference::Rows p = rows_of(affinities_of(job.engine, data, 30).matrix());
  const Embedding result = finish(std::move(job));
  const reference::Cost truth = reference::cost(p, table(result.map));
  EXPECT_NEAR(result.cost.total, truth.total, 3e-3);
  EXPECT_EQ(result.report.descent.kl_divergence, result.cost.total);
  EXPECT_LT(reference::relative_error(result.cost.per_point, truth.per_point), 3e-3);
  EXPECT_LT(reference::relative_error(result.cost.conditional, truth.conditional), 3e-3);
}

TEST(Schedule, ClassicStepsAreTheOraclesSteps) {
  const Matrix data = blobs(150);
  const Matrix start = noise(150, 2);
  Engine engine(on_cpu);
  Optimiser optimiser = engine.optimiser(affinities_of(engine, data, 10), start,
                                         {{.kind = ScheduleKind::classic,
                                           .steps = 6,
                                           .early_steps = 2,
                                           .early_exaggeration = 5,
                                           .late_exaggeration = 2,
                                           .late_start = 4,
                                           .learning_rate = 7,
                                           .early_momentum = 0.3,
                                           .momentum = 0.6,
                                           .max_step = 0.4}});
  optimiser.run();
  const reference::Rows p = reference::affinities(table(data), 10);
  reference::Motion motion = reference::Motion::at_rest(table(start));
  for (const double exaggeration : {5, 5, 1, 1, 2, 2}) {
    reference::move(motion, reference::gradient(p, motion.positions, exaggeration), 7,
                    exaggeration == 5 ? 0.3 : 0.6, 0.4);
  }
  EXPECT_LT(reference::relative_error(optimiser.save().velocity.values(), motion.velocity), 0.01);
}

TEST(Schedule, OptSneEndsBothPhasesByItself) {
  Options options = defaults();
  options.descent.schedule = {.kind = ScheduleKind::opt_sne, .steps = 3000, .early_steps = 1000};
  const Matrix data = blobs(1500);
  const Embedding result = checked_embed(data, options);
  const ScheduleReport& schedule = result.report.descent.schedule;
  EXPECT_GT(schedule.early_steps, 15);
  EXPECT_LT(schedule.early_steps, 300);
  EXPECT_GT(schedule.steps, schedule.early_steps + 15);
  EXPECT_LT(schedule.steps, 3000);
  EXPECT_LT(result.cost.total, 1.1 * checked_embed(data).cost.total);
}

}  // namespace
}  // namespace warpsne::test
