# The linter checks the modules as two units, of much the same cost.
set(lint_unit input)

oomcast_module(base LIBRARIES PkgConfig::uriparser PkgConfig::utf8proc Threads::Threads)
target_link_libraries(oomcast_base PUBLIC fmt::fmt)  # Its headers use it.

oomcast_module(data USES base LIBRARIES fmt::fmt)
# AdviceId is generated from the ids in the table of advice, so that a new piece of advice is one row of the table.
file(STRINGS diagnose/advice.toml advice_names REGEX "^id = " ENCODING UTF-8)
list(TRANSFORM advice_names REPLACE "^id = " "")
list(JOIN advice_names ", " advice_names)
string(REPLACE "\"" "" advice_enumerators "${advice_names}")
string(REPLACE "-" "_" advice_enumerators "${advice_enumerators}")
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/include/data/generated/advice_id.hpp" @ONLY CONTENT [[
#pragma once
#include <cstdint>
#include "base/names.hpp"
namespace oomcast {
enum class AdviceId : std::uint8_t { @advice_enumerators@ };
template <>
inline constexpr auto names<AdviceId> = name_list(@advice_names@);
}  // namespace oomcast
]])

oomcast_module(collect
  USES data
  LIBRARIES fmt::fmt PkgConfig::libdw oomcast_probe_headers Threads::Threads ${CMAKE_DL_LIBS})

oomcast_module(logs
  USES data
  LIBRARIES date::date fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB $<$<BOOL:${GNU_ICONV}>:${GNU_ICONV}>)

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(foreign_kernels kernels_avx)
endif()
oomcast_module(forecast EXCEPT ${foreign_kernels} USES data LIBRARIES nlohmann_json::nlohmann_json)
oomcast_compile_alone(forecast/model/kernels_portable.cpp -O2 -ffp-contract=fast)
oomcast_compile_alone(forecast/model/kernels_avx2.cpp -O2 -ffp-contract=fast -mavx2 -mfma)
oomcast_compile_alone(forecast/model/kernels_avx512.cpp -O2 -ffp-contract=fast -mavx512f)
oomcast_embed(oomcast_forecast forecast/model/built_in.cpp OOMCAST_MODEL_FILE forecast/model/default.safetensors)

oomcast_module(diagnose USES data LIBRARIES fmt::fmt tomlplusplus::tomlplusplus)
oomcast_embed(oomcast_diagnose diagnose/advice_rules.cpp OOMCAST_ADVICE_FILE diagnose/advice.toml)

oomcast_module(explain
  USES logs
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json PkgConfig::re2 tomlplusplus::tomlplusplus)
foreach(table markers harmless memory gpu_stack packages model distributed vague)
  oomcast_embed(oomcast_explain explain/built_in.cpp OOMCAST_TABLE_${table} explain/tables/${table}.toml)
endforeach()

oomcast_module(doctor
  USES collect
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json PkgConfig::libdw Threads::Threads tomlplusplus::tomlplusplus)
oomcast_embed(oomcast_doctor doctor/embedded.cpp OOMCAST_RULES_FILE doctor/rules.toml)
oomcast_embed(oomcast_doctor doctor/embedded.cpp OOMCAST_INSPECTOR_FILE doctor/gather/inspector.py)

oomcast_module(analyzer USES diagnose forecast LIBRARIES fmt::fmt)

set(lint_unit output)

oomcast_module(store
  USES forecast
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json Snappy::snappy SQLite3::SQLite3 ZLIB::ZLIB)
target_compile_definitions(oomcast_store PRIVATE ZLIB_CONST)

oomcast_module(training USES logs store LIBRARIES fmt::fmt Threads::Threads)
oomcast_compile_alone(training/adam.cpp -O3 -fno-math-errno)

