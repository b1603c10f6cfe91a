/* How the process asks to be scheduled. */
#pragma once

/* For the calling thread, and those that it starts from now on. */
void scheduling_tune(void);
