/* Why a call failed. */
#include "backend/sim/message.h"

#include <stdarg.h>
#include <stdio.h>

ek_sim_status ek_sim_fail(ek_sim_message *message, ek_sim_status status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message->text, sizeof message->text, format, arguments);
    va_end(arguments);
    return status;
}
