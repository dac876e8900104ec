#include <algorithm>
#include <bit>
#include <cmath>

#include "cuda/stages/near_pairs.cuh"

namespace warpsne::gpu {
namespace {

/// The cells tile the mesh, and are at least a cutoff wide.
__device__ int cell_along(const Control& control, float coordinate, int axis, unsigned side) {
  const float span = static_cast<float>(control.plan.mesh.nodes) * control.plan.mesh.spacing;
  const float cell = ((coordinate - control.box.centre[axis]) / span + 0.5F) * side;
  return static_cast<int>(fminf(fmaxf(cell, 0.0F), static_cast<float>(side - 1)));
}

template <int Dims>
struct FindCells {
  const Control* control;
  unsigned side;
  unsigned* cells;
  Index* numbers;

  __device__ void operator()(std::size_t i) const {
    const Floats<Dims> position = load_position<Dims>(control->charges(), i);
    unsigned cell = 0;
    for (int d = 0; d < Dims; ++d)
      cell = cell * side + cell_along(*control, position.at[d], d, side);
    cells[i] = cell;
    numbers[i] = static_cast<Index>(i);
  }
};

/// Thread i copies the i-th charge in cell order, and finds where the i-th cell starts.
template <int Dims>
struct FillCells {
  const Control* control;
  const unsigned* cells;
  const Index* order;
  unsigned charges;
  std::size_t cell_count;
  float* sorted;
  unsigned* starts;

  __device__ void operator()(std::size_t i) const {
    if (i < charges) store_position(sorted, i, load_position<Dims>(control->charges(), order[i]));
    if (i <= cell_count) starts[i] = first_at_least(cells, charges, static_cast<unsigned>(i));
  }
};

template <int Dims>
struct PairJob {
  const Control* control;
  Population population;
  std::size_t count;
  unsigned lanes;  ///< that share a row: a power of two up to 32
  Repulsion<Dims>* sums;
  const Index* rows = nullptr;  ///< the row of each of the `count` tasks; null: its own number

  bool sums_by_task = false;  ///< rather than by row
  unsigned parts = 1;  ///< consecutive tasks that share a listed row, each with a run of charges

  unsigned side = 0;  ///< 0: there are no cells, and every pair counts
  const float* sorted = nullptr;
  const unsigned* starts = nullptr;
};

template <int Dims, bool Cauchy>
struct SumPairs {
  PairJob<Dims> job;

  /// One row, and the kernel through which it feels the charges other than number `self`.
  struct Subject {
    math::PairKernel kernel;
    Floats<Dims> position;
    Index self;
    const float* charges;
  };

  /// This lane's share of a run of charges. Short inner sums keep the rounding of long runs small.
  __device__ Repulsion<Dims> sum_run(const Subject& subject, std::size_t begin,
                                     std::size_t end) const {
    const unsigned stretch = 256 * job.lanes;
    Repulsion<Dims> total;
    for (; begin < end; begin += stretch) {
      const auto count = static_cast<unsigned>(lesser<std::size_t>(stretch, end - begin));
      Repulsion<Dims> sum;
#pragma unroll 4
      for (unsigned i = lane_id() & (job.lanes - 1); i < count; i += job.lanes) {
        const Index other = static_cast<Index>(begin) + i;
        Floats<Dims> offset;
        const float r2 =
            separate(subject.position, load_position<Dims>(subject.charges, other), offset);
        const math::PairTerms terms = math::near_pair<Cauchy>(subject.kernel, r2);
        for (int d = 0; d < Dims; ++d) sum.at[d] += terms.force * offset.at[d];
        sum.at[Dims] += other != subject.self ? terms.value : 0;
      }
      total.add(sum);
    }
    return total;
  }

  __device__ Repulsion<Dims> sum_part(const Subject& subject, unsigned part) const {
    const auto charges = static_cast<unsigned>(job.population.charges);
    const unsigned size = charges / job.parts;
    return sum_run(subject, part * size, part + 1 == job.parts ? charges : (part + 1) * size);
  }

  /// The three cells along the last axis hold one run of charges, so 3^(Dims - 1) runs do.
  __device__ Repulsion<Dims> sum_cells(const Subject& subject) const {
    const int side = static_cast<int>(job.side);
    const auto cell = [&](int d) {
      return cell_along(*job.control, subject.position.at[d], d, job.side);
    };
    const int first = greater(cell(Dims - 1) - 1, 0), end = lesser(cell(Dims - 1) + 2, side);
    Repulsion<Dims> total;
#pragma unroll 1
    for (int run = 0; run < (Dims == 3 ? 9 : Dims == 2 ? 3 : 1); ++run) {
      int line = 0;
      bool inside = true;
      for (int d = 0, digits = run; d + 1 < Dims; ++d, digits /= 3) {
        const int at = cell(d) + digits % 3 - 1;
        inside = inside && at >= 0 && at < side;
        line = (line + at) * side;
      }
      if (!inside) continue;
      total.add(sum_run(subject, job.starts[line + first], job.starts[line + end]));
    }
    return total;
  }

