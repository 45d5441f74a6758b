/* The methods of io.perfcmp.Recorder. */
#pragma once

#include "wire/varlink.h"

extern const VarlinkInterface recorder_interface;