oomcast_module(report USES diagnose explain LIBRARIES fmt::fmt nlohmann_json::nlohmann_json PkgConfig::ncurses)
oomcast_front_end("${CMAKE_CURRENT_BINARY_DIR}/front_end.html")
oomcast_embed(oomcast_report report/html/page.cpp OOMCAST_FRONT_END_FILE "${CMAKE_CURRENT_BINARY_DIR}/front_end.html")

oomcast_module(alerts EXCEPT /sender/ USES collect report store LIBRARIES fmt::fmt nlohmann_json::nlohmann_json)
# Kept out of the module's one object file, so that the sender does not link the libraries that reports need.
file(GLOB composing_sources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" alerts/compose/*.cpp)
oomcast_compile_alone("${composing_sources}")

oomcast_module(cluster
  EXCEPT /plug_in/
  USES collect logs report
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json Snappy::snappy Threads::Threads ${CMAKE_DL_LIBS})

oomcast_module(run
  USES alerts analyzer cluster training
  LIBRARIES fmt::fmt oomcast_probe_headers oomcast_probe_launch Threads::Threads)

oomcast_module(agent USES run LIBRARIES fmt::fmt Threads::Threads)

oomcast_module(cli EXCEPT /main.cpp USES agent doctor LIBRARIES CLI11::CLI11 fmt::fmt tomlplusplus::tomlplusplus)

# The sender is a program of its own, so that oomcast starts without libcurl and the thirty libraries that it loads.
file(GLOB sender_sources CONFIGURE_DEPENDS alerts/sender/*.cpp)
list(FILTER sender_sources EXCLUDE REGEX /main.cpp)
add_library(oomcast_sender STATIC ${sender_sources})
target_link_libraries(oomcast_sender
  PUBLIC oomcast_alerts
  PRIVATE CURL::libcurl fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto Threads::Threads)
oomcast_lint(oomcast_sender output)

add_executable(oomcast-sender alerts/sender/main.cpp)
target_link_libraries(oomcast-sender PRIVATE oomcast_sender CURL::libcurl fmt::fmt)
target_link_options(oomcast-sender PRIVATE LINKER:--as-needed)
set_target_properties(oomcast-sender PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/oomcast")
oomcast_lint(oomcast-sender output)
install(TARGETS oomcast-sender RUNTIME DESTINATION "${OOMCAST_INSTALL_ROOT}/lib/oomcast")

# For the same reason, this plug-in is loaded only by a command that serves HTTP or talks to Prometheus.
add_library(oomcast_net_plug_in MODULE cluster/http/plug_in/client.cpp cluster/http/plug_in/server.cpp)
target_include_directories(oomcast_net_plug_in PRIVATE $<TARGET_PROPERTY:oomcast_cluster,INCLUDE_DIRECTORIES>)
target_link_libraries(oomcast_net_plug_in PRIVATE CURL::libcurl PkgConfig::microhttpd)
set_target_properties(oomcast_net_plug_in PROPERTIES OUTPUT_NAME oomcast_net CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/oomcast")
oomcast_lint(oomcast_net_plug_in output)
install(TARGETS oomcast_net_plug_in LIBRARY DESTINATION "${OOMCAST_INSTALL_ROOT}/lib/oomcast")

# These modules have no inner loops, so small code counts for more than fast code. The watcher keeps less of it in memory.
foreach(target agent alerts cli cluster diagnose doctor run)
  target_compile_options(oomcast_${target} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()

foreach(target cli cluster net_plug_in run sender)
  target_compile_definitions(oomcast_${target} PRIVATE OOMCAST_VERSION="${PROJECT_VERSION}")
endforeach()

add_executable(oomcast cli/main.cpp)
target_link_libraries(oomcast PRIVATE oomcast_cli)
add_dependencies(oomcast oomcast-sender oomcast_net_plug_in oomcast_probe oomcast_probe_cxx)
oomcast_lint(oomcast input)
install(TARGETS oomcast RUNTIME DESTINATION "${OOMCAST_INSTALL_ROOT}/bin")
