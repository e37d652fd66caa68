// The formats of memory logs. To add one, define it in a file of its name, and declare and list it here.
#pragma once

#include <array>
#include <string_view>

#include "logs/sample_sink.hpp"
#include "logs/text_file.hpp"

namespace oomcast::logs {

struct Format {
  bool (*recognises)(std::string_view head);  ///< `head` is the beginning of the file.
  void (*read)(Input input, SampleSink& sink);
};

extern const Format wandb_file;
extern const Format smi_tables;
extern const Format prometheus_json;
extern const Format json_lines;
extern const Format mprof;
extern const Format any_table;

/// These are tried first, on the file's own bytes.
inline constexpr std::array binary_formats{&wandb_file};

/// These are tried in order, on UTF-8. The last one recognises any text.
inline constexpr std::array text_formats{&smi_tables, &prometheus_json, &json_lines, &mprof, &any_table};

}  // namespace oomcast::logs
