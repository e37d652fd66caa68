# Two units for the linter, of much the same cost.
set(lint_unit reading)

oomcast_module(core
  SOURCES chronicle.cpp command_line.cpp curve.cpp descriptor.cpp files.cpp gpu_oom.cpp masker/masker.cpp
          masker/reports.cpp masker/search.cpp masker/tables.cpp masker/values.cpp outcome.cpp spawn.cpp text.cpp
          tongue.cpp unit_text.cpp
  LIBRARIES fmt::fmt)

oomcast_module(collect
  SOURCES certificates.cpp cgroup.cpp cgroup_hierarchy.cpp evidence_collector.cpp gpu/framework_series.cpp
          gpu/gpu_attribution.cpp gpu/gpu_collector.cpp gpu/gpu_driver.cpp gpu/gpu_mishaps.cpp gpu/nvml_helper.cpp
          gpu/nvml_library.cpp gpu/pool_model.cpp guarded_reader.cpp hook/hook_collector.cpp hook/hook_protocol.cpp
          host_collector.cpp host_limit.cpp local_socket.cpp memory_map.cpp memory_shares.cpp node/group_sampler.cpp
          node/kill_count.cpp node/placement.cpp node/process_table.cpp oom_detector.cpp probe/probe_collector.cpp
          probe/probe_listener.cpp probe/probe_tables.cpp process_tree.cpp procfs.cpp ranks.cpp shared_memory.cpp
          shm_ledger.cpp shm_scan.cpp slurm.cpp slurm_siblings.cpp source_lines.cpp surroundings.cpp symbols.cpp
          system_files.cpp
  USES core
  LIBRARIES fmt::fmt PkgConfig::libdw oomcast_probe_headers Threads::Threads ${CMAKE_DL_LIBS})

oomcast_module(ingest
  SOURCES columns/habits.cpp columns/known_names.cpp columns/meaning.cpp columns/name_words.cpp columns/panel.cpp
          columns/records.cpp feed.cpp formats/json_events.cpp formats/json_lines.cpp formats/mprof.cpp
          formats/prometheus_json.cpp formats/smi_tables.cpp formats/table.cpp formats/wandb_file.cpp log_reader.cpp
          remarks.cpp run_clock.cpp stamp_clock.cpp table/cells.cpp table/excerpt.cpp table/header.cpp table/layout.cpp
          table/numbers.cpp table/rounds.cpp table/rows.cpp table/subjects.cpp table/times.cpp text/encoding.cpp
          text/gunzip.cpp text/input.cpp text/line_reader.cpp values/amounts.cpp values/calendar.cpp values/stamps.cpp
  USES core
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB $<$<BOOL:${GNU_ICONV}>:${GNU_ICONV}>)
target_compile_definitions(oomcast_ingest PRIVATE ZLIB_CONST)

set(kernel_sets model/kernels_portable.cpp)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND kernel_sets model/kernels_avx2.cpp model/kernels_avx512.cpp)
endif()
oomcast_module(forecast
  SOURCES alert_policy.cpp circuit_breaker.cpp exit_filter.cpp forecaster.cpp habits.cpp history.cpp
          model/built_in.cpp model/features.cpp model/grid.cpp model/kernels.cpp model/model.cpp model/model_file.cpp
          model/network.cpp model/safetensors.cpp model/weights.cpp model_forecaster.cpp profile_judge.cpp
          rule_forecaster.cpp sketch.cpp step_log.cpp step_rule.cpp thinner.cpp tracker.cpp trend.cpp ${kernel_sets}
  USES core
  LIBRARIES nlohmann_json::nlohmann_json)
oomcast_compile_alone(forecast/model/kernels_portable.cpp -O2 -ffp-contract=fast)
oomcast_compile_alone(forecast/model/kernels_avx2.cpp -O2 -ffp-contract=fast -mavx2 -mfma)
oomcast_compile_alone(forecast/model/kernels_avx512.cpp -O2 -ffp-contract=fast -mavx512f)
oomcast_embed(oomcast_forecast forecast/model/built_in.cpp OOMCAST_MODEL_FILE forecast/model/default.safetensors)

oomcast_module(learn
  SOURCES adam.cpp backward.cpp calibration.cpp cases.cpp detectors.cpp evaluation.cpp examples.cpp generator.cpp
          hindsight.cpp leaks.cpp loss.cpp parallel.cpp patterns.cpp scoring.cpp trainer.cpp
  USES forecast
  LIBRARIES Threads::Threads)
oomcast_compile_alone(learn/adam.cpp -O3 -fno-math-errno)

