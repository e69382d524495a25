/* A sensor that has no events and ignores what it is told, for tests that make their own events. */
#pragma once

#include "sensor/sensor.h"

/* Free its filter when it is done with. */
struct sensor idle_sensor(void);
