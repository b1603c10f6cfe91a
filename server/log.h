/* Lines on standard error. Any thread. Whatever the arguments hold, a call makes one line of printable text. */
#pragma once

/* For an operator: the time, the level and the message. */
void log_info(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For someone at a terminal: "tidemark: " and the message. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
