#pragma once

#include "report/text/report_text.hpp"
