# Programs that use the product's network from outside.

add_executable(network_trial EXCLUDE_FROM_ALL network_trial.cpp)
target_link_libraries(network_trial PRIVATE oomcast_training)
oomcast_lint(network_trial)

# It replaces operator new, and so can be neither part of the unit tests nor sanitized.
if(OOMCAST_TESTS AND NOT OOMCAST_SANITIZE)
  add_executable(count_allocations count_allocations.cpp)
  target_link_libraries(count_allocations PRIVATE oomcast_forecast)
  oomcast_lint(count_allocations)
  add_test(NAME Inference.AllocatesNothing COMMAND count_allocations)
endif()
