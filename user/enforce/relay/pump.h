/* A thread that copies from one descriptor to another, and may block on either. */
#pragma once

/*
 * Starts the thread on duplicates of both descriptors, which it closes when either ends or fails.
 * Errors are logged.
 */
int pump_start(int from, int to);
