#include "warpsne/sparse.hpp"

#include <random>

#include "tests/engine/jobs.hpp"
#include "warpsne/io/dataset.hpp"
#include "warpsne/place.hpp"

namespace warpsne::test {
namespace {

/// Counts like a single-cell matrix's, in unsorted rows: row i favours the columns of type i % 10.
reference::Rows counts(std::size_t rows, std::size_t cols, std::uint64_t seed = 0) {
  std::mt19937_64 random(seed);
  reference::Rows entries(rows);
  for (std::size_t i = 0; i < rows; ++i) {
    for (const Index col : shuffled_rows(200, random())) {
      const bool favoured = col % 10 == i % 10;
      if (random() % 100 >= (favoured ? 80 : 8)) continue;
      entries[i].push_back({col * (cols / 200), 1.0 + random() % (2 + col % 10)});
    }
  }
  return entries;
}

TEST(SparsePca, AgreesWithThatOfTheDenseMatrixAtAnyScale) {
  Engine engine(on_cpu);
  for (const double scale : {1.0, 1e30, 1e-30}) {
    const SparseMatrix data = sparse_of(reference::scaled(counts(2500, 200), scale), 200);
    const Matrix dense = to_dense(data);
    const Pca exact = engine.fit_pca(dense, 6);
    const Pca found = fit_pca(engine, data, 6);
    EXPECT_NEAR(found.explained_variance, exact.explained_variance, 1e-4);
    EXPECT_LT(reference::relative_error(project(engine, data, found).values(),
                                        table(engine.project(dense, exact))),
              0.01);
  }
}

TEST(SparsePca, ProjectsAsTheDenseMatrixDoesAtAnyNumberOfComponents) {
  Engine engine(on_cpu);
  const SparseMatrix data = sparse_of(counts(1100, 200), 200);
  const Matrix dense = to_dense(data);
  for (const int components : {1, 11, 50, 83}) {
    const Pca found = fit_pca(engine, data, components);
    EXPECT_NEAR(found.explained_variance, engine.fit_pca(dense, components).explained_variance,
                5e-3);
    EXPECT_LT(reference::relative_error(project(engine, data, found).values(),
                                        table(engine.project(dense, found))),
              1e-5);
  }
}

TEST(SparsePca, IsExactOnFewColumnsAndSurvivesLowRank) {
  Engine engine(on_cpu);
  const SparseMatrix line = sparse_of({{{1, 3}, {2, 4}}, {}, {{2, -4}, {1, -3}}}, 3);
  const Pca pca = fit_pca(engine, line, 3);
  EXPECT_NEAR(pca.explained_variance, 1, 1e-9);
  EXPECT_LT(reference::relative_error(project(engine, line, pca).values(),
                                      reference::Vector{5, 0, 0, 0, 0, 0, -5, 0, 0}),
            1e-6);
  const SparseMatrix wide = sparse_of(counts(4, 2000), 2000);
  EXPECT_NEAR(fit_pca(engine, wide, 4).explained_variance, 1, 1e-9);
}

TEST(SparseInput, IsReducedWithANoticeAndRepeatsOnAnyThreads) {
  const SparseMatrix data = sparse_of(counts(2100, 200), 200);
  Options options = brief(100);
  options.resources.threads = 1;
  const Embedding result = embed(data, options);
  EXPECT_GT(label_agreement(result.map, blob_labels(2100)), 0.98);
  EXPECT_EQ(result.report.pca, 50);
  EXPECT_EQ(result.report.columns, 200);
  EXPECT_THAT(result.report.notices, Contains(AllOf(HasSubstr("sparse"), HasSubstr("50"))));
  options.resources.threads = 7;
  EXPECT_TRUE(same_bytes(embed(data, options).map, result.map));
}

TEST(SparseInput, IsNeverMadeDense) {
  // Dense, this would take 2.4 GB.
  const SparseMatrix data = sparse_of(counts(3000, 200'000), 200'000);
  Options options = brief(100);
  options.pca = 9;
  options.resources.memory_limit = 400 << 20;
  const Embedding result = embed(data, options);
  const ReferenceMap reference = make_reference(data, result, options.resources);
  const Placement placed =
      place(reference, sparse_of(counts(100, 200'000, 1), 200'000), {options.resources});
  std::size_t right = 0;
  for (std::size_t i = 0; i < 100; ++i) right += placed.nearest[i] % 10 == i % 10;
  EXPECT_GE(right, 90);
  EXPECT_LE(placed.far_rows.size(), 1);
}

TEST(SparseInput, FaultsAreNamed) {
  const auto of = [](const SparseMatrix& data, const Options& options = defaults()) {
    return refusal([&] { embed(data, options); });
  };
  reference::Rows rows = counts(300, 200);
  EXPECT_THAT(of(sparse_of(rows, 200), {.pca = 201}), HasSubstr("1 to 200"));
  EXPECT_THAT(of(sparse_of(rows, 150)), HasSubstr("outside its 150 columns"));
  SparseMatrix broken = sparse_of(rows, 200);
  broken.offsets[5] = 1 << 30;
  EXPECT_THAT(of(broken), HasSubstr("offsets"));
  rows[290] = rows[130] = {{17, NAN}};
  EXPECT_THAT(of(sparse_of(rows, 200)), HasSubstr("row 131, column 18"));
  EXPECT_THAT(of(sparse_of(reference::Rows(50), 20)), HasSubstr("equal"));
  EXPECT_THAT(of(sparse_of(reference::Rows(50, {{3, 0.1}}), 20)), HasSubstr("equal"));
  EXPECT_THAT(of({}), HasSubstr("row"));
}

}  // namespace
}  // namespace warpsne::test
