#include "forecast/model/model_file.hpp"

// The assembler includes the file as it is. As a C++ array, it would take seconds to compile.
asm(".pushsection .rodata\n"
    "oomcast_model_begin: .incbin \"" OOMCAST_MODEL_FILE
    "\"\n"
    "oomcast_model_end:\n"
    ".popsection\n");

// NOLINTNEXTLINE(modernize-avoid-c-arrays)
extern "C" __attribute__((visibility("hidden"))) const char oomcast_model_begin[], oomcast_model_end[];

namespace oomcast::forecast {

std::string_view built_in_model_file() { return {&oomcast_model_begin[0], &oomcast_model_end[0]}; }

}  // namespace oomcast::forecast
