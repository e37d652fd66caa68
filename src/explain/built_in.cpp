// Compiles the files in `tables` into the program.
#include "explain/signatures.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
#define OOMCAST_EMBED_TABLE(name)                                                                                     \
  asm(".pushsection .rodata\noomcast_table_" #name ": .incbin \"" OOMCAST_TABLE_##name "\"\n.byte 0\n.popsection\n"); \
  extern "C" __attribute__((visibility("hidden"))) const char oomcast_table_##name[]

OOMCAST_EMBED_TABLE(markers);
OOMCAST_EMBED_TABLE(harmless);
OOMCAST_EMBED_TABLE(memory);
OOMCAST_EMBED_TABLE(gpu_stack);
OOMCAST_EMBED_TABLE(packages);
OOMCAST_EMBED_TABLE(model);
OOMCAST_EMBED_TABLE(distributed);
OOMCAST_EMBED_TABLE(vague);
// NOLINTEND(modernize-avoid-c-arrays)

namespace oomcast::explain {

std::vector<std::pair<std::string_view, std::string_view>> built_in_tables() {
  return {{"markers.toml", &oomcast_table_markers[0]},         {"harmless.toml", &oomcast_table_harmless[0]},
          {"memory.toml", &oomcast_table_memory[0]},           {"gpu_stack.toml", &oomcast_table_gpu_stack[0]},
          {"packages.toml", &oomcast_table_packages[0]},       {"model.toml", &oomcast_table_model[0]},
          {"distributed.toml", &oomcast_table_distributed[0]}, {"vague.toml", &oomcast_table_vague[0]}};
}

}  // namespace oomcast::explain
