#include "host/sparse/products.hpp"

#include <algorithm>
#include <vector>

#ifdef __x86_64__
#define WARPSNE_WIDE_LOOP __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WARPSNE_WIDE_LOOP
#endif

namespace warpsne::detail {
namespace {

/// Parts that are summed at once hold at most so many bytes of sums, or there is one at a time.
constexpr std::size_t most_partial_bytes = std::size_t{1} << 29;

template <class Real>
[[gnu::always_inline]] inline void add_row(const SparseMatrix& matrix, std::size_t row,
                                           const Real* __restrict b, Real* __restrict result,
                                           std::size_t width) {
  const float* values = matrix.values.data();
  const auto factors = [&](std::uint64_t at) { return b + matrix.indices[at] * width; };
  std::uint64_t at = matrix.offsets[row];
  for (; at + 4 <= matrix.offsets[row + 1]; at += 4) {
    const Real v0 = values[at], v1 = values[at + 1], v2 = values[at + 2], v3 = values[at + 3];
    const Real *b0 = factors(at), *b1 = factors(at + 1), *b2 = factors(at + 2),
               *b3 = factors(at + 3);
    for (std::size_t j = 0; j < width; ++j) {
      result[j] += (v0 * b0[j] + v1 * b1[j]) + (v2 * b2[j] + v3 * b3[j]);
    }
  }
  for (; at < matrix.offsets[row + 1]; ++at) {
    const Real value = values[at];
    const Real* b0 = factors(at);
    for (std::size_t j = 0; j < width; ++j) result[j] += value * b0[j];
  }
}

/// One factor of the product, with -mean * b as its `shift`.
template <class Real>
struct Directions {
  Buffer<Real> b;
  std::vector<Real> shift;
};

/// Adds what some rows give to the product. The scores of all rows sum to 0, so the left side
/// needs no centring.
template <class Real>
[[gnu::always_inline]] inline void add_scatter(const SparseMatrix& matrix, std::size_t begin,
                                               std::size_t end, const Directions<Real>& directions,
                                               Real* __restrict sums) {
  const std::size_t width = directions.shift.size();
  Buffer<Real> buffer(width);
  Real* __restrict scores = buffer.data();
  for (std::size_t row = begin; row < end; ++row) {
    std::ranges::copy(directions.shift, scores);
    add_row(matrix, row, directions.b.data(), scores, width);
    for (std::uint64_t at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      const Real value = matrix.values[at];
      Real* __restrict sum = sums + matrix.indices[at] * width;
      for (std::size_t j = 0; j < width; ++j) sum[j] += value * scores[j];
    }
  }
}

WARPSNE_WIDE_LOOP void add_part(const SparseMatrix& matrix, std::size_t begin, std::size_t end,
                                const Directions<float>& directions, float* sums) {
  add_scatter(matrix, begin, end, directions, sums);
}

WARPSNE_WIDE_LOOP void add_part(const SparseMatrix& matrix, std::size_t begin, std::size_t end,
                                const Directions<double>& directions, double* sums) {
  add_scatter(matrix, begin, end, directions, sums);
}

/// Parts of the rows are summed apart and then added in order, whatever the number of threads.
template <class Real>
void scatter_in(const SparseMatrix& matrix, std::span<const double> mean, std::span<const double> b,
                std::span<double> result, const Workers& workers) {
  const std::size_t width = b.size() / matrix.cols;
  std::vector<double> shift(width);
  for (std::size_t col = 0; col < matrix.cols; ++col) {
    for (std::size_t j = 0; j < width; ++j) shift[j] -= mean[col] * b[col * width + j];
  }
  Directions<Real> directions{Buffer<Real>(b.size()), {shift.begin(), shift.end()}};
  std::ranges::copy(b, directions.b.begin());

  // With so many entries in a part, adding its sums costs little beside making them.
  const std::size_t part_entries = std::max<std::size_t>(1 << 17, 32 * matrix.cols);
  const std::size_t parts = matrix.values.size() / part_entries + 1;
  const auto first_row = [&](std::size_t part) { return matrix.rows() * part / parts; };
  std::vector<Buffer<Real>> sums(
      std::clamp<std::size_t>(most_partial_bytes / (b.size() * sizeof(Real)), 1,
                              std::min<std::size_t>(parts, workers.threads())));
  for (Buffer<Real>& sum : sums) sum = Buffer<Real>(b.size());
  std::ranges::fill(result, 0);
  for (std::size_t first = 0; first < parts; first += sums.size()) {
    const std::size_t count = std::min(sums.size(), parts - first);
    workers.share(first, first + count, parts).each(count, [&](std::size_t i, int) {
      add_part(matrix, first_row(first + i), first_row(first + i + 1), directions, sums[i].data());
    });
    workers.quiet().blocks(b.size(), 1 << 14, [&](std::size_t begin, std::size_t end, int) {
      for (std::size_t i = 0; i < count; ++i) {
        Real* sum = sums[i].data();
        for (std::size_t at = begin; at < end; ++at) result[at] += std::exchange(sum[at], 0);
      }
    });
  }
}

}  // namespace

WARPSNE_WIDE_LOOP void add_row_product(const SparseMatrix& matrix, std::size_t row, const double* b,
                                       std::span<double> result) {
  add_row(matrix, row, b, result.data(), result.size());
}

void scatter_product(const SparseMatrix& matrix, std::span<const double> mean,
                     std::span<const double> b, std::span<double> result, bool single_precision,
                     const Workers& workers) {
  (single_precision ? scatter_in<float> : scatter_in<double>)(matrix, mean, b, result, workers);
}

}  // namespace warpsne::detail
