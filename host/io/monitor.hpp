#pragma once

#include <string_view>

#include "warpsne/detail/parallel.hpp"
#include "warpsne/errors.hpp"
#include "warpsne/observer.hpp"
#include "warpsne/system.hpp"

namespace warpsne::io {

/// Threads, progress and cancellation for one phase of reading or writing.
class Monitor {
 public:
  explicit Monitor(Observer observer = {}, std::string_view phase = {}, int threads = 0)
      : observer_(std::move(observer)),
        phase_(phase),
        workers_(threads > 0 ? threads : available_threads(),
                 [this](double fraction) { beat(fraction); }) {}
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;

  const detail::Workers& workers() const { return workers_; }

  /// The beats that follow cover this part of the phase.
  void enter(double from, double to) {
    from_ = from;
    to_ = to;
    beat(0);
  }

  /// Throws Cancelled if the observer asks. Progress never goes back, and only `finish` ends it.
  void beat(double fraction = 0) {
    if (observer_.cancelled && observer_.cancelled()) throw Cancelled();
    const double done = std::min(from_ + (to_ - from_) * fraction, 0.999);
    if (done <= shown_) return;
    shown_ = done;
    if (observer_.progress) observer_.progress(phase_, done);
  }

  void finish() const {
    if (observer_.progress) observer_.progress(phase_, 1);
  }

  void notice(std::string_view message) const {
    if (observer_.notice) observer_.notice(message);
  }

 private:
  Observer observer_;
  std::string_view phase_;
  detail::Workers workers_;
  double from_ = 0, to_ = 1, shown_ = -1;
};

}  // namespace warpsne::io
