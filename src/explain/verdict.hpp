#pragma once

#include "explain/explainer.hpp"
