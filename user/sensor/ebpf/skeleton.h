/* Includes the generated libbpf skeleton, after the header that defines the types it uses. */
#pragma once

#include "kernel_state.h"

#include <hooks.skel.h>
