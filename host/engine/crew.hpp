#pragma once

#include <functional>

namespace warpsne::detail {

/// Calls work(0) on this thread, and work(1) to work(threads - 1) on those of its helpers that come
/// before that call returns, perhaps more than once. `work` must not throw.
///
/// An OpenMP region waits for every thread, so one that shares its core with another program stalls
/// each of a descent's thousand loops. Here only a helper that has begun is waited for.
void run_with_helpers(int threads, const std::function<void(int)>& work);

}  // namespace warpsne::detail
