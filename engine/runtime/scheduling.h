/* How a thread asks to be scheduled. */
#pragma once

/* For a thread that replies wait for. Once woken it would otherwise wait out the whole time slice of one that is
 * parsing. It gains no larger share and needs no privilege. Linux heeds the request from 6.12 on. */
void ask_for_short_slices();
