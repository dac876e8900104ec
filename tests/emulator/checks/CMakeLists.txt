# Linked to the emulator's objects rather than its module, to reach its counters and settings.
warpsne_add_tests(emulator warpsne_emulator)
add_dependencies(emulator_tests warpsne_cuda_emulated)
