add_executable(recording_size EXCLUDE_FROM_ALL recording_size.cpp)
target_link_libraries(recording_size PRIVATE oomcast_store fmt::fmt)
oomcast_lint(recording_size)
