/* The wall clock, for measuring intervals. */
#ifndef EK_IR_CLOCK_H
#define EK_IR_CLOCK_H

/* From an arbitrary start. It never goes back. */
double ek_milliseconds_now(void);

#endif
