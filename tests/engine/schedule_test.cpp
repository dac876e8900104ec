// What the fast schedule adapts to, and that it ends no worse than the classic one.

#include <set>

#include "tests/engine/jobs.hpp"
#include "warpsne/steering.hpp"

namespace warpsne::test {
namespace {

double cost_under(ScheduleKind kind, MatrixView data, Options options) {
  options.descent.schedule.kind = kind;
  return checked_embed(data, options).cost.total;
}

TEST(FastSchedule, EndsAsLowAsTheClassicOneWhateverTheTails) {
  const Matrix data = blobs(2000);  // Overlapping blobs would have rival minima.
  for (const double degrees_of_freedom : {0.3, 1.0, 2.0, 5.0, 100.0}) {
    Options options = defaults();
    options.descent.degrees_of_freedom = degrees_of_freedom;
    EXPECT_LT(cost_under(ScheduleKind::fast, data, options),
              cost_under(ScheduleKind::classic, data, options) + 0.02)
        << degrees_of_freedom;
  }
}

TEST(FastSchedule, GivesNoiseMoreStepsAndEndsAsLow) {
  const Matrix data = noise(4000, 50);
  const Embedding hard = checked_embed(data);
  EXPECT_GT(hard.report.descent.schedule.steps,
            checked_embed(noise(4000, 3)).report.descent.schedule.steps);
  EXPECT_LT(hard.cost.total, cost_under(ScheduleKind::classic, data, defaults()) + 0.01);
}

TEST(FastSchedule, LeavesManyTightClustersAsWellOrderedAsTheClassicOne) {
  const Matrix data = blobs(20'000, 40, 0, 250, 2);
  Options classic = defaults();
  classic.descent.schedule.kind = ScheduleKind::classic;
  const auto kept = [&](const Options& options) {
    const Matrix map = checked_embed(data, options).map;
    std::vector<Index> rows;  // Ten whole clusters, so that no neighbour is left out.
    for (Index row = 0; row < data.rows(); row += 25) rows.push_back(row);
    return neighbours_kept(select_rows(data, rows), select_rows(map, rows));
  };
  EXPECT_GT(kept(defaults()), kept(classic) - 0.015);
}

TEST(FastSchedule, StopsStretchingAMapThatIsWideAlready) {
  const Matrix data = blobs(3000);
  const Matrix start = affine(checked_embed(data).map, 8);
  Options options = defaults();
  options.start = {StartKind::supplied, start};
  options.descent.schedule.early_steps = 0;
  const auto [low, high] = std::ranges::minmax(start.values());
  EXPECT_LT(checked_embed(data, options).report.descent.extent, 1.2 * (high - low));
}

TEST(FastSchedule, GivesALowLearningRateTheStepsThatItNeeds) {
  const Matrix data = blobs(20'000, 10, 0, 30);
  Options options = defaults();
  options.start.kind = StartKind::random;
  const Embedding usual = checked_embed(data, options);
  options.descent.schedule.learning_rate = 200;
  const Embedding slow = checked_embed(data, options);
  EXPECT_LE(slow.report.descent.schedule.steps, 1000);
  EXPECT_LT(slow.cost.total, usual.cost.total + 0.05);
  options.descent.schedule.steps = 70;
  EXPECT_EQ(checked_embed(data, options).report.descent.schedule.steps, 70);
}

TEST(FastSchedule, LaysOutACoarseGraphUnlessTheEarlyStepsAreGiven) {
  const Matrix data = blobs(20'000, 4);
  Options options = defaults();
  options.descent.schedule.steps = 20;
  EXPECT_GT(checked_embed(data, options).report.descent.schedule.coarse_steps, 0);
  options.descent.schedule.early_steps = 5;
  EXPECT_EQ(checked_embed(data, options).report.descent.schedule.coarse_steps, 0);
}

TEST(FastSchedule, GivesTheSameBytesHoweverItsCoarseLayoutIsStopped) {
  const Matrix data = blobs(20'000, 4);
  Options options = defaults();
  options.descent.schedule.steps = 10;
  const Matrix whole = embed(data, options).map;
  int polls_left = -1;
  Job job = prepare(data, options, {.cancelled = [&] { return polls_left-- == 0; }});
  for (int polls = 0; job.optimiser.step() == 0; polls += 7) {
    polls_left = polls;
    try {
      job.optimiser.advance(1);
    } catch (const Cancelled&) {
      job.optimiser.restore(job.optimiser.save());
    }
  }
  polls_left = -1;
  EXPECT_TRUE(same_bytes(finish(std::move(job)).map, whole));
}

TEST(FastSchedule, PartsRowsThatShareASeedAndAllTheirNeighbours) {
  Options options = defaults();
  options.perplexities = {2};
  options.neighbours = 2;
  options.descent.schedule.steps = 8;
  Job job = prepare(blobs(21'000, 8, 0, 7000, 100), options);
  job.optimiser.advance(1);
  const Matrix map = job.optimiser.map();
  std::set<std::pair<float, float>> places;
  for (std::size_t i = 0; i < map.rows(); ++i) places.emplace(map(i, 0), map(i, 1));
  EXPECT_GT(places.size(), 0.99 * map.rows());
}

TEST(FastSchedule, RepeatsFromTheOptionsOfItsReport) {
  const Matrix data = blobs(20'000, 4);
  Options given = defaults();
  for (const std::optional<double> momentum : {std::optional<double>(), {0.5}}) {
    given.descent.schedule.momentum = given.descent.schedule.early_momentum = momentum;
    const Embedding first = embed(data, given);
    Options again = report_from_json(to_json(first.report)).options;
    again.resources = given.resources;
    EXPECT_TRUE(same_bytes(embed(data, again).map, first.map));
  }
}

TEST(FastSchedule, OpensTheCoarseLayoutOfDataWithoutClusters) {
  Job job = prepare(noise(20'000, 14), defaults());
  job.optimiser.advance(1);
  const Matrix map = job.optimiser.map();
  EXPECT_GT(std::min(deviation(map, 0), deviation(map, 1)), 0.1);
}

TEST(FastSchedule, RunsOnPastALateStart) {
  Options options = defaults();
  options.descent.schedule.late_exaggeration = 2;
  options.descent.schedule.late_start = 500;
  EXPECT_EQ(checked_embed(blobs(200), options).report.descent.schedule.steps, 550);
}

}  // namespace
}  // namespace warpsne::test
