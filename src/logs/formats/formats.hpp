// The formats of memory logs. Each is defined in the file of its name.
#pragma once

#include <string_view>

#include "logs/feed.hpp"
#include "logs/text_file.hpp"

namespace oomcast::logs {

struct Format {
  bool (*recognises)(std::string_view head);
  void (*read)(Input input, Feed& feed);
};

extern const Format wandb_file;
extern const Format prometheus_json;
extern const Format json_lines;
extern const Format smi_tables;
extern const Format mprof;

/// Anything with a header and rows: nvidia-smi's CSV, dmon, psrecord, the exports of charts, and home-made logs.
void read_table(Input input, Feed& feed);

}  // namespace oomcast::logs