oomcast_module(diagnose
  SOURCES comparer.cpp diagnoser.cpp frames.cpp gpu_diagnoser.cpp gpu_oom_judge.cpp holders.cpp knowledge.cpp
          ledger.cpp object_spells.cpp phases.cpp reconcile.cpp spell_clock.cpp suspects.cpp
  USES core
  LIBRARIES fmt::fmt)

oomcast_module(explain
  SOURCES built_in.cpp card_arithmetic.cpp classifier.cpp explainer.cpp pattern_set.cpp patterns.cpp plain_text.cpp
          signatures.cpp trail.cpp verdict.cpp
  USES ingest
  LIBRARIES fmt::fmt PkgConfig::re2 tomlplusplus::tomlplusplus)
foreach(table markers harmless memory gpu_stack packages model distributed vague)
  oomcast_embed(oomcast_explain explain/built_in.cpp OOMCAST_TABLE_${table} explain/tables/${table}.toml)
endforeach()

oomcast_module(doctor
  SOURCES checks/checks.cpp checks/cuda.cpp checks/devices.cpp checks/host.cpp checks/libraries.cpp checks/nccl.cpp
          checks/notes.cpp checks/packages.cpp checks/python.cpp checks/sight.cpp embedded.cpp gather/elf.cpp
          gather/frameworks.cpp gather/gather.cpp gather/gpus.cpp gather/interpreter.cpp gather/loader.cpp
          gather/machine.cpp gather/mending.cpp gather/site_packages.cpp gather/subprocess.cpp library_faults.cpp
          parse/build_files.cpp parse/loader_output.cpp parse/markers.cpp parse/metadata.cpp parse/version.cpp rules.cpp
  USES collect
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json PkgConfig::libdw Threads::Threads tomlplusplus::tomlplusplus)
oomcast_embed(oomcast_doctor doctor/embedded.cpp OOMCAST_RULES_FILE doctor/rules.toml)
oomcast_embed(oomcast_doctor doctor/embedded.cpp OOMCAST_INSPECTOR_FILE doctor/gather/inspector.py)

set(lint_unit telling)

oomcast_module(store
  SOURCES catalog.cpp company_table.cpp context_tables.cpp event_tables.cpp finding_tables.cpp history_file.cpp
          history_shelf.cpp json_file.cpp listing.cpp live_mark.cpp model_shelf.cpp problem_table.cpp profile_shelf.cpp
          recording_reader.cpp recording_writer.cpp report_tables.cpp sqlite.cpp timeline.cpp
  USES core
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json Snappy::snappy SQLite3::SQLite3)

oomcast_module(notify
  SOURCES channel.cpp courier_link.cpp incidents.cpp locks.cpp mail_file.cpp outbox.cpp protocol.cpp url.cpp
  USES store
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json)

oomcast_module(courier
  SOURCES alertmanager.cpp answers.cpp chat.cpp delivery.cpp email.cpp layout.cpp route.cpp signing.cpp transfer.cpp
          webhook.cpp
  USES notify
  LIBRARIES CURL::libcurl fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto Threads::Threads)
target_compile_definitions(oomcast_courier PRIVATE OOMCAST_VERSION="${PROJECT_VERSION}")

oomcast_module(present
  SOURCES advice_chinese.cpp advice_text.cpp answer.cpp bulletin_lines.cpp bulletin_text.cpp check_json.cpp
          check_text.cpp comparison_text.cpp console.cpp finding_text.cpp glance.cpp happenings.cpp json.cpp
          labelled.cpp live_text.cpp markdown.cpp model_text.cpp page/curve_json.cpp page/finding_json.cpp
          page/html.cpp page/overview_json.cpp page/view_json.cpp phrases.cpp problem_text.cpp progress_bar.cpp
          redaction.cpp report_text.cpp series_csv.cpp style.cpp text_chart.cpp
  USES core
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json)
oomcast_front_end("${CMAKE_CURRENT_BINARY_DIR}/front_end.html")
oomcast_embed(oomcast_present present/page/html.cpp OOMCAST_FRONT_END_FILE "${CMAKE_CURRENT_BINARY_DIR}/front_end.html")

oomcast_module(net
  SOURCES gate.cpp http.cpp listener.cpp local_server.cpp
  USES core
  LIBRARIES fmt::fmt ${CMAKE_DL_LIBS})

oomcast_module(prometheus
  SOURCES chunks.cpp client.cpp endpoint.cpp exposition.cpp pusher.cpp query_answer.cpp write_requests.cpp
  USES ingest net notify
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json Snappy::snappy Threads::Threads)

