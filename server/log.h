/* Lines on standard error. Any thread. Whatever the arguments hold, a call makes one line of printable text. */
#pragma once

/* For an operator: the time, the level and the message. */
[[gnu::format(printf, 1, 2)]] void log_info(const char *format, ...);
[[gnu::format(printf, 1, 2)]] void log_warning(const char *format, ...);
[[gnu::format(printf, 1, 2)]] void log_error(const char *format, ...);

/* For someone at a terminal: "tidemark: " and the message. */
[[gnu::format(printf, 1, 2)]] void complain(const char *format, ...);
