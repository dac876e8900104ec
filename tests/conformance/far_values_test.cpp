// Fill values, such as the 1e30 that stands for a missing measurement.

#include "tests/conformance/platform.hpp"
#include "tests/reference/affinities.hpp"
#include "warpsne/embed.hpp"

namespace warpsne::test {
namespace {

TEST_P(Conformance, AFillLeavesTheOtherRowsTheirAffinities) {
  // So few rows that each has the filled one among its neighbours.
  const Matrix clean = blobs(25, 6, 0, 2, 1);
  const reference::Vector perplexity = {8};
  const reference::Rows truth = reference::nearest_others(table(clean), 24);
  for (const float fill : {-9999.0F, 1e9F, 1e15F, 1e20F, 1e30F}) {
    SCOPED_TRACE(fill);
    Engine engine(resources());
    const Matrix data = stacked(clean, matrix_of(6, {0, 0, fill, 0, 0, 0}));
    const Affinities p = engine.affinities(engine.neighbours(data, 25), perplexity);
    for (std::size_t i = 0; i < clean.rows(); ++i) {
      ASSERT_NEAR(p.sigma()[i] / reference::sigma_for(truth[i], 8), 1, 1e-3);
    }
  }
}

TEST_P(Conformance, FillsSpoilNeitherTheListsNorThePcaNorTheStart) {
  const std::size_t rows = sized(300, 3000);
  Matrix data = blobs(rows + 8, 20);
  for (std::size_t i = 0; i < 8; ++i) data(rows + i, i) = i % 2 == 0 ? 1e30F : -1e15F;
  Options options{.resources = resources(), .perplexities = {8}};
  options.search.method = SearchMethod::lists;
  options.descent.schedule = {.steps = 120, .early_steps = 50};
  for (const std::optional<int> pca : {std::optional<int>(), std::optional(6)}) {
    options.pca = pca;
    EXPECT_GT(label_agreement(slice(embed(data, options).map, 0, rows), blob_labels(rows)), 0.99);
  }
  const Matrix start = Engine(resources()).start(data, 2);
  EXPECT_GT(label_agreement(slice(start, 0, rows), blob_labels(rows)), 0.8);

  data(4, 11) = -3.4e38F;
  EXPECT_THAT(refusal([&] { embed(data, options); }),
              ::testing::HasSubstr("-3.4e+38 at row 5, column 12"));
}

}  // namespace
}  // namespace warpsne::test