  __device__ void operator()() const {
    const Control& control = *job.control;
    if (control.halted) return;
    const std::size_t task = thread_id() >> __popc(job.lanes - 1);
    Repulsion<Dims> sum;
    Index row = static_cast<Index>(task);
    if (task < job.count && job.rows != nullptr) row = job.rows[row / job.parts];
    const bool wanted =
        task < job.count && (job.sums_by_task || row - control.first_row < job.population.own_rows);
    if (wanted) {
      const Index self = job.side > 0 ? static_cast<Index>(task) : row;
      const Subject subject{control.plan.kernel, load_position<Dims>(control.positions, row),
                            job.population.anchored ? no_neighbour : self,
                            job.side > 0 ? job.sorted : control.charges()};
      sum = job.side > 0 ? sum_cells(subject)
                         : sum_part(subject, static_cast<unsigned>(task) % job.parts);
    }
    sum.add_up_lanes(job.lanes);
    if (wanted && (lane_id() & (job.lanes - 1)) == 0) {
      job.sums[job.sums_by_task ? task : row] = sum;
    }
  }
};

template <int Dims>
void sum_pairs(const Device& device, const PairJob<Dims>& job) {
  const std::size_t blocks = divide_up(job.count * job.lanes, block_threads);
  if (job.population.dof == 1) return launch(device, blocks, SumPairs<Dims, true>{job});
  launch(device, blocks, SumPairs<Dims, false>{job});
}

/// From the charges alone, so that a row placed among anchors does not depend on its batch.
unsigned lanes_for_all_pairs(const Population& population) {
  return population.charges >= 1024 ? warp_lanes : 8;
}

}  // namespace

template <int Dims>
NearPairs<Dims>::NearPairs(Device& device, const Population& population)
    : device_(device),
      population_(population),
      sums_(device),
      sorted_(device),
      cell_starts_(device) {}

template <int Dims>
std::size_t NearPairs<Dims>::cell_count() const {
  std::size_t count = 1;
  for (int d = 0; d < Dims; ++d) count *= side_;
  return count;
}

template <int Dims>
void NearPairs<Dims>::prepare(const detail::RepulsionPlan& plan) {
  needed_ = plan.kernel.cutoff > 0;
  side_ = 0;
  if (!needed_) return;
  if (sums_.size() == 0) sums_ = Array<Repulsion<Dims>>(device_, population_.rows);
  if (plan.mesh.nodes == 0) return;
  const auto nodes = static_cast<float>(plan.mesh.nodes);
  side_ = static_cast<unsigned>(
      std::clamp(nodes * plan.mesh.spacing / plan.kernel.cutoff, 1.0F, nodes));
  if (!sorter_) {
    sorted_ = Array<float>(device_, population_.charges * position_stride<Dims>);
    sorter_.emplace(device_, population_.charges);
  }
  if (cell_starts_.size() <= cell_count()) ++moves_;
  cell_starts_.reserve(cell_count() + 1);
}

template <int Dims>
void NearPairs<Dims>::queue_cells(const Control* control) {
  if (side_ == 0) return;
  const std::size_t charges = population_.charges;
  for_each(device_, charges,
           FindCells<Dims>{control, side_, sorter_->keys.data(), sorter_->values.data()});
  // The sort is stable, so the order within a cell, and with it each sum, repeats.
  sorter_->sort(static_cast<int>(std::bit_width(cell_count())));
  for_each(device_, std::max(charges, cell_count() + 1),
           FillCells<Dims>{control, sorter_->sorted_keys.data(), sorter_->sorted_values.data(),
                           static_cast<unsigned>(charges), cell_count(), sorted_.data(),
                           cell_starts_.data()});
}

template <int Dims>
void NearPairs<Dims>::queue_sums(const Control* control, const detail::RowSplit& split) {
  if (!needed_) return;
  PairJob<Dims> job{control, population_, population_.rows, lanes_for_all_pairs(population_),
                    sums_.data()};
  if (side_ > 0) {
    job.lanes = 4;
    job.side = side_;
    job.sorted = sorted_.data();
    job.starts = cell_starts_.data();
    // In cell order, the rows of a warp read the same charges.
    if (!population_.anchored) job.rows = sorter_->sorted_values.data();
  }
  sum_pairs(device_, job);
  gather_from_ranks(sums_, 0, 1, split);
}

template <int Dims>
std::vector<Repulsion<Dims>> NearPairs<Dims>::all_pairs(const Control* control,
                                                        std::span<const Index> rows) {
  const Array<Index> listed(device_, rows);
  // The few rows of a force check would leave most of the card idle.
  const std::size_t parts = std::clamp<std::size_t>(population_.charges / 1024, 1, 64);
  // About a tenth of a second's pairs, but rows enough to fill the card.
  const std::size_t step = device_.multiprocessors() *
                           std::max<std::size_t>((std::size_t{1} << 28) / population_.charges, 32);
  const Array<Repulsion<Dims>> of_parts(device_, std::min(step, rows.size()) * parts);
  std::vector<Repulsion<Dims>> sums(rows.size()), found;
  for (std::size_t first = 0; first < rows.size(); first += step) {
    if (first > 0) device_.report(first, rows.size());
    found.resize(std::min(step, rows.size() - first) * parts);
    sum_pairs(device_, PairJob<Dims>{control, population_, found.size(),
                                     lanes_for_all_pairs(population_), of_parts.data(),
                                     listed.data() + first, true, static_cast<unsigned>(parts)});
    of_parts.download(found);
    for (std::size_t task = 0; task < found.size(); ++task) {
      for (int i = 0; i <= Dims; ++i) sums[first + task / parts].at[i] += found[task].at[i];
    }
  }
  return sums;
}

template class NearPairs<1>;
template class NearPairs<2>;
template class NearPairs<3>;

}  // namespace warpsne::gpu
