/* A thread that copies from one descriptor to another, and may block on either. */
#pragma once

/* It works on copies of both, which it closes when one ends or fails. Errors are logged. */
int pump_start(int from, int to);
