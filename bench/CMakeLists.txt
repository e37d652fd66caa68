add_executable(recording_size EXCLUDE_FROM_ALL recording_size.cpp)
target_link_libraries(recording_size PRIVATE oomcast_store fmt::fmt)
oomcast_lint(recording_size)

add_executable(week_recording EXCLUDE_FROM_ALL week_recording.cpp)
target_link_libraries(week_recording PRIVATE oomcast_store fmt::fmt)
oomcast_lint(week_recording)

add_library(malloc_loop SHARED EXCLUDE_FROM_ALL malloc_loop.cpp)
oomcast_lint(malloc_loop)

add_executable(forecast_loop EXCLUDE_FROM_ALL forecast_loop.cpp)
target_link_libraries(forecast_loop PRIVATE oomcast_forecast fmt::fmt)
oomcast_lint(forecast_loop)

add_executable(agent_week EXCLUDE_FROM_ALL agent_week.cpp)
target_link_libraries(agent_week PRIVATE oomcast_agent fmt::fmt)
oomcast_lint(agent_week)
