// Compiles the rules and the inspector into the program, so that `doctor` works even if the installation is damaged.
#include "doctor/gather/interpreter.hpp"
#include "doctor/rules.hpp"

asm(".pushsection .rodata\n"
    "oomcast_rules: .incbin \"" OOMCAST_RULES_FILE
    "\"\n.byte 0\n"
    "oomcast_inspector: .incbin \"" OOMCAST_INSPECTOR_FILE
    "\"\n.byte 0\n"
    ".popsection\n");

// NOLINTNEXTLINE(modernize-avoid-c-arrays)
extern "C" __attribute__((visibility("hidden"))) const char oomcast_rules[], oomcast_inspector[];

namespace oomcast::doctor {

std::string_view rules_file() { return &oomcast_rules[0]; }
std::string_view inspector_script() { return &oomcast_inspector[0]; }

}  // namespace oomcast::doctor