oomcast_module(fleet
  SOURCES dossier.cpp exporters.cpp inquiry.cpp knowledge.cpp metrics.cpp naming.cpp rank_trends.cpp
  USES prometheus
  LIBRARIES fmt::fmt)
target_compile_definitions(oomcast_fleet PRIVATE OOMCAST_VERSION="${PROJECT_VERSION}")

oomcast_module(monitor
  SOURCES attribution.cpp cause_teller.cpp context.cpp errands.cpp fleet_settings.cpp hand_off.cpp incident.cpp
          job_gpus.cpp job_hooks.cpp job_monitor.cpp job_secrets.cpp job_topic.cpp launch/child.cpp
          launch/preload.cpp launch/signal_witness.cpp
          launch/supervisor.cpp log_replay.cpp models.cpp notifier.cpp outpost/identity.cpp outpost/job_outpost.cpp
          outpost/lookout.cpp outpost/outpost.cpp outpost/site.cpp pipeline.cpp post_mortem.cpp query_replay.cpp
          recall.cpp recorder.cpp replay.cpp reporter.cpp rescue.cpp run_job.cpp traces.cpp tuning.cpp watch_job.cpp
  USES collect ingest explain forecast learn diagnose store notify present fleet
  LIBRARIES fmt::fmt oomcast_probe_headers oomcast_probe_launch Threads::Threads)
target_compile_definitions(oomcast_monitor PRIVATE OOMCAST_VERSION="${PROJECT_VERSION}")

oomcast_module(agent
  SOURCES agent.cpp archivist.cpp confinement.cpp node_gpus.cpp node_names.cpp node_source.cpp prometheus_source.cpp
          roster.cpp signals.cpp tracked_job.cpp
  USES monitor
  LIBRARIES fmt::fmt Threads::Threads)

oomcast_module(top
  SOURCES cells.cpp job_lines.cpp screen.cpp sources.cpp terminal.cpp top.cpp
  USES net present store
  LIBRARIES fmt::fmt PkgConfig::ncurses Threads::Threads)

oomcast_module(cli
  SOURCES action.cpp agent.cpp alert.cpp analyze.cpp compare.cpp config.cpp config_channels.cpp config_file.cpp
          config_fleet.cpp config_value.cpp doctor.cpp explain.cpp fleet_flags.cpp listing.cpp log_flags.cpp model.cpp
          model_eval.cpp model_train.cpp model_tune.cpp model_work.cpp notify_flag.cpp options.cpp output.cpp parser.cpp
          report.cpp report_files.cpp run.cpp runs.cpp spelling.cpp status.cpp top.cpp values.cpp watch.cpp
  USES agent doctor top
  LIBRARIES CLI11::CLI11 fmt::fmt tomlplusplus::tomlplusplus)
target_compile_definitions(oomcast_cli PRIVATE OOMCAST_VERSION="${PROJECT_VERSION}")

# A program of its own, so that oomcast starts without libcurl and the thirty libraries that it loads.
add_executable(oomcast-courier courier/main.cpp)
target_link_libraries(oomcast-courier PRIVATE oomcast_courier CURL::libcurl)
set_target_properties(oomcast-courier PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/oomcast")
oomcast_lint(oomcast-courier telling)
install(TARGETS oomcast-courier RUNTIME DESTINATION "${OOMCAST_INSTALL_ROOT}/lib/oomcast")

# For the same reason, this is loaded only by a command that serves or talks to Prometheus.
add_library(oomcast_net_plug_in MODULE net/plug_in/client.cpp net/plug_in/entry.cpp net/plug_in/server.cpp)
target_include_directories(oomcast_net_plug_in PRIVATE $<TARGET_PROPERTY:oomcast_net,INCLUDE_DIRECTORIES>)
target_link_libraries(oomcast_net_plug_in PRIVATE CURL::libcurl PkgConfig::microhttpd)
target_compile_definitions(oomcast_net_plug_in PRIVATE OOMCAST_VERSION="${PROJECT_VERSION}")
set_target_properties(oomcast_net_plug_in PROPERTIES OUTPUT_NAME oomcast_net CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/oomcast")
oomcast_lint(oomcast_net_plug_in telling)
install(TARGETS oomcast_net_plug_in LIBRARY DESTINATION "${OOMCAST_INSTALL_ROOT}/lib/oomcast")

add_executable(oomcast cli/main.cpp)
target_link_libraries(oomcast PRIVATE oomcast_cli)
add_dependencies(oomcast oomcast-courier oomcast_net_plug_in oomcast_probe oomcast_probe_cxx)
oomcast_lint(oomcast reading)
install(TARGETS oomcast RUNTIME DESTINATION "${OOMCAST_INSTALL_ROOT}/bin")
