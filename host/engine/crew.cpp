#include "host/engine/crew.hpp"

#include <omp.h>
#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <system_error>
#include <thread>
#include <vector>

namespace warpsne::detail {
namespace {

using Word = std::atomic<std::uint32_t>;

/// Spins through the short gaps between loops, and sleeps through longer ones.
void await_change(const Word& word, std::uint32_t old, std::chrono::microseconds patience) {
  const auto until = std::chrono::steady_clock::now() + patience;
  while (word.load() == old) {
    if (std::chrono::steady_clock::now() > until) return word.wait(old);
  }
}

/// OMP_PROC_BIND pins the first thread, and helpers would inherit its single core.
void take_openmp_places() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) CPU_SET(id, &cores);
  }
  if (CPU_COUNT(&cores) > 0) sched_setaffinity(0, sizeof cores, &cores);
}

thread_local bool in_loop = false;

class Crew {
 public:
  ~Crew() {
    dismissed_ = true;
    ++round_;
    round_.notify_all();
    for (std::thread& helper : helpers_) helper.join();
  }

  void run(int threads, const std::function<void(int)>& work) {
    hire(threads - 1);
    work_ = &work;
    threads_ = threads;
    door_ &= ~closed;
    ++round_;
    round_.notify_all();
    work(0);
    for (std::uint32_t inside = door_ |= closed; inside != closed; inside = door_) {
      await_change(door_, inside, std::chrono::microseconds(300));
    }
  }

 private:
  static constexpr std::uint32_t closed = 1U << 31;

  void hire(int count) {
    try {
      while (std::ssize(helpers_) < count) {
        helpers_.emplace_back(&Crew::help, this, helpers_.size() + 1, round_.load());
      }
    } catch (const std::system_error&) {
      // At the system's limit of threads, those that there are do the work.
    }
  }

  void help(int number, std::uint32_t seen) {
    take_openmp_places();
    in_loop = true;
    while (true) {
      await_change(round_, seen, std::chrono::microseconds(1000));
      seen = round_;
      if (dismissed_) return;
      if ((door_++ & closed) == 0 && number < threads_) (*work_)(number);
      if (--door_ == closed) door_.notify_one();
    }
  }

  std::vector<std::thread> helpers_;
  const std::function<void(int)>* work_ = nullptr;
  int threads_ = 0;
  std::atomic<bool> dismissed_ = false;
  alignas(64) Word round_ = 0;
  alignas(64) Word door_ = closed;  ///< with the number of helpers inside
};

thread_local std::unique_ptr<Crew> crew;

}  // namespace

void run_with_helpers(int threads, const std::function<void(int)>& work) {
  if (threads == 1 || in_loop) return work(0);
  // A child of fork() has no helpers to dismiss.
  [[maybe_unused]] static const int registered = pthread_atfork(
      nullptr, nullptr, [] { [[maybe_unused]] const Crew* abandoned = crew.release(); });
  if (!crew) crew = std::make_unique<Crew>();
  in_loop = true;
  crew->run(threads, work);
  in_loop = false;
}

}  // namespace warpsne::detail
