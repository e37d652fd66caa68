#pragma once

#include "report/words/findings.hpp"
